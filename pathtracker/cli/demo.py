"""`pathtracker demo`"""

import io
import itertools
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

import typer

from pathtracker.cli import build_app
from pathtracker.cli.common import Overwrite, command_line
from pathtracker.support.files import refuse_overwrite

FOLDER = "pathtracker-demo"
MODELS = ("convgru-small-reversible", "sort", "kalman")
# 288 videos with ten viewers each: a video's share of "yes" then has enough levels to plot against a model's.
STUDY = "--preset pilot --design reversible --frames 64 --trials 16 --people 180 --viewers 10 --seed 1"


def _unused_folder() -> Path:
    """An earlier demo's folder may hold the user's own answers, so a new demo gets a new one."""
    names = itertools.chain([FOLDER], (f"{FOLDER}-{number}" for number in itertools.count(2)))
    return next(Path(name) for name in names if not Path(name).exists())


def _run(*words: object) -> None:
    """Run a command as if typed. Its advice on what to run next is left out: the demo does that itself."""
    print(f"\n$ {command_line(*words)}", flush=True)
    arguments = list(map(str, words))
    with redirect_stdout(io.StringIO()) as said:
        status = build_app(arguments)(arguments, prog_name="pathtracker", standalone_mode=False)
    print(*(line for line in said.getvalue().splitlines() if not line.startswith("Next")), sep="\n")
    if status:
        raise typer.Exit(status)


def command(
    out: Annotated[Path | None, typer.Option(help="Folder to write.", show_default=FOLDER)] = None,
    overwrite: Overwrite = False,
) -> None:
    """Run the whole workflow at a small size, with simulated participants and a trained network."""
    out = out or _unused_folder()
    refuse_overwrite(out, overwrite)
    replace = ["--overwrite"] if overwrite else []
    data, study, report = out / "data", out / "study", out / "report"
    tables = [out / f"{name}.csv" for name in ("shortcuts", *MODELS)]

    splits = ["--train", 2000, "--val", 500, "--test", 500]
    _run("generate", "--design", "reversible", *splits, "--out", data, *replace)
    _run("experiment", "init", study, *STUDY.split(), *replace)
    _run("experiment", "simulate", study, "--people", 180, *replace)
    _run("experiment", "export", study, *replace)
    _run("audit", study, "--out", tables[0], *replace)
    for model, table in zip(MODELS, tables[1:], strict=True):
        _run("evaluate", model, study, "--out", table, *replace)
    _run("analyze", study, *tables, "--out", report, *replace)

    print(f"\nThe report, whose participants are simulated: {(report / 'report.html').absolute()}")
    print("They are built to lose the dot at near misses, so their agreement says nothing about people.")
    print("\nTo take the experiment yourself (3 minutes), open the address that this prints:")
    print(f"  {command_line('experiment', 'serve', study)}")
    print("Then stop it with Ctrl-C, and see your own answers against the models':")
    print(f"  {command_line('analyze', study, *tables, '--out', out / 'my-report')}")
    print("To train a network of your own, and see where it stands on the benchmark:")
    run = out / "my-run"
    print(
        f"  {command_line('train', 'convgru-small', '--data', 'tracking-1', '--minutes', 30, '--out', run)}"
    )
    print(f"  {command_line('benchmark', run, '--out', out / 'benchmark')}")
