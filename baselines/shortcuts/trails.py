"""Features of a video collapsed into one image, in which each dot has left a trail.

A pixel's value, its dwell, is the number of frames in which it was lit. The order of the frames is gone, so
the question becomes a spatial one: does a trail of the right weight run from one marker to the other?
"""

import numba
import numpy as np

from baselines.shortcuts.dots import marker_features
from pathtracker.stimuli.settings import SIZE

# Images get a dark border and are flattened, so that a neighbour is an offset and needs no bounds check.
BORDER = 2
WIDTH = SIZE + 2 * BORDER

# The search for a smooth trail; the weights were tuned on generated videos of both designs.
BEAM = 16
TURN_COST, DWELL_REWARD = 4.0, 0.2
INERTIA = 0.7  # The old heading's weight against a new step of one pixel.
DWELL_TOLERANCE = 0.12  # How far a whole trail's dwell may be from the video's length, as a share of it.
NEVER = 99.0  # The cost of a trace that was not found.
PER_MARKER = 17  # features


def _moves(reach: int) -> np.ndarray:
    """Rows of (offset, length, direction's row, direction's column) for the pixels within `reach`."""
    steps = np.mgrid[-reach : reach + 1, -reach : reach + 1].reshape(2, -1).T
    lengths = np.hypot(*steps.T)
    steps, lengths = steps[lengths > 0], lengths[lengths > 0]
    return np.column_stack([steps @ [WIDTH, 1], lengths, steps / lengths[:, None]])


def trail_features(start: np.ndarray, goal: np.ndarray, dwell: np.ndarray, frames: int) -> np.ndarray:
    """Features of dwell images (N, 32, 32), each summed over `frames` frames."""
    images = np.pad(dwell, [(0, 0), (BORDER, BORDER), (BORDER, BORDER)]).reshape(len(dwell), -1)
    ends = (np.stack([start, goal], axis=1).astype(np.int64) + BORDER) @ [WIDTH, 1]
    trails = _describe(images.astype(np.float32), ends, frames, _moves(1), _moves(2))
    return np.column_stack([marker_features(start, goal), trails])


@numba.njit(cache=True, nogil=True)
def _describe(
    images: np.ndarray, ends: np.ndarray, frames: int, near: np.ndarray, far: np.ndarray
) -> np.ndarray:
    out = np.empty((len(images), 2 + 2 * PER_MARKER), np.float32)
    for video, image in enumerate(images):
        lit = np.count_nonzero(image)
        out[video, 0], out[video, 1] = lit, image.sum() / frames
        # Fast dots skip pixels, and then a trail has gaps to jump.
        moves = far if image.sum() < 1.45 * lit else near
        for side in range(2):
            source, target = ends[video, side], ends[video, 1 - side]
            row = out[video, 2 + PER_MARKER * side :]
            _flood(image, source, target, frames, moves, row[:7])
            _trace(image, source, target, frames, moves, row[7:14])
            row[14], row[15], row[16] = image[source], 0, 0
            for move in near:
                row[15] += image[source + int(move[0])] > 0
            for move in far:
                row[16] += image[source + int(move[0])]
    return out


