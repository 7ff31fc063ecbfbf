"""Showing a dataset to observers, and writing down their answers."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from baselines.observers.protocol import Observer, Shown
from pathtracker.formats.dataset import Dataset
from pathtracker.formats.trials import trial_table
from pathtracker.stimuli.render import Pixels
from pathtracker.support.errors import UserError
from pathtracker.support.progress import Advance, no_progress, part_of
from pathtracker.support.threads import map_ahead

FRAMES_PER_READ = 16384
"""50 MB of pixels. A few such pieces are all that is ever in memory."""


def answer_dataset(
    observers: Sequence[Observer], dataset: Dataset, advance: Advance = no_progress
) -> list[pd.DataFrame]:
    """Each observer's trial table. They have all been asked to `check` the dataset, which is read once."""
    preparing = [observer.videos_to_prepare(dataset) for observer in observers]
    work = sum(preparing) + len(dataset)
    ready = [
        observer.prepare(dataset, part_of(advance, videos / work))
        for observer, videos in zip(observers, preparing, strict=True)
    ]
    scores = _scores(ready, dataset, part_of(advance, len(dataset) / work))
    return [
        trial_table(dataset, observer.name, scores=own, may_skip=True, **observer.columns(dataset))
        for observer, own in zip(ready, scores, strict=True)
    ]


def _scores(observers: Sequence[Observer], dataset: Dataset, advance: Advance) -> np.ndarray:
    """(observers, videos)."""
    size = max(1, FRAMES_PER_READ // dataset.frames)
    pieces = [slice(first, first + size) for first in range(0, len(dataset), size)]
    scores = np.empty((len(observers), len(dataset)))

    def read(rows: slice) -> Pixels:
        videos = dataset.read(rows)
        dataset.refuse_edited(videos, rows.start)  # Answers are stored by id, so it must be the right one.
        return videos

    for rows, videos in zip(pieces, map_ahead(read, pieces, workers=1), strict=True):
        shown = Shown(videos, dataset.ids[rows], dataset.starts[rows], dataset.goal[rows])
        for observer, own in zip(observers, scores, strict=True):
            own[rows] = _one_each(observer, shown)
        advance(len(videos) / len(dataset))
    return scores


def _one_each(observer: Observer, shown: Shown) -> np.ndarray:
    scores = np.asarray(observer.answer(shown))
    if scores.shape != shown.ids.shape:
        raise UserError(f"{observer.name} gave answers of shape {scores.shape} to {len(shown.ids)} videos.")
    return scores
