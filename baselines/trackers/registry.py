"""Every built-in tracker by name."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module

import numpy as np

from baselines.observers.protocol import Observer, Shown
from baselines.trackers.pixels import Sighting, all_sightings, in_threads, score_each
from baselines.trackers.readable import refuse_unfollowable
from pathtracker.formats.dataset import Dataset


@dataclass
class Tracker(Observer):
    """Call it with uint8 videos (N, T, 32, 32, 3) to get each one's probability of "yes", (N,)."""

    name: str
    description: str
    module: str
    """Holds `score`. It is imported on first use, as numba takes a while."""
    trained_on: str = "nothing"

    def __call__(self, videos: np.ndarray) -> np.ndarray:
        return np.array(score_each(videos, self._score()))

    def _score(self) -> Callable[[Sighting], float]:
        return import_module(f"{__package__}.{self.module}").score

    def check(self, dataset: Dataset) -> None:
        refuse_unfollowable(dataset)

    def answer(self, shown: Shown) -> np.ndarray:
        score, seen = self._score(), shown.once(all_sightings)
        return np.array(in_threads(lambda rows: map(score, seen[rows]), len(seen)))


TRACKERS = {
    tracker.name: tracker
    for tracker in (
        Tracker("sort", "SORT on the lit pixels, read by track id; answers 0 or 1", "sort_observer"),
        Tracker(
            "kalman",
            "Multiple-hypothesis tracker with a calibrated probability",
            "kalman",
            "calibrated on generated videos",
        ),
    )
}
