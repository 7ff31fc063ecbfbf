"""Features of the markers and of single frames. Positions are (row, column), one row of each array per video.

Trees cannot subtract, so every dot is described by how it lies relative to the two markers.
"""

import numpy as np

from baselines.compiling import compiled
from pathtracker.stimuli.settings import SIZE

_NOWHERE = 999  # The position of a dot that a frame does not have.


def marker_features(start: np.ndarray, goal: np.ndarray) -> np.ndarray:
    """Where the markers are: on the canvas, to each other and to the walls."""
    middle = (SIZE - 1) / 2
    outward = [_length(point - middle) for point in (start, goal, (start + goal) / 2)]
    to_wall = [middle - np.abs(point - middle).max(axis=1) for point in (start, goal)]
    return np.column_stack([_length(goal - start), start, goal, np.abs(goal - start), *outward, *to_wall])


def frame_features(start: np.ndarray, goal: np.ndarray, frame: np.ndarray, phase: float) -> np.ndarray:
    """The dots of one packed frame, taken at `phase` (0 to 1) of the video."""
    expected = start + phase * (goal - start)
    dots = np.concatenate(
        [nearest_dots(frame, expected, 3), nearest_dots(frame, start, 2), nearest_dots(frame, goal, 2)], 1
    )
    to_expected = _length(dots[:, :3] - expected[:, None])
    return np.column_stack(
        [marker_features(start, goal), to_expected, _relate(dots, start, goal), _spread(frame)]
    )


def end_features(start: np.ndarray, goal: np.ndarray, first: np.ndarray, last: np.ndarray) -> np.ndarray:
    """The rival story: another dot of the first frame reached the goal, and the target went elsewhere."""
    foils, rivals = nearest_dots(first, goal, 3), nearest_dots(last, start, 3)
    # Each dot that has no marker is a whole path's length from a dot in the other frame.
    moved = _length(foils[:, :2, None] - rivals[:, None, :2]).reshape(len(start), -1)
    direct = _length(goal - start)
    swapped = _length(foils[:, 0] - goal) + _length(rivals[:, 0] - start)
    neighbours = np.stack([nearest_dots(first, start, 2)[:, 1], nearest_dots(last, goal, 2)[:, 1]], axis=1)
    return np.column_stack(
        [
            marker_features(start, goal),
            _relate(np.concatenate([foils, rivals, neighbours], axis=1), start, goal),
            moved,
            swapped - direct - moved[:, 0],
            _spread(first),
            _spread(last),
        ]
    )


def frame_evidence(start: np.ndarray, goal: np.ndarray, frame: np.ndarray, phase: float) -> np.ndarray:
    """A few whole numbers under 32 that sum a frame up, for ranking frames without fitting trees to each."""
    return _evidence(frame, np.stack([start + phase * (goal - start), start, goal], axis=1))


def _length(vectors: np.ndarray) -> np.ndarray:
    return np.sqrt(vectors[..., 0] ** 2 + vectors[..., 1] ** 2)


def _relate(dots: np.ndarray, start: np.ndarray, goal: np.ndarray) -> np.ndarray:
    """For dots of shape (N, k, 2): distances to the markers and the centre, and the detour through each."""
    to_start, to_goal = _length(dots - start[:, None]), _length(dots - goal[:, None])
    detour = to_start + to_goal - _length(goal - start)[:, None]
    middle = (SIZE - 1) / 2
    outward = np.maximum(np.abs(dots[..., 0] - middle), np.abs(dots[..., 1] - middle))
    return np.column_stack([to_start, to_goal, detour, outward])


@compiled
def _list_dots(frame: np.ndarray, out: np.ndarray) -> int:
    """Put the lit pixels of one packed frame into `out` and count them."""
    count = 0
    for row in range(SIZE):
        bits = np.int64(frame[row])
        while bits:
            lowest = bits & -bits
            # 2 to the powers 0..31 all leave different remainders when divided by 37.
            out[count, 0], out[count, 1] = row, _POWER[lowest % 37]
            bits ^= lowest
            count += 1
    return count


_POWER = np.zeros(37, np.int64)
_POWER[2 ** np.arange(SIZE) % 37] = np.arange(SIZE)


@compiled
def nearest_dots(frames: np.ndarray, anchors: np.ndarray, k: int) -> np.ndarray:
    """The k dots nearest to each anchor, nearest first, as (N, k, 2)."""
    found = np.full((len(frames), k, 2), _NOWHERE, np.float32)
    dots, gaps = np.empty((SIZE * SIZE, 2), np.float32), np.empty(SIZE * SIZE, np.float32)
    for video in range(len(frames)):
        count = _list_dots(frames[video], dots)
        for dot in range(count):
            gaps[dot] = (dots[dot, 0] - anchors[video, 0]) ** 2 + (dots[dot, 1] - anchors[video, 1]) ** 2
        for rank in range(min(k, count)):
            best = 0
            for dot in range(count):
                best = dot if gaps[dot] < gaps[best] else best
            found[video, rank, 0], found[video, rank, 1], gaps[best] = dots[best, 0], dots[best, 1], np.inf
    return found


@compiled
def _spread(frames: np.ndarray) -> np.ndarray:
    """How many dots each frame shows, and their least, mean and greatest row and column."""
    summary = np.zeros((len(frames), 7), np.float32)
    dots = np.empty((SIZE * SIZE, 2), np.float32)
    for video in range(len(frames)):
        count = _list_dots(frames[video], dots)
        summary[video, 0] = count
        for axis in range(2 if count else 0):
            values = dots[:count, axis]
            summary[video, 1 + axis] = values.min()
            summary[video, 3 + axis] = values.mean()
            summary[video, 5 + axis] = values.max()
    return summary


@compiled
def _evidence(frames: np.ndarray, anchors: np.ndarray) -> np.ndarray:
    """The number of dots, then the distances from each of the anchors (N, k, 2) to its two nearest dots."""
    summary = np.empty((len(frames), 1 + 2 * anchors.shape[1]), np.uint8)
    dots = np.empty((SIZE * SIZE, 2), np.float32)
    for video in range(len(frames)):
        count = _list_dots(frames[video], dots)
        summary[video, 0] = count % SIZE
        for anchor in range(anchors.shape[1]):
            row, column = anchors[video, anchor, 0], anchors[video, anchor, 1]
            nearest = second = (SIZE - 1.0) ** 2
            for dot in range(count):
                gap = (dots[dot, 0] - row) ** 2 + (dots[dot, 1] - column) ** 2
                nearest, second = min(nearest, gap), min(second, max(nearest, gap))
            summary[video, 1 + 2 * anchor], summary[video, 2 + 2 * anchor] = np.sqrt(nearest), np.sqrt(second)
    return summary
