"""What a tracker reads from a video, and running one over many videos."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from baselines.trackers.packed import estimate_speed, pack
from baselines.trackers.readable import read_markers
from pathtracker.stimuli.reading import dot_mask, find_bars
from pathtracker.stimuli.settings import SIZE
from pathtracker.support.errors import UserError
from pathtracker.support.threads import map_ahead, usable_cores

MOST_DOTS = 256
"""Matching takes more than linear time in the dots, and a frame this full is no PathTracker video."""
PIECE = 32  # Videos that a thread takes at a time.

Result = TypeVar("Result")


@dataclass(frozen=True)
class Sighting:
    """One video. The markers' centres are (row, column)."""

    lit: np.ndarray
    """Bool (T, 32, 32): where dots show, whatever their colours."""
    starts: np.ndarray
    """(targets, 2)."""
    goal: np.ndarray
    bars: np.ndarray
    """Bool (32, 32): the pixels under an occluder."""
    dots: int
    """The most that show in one frame."""
    speed: float
    """As a multiple of the usual one."""


def sightings(videos: np.ndarray) -> list[Sighting]:
    lit, bars = dot_mask(videos), find_bars(videos)
    rows = pack(lit)
    dots = np.bitwise_count(rows).sum(axis=2).max(axis=1)
    if dots.max() > MOST_DOTS:
        raise UserError(
            f"A frame has {dots.max()} green pixels; the trackers follow at most {MOST_DOTS} dots."
        )
    speeds = estimate_speed(rows, pack(bars))
    each = zip(lit, *read_markers(videos), bars, dots.tolist(), speeds.tolist(), strict=True)
    return [Sighting(*parts) for parts in each]


def score_each(videos: np.ndarray, score: Callable[[Sighting], Result]) -> list[Result]:
    """`score` for each of uint8 `videos` (N, T, 32, 32, 3), on every core."""
    if videos.dtype != np.uint8 or videos.shape[2:] != (SIZE, SIZE, 3) or not videos.shape[1]:
        raise UserError(
            f"Trackers take uint8 videos of shape (videos, frames, {SIZE}, {SIZE}, 3), "
            f"not {videos.dtype} of shape {videos.shape}."
        )
    return in_threads(lambda rows: map(score, sightings(np.ascontiguousarray(videos[rows]))), len(videos))


def all_sightings(videos: np.ndarray) -> list[Sighting]:
    """For several trackers to share. They take a third of the videos' memory."""
    return score_each(videos, lambda seen: seen)


def in_threads(work: Callable[[slice], Iterable[Result]], count: int) -> list[Result]:
    """The results of `work` for all of `count` videos, a few at a time, on every core."""
    pieces = (slice(first, first + PIECE) for first in range(0, count, PIECE))
    done = map_ahead(lambda rows: list(work(rows)), pieces, usable_cores())
    return [value for piece in done for value in piece]
