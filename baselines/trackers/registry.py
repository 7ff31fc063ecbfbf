"""Every built-in tracker by name."""

from __future__ import annotations

from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import numpy as np


@dataclass(frozen=True)
class Tracker:
    """Call it with uint8 videos (N, T, 32, 32, 3) to get each one's probability of "yes", (N,)."""

    description: str
    module: str

    def __call__(self, videos: np.ndarray) -> np.ndarray:
        return import_module(f"{__package__}.{self.module}").score_videos(videos)


TRACKERS = {
    "sort": Tracker("SORT on the lit pixels, read by track id; answers 0 or 1", "sort_observer"),
    "kalman": Tracker("Multiple-hypothesis tracker with a calibrated probability", "kalman"),
}
