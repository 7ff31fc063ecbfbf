"""The strongest tracker here: all dots at once, several hypotheses each, smoothed over the whole video.

It is told nothing but the pixels. The speed and the design are read from each video by itself.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from baselines.trackers.lattice import COVERED, LIT, build_lattice
from baselines.trackers.packed import estimate_speed, pack
from baselines.trackers.pixel_filter import Motion
from baselines.trackers.pixels import Sighting, score_each
from baselines.trackers.smoothing import follow
from pathtracker.stimuli.settings import SIZE

ORIGINAL_EXTENT = 29  # The original design never lights a row or column from here on.
LEAST_CHANCE = 1e-7
RING = COVERED * np.array([[1, 1, 1], [1, 0, 1], [1, 1, 1]], np.uint8)


class Assumptions(NamedTuple):
    """How the tracker takes one design's dots to move and to be painted."""

    name: str
    kick_variance: float  # At speed 1.
    kick_growth: float  # The power of the speed by which it grows.
    hides_dots: bool
    weights: tuple[float, ...]
    """Of the terms from `evidence_in`. `python -m baselines.trackers.calibration` fits them."""

    def motion(self, speed: float) -> Motion:
        return Motion(1 - 0.015 * speed, self.kick_variance * speed**self.kick_growth, 0.06 * speed**2)


ORIGINAL = Assumptions("original", 0.008, 2.5, True, (5.06, 1.25, 0.27, 0.07, -2.06))
BALANCED = Assumptions("balanced", 0.005, 2.2, False, (6.77, 1.21, 1.07, 1.1, -6.39))


def score_videos(videos: np.ndarray) -> np.ndarray:
    """Each video's probability that the target ends in the goal, where half of all videos are positive."""
    return np.array(score_each(videos, _probability))


def _probability(seen: Sighting) -> float:
    assumed, evidence = evidence_in(seen)
    return float(expit(np.dot(assumed.weights, evidence)))


def evidence_in(seen: Sighting) -> tuple[Assumptions, list[float]]:
    """The design that a video seems to have, and the terms whose weighted sum is the log odds of "yes"."""
    frames = len(seen.lit)
    rows = pack(seen.lit)
    dots = max(int(np.bitwise_count(rows).sum(axis=1).max()), 1)
    assumed = BALANCED if rows[:, ORIGINAL_EXTENT:].any() or rows.max() >> ORIGINAL_EXTENT else ORIGINAL
    speed = float(estimate_speed(rows))

    markers = np.zeros((SIZE + 2, SIZE + 2), np.uint8)
    if assumed.hides_dots:
        for row, column in (seen.start, seen.goal):
            markers[row : row + 3, column : column + 3] |= RING
    shown = np.where(seen.lit, np.uint8(LIT), markers[1:-1, 1:-1]).reshape(frames, -1)
    lattice = build_lattice(shown, dots + int(np.count_nonzero(markers)), assumed.motion(speed))
    start, goal = (int(row * SIZE + column) for row, column in (seen.start, seen.goal))
    there, elsewhere = follow(lattice, shown, start, goal)

    # Extreme odds are tempered: they say more about the motion model's limits than about the video.
    tracked = math.asinh(math.log((there + LEAST_CHANCE) / (elsewhere + LEAST_CHANCE)) / 4)
    # The lattice does not know that the goal marks the target half of the time, so the dots' number matters.
    return assumed, [tracked, math.log(dots), math.log(frames), math.log(speed), 1.0]
