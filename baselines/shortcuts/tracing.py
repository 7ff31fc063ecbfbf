"""The smoothest trails from a marker through a collapsed video, by beam search.

Images get a dark border and are flattened, so that a neighbour is an offset and needs no bounds check.
"""

from typing import NamedTuple

import numpy as np

from baselines.compiling import compiled
from pathtracker.stimuli.settings import SIZE

BORDER = 2
WIDTH = SIZE + 2 * BORDER

# The weights were tuned on generated videos of the balanced and original designs.
BEAM = 16
TURN_COST, DWELL_REWARD = 4.0, 0.2
INERTIA = 0.7  # The old heading's weight against a new step of one pixel.
DWELL_TOLERANCE = 0.12  # How far a whole trail's dwell may be from the video's length, as a share of it.
NEVER = 99.0  # The cost of a trace that was not found.

OFFSET, LENGTH, MOVE_DOWN, MOVE_RIGHT = range(4)
"""A move: its offset in the flat image, its length and its direction."""
PIXEL, PREVIOUS, BEFORE_PREVIOUS, DOWN, RIGHT, USED, USUAL_DWELL, COST = range(8)
"""A trace under way: its last three pixels, its heading, its dwell in all and for each pixel, its cost."""


class Traces(NamedTuple):
    """The best traces that use about one dot's dwell: one that ends at the other marker, and one astray."""

    arrived_cost: float
    arrived_dwell: float
    astray_cost: float
    astray_gap: float
    """From its end to the other marker."""
    passing_cost: float
    """How much dearer than the best of its length a trace was on reaching the other marker, at the least."""
    steps: int
    """Of the longest trace."""


def moves_within(reach: int) -> np.ndarray:
    """The moves to the pixels within `reach` along both axes."""
    steps = np.mgrid[-reach : reach + 1, -reach : reach + 1].reshape(2, -1).T
    lengths = np.hypot(*steps.T)
    steps, lengths = steps[lengths > 0], lengths[lengths > 0]
    return np.column_stack([steps @ [WIDTH, 1], lengths, steps / lengths[:, None]])


@compiled
def apart(one: int, other: int) -> float:
    """The distance between two pixels of a flat image."""
    return np.sqrt((one // WIDTH - other // WIDTH) ** 2 + (one % WIDTH - other % WIDTH) ** 2)


@compiled
def trace(image: np.ndarray, marker: int, other: int, frames: int, moves: np.ndarray) -> Traces:
    """Follow the smoothest trails from one marker until one dot's worth of dwell is used."""
    beam, grown = np.zeros((BEAM, 8)), np.zeros((BEAM, 8))
    mean_dwell = image.sum() / max(1, np.count_nonzero(image))
    beam[0, PIXEL], beam[0, USED], beam[0, USUAL_DWELL] = marker, min(image[marker], mean_dwell), mean_dwell
    most_dwell = (1 + 2.5 * DWELL_TOLERANCE) * frames
    arrived_cost = astray_cost = passing_cost = NEVER
    arrived_dwell = astray_gap = -1.0
    alive, steps = 1, 0
    while alive and steps < frames:
        cheapest = beam[:alive, COST].min()
        for i in range(alive):
            pixel, used, cost = int(beam[i, PIXEL]), beam[i, USED] / frames, beam[i, COST]
            ending_here = cost + ((used - 1) / DWELL_TOLERANCE) ** 2
            if pixel == other:
                passing_cost = min(passing_cost, cost - cheapest)
                if ending_here < arrived_cost:
                    arrived_cost, arrived_dwell = ending_here, used
            elif ending_here < astray_cost and apart(pixel, other) > 2:
                astray_cost, astray_gap = ending_here, apart(pixel, other)
        alive = _extend(image, beam[:alive], grown, moves, most_dwell, mean_dwell)
        beam, grown, steps = grown, beam, steps + 1
    return Traces(arrived_cost, arrived_dwell, astray_cost, astray_gap, passing_cost, steps)


@compiled
def _extend(
    image: np.ndarray,
    beam: np.ndarray,
    grown: np.ndarray,
    moves: np.ndarray,
    most_dwell: float,
    mean_dwell: float,
) -> int:
    """Fill `grown` with the cheapest traces that are one step longer than those in `beam`; count them."""
    count, dearest, limit = 0, 0, 1e9
    for i in range(len(beam)):
        if beam[i, USED] > most_dwell:
            continue
        for move in range(len(moves)):
            ahead = int(beam[i, PIXEL] + moves[move, OFFSET])
            if image[ahead] == 0 or ahead == beam[i, PREVIOUS] or ahead == beam[i, BEFORE_PREVIOUS]:
                continue
            length, down, right = moves[move, LENGTH], moves[move, MOVE_DOWN], moves[move, MOVE_RIGHT]
            turn = 1 - beam[i, DOWN] * down - beam[i, RIGHT] * right if beam[i, PREVIOUS] else 0.0
            # A pixel much brighter than the trail so far was also lit by other dots.
            spent = min(image[ahead], 1.5 * beam[i, USUAL_DWELL])
            cost = beam[i, COST] + TURN_COST * turn - DWELL_REWARD * spent / mean_dwell
            if cost >= limit:
                continue
            new = count if count < BEAM else dearest
            down = INERTIA * beam[i, DOWN] + length * down
            right = INERTIA * beam[i, RIGHT] + length * right
            norm = np.sqrt(down * down + right * right)
            grown[new, PIXEL] = ahead
            grown[new, PREVIOUS], grown[new, BEFORE_PREVIOUS] = beam[i, PIXEL], beam[i, PREVIOUS]
            grown[new, DOWN], grown[new, RIGHT], grown[new, COST] = down / norm, right / norm, cost
            grown[new, USED] = beam[i, USED] + spent
            grown[new, USUAL_DWELL] = 0.8 * beam[i, USUAL_DWELL] + 0.2 * spent
            count = min(count + 1, BEAM)
            if count == BEAM:
                for other in range(BEAM):
                    if grown[other, COST] > grown[dearest, COST]:
                        dearest = other
                limit = grown[dearest, COST]
    return count
