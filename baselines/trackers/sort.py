"""SORT (Bewley et al. 2016): a Kalman filter for each box, and matching by overlap.

All of its noise is diagonal, so the 7-state filter is exactly four independent ones: centre x, centre y, area
and aspect ratio, each a value and a velocity. The ratio's velocity has no variance and so stays at zero.
"""

import numpy as np
from numpy.typing import ArrayLike

from baselines.compiling import compiled
from baselines.trackers.assignment import assign
from pathtracker.support.errors import UserError

X, Y, AREA, RATIO = range(4)
VALUE, VELOCITY, VALUE_VARIANCE, COVARIANCE, VELOCITY_VARIANCE = range(5)
MEASUREMENT_NOISE = (1.0, 1.0, 10.0, 10.0)
VELOCITY_NOISE = (0.01, 0.01, 0.0001, 0.0)
VALUE_NOISE = 1.0
FIRST_VALUE_VARIANCE = 10.0
FIRST_VELOCITY_VARIANCE = (1e4, 1e4, 1e4, 0.0)


def sort(
    frames: ArrayLike, boxes: ArrayLike, *, max_age: int = 1, min_hits: int = 3, iou_threshold: float = 0.3
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Link detections into tracks.

    `frames` (n,) counts from 1, in any order; `boxes` (n, 4) is left, top, width, height. A track is reported
    after `min_hits` matches in a row and removed after more than `max_age` misses. Returns the frames, ids
    (from 1) and filtered boxes of the reported tracks, sorted by frame and then by id.
    """
    frames, boxes = np.asarray(frames, np.int64), np.asarray(boxes, np.float64).reshape(-1, 4)
    if frames.shape != (len(boxes),):
        raise UserError(f"SORT needs one frame number for each box, not {frames.size} for {len(boxes)}.")
    if not (np.isfinite(boxes).all() and (boxes[:, 2] > 0).all() and (boxes[:, 3] > 0).all()):
        raise UserError("SORT needs finite boxes with a positive width and height.")
    if max_age < 0 or min_hits < 0 or not 0 <= iou_threshold <= 1:
        raise UserError("SORT needs max_age and min_hits of 0 or more, and an IoU threshold from 0 to 1.")
    order = np.argsort(frames, kind="stable")
    frames, boxes = frames[order], boxes.take(order, axis=0)
    left, top, width, height = boxes.T
    measured = np.column_stack([left + width / 2, top + height / 2, width * height, width / height])
    ids = _link(frames, boxes, measured, int(max_age), int(min_hits), float(iou_threshold))
    order = np.lexsort((ids, frames))
    order = order[ids[order] > 0]
    return frames[order], ids[order], boxes.take(order, axis=0)


@compiled
def _link(
    frames: np.ndarray, boxes: np.ndarray, measured: np.ndarray, max_age: int, min_hits: int, threshold: float
) -> np.ndarray:
    """Each detection's track id, or 0 if it is not reported. Replaces each box with its filtered one."""
    count = len(frames)
    reported = np.full(count, 0)
    filters = np.zeros((count, 4, 5))
    last_seen, streak, alive = np.full(count, 0), np.full(count, 0), np.full(count, 0)
    born = living = first = frame = 0
    while first < count:
        frame = frame + 1 if living else frames[first]
        last = first
        while last < count and frames[last] == frame:
            last += 1

        overlap = np.zeros((last - first, living))
        for slot in range(living):
            _predict(filters, alive[slot])
            left, top, width, height = _box(filters, alive[slot])
            for i in range(first, last):
                across = min(left + width, boxes[i, 0] + boxes[i, 2]) - max(left, boxes[i, 0])
                down = min(top + height, boxes[i, 1] + boxes[i, 3]) - max(top, boxes[i, 1])
                if across > 0 and down > 0:
                    shared = across * down
                    overlap[i - first, slot] = shared / (width * height + measured[i, AREA] - shared)
        slots = _match(overlap, threshold)

        # Unmatched detections take their ids before those whose match is rejected, as in the original.
        for has_match in (False, True):
            for i in range(first, last):
                slot = slots[i - first]
                if (slot >= 0) != has_match:
                    continue
                if has_match and overlap[i - first, slot] >= threshold:
                    track = alive[slot]
                    _update(filters, track, measured, i)
                    streak[track] = streak[track] + 1 if last_seen[track] == frame - 1 else 1
                else:
                    track = alive[living] = born
                    born, living = born + 1, living + 1
                    _start(filters, track, measured, i)
                last_seen[track] = frame
                boxes[i, 0], boxes[i, 1], boxes[i, 2], boxes[i, 3] = _box(filters, track)
                if streak[track] >= min_hits or frame <= min_hits:
                    reported[i] = track + 1

        kept = 0
        for slot in range(living):
            if frame - last_seen[alive[slot]] <= max_age:
                alive[kept] = alive[slot]
                kept += 1
        living, first = kept, last
    return reported


@compiled
def _match(overlap: np.ndarray, threshold: float) -> np.ndarray:
    """Each detection's track or -1: the pairs above the threshold if none compete, or else the most IoU."""
    detections, tracks = overlap.shape
    slots, taken, cost = np.full(detections, -1), np.full(tracks, 0), np.zeros(overlap.shape)
    contested = False
    for i in range(detections):
        for slot in range(tracks):
            cost[i, slot] = -overlap[i, slot]
            if overlap[i, slot] > threshold:
                contested |= slots[i] >= 0 or taken[slot] > 0
                slots[i], taken[slot] = slot, 1
    return assign(cost) if contested else slots


@compiled
def _start(filters: np.ndarray, track: int, measured: np.ndarray, i: int) -> None:
    for part in range(4):
        filters[track, part, VALUE] = measured[i, part]
        filters[track, part, VALUE_VARIANCE] = FIRST_VALUE_VARIANCE
        filters[track, part, VELOCITY_VARIANCE] = FIRST_VELOCITY_VARIANCE[part]


@compiled
def _predict(filters: np.ndarray, track: int) -> None:
    if filters[track, AREA, VALUE] + filters[track, AREA, VELOCITY] <= 0:
        filters[track, AREA, VELOCITY] = 0
    for part in range(4):
        state = filters[track, part]
        state[VALUE] += state[VELOCITY]
        state[VALUE_VARIANCE] += 2 * state[COVARIANCE] + state[VELOCITY_VARIANCE] + VALUE_NOISE
        state[COVARIANCE] += state[VELOCITY_VARIANCE]
        state[VELOCITY_VARIANCE] += VELOCITY_NOISE[part]


@compiled
def _update(filters: np.ndarray, track: int, measured: np.ndarray, i: int) -> None:
    for part in range(4):
        state = filters[track, part]
        surprise = measured[i, part] - state[VALUE]
        spread = state[VALUE_VARIANCE] + MEASUREMENT_NOISE[part]
        value_gain, velocity_gain = state[VALUE_VARIANCE] / spread, state[COVARIANCE] / spread
        state[VALUE] += value_gain * surprise
        state[VELOCITY] += velocity_gain * surprise
        state[VELOCITY_VARIANCE] -= velocity_gain * state[COVARIANCE]
        state[COVARIANCE] *= 1 - value_gain
        state[VALUE_VARIANCE] *= 1 - value_gain


@compiled
def _box(filters: np.ndarray, track: int) -> tuple[float, float, float, float]:
    width = np.sqrt(filters[track, AREA, VALUE] * filters[track, RATIO, VALUE])
    height = filters[track, AREA, VALUE] / width
    return filters[track, X, VALUE] - width / 2, filters[track, Y, VALUE] - height / 2, width, height
