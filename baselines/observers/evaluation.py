"""An observer's answers to every video of some datasets, as one trial table."""

import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack

import numpy as np
import pandas as pd

from baselines.observers.registry import Observer, Scorer, find_observer
from baselines.runs.seen import refuse_seen
from pathtracker.formats.dataset import Dataset, resolve
from pathtracker.formats.trials import trial_table
from pathtracker.support.errors import UserError
from pathtracker.support.files import PathLike
from pathtracker.support.progress import Advance, no_progress
from pathtracker.support.threads import map_ahead

FRAMES_PER_READ = 16384
"""50 MB of pixels. A few such pieces are all that is ever in memory."""


def evaluate(
    model: PathLike,
    data: PathLike | Sequence[PathLike],
    *,
    name: str | None = None,
    weights: PathLike | None = None,
    device: str | None = None,
) -> pd.DataFrame:
    """Score a run, shipped weights, a tracker or a network with `weights`: one row for each video."""
    return answers(find_observer(model, weights, device), data, name)


def answers(
    observer: Observer,
    data: PathLike | Sequence[PathLike],
    name: str | None = None,
    advance: Advance = no_progress,
) -> pd.DataFrame:
    """The trial table of `observer`. `advance` is called with each fraction of the work as it is done."""
    sources = [data] if isinstance(data, str | os.PathLike) else data
    if not sources or (name is not None and not name.strip()):
        raise UserError("Name at least one dataset." if not sources else "The observer's name is empty.")
    with ExitStack() as stack:
        datasets = [stack.enter_context(Dataset(path)) for source in sources for path in resolve(source)]
        # Every refusal comes before the first video is scored.
        if observer.run:
            for dataset in datasets:
                refuse_seen(observer.run, dataset)
        scorers = [observer.scorer_for(dataset) for dataset in datasets]
        total = sum(len(dataset) * dataset.frames for dataset in datasets)
        tables = []
        for dataset, scorer in zip(datasets, scorers, strict=True):
            scores = []
            for piece in _scores(scorer, dataset):
                scores.append(piece)
                advance(len(piece) * dataset.frames / total)
            tables.append(
                trial_table(dataset, name or observer.name, scores=np.concatenate(scores), **observer.columns)
            )
    # Files may overlap, as a small test split does with a larger one of the same settings.
    return pd.concat(tables).drop_duplicates("stimulus", ignore_index=True)


def _scores(scorer: Scorer, dataset: Dataset) -> Iterator[np.ndarray]:
    size = max(1, FRAMES_PER_READ // dataset.frames)
    pieces = (slice(first, first + size) for first in range(0, len(dataset), size))
    return map(scorer, map_ahead(dataset.read, pieces, workers=1))
