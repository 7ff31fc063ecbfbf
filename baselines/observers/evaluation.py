"""An observer's answers to every video of some datasets, as one trial table."""

import os
from collections.abc import Callable, Sequence
from contextlib import ExitStack

import pandas as pd

from baselines.observers.answering import answer_dataset
from baselines.observers.registry import find_observer
from pathtracker.exchange.folders import resolve_sets
from pathtracker.formats.conditions import distinct_datasets
from pathtracker.formats.dataset import Dataset
from pathtracker.support.errors import UserError
from pathtracker.support.files import PathLike
from pathtracker.support.progress import Advance, no_progress, part_of


def _say_now(line: str) -> None:
    """A log file should show it before the work, too."""
    print(line, flush=True)


def evaluate(
    model: object,
    data: PathLike | Sequence[PathLike],
    *,
    name: str | None = None,
    weights: PathLike | None = None,
    device: str | None = None,
    advance: Advance = no_progress,
    say: Callable[[str], None] = _say_now,
) -> pd.DataFrame:
    """One row for each video. `model` is anything that `find_observer` takes; `say` is told its cost."""
    sources = [data] if isinstance(data, str | os.PathLike) else data
    if not sources:
        raise UserError("Name at least one dataset.")
    if name is not None and not name.strip():
        raise UserError("The observer's name is empty.")
    observer = find_observer(model, weights, device)
    with ExitStack() as stack:
        datasets = [stack.enter_context(Dataset(path)) for source in sources for path in resolve_sets(source)]
        datasets = distinct_datasets(datasets)
        for dataset in datasets:
            observer.check(dataset)
        if line := observer.announce(datasets):
            say(line)
        total = sum(len(dataset) * dataset.frames for dataset in datasets)
        tables = []
        for dataset in datasets:
            tables += answer_dataset(
                [observer], dataset, part_of(advance, len(dataset) * dataset.frames / total)
            )
    # Files may overlap, as a small test split does with a larger one of the same settings.
    table = pd.concat(tables).drop_duplicates("stimulus", ignore_index=True)
    if name:
        table["observer"] = pd.Series(name, table.index, object)
    return table
