"""What the two ends of a video show: where the dots at the markers are heading, and how fast they move.

The end of the video is read backwards, so that every path sets off from its marker. Positions are complex
numbers, row + column × i, so that dividing by a direction turns them to it.
"""

import math
from functools import cache

import numpy as np

from baselines.shortcuts.dots import marker_features, nearest_dots
from baselines.shortcuts.following import follow_dots
from pathtracker.stimuli.settings import SIZE

PACE_STEPS = 16
"""The most steps over which a pace is measured. To follow a dot for longer would be tracking."""
STIFFNESS = 300.0  # Of a smoothed path, against changes in its acceleration.
_MIDDLE = (SIZE - 1) / 2 * (1 + 1j)


def glimpse_paths(start: np.ndarray, goal: np.ndarray, frames: np.ndarray, bars: np.ndarray) -> np.ndarray:
    """Smoothed paths (N, 4, K) in the first and last eighth of packed `frames` (N, T, 32).

    They are the dot that leaves the start, the one nearest the goal at first, the dot that reaches the goal,
    and the one nearest the start at last.
    """
    length = math.ceil(frames.shape[1] / 8)
    paths = []
    for played, own, other in ((frames, start, goal), (frames[:, ::-1], goal, start)):
        glimpse = played[:, :length]
        nearest = nearest_dots(np.ascontiguousarray(glimpse[:, 0]), other, 2)
        is_own = (nearest[:, 0] == own).all(axis=1, keepdims=True)
        rival = np.where(is_own, nearest[:, 1], nearest[:, 0]).clip(0, SIZE - 1)
        paths.append(follow_dots(glimpse, bars, np.stack([own, rival], axis=1)))
    return smoothed(np.concatenate(paths, axis=1)).astype(np.complex64)


def glimpse_features(start: np.ndarray, goal: np.ndarray, paths: np.ndarray) -> np.ndarray:
    """Whether the `glimpse_paths` look like the two ends of one path, or of paths that end elsewhere."""
    leaving, first_rival, arriving, last_rival = paths.swapaxes(0, 1)
    return np.column_stack(
        [
            marker_features(start, goal),
            *pairing(leaving, arriving),
            *pairing(leaving, last_rival),
            *pairing(first_rival, arriving),
            *pairing(first_rival, last_rival),
            *course(leaving),
            *course(arriving),
        ]
    )


def paces(start: np.ndarray, goal: np.ndarray, frames: np.ndarray, bars: np.ndarray) -> np.ndarray:
    """(N, 2): the pixels per frame of the dot that leaves the start, and of the one that reaches the goal."""
    length = 1 + min(PACE_STEPS, frames.shape[1] // 4)
    leaving = follow_dots(frames[:, :length], bars, start[:, None])
    arriving = follow_dots(frames[:, ::-1][:, :length], bars, goal[:, None])
    # Rounded, or the last digits would tell where a dot was and which way it went.
    return mean_step(smoothed(np.concatenate([leaving, arriving], axis=1))).round(4)


def pace_features(paces: np.ndarray) -> np.ndarray:
    """The two paces and how they differ, since trees cannot subtract."""
    difference = paces[:, 0] - paces[:, 1]
    return np.column_stack([paces, difference, np.abs(difference)])


def smoothed(pixels: np.ndarray) -> np.ndarray:
    """Paths of whole pixels (..., K, 2) as smooth ones (..., K)."""
    path = pixels[..., 0] + 1j * pixels[..., 1]
    return path @ _smoother(path.shape[-1])


@cache
def _smoother(length: int) -> np.ndarray:
    """Whittaker's smoother, as a matrix: least squares with a penalty on third differences."""
    jerk = np.diff(np.eye(length), 3, axis=0)
    return np.linalg.inv(np.eye(length) + STIFFNESS * jerk.T @ jerk)


def mean_step(paths: np.ndarray) -> np.ndarray:
    return np.abs(np.diff(paths)).sum(axis=-1) / max(1, paths.shape[-1] - 1)


def _direction(vectors: np.ndarray) -> np.ndarray:
    """Of length 1, or 0 where there is none."""
    return vectors / np.maximum(np.abs(vectors), 1e-3)


def _heading(paths: np.ndarray) -> np.ndarray:
    """The direction of the later half of each path (N, K)."""
    return _direction(paths[:, -1] - paths[:, (paths.shape[1] - 1) // 2])


def course(paths: np.ndarray) -> list[np.ndarray]:
    """One dot's pace, how sharply it turns, and how it moves in relation to the walls."""
    travel, from_middle = paths[:, -1] - paths[:, 0], paths[:, -1] - _MIDDLE
    turn = np.angle(_heading(paths) * travel.conj())
    outward = (_heading(paths) * _direction(from_middle).conj()).real
    return [mean_step(paths), np.abs(turn), outward, np.maximum(abs(from_middle.real), abs(from_middle.imag))]


def pairing(early: np.ndarray, late: np.ndarray) -> list[np.ndarray]:
    """How well a path at the video's beginning and one at its end, each (N, K), would join up."""
    gap = late[:, -1] - early[:, -1]
    across = _direction(gap).conj()
    early_travel, late_travel = early[:, -1] - early[:, 0], late[:, -1] - late[:, 0]
    # Both are 0 for dots that head straight for each other, and opposite along an arc.
    early_angle, late_angle = np.angle(early_travel * across), np.angle(-late_travel * across)
    early_pace, late_pace = mean_step(early), mean_step(late)
    return [
        np.abs(gap),
        np.abs(late[:, 0] - early[:, 0]) - np.abs(gap),  # How much the two have closed in.
        np.abs(gap + 2 * (late_travel - early_travel)),  # The gap after twice as long again, going straight.
        np.abs(gap) / (early_pace + late_pace + 0.1),  # The time that it takes to close.
        np.abs(early_pace - late_pace),
        np.abs(early_angle),
        np.abs(late_angle),
        np.abs(early_angle + late_angle),
        np.abs(early_angle - late_angle),
        (_heading(early) * across).real,
        -(_heading(late) * across).real,
    ]
