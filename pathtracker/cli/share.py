"""`pathtracker share`."""

from pathlib import Path
from typing import Annotated

import typer

from pathtracker.cli.common import Overwrite, suggest


def command(
    run: Annotated[Path, typer.Argument(help="A run's folder.")],
    out: Annotated[Path, typer.Option(help="The folder to write. Its name is the model's in tables.")],
    float32: Annotated[bool, typer.Option("--float32", help="Keep the weights exact.")] = False,
    overwrite: Overwrite = False,
) -> None:
    """Copy a run's record and best weights to a small folder that others can evaluate."""
    from baselines.classification.options import is_user_model
    from baselines.runs.shipped import export_run

    shared = export_run(run, out, half=not float32, overwrite=overwrite)
    size = sum(path.stat().st_size for path in out.glob("[!.]*") if path.is_file())
    precision = "exact" if float32 else "float16"
    print(f"Wrote {out} ({size / 1e6:.1f} MB): the record, {precision} weights and the ids of seen videos.")
    if shared.status != "finished":
        print(f"Note: the run's status is {shared.status}, so these are its best weights so far.")
    model = str(shared.settings.get("model"))
    if is_user_model(model):
        print(f"It holds no code. Send the module of {model} with it.")
        suggest("evaluate", model, "DATA", "--weights", out)
    elif shared.kind == "classification":
        suggest("evaluate", out, "DATA")
    elif shared.kind == "mo3tr":
        suggest("mot", "track", out, "SEQUENCES", "--out", "tracks")
    elif shared.kind == "transt":
        suggest("sot", "track", out, "SEQUENCES", "--out", "tracks")
