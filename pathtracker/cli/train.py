"""`pathtracker train`, and the options and progress display that every training command shares."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from pathtracker.cli.common import Overwrite, print_table, progress, suggest
from pathtracker.support.progress import no_progress

if TYPE_CHECKING:
    from baselines.runs.folder import Run

Steps = Annotated[int | None, typer.Option(help="Train for this many steps.")]
Minutes = Annotated[float | None, typer.Option(help="Train for this long, summed over resumes.")]
Seed = Annotated[int, typer.Option(help="Seeds the first weights and the order of the videos.")]
Device = Annotated[str | None, typer.Option(help="cpu, cuda, cuda:N or mps. By default the best one here.")]
TensorBoard = Annotated[bool, typer.Option("--tensorboard", help="Also log for TensorBoard.")]

_ON_ONE_DATASET = "accuracy on "


def _line(event: dict[str, Any]) -> str | None:
    common = ("event", "step", "seconds", "progress", "examples", "stage")
    if event["event"] == "validation":
        # A mixture's accuracy on each dataset is left for the end.
        names = [name for name in event if name not in common and not name.startswith(_ON_ONE_DATASET)]
        scores = (f"{name} {event[name]:.3f}" for name in names)
        what = f"validation {', '.join(scores)}"
    elif event["event"] == "stage":
        what = f"now on {event['stage']}"
    elif event["event"] == "recovery":
        what = f"{event['cause']}; back to earlier weights, with a lower rate"
    else:
        return None
    return f"step {event['step']:>7,}  {event['seconds'] / 60:5.1f} min  {what}"


@contextmanager
def watched(description: str) -> Iterator[Callable[[dict[str, Any]], None]]:
    """Yields a listener that shows a run's progress. Ctrl-C ends in a line on how to resume."""
    from baselines.training.devices import is_leader
    from baselines.training.interrupts import Interrupted

    shown = 0.0

    def listen(event: dict[str, Any]) -> None:
        nonlocal shown
        advance(event["progress"] - shown)
        shown = event["progress"]
        if line := _line(event):
            print(line, flush=True)

    try:
        with progress(description) if is_leader() else nullcontext(no_progress) as advance:
            yield listen
    except Interrupted as stop:
        if is_leader():
            print(stop, file=sys.stderr)
        raise typer.Exit(stop.exit_code) from None


def say_finished(run: "Run", metric: str) -> None:
    """How a tracker's training ended."""
    record, best = run.record, run.require_best()
    print(
        f"The run in {run.folder} is finished: {record['step']:,} steps in "
        f"{record['seconds'] / 60:.1f} minutes ({record['hardware']}).\n"
        f"Its best weights, from step {best['step']:,}, have a validation {metric} of "
        f"{best[metric]:.1f}. Learning curve: {run.folder / 'curve.png'}"
    )


def command(
    model: Annotated[str, typer.Argument(help="A name from `pathtracker models`, or mymodule:factory.")],
    data: Annotated[
        list[Path],
        typer.Option(
            help="A folder with train.h5 and val.h5, one training file, or a suite such as tracking-1. "
            "Repeat it for a mixture."
        ),
    ],
    channels: Annotated[int | None, typer.Option(help="Of a recurrent network's maps.")] = None,
    kernel: Annotated[int | None, typer.Option(help="The width of a recurrent network's kernels.")] = None,
    recipe: Annotated[
        str | None,
        typer.Option(
            help="fast (the default for built-in recurrent networks) or paper. Also fast-adam, "
            "fast-no-curriculum and fast-adam-no-curriculum."
        ),
    ] = None,
    steps: Steps = None,
    minutes: Minutes = None,
    lr: Annotated[float | None, typer.Option(help="Adam's rate; the fast recipe's peak.")] = None,
    batch_size: Annotated[int | None, typer.Option(help="Videos in a step, over all processes.")] = None,
    seed: Seed = 0,
    out: Annotated[Path | None, typer.Option(help="The run's folder. By default one under runs/.")] = None,
    device: Device = None,
    micro_batch: Annotated[
        int | None, typer.Option(help="Videos to pass at once. By default as many as fit.")
    ] = None,
    compile: Annotated[
        bool | None, typer.Option("--compile/--no-compile", help="By default, where it pays.")
    ] = None,
    float32: Annotated[bool, typer.Option("--float32", help="Use no mixed precision.")] = False,
    tensorboard: TensorBoard = False,
    overwrite: Overwrite = False,
) -> None:
    """Train a network. Ctrl-C saves, and the same command resumes."""
    from baselines.classification.options import Options, is_user_model
    from baselines.models.registry import sized_name

    model = sized_name(model, channels, kernel)
    Options(model, recipe, steps, minutes, lr, batch_size, seed)  # A typing mistake need not wait for torch.
    from baselines.classification.mixtures import suite_named
    from baselines.classification.training import train
    from baselines.training.devices import is_leader

    with watched(f"Training {model}") as listener:
        run = train(
            model,
            data,
            out,
            recipe=recipe,
            steps=steps,
            minutes=minutes,
            lr=lr,
            batch_size=batch_size,
            seed=seed,
            device=device,
            micro_batch=micro_batch,
            compile=compile,
            float32=float32,
            tensorboard=tensorboard,
            overwrite=overwrite,
            listener=listener,
        )
    if not is_leader():
        return
    record, best = run.record, run.require_best()
    print_table(("trained on", "videos"), ((name, f"{count:,}") for name, count in record["seen"].items()))
    if each := [name for name in best if name.startswith(_ON_ONE_DATASET)]:
        rows = ((name.removeprefix(_ON_ONE_DATASET), f"{best[name]:.1%}") for name in each)
        print_table(("validated on", "accuracy"), rows)
    print(
        f"The run in {run.folder} is finished: {run.settings['recipe']} recipe, {record['step']:,} steps in "
        f"{record['seconds'] / 60:.1f} minutes ({record['hardware']}).\n"
        f"Its best weights, from step {best['step']:,}, score {best['accuracy']:.1%} on "
        f"{record['validation_videos']:,} validation videos. Learning curve: {run.folder / 'curve.png'}"
    )
    named = (model, "--weights", run.folder) if is_user_model(model) else (run.folder,)
    if suite := suite_named(data[0]):
        suggest("benchmark", *named, "--suite", suite.name, "--out", f"{run.name}-benchmark")
    else:
        tests = [folder for folder in data if (folder / "test.h5").is_file()] or [Path("TEST.h5")]
        suggest("evaluate", named[0], *tests, *named[1:], "--out", f"{run.name}.csv")
