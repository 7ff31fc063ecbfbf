"""Reducing videos to the little that the shortcuts may see."""

from dataclasses import dataclass

import numpy as np

from baselines.shortcuts.dots import pack
from baselines.shortcuts.trails import trail_features
from pathtracker.formats.dataset import Dataset
from pathtracker.stimuli.render import dot_mask, find_markers
from pathtracker.support.progress import Advance
from pathtracker.support.threads import map_ahead, usable_cores

MAX_FRAMES = 64  # Of a longer video, evenly spaced frames stand for the rest.
_PIECE_FRAMES = 2048  # Read at a time, so that the pixels stay in the processor's cache.
_MAX_WORKERS = 4


@dataclass(frozen=True, eq=False)
class Views:
    """One row per video, taken from its pixels alone."""

    start: np.ndarray
    goal: np.ndarray
    frames: np.ndarray
    """(N, K, 32): the frames at `times`, packed."""
    trails: np.ndarray
    """(N, features) of the collapsed image."""
    times: np.ndarray
    """(K,), from the first frame to the last."""

    def __len__(self) -> int:
        return len(self.start)

    def __getitem__(self, rows: np.ndarray) -> "Views":
        return Views(self.start[rows], self.goal[rows], self.frames[rows], self.trails[rows], self.times)

    def phase(self, place: int) -> float:
        """How far into the video one of the kept frames is, from 0 to 1."""
        return float(self.times[place] / max(1, self.times[-1]))


def look(dataset: Dataset, rows: np.ndarray, advance: Advance) -> Views:
    """The views of some videos of `dataset`."""
    times = np.linspace(0, dataset.frames - 1, min(dataset.frames, MAX_FRAMES)).round().astype(int)

    def reduce(piece: np.ndarray) -> tuple[np.ndarray, ...]:
        videos = dataset.read(piece)
        start, goal = find_markers(videos)
        lit = dot_mask(videos)
        dwell = lit.sum(axis=1, dtype=np.uint16)
        return start, goal, pack(lit)[:, times], trail_features(start, goal, dwell, dataset.frames)

    size = max(1, _PIECE_FRAMES // dataset.frames)
    pieces = np.split(rows, range(size, len(rows), size))
    parts = []
    for part in map_ahead(reduce, pieces, min(usable_cores(), _MAX_WORKERS)):
        parts.append(part)
        advance(len(part[0]))
    start, goal, frames, trails = map(np.concatenate, zip(*parts, strict=True))
    return Views(start, goal, frames, trails, times)
