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


@dataclass(frozen=True)
class Trees:
    """What one shortcut has learnt."""

    features: Callable[[Views], np.ndarray]
    classifier: HistGradientBoostingClassifier
    videos: int
    """How many it was fitted on."""
    frame: int | None
    """The one frame that it looks at, counted from 1."""

    def scores(self, views: Views) -> np.ndarray:
        """The probability of "yes" for each video."""
        with _THREADS.limit(limits=1, user_api="openmp"):
            return self.classifier.predict_proba(_coarse(self.features(views)))[:, 1]


def fit_trees(name: str, views: Views, labels: np.ndarray) -> Trees:
    """Fit one shortcut. All that it learns, its choice of frame included, comes from these videos."""
    features: Callable[[Views], np.ndarray]
    if name == BEST_FRAME:
        times = views.times[0]
        place = int(np.argmax([_information(views, labels, place) for place in range(len(times))]))
        features, frame = partial(_single_frame, place), int(times[place]) + 1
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
        return Trees(features, classifier.fit(_coarse(features(views)), labels), len(labels), frame)


def _coarse(features: np.ndarray) -> np.ndarray:
    """Round to six significant bits: few distinct values spare the trees their search for quantiles."""
    bits = features.astype(np.float32).view(np.uint32)
    return (bits & np.uint32(0xFFFC0000)).view(np.float32)


def _single_frame(place: int, views: Views) -> np.ndarray:
    return frame_features(views.start, views.goal, views.frames[:, place], views.phase(place))


_FEATURES: dict[str, Callable[[Views], np.ndarray]] = {
    MARKERS: lambda views: marker_features(views.start, views.goal),
    FIRST_LAST: lambda views: end_features(views.start, views.goal, views.frames[:, 0], views.frames[:, -1]),
    COLLAPSED: lambda views: views.trails,
    GLIMPSES: lambda views: glimpse_features(views.start, views.goal, views.glimpses),
    PACE: lambda views: pace_features(views.paces),
}


def _information(views: Views, labels: np.ndarray, place: int) -> float:
    """How much one frame says about the labels beyond what the markers' distance says: a sum of χ² - df."""
    band = np.hypot(*(views.goal - views.start).T).astype(np.intp) // 3  # Of distances, 3 pixels wide.
    expected = (np.bincount(band, labels) / np.maximum(np.bincount(band), 1))[band]
    evidence = frame_evidence(views.start, views.goal, views.frames[:, place], views.phase(place))
    surprise, noise = labels - expected, expected * (1 - expected)
    total = 0.0
    for feature in evidence.T:
        cell = band * SIZE + feature
        excess, variance = np.bincount(cell, surprise), np.bincount(cell, noise)
        total += np.sum((excess**2 - variance) / (variance + 1))
    return float(total)
