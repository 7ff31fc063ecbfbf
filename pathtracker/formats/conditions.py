"""Keeping apart the videos of different sources that would be reported under one condition's name."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from pathtracker.formats.dataset import Dataset
from pathtracker.support.errors import UserError


def with_source(condition: str, source: str | None) -> str:
    """The name of a condition that several sources share, for one of them."""
    return f"{condition}-{source}" if source else condition


def separate_conditions(datasets: Sequence[Dataset]) -> None:
    """Add its source to the `condition` of each dataset that shares it with one from another source."""
    sources: dict[str, set[str | None]] = {}
    for dataset in datasets:
        sources.setdefault(dataset.condition, set()).add(dataset.source)
    for dataset in datasets:
        if len(sources[dataset.condition]) > 1:
            dataset.condition = with_source(dataset.condition, dataset.source)


def distinct_datasets(datasets: Sequence[Dataset]) -> list[Dataset]:
    """The datasets to report together, with their conditions separated.

    An unnamed copy of another file's videos is left out. Files of one source and condition may overlap, as a
    small test split does with a larger one. Any other overlap is refused: each video has one row, so one of
    the two conditions would lose some of its videos.
    """
    _refuse_other_labels(datasets)
    kept: list[tuple[Dataset, set[str]]] = []
    for dataset in sorted(datasets, key=lambda one: (-len(one), one.source is not None)):
        ids = set(dataset.ids.tolist())
        overlapping = [
            (other, theirs)
            for other, theirs in kept
            if (other.condition, other.source) != (dataset.condition, dataset.source) and ids & theirs
        ]
        if not overlapping:
            kept.append((dataset, ids))
        elif "condition" in dataset.attrs or not any(ids <= theirs for _, theirs in overlapping):
            other, theirs = overlapping[0]
            raise UserError(
                f"{dataset.path} and {other.path} differ, yet share {len(ids & theirs):,} videos, "
                "which would count twice. Take them one at a time."
            )
    chosen = [dataset for dataset in datasets if any(dataset is other for other, _ in kept)]
    separate_conditions(chosen)
    return chosen


def _refuse_other_labels(datasets: Sequence[Dataset]) -> None:
    """An id follows from the pixels alone, so a file with other labels would pass for a copy."""
    for one, other in combinations(datasets, 2):
        _, rows, other_rows = np.intersect1d(one.ids, other.ids, return_indices=True)
        if differing := np.count_nonzero(one.labels[rows] != other.labels[other_rows]):
            raise UserError(
                f"{one.path} and {other.path} give different labels to {differing:,} of the videos that "
                "they share. Take them one at a time."
            )
