"""How the Kalman tracker takes each design's dots to behave, and which design a video seems to have."""

import math
from typing import NamedTuple

import numpy as np

from baselines.trackers.pixel_filter import Motion
from baselines.trackers.pixels import Sighting
from baselines.trackers.readable import ring_mask
from pathtracker.stimuli.cycles import FARTHEST, NEAREST
from pathtracker.stimuli.designs.reversible import FEWEST_FRAMES

ORIGINAL_EXTENT = 29  # The original design never lights a row or column from here on.
_ROUNDING = 1.5  # How far a distance between pixels may be from that between the dots in them.


class Assumptions(NamedTuple):
    """How one design's dots move and are painted."""

    name: str
    kick_variance: float  # At speed 1.
    kick_growth: float  # The power of the speed by which it grows.
    hides_dots: bool  # Under the markers.

    def motion(self, speed: float) -> Motion:
        return Motion(1 - 0.015 * speed, self.kick_variance * speed**self.kick_growth, 0.06 * speed**2)


ORIGINAL = Assumptions("original", 0.008, 2.5, True)
BALANCED = Assumptions("balanced", 0.005, 2.2, False)
REVERSIBLE = Assumptions("reversible", 0.005, 2.2, False)


def assumptions_for(seen: Sighting) -> Assumptions:
    visited = seen.lit.max(axis=0)
    keeps_off_the_edge = not (visited[0].any() or visited[:, 0].any())
    if keeps_off_the_edge and _has_a_cycle(seen):
        return REVERSIBLE
    if visited[ORIGINAL_EXTENT:].any() or visited[:, ORIGINAL_EXTENT:].any():
        return BALANCED
    return ORIGINAL


def _has_a_cycle(seen: Sighting) -> bool:
    """Whether each marker, and a third place near them, holds one dot in the first frame and the last."""
    first, last = seen.lit[0], seen.lit[-1]
    markers = [*seen.starts, seen.goal]
    if len(seen.lit) < FEWEST_FRAMES or not all(first[*centre] and last[*centre] for centre in markers):
        return False
    if np.any((first | last) & ring_mask(markers)):
        return False
    places, goal = np.argwhere((first & last) | seen.bars).tolist(), seen.goal.tolist()
    return any(
        _is_a_side(start, goal) and _is_a_side(place, start) and _is_a_side(place, goal)
        for start in seen.starts.tolist()
        for place in places
    )


def _is_a_side(one: list[int], other: list[int]) -> bool:
    return NEAREST - _ROUNDING < math.dist(one, other) < FARTHEST + _ROUNDING
