"""Boosted trees on the features that one shortcut may see."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier
from threadpoolctl import ThreadpoolController

from baselines.shortcuts.dots import end_features, frame_evidence, frame_features, marker_features
from baselines.shortcuts.glimpses import glimpse_features, pace_features
from baselines.shortcuts.registry import BEST_FRAME, COLLAPSED, FIRST_LAST, GLIMPSES, MARKERS, PACE
from baselines.shortcuts.views import Views
from pathtracker.stimuli.settings import SIZE

_THREADS = ThreadpoolController()
_ENOUGH_TO_STOP_EARLY = 2000  # Videos; with fewer, the tenth that is set aside is too noisy a guide.

Features = Callable[[Views, int], np.ndarray]
"""Describes each video as if the start marker of that number were its only one."""


@dataclass(frozen=True)
class Trees:
    """What one shortcut has learnt."""

    features: Features
    classifier: HistGradientBoostingClassifier
    videos: int
    """How many it was fitted on."""
    frame: int | None
    """The one frame that it looks at, counted from 1."""

    def scores(self, views: Views) -> np.ndarray:
        """The probability of "yes" for each video."""
        with _THREADS.limit(limits=1, user_api="openmp"):
            chances = self.classifier.predict_proba(_rows(self.features, views))
        no, yes = chances.reshape(-1, len(views), 2).transpose(2, 0, 1)
        # Any start marker may be the one that leads to the goal, so their odds are averaged.
        odds = np.mean(yes / np.maximum(no, 1e-15), axis=0)
        return odds / (1 + odds)


def fit_trees(name: str, views: Views, labels: np.ndarray) -> Trees:
    """Fit one shortcut. All that it learns, its choice of frame included, comes from these videos."""
    features: Features
    if name == BEST_FRAME:
        place = _most_telling_frame(views, labels)
        features, frame = partial(_single_frame, place), int(views.times[0, place]) + 1
    else:
        features, frame = _FEATURES[name], None
    stop_early = len(labels) >= _ENOUGH_TO_STOP_EARLY and np.bincount(labels).min() >= 20
    classifier = HistGradientBoostingClassifier(
        learning_rate=0.15,
        max_iter=300 if stop_early else 30,
        max_leaf_nodes=int(np.clip(len(labels) // 500, 4, 31)),
        min_samples_leaf=int(np.clip(len(labels) // 20, 2, 40)),
        l2_regularization=1.0,
        early_stopping=bool(stop_early),
        random_state=0,
    )
    # OpenMP's waiting threads spin, which makes fitting many times slower on a busy machine.
    with _THREADS.limit(limits=1, user_api="openmp"):
        classifier.fit(_rows(features, views), np.tile(labels, views.starts.shape[1]))
    return Trees(features, classifier, len(labels), frame)


def _rows(features: Features, views: Views) -> np.ndarray:
    """A row for each video with its first start marker, then one for each with its second, and so on."""
    return np.concatenate([_coarse(features(views, marker)) for marker in range(views.starts.shape[1])])


def _coarse(features: np.ndarray) -> np.ndarray:
    """Round to six significant bits: few distinct values spare the trees their search for quantiles."""
    bits = features.astype(np.float32).view(np.uint32)
    return (bits & np.uint32(0xFFFC0000)).view(np.float32)


def _single_frame(place: int, views: Views, marker: int) -> np.ndarray:
    return frame_features(views.starts[:, marker], views.goal, views.frames[:, place], views.phase(place))


def _end_frames(views: Views, marker: int) -> np.ndarray:
    places = end_features(views.starts[:, marker], views.goal, views.frames[:, 0], views.frames[:, -1])
    return np.column_stack([places, views.colour_change])


def _glimpses(views: Views, marker: int) -> np.ndarray:
    motion = glimpse_features(views.starts[:, marker], views.goal, views.glimpses[:, marker])
    return np.column_stack([motion, views.colour_change])


_FEATURES: dict[str, Features] = {
    MARKERS: lambda views, marker: marker_features(views.starts[:, marker], views.goal),
    FIRST_LAST: _end_frames,
    COLLAPSED: lambda views, marker: views.trails[:, marker],
    GLIMPSES: _glimpses,
    PACE: lambda views, marker: pace_features(views.paces[:, marker]),
}


def _most_telling_frame(views: Views, labels: np.ndarray) -> int:
    """Its place among the frames of `views`."""
    information = [
        sum(_information(views, labels, place, start) for start in views.starts.swapaxes(0, 1))
        for place in range(views.times.shape[1])
    ]
    return int(np.argmax(information))


def _information(views: Views, labels: np.ndarray, place: int, start: np.ndarray) -> float:
    """How much one frame says about the labels beyond what the markers' distance says: a sum of χ² - df."""
    band = np.hypot(*(views.goal - start).T).astype(np.intp) // 3  # Of distances, 3 pixels wide.
    expected = (np.bincount(band, labels) / np.maximum(np.bincount(band), 1))[band]
    evidence = frame_evidence(start, views.goal, views.frames[:, place], views.phase(place))
    surprise, noise = labels - expected, expected * (1 - expected)
    total = 0.0
    for feature in evidence.T:
        cell = band * SIZE + feature
        excess, variance = np.bincount(cell, surprise), np.bincount(cell, noise)
        total += np.sum((excess**2 - variance) / (variance + 1))
    return float(total)
