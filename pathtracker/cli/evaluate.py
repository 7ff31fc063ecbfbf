"""`pathtracker evaluate`."""

from pathlib import Path
from typing import Annotated

import typer

from pathtracker.cli.common import Overwrite, print_table, progress, suggest
from pathtracker.cli.observers import KINDS, Device, Endpoint, Vlm, Weights, find_observers
from pathtracker.support.errors import UserError
from pathtracker.support.wording import counted


def command(
    model: Annotated[str, typer.Argument(help=KINDS)],
    data: Annotated[list[Path], typer.Argument(help="Dataset files, folders of them, or studies.")],
    out: Annotated[Path | None, typer.Option(help="The trial table. By default OBSERVER.csv.")] = None,
    name: Annotated[str | None, typer.Option(help="The observer. By default the run's name.")] = None,
    weights: Weights = None,
    device: Device = None,
    endpoint: Endpoint = None,
    vlm: Vlm = None,
    overwrite: Overwrite = False,
) -> None:
    """Score a model on every video, and write its answers as a trial table."""
    from baselines.benchmark.intervals import interval_of_trials
    from baselines.classification.options import file_name
    from baselines.observers.answers_table import AnswersTable
    from baselines.observers.evaluation import evaluate
    from baselines.observers.trained import TrainedObserver
    from pathtracker.formats.trials import reserved_trials, save_trials

    (observer,) = find_observers([model], weights, device, endpoint, vlm)
    if out is None:
        out = Path(f"{file_name(name or observer.name)}.csv")
        if isinstance(observer, AnswersTable):  # Which has that very name.
            out = out.with_stem(f"{out.stem}-trials")
    if isinstance(observer, AnswersTable) and out.exists() and out.samefile(observer.path):
        raise UserError(f"{out} holds the answers, and is never replaced. Choose another --out.")
    with reserved_trials(out, overwrite), progress(f"Evaluating {observer.name}") as advance:
        table = evaluate(observer, data, name=name, advance=advance)
        save_trials(table, out)
    rows = []
    for condition, trials in table.dropna(subset="correct").groupby("condition", sort=False):
        correct, (low, high) = trials["correct"], interval_of_trials(trials)
        rows.append((condition, f"{len(correct):,}", f"{correct.mean():.1%}", f"{low:.1%} to {high:.1%}"))
    print_table(("condition", "videos", "accuracy", "95% interval"), rows)
    if unanswered := int(table["correct"].isna().sum()):
        print(f"It left {counted(unanswered, 'video')} unanswered, which these accuracies leave out.")
    recipe = f" ({table['recipe'].iloc[0]} recipe)" if "recipe" in table else ""
    print(f"Wrote {len(table):,} trials of {name or observer.name}{recipe} to {out}")
    if isinstance(observer, TrainedObserver) and observer.run.status != "finished":
        state = "is unfinished" if observer.run.status == "unfinished" else observer.run.status
        print(
            f"Note: the run {observer.run.folder} {state}, so these are its {observer.weights} weights "
            "so far. The table says so, and `analyze` will not pool it with other seeds."
        )
    suggest("analyze", out, "--out", "report")