@numba.njit(cache=True, nogil=True)
def _apart(one: int, other: int) -> float:
    return np.sqrt((one // WIDTH - other // WIDTH) ** 2 + (one % WIDTH - other % WIDTH) ** 2)


@numba.njit(cache=True, nogil=True)
def _flood(
    image: np.ndarray, source: int, target: int, frames: int, moves: np.ndarray, out: np.ndarray
) -> None:
    """Connectivity: spread over lit pixels from one marker, and measure what is reached and how."""
    hops = np.full(len(image), -1, np.int16)
    weight = np.empty(len(image), np.float32)  # the dwell along the fewest hops
    queue = np.empty(len(image), np.int16)
    hops[source], weight[source], queue[0] = 0, image[source], source
    done, queued, total = 0, 1, 0.0
    while done < queued:
        pixel = queue[done]
        done += 1
        total += image[pixel]
        for move in range(len(moves)):
            ahead = pixel + int(moves[move, 0])
            if image[ahead] > 0 and hops[ahead] < 0:
                hops[ahead], weight[ahead], queue[queued] = (
                    hops[pixel] + 1,
                    weight[pixel] + image[ahead],
                    ahead,
                )
                queued += 1
    joined = hops[target] >= 0
    out[0], out[1], out[2] = total / frames, queued, hops[queue[queued - 1]]
    out[3] = hops[target] if joined else -1
    out[4] = weight[target] / frames if joined else -1
    out[5] = hops[target] / (1 + _apart(source, target)) if joined else -1
    out[6] = _apart(queue[queued - 1], target)


# What a partial trace holds: its pixel, the two before, its heading, the dwell used and its pace, its cost.
PIXEL, BACK, BEFORE, DOWN, RIGHT, USED, PACE, COST = range(8)


@numba.njit(cache=True, nogil=True)
def _trace(
    image: np.ndarray, source: int, target: int, frames: int, moves: np.ndarray, out: np.ndarray
) -> None:
    """Follow the smoothest trails from one marker until one dot's worth of dwell is used: a beam search.

    Gives the cost of the best trace that ends at the other marker, of the best that does not, and the like.
    """
    beam, grown = np.zeros((BEAM, 8)), np.zeros((BEAM, 8))
    pace = image.sum() / max(1, np.count_nonzero(image))
    beam[0, PIXEL], beam[0, USED], beam[0, PACE] = source, min(image[source], pace), pace
    arrived, astray, passed, arrived_used, astray_gap = NEVER, NEVER, NEVER, -1.0, -1.0
    alive, steps = 1, 0
    while alive and steps < frames:
        cheapest = beam[:alive, COST].min()
        for trace in range(alive):
            pixel, used, cost = int(beam[trace, PIXEL]), beam[trace, USED] / frames, beam[trace, COST]
            ending = cost + ((used - 1) / DWELL_TOLERANCE) ** 2
            if pixel == target:
                passed = min(passed, cost - cheapest)
                if ending < arrived:
                    arrived, arrived_used = ending, used
            elif ending < astray and _apart(pixel, target) > 2:
                astray, astray_gap = ending, _apart(pixel, target)
        alive = _extend(image, beam[:alive], grown, moves, (1 + 2.5 * DWELL_TOLERANCE) * frames, pace)
        beam, grown, steps = grown, beam, steps + 1
    out[0], out[1], out[2], out[3] = arrived, astray, arrived - astray, arrived_used
    out[4], out[5], out[6] = astray_gap, passed, steps


@numba.njit(cache=True, nogil=True)
def _extend(
    image: np.ndarray, beam: np.ndarray, grown: np.ndarray, moves: np.ndarray, most: float, pace: float
) -> int:
    """Fill `grown` with the cheapest traces that are one step longer than those in `beam`; count them."""
    count, dearest, limit = 0, 0, 1e9
    for trace in range(len(beam)):
        if beam[trace, USED] > most:
            continue
        for move in range(len(moves)):
            ahead = int(beam[trace, PIXEL] + moves[move, 0])
            if image[ahead] == 0 or ahead == beam[trace, BACK] or ahead == beam[trace, BEFORE]:
                continue
            length, down, right = moves[move, 1], moves[move, 2], moves[move, 3]
            turn = 1 - beam[trace, DOWN] * down - beam[trace, RIGHT] * right if beam[trace, BACK] else 0.0
            # A pixel much brighter than the trail so far was also lit by other dots.
            spent = min(image[ahead], 1.5 * beam[trace, PACE])
            cost = beam[trace, COST] + TURN_COST * turn - DWELL_REWARD * spent / pace
            if cost >= limit:
                continue
            new = count if count < BEAM else dearest
            down, right = (
                INERTIA * beam[trace, DOWN] + length * down,
                INERTIA * beam[trace, RIGHT] + length * right,
            )
            norm = np.sqrt(down * down + right * right)
            grown[new, PIXEL], grown[new, BACK], grown[new, BEFORE] = (
                ahead,
                beam[trace, PIXEL],
                beam[trace, BACK],
            )
            grown[new, DOWN], grown[new, RIGHT], grown[new, COST] = down / norm, right / norm, cost
            grown[new, USED], grown[new, PACE] = (
                beam[trace, USED] + spent,
                0.8 * beam[trace, PACE] + 0.2 * spent,
            )
            count = min(count + 1, BEAM)
            if count == BEAM:
                for other in range(BEAM):
                    dearest = other if grown[other, COST] > grown[dearest, COST] else dearest
                limit = grown[dearest, COST]
    return count
