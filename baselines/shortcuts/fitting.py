"""Fitting shortcuts to their examples, which makes them observers that can answer."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from baselines.observers.protocol import Observer, Shown
from baselines.shortcuts.examples import CROSS_FITTED, FOLDS, Examples, FreshVideos, StoredVideos
from baselines.shortcuts.registry import BEST_FRAME
from baselines.shortcuts.trees import Trees, fit_trees
from baselines.shortcuts.views import Views, reduce_videos, videos_per_piece, views_in_threads
from pathtracker.formats.dataset import Dataset
from pathtracker.stimuli.generator import BLOCK, draw_scenes
from pathtracker.stimuli.render import Pixels, render
from pathtracker.support.progress import Advance, part_of

_REDUCING = 0.7  # Roughly its share of the time; fitting the trees takes the rest.


@dataclass
class FittedShortcut(Observer):
    """One set of trees, or if cross-fitted, one for each fold of the examples, fitted without that fold."""

    name: str
    fitting: str
    trees: list[Trees]
    folds: pd.Series
    """The fold of each video that the other folds' trees were fitted on, by id. Others go to fold 0."""

    def answer(self, shown: Shown) -> np.ndarray:
        views, folds = shown.once(_views_of), self._folds_of(shown.ids)
        scores = np.empty(len(folds))
        for fold in np.unique(folds):
            scores[folds == fold] = self.trees[fold].scores(views[folds == fold])
        return scores

    def columns(self, dataset: Dataset) -> dict[str, Any]:
        used = [self.trees[fold] for fold in self._folds_of(dataset.ids)]
        columns = {"model": self.name, "fitting": self.fitting, "fitted_on": [one.videos for one in used]}
        if self.name == BEST_FRAME:
            return columns | {"frame_chosen": pd.array([one.frame for one in used], "Int64")}
        return columns

    def _folds_of(self, ids: np.ndarray) -> np.ndarray:
        return self.folds.reindex(ids, fill_value=0).to_numpy()


def fit_shortcuts(names: Sequence[str], examples: Examples, advance: Advance) -> list[FittedShortcut]:
    """The named shortcuts. Each example is read or drawn, and reduced, once for all of them."""
    if isinstance(examples, FreshVideos):
        views, labels = _draw(examples, part_of(advance, _REDUCING))
    else:
        views, labels, ids = _read(examples, part_of(advance, _REDUCING))
    training_rows: Sequence[np.ndarray | slice]
    if examples.fitting == CROSS_FITTED:
        folds = pd.Series(_deal_folds(labels), ids)
        training_rows = [folds.to_numpy() != fold for fold in range(FOLDS)]
    else:
        folds = pd.Series(dtype=int)
        training_rows = [slice(None)]
    trees: dict[str, list[Trees]] = {name: [] for name in names}
    for rows in training_rows:
        training_views = views[rows]
        for name in names:
            trees[name].append(fit_trees(name, training_views, labels[rows]))
            advance((1 - _REDUCING) / (len(names) * len(training_rows)))
    return [FittedShortcut(name, examples.fitting, trees[name], folds) for name in names]


def _deal_folds(labels: np.ndarray) -> np.ndarray:
    """Dealing out each label in turn keeps every fold's labels balanced like the file's."""
    folds = np.empty(len(labels), int)
    shuffled_within_labels = np.lexsort((np.random.default_rng(0).random(len(labels)), labels))
    folds[shuffled_within_labels] = np.arange(len(labels)) % FOLDS
    return folds


def _views_of(videos: Pixels) -> Views:
    size = videos_per_piece(videos.shape[1])
    return views_in_threads(lambda first: reduce_videos(videos[first : first + size]), len(videos), size)


def _read(examples: StoredVideos, advance: Advance) -> tuple[Views, np.ndarray, np.ndarray]:
    """Their views, labels and ids."""
    rows = examples.rows
    with Dataset(examples.path) as file:
        size = videos_per_piece(file.frames)
        views = views_in_threads(
            lambda first: reduce_videos(file.read(rows[first : first + size])), len(rows), size, advance
        )
        return views, file.labels[rows], file.ids[rows]


def _draw(examples: FreshVideos, advance: Advance) -> tuple[Views, np.ndarray]:
    """Their views and labels. No video is stored, so this needs no disk."""
    size = videos_per_piece(examples.settings.frames)
    labels = np.empty(examples.count, np.uint8)

    def block_from(first: int) -> Views:
        scenes = draw_scenes(examples.settings, min(BLOCK, examples.count - first), examples.split, first)
        labels[first : first + BLOCK] = scenes.labels
        pieces = (scenes[row : row + size] for row in range(0, len(scenes), size))
        return Views.join([reduce_videos(render(piece)) for piece in pieces])

    return views_in_threads(block_from, examples.count, BLOCK, advance), labels
