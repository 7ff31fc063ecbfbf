"""`pathtracker sot train`"""

from pathlib import Path
from typing import Annotated

import typer

from pathtracker.cli.common import Overwrite, suggest
from pathtracker.cli.train import Device, Minutes, Seed, Steps, TensorBoard, say_finished, watched


def command(
    model: Annotated[
        str,
        typer.Argument(
            help="transt-small, then transt-int-small; or transt and transt-int, which need a GPU."
        ),
    ] = "transt-small",
    start_from: Annotated[
        Path | None,
        typer.Option("--from", help="A trained tracker: a run, transt-small, or a file such as transt.pth."),
    ] = None,
    control: Annotated[
        bool,
        typer.Option("--control", help="Train the plain tracker on, as long as a circuit and on its clips."),
    ] = False,
    data: Annotated[
        list[Path] | None,
        typer.Option(help="A folder of sequences; repeat it for a mixture. By default fresh scenes."),
    ] = None,
    val: Annotated[
        Path | None, typer.Option(help="Validation sequences. By default one in ten of --data's.")
    ] = None,
    photographs: Annotated[Path | None, typer.Option(help="A folder to make the fresh scenes from.")] = None,
    steps: Steps = None,
    minutes: Minutes = None,
    lr: Annotated[float | None, typer.Option(help="The peak rate.")] = None,
    batch_size: Annotated[
        int | None, typer.Option(help="Templates in a step, each with its search crops, over all processes.")
    ] = None,
    micro_batch: Annotated[
        int | None, typer.Option(help="Templates to pass at once. By default as many as fit.")
    ] = None,
    seed: Seed = 0,
    out: Annotated[Path | None, typer.Option(help="The run's folder. By default one under runs/.")] = None,
    device: Device = None,
    tensorboard: TensorBoard = False,
    overwrite: Overwrite = False,
) -> None:
    """Train TransT, and then its InT circuit. Ctrl-C saves, and the same command resumes."""
    from baselines.sot.transt.training import train_transt
    from baselines.training.devices import is_leader

    model = model.lower()
    variant = "-control" if control else "-tuned" if start_from and "-int" not in model else ""
    with watched(f"Training {model}") as listener:
        run = train_transt(
            out or Path("runs", f"{model}{variant}-seed{seed}"),
            model,
            start_from=start_from,
            control=control,
            data=data or None,
            val=val,
            photographs=photographs,
            steps=steps,
            minutes=minutes,
            lr=lr,
            batch_size=batch_size,
            micro_batch=micro_batch,
            seed=seed,
            device=device,
            overwrite=overwrite,
            tensorboard=tensorboard,
            listener=listener,
        )
    if not is_leader():
        return
    say_finished(run, "IoU")
    suggest("sot", "track", run.folder, "SEQUENCES", "--out", Path("tracks", run.name))
    if start_from is None:
        same_data = [word for folder in data or [] for word in ("--data", folder)]
        same_data += ["--val", val] if val else ["--photographs", photographs] if photographs else []
        suggest("sot", "train", model.replace("transt", "transt-int"), "--from", run.folder, *same_data)
