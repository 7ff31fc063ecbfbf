"""Following one dot for a few frames from a known pixel, by a beam search over Kalman filters."""

import numpy as np

from baselines.compiling import compiled
from baselines.trackers.lattice import within_reach
from baselines.trackers.packed import estimate_speed
from baselines.trackers.pixel_filter import POSITION, POSITION_VARIANCE, Motion, observe, predict, start
from pathtracker.stimuli.settings import SIZE

BEAM = 8
FAINTEST = 1e-4  # A route this much less likely than the best is dropped.
UNSEEN = 1e-5  # The chance that the dot does not show in a frame.
UNDER_A_BAR = 0.3  # And that it does not where it is expected under an occluder.


def follow_dots(frames: np.ndarray, bars: np.ndarray, first: np.ndarray) -> np.ndarray:
    """The likeliest paths (N, k, T, 2) from `first` (N, k, 2). `frames` (N, T, 32) and `bars` are packed."""
    speeds = estimate_speed(frames, bars)
    return _follow_each(np.ascontiguousarray(frames), bars, first.astype(np.int64), speeds)


@compiled
def _follow_each(frames: np.ndarray, bars: np.ndarray, first: np.ndarray, speeds: np.ndarray) -> np.ndarray:
    paths = np.empty((len(frames), first.shape[1], frames.shape[1], 2), np.int8)
    for video, speed in enumerate(speeds):
        # Tuned so that most paths end on the right dot, at speeds 1 to 4.
        motion = Motion(1 - 0.015 * speed, 0.003 * speed**2.2, 0.06 * speed**2)
        for dot in range(first.shape[1]):
            _follow(frames[video], bars[video], first[video, dot], motion, paths[video, dot])
    return paths


@compiled
def _follow(
    frames: np.ndarray, bars: np.ndarray, first: np.ndarray, motion: Motion, path: np.ndarray
) -> None:
    """Fill `path` (T, 2)."""
    pixels, parents = np.empty((len(frames), BEAM, 2), np.int64), np.zeros((len(frames), BEAM), np.int64)
    beliefs, grown, outcome = np.zeros((BEAM, 2, 5)), np.zeros((BEAM, 2, 5)), np.zeros((1, 2, 5))
    chances, grown_chances = np.zeros(BEAM), np.zeros(BEAM)
    start(beliefs, 0, first[0], first[1], motion)
    pixels[0, 0, 0], pixels[0, 0, 1], chances[0] = first[0], first[1], 1.0
    for t in range(1, len(frames)):
        predict(beliefs, BEAM, motion)
        grown_chances[:] = 0
        for route in range(BEAM):
            if chances[route] < FAINTEST:
                continue
            belief, last = beliefs[route], pixels[t - 1, route]
            top, bottom = within_reach(belief[0, POSITION], belief[0, POSITION_VARIANCE], last[0])
            left, right = within_reach(belief[1, POSITION], belief[1, POSITION_VARIANCE], last[1])
            for row in range(top, bottom):
                for column in range(left, right):
                    if not frames[t, row] >> column & 1:
                        continue
                    chance = chances[route] * observe(beliefs, route, 0, row, outcome, 0)
                    chance *= observe(beliefs, route, 1, column, outcome, 0)
                    slot = _admit(chance, outcome[0], grown_chances, grown)
                    if slot >= 0:
                        pixels[t, slot, 0], pixels[t, slot, 1], parents[t, slot] = row, column, route
            # It may be hidden, and is then taken to be where it was expected.
            row, column = _pixel(belief[0, POSITION]), _pixel(belief[1, POSITION])
            unseen = UNDER_A_BAR if bars[row] >> column & 1 else UNSEEN
            slot = _admit(chances[route] * unseen, belief, grown_chances, grown)
            if slot >= 0:
                pixels[t, slot, 0], pixels[t, slot, 1], parents[t, slot] = row, column, route
        beliefs, grown = grown, beliefs
        best = grown_chances.max()
        for route in range(BEAM):
            chances[route] = grown_chances[route] / best

    route = int(chances.argmax())
    for t in range(len(frames) - 1, -1, -1):
        path[t, 0], path[t, 1] = pixels[t, route, 0], pixels[t, route, 1]
        route = parents[t, route]


@compiled
def _pixel(position: float) -> int:
    return min(max(int(position), 0), SIZE - 1)


@compiled
def _admit(chance: float, belief: np.ndarray, chances: np.ndarray, beliefs: np.ndarray) -> int:
    """Put a route in the place of the beam's least likely one, and return that place; -1 if it is less so."""
    weakest = 0
    for slot in range(BEAM):
        if chances[slot] < chances[weakest]:
            weakest = slot
    if not chance > chances[weakest]:
        return -1
    chances[weakest] = chance
    for axis in range(2):
        for part in range(5):
            beliefs[weakest, axis, part] = belief[axis, part]
    return weakest
