"""Paths between two points whose beginning says nothing about their end, for fast dots.

A fast dot turns too widely to change its way round the field often. If it were simply walked, it would
arrive much as it left, and could be recognised by that. So a path's two ends are walked independently, each
outwards from its point, and only the middle is chosen to make them meet.
"""

import numpy as np
from numpy.typing import NDArray

from pathtracker.stimuli.field import is_inside, is_smooth, walk_in_field
from pathtracker.stimuli.loops import MARGIN, steer
from pathtracker.stimuli.motion import STEP, heading_of
from pathtracker.stimuli.points import Floats, in_pieces, pick
from pathtracker.stimuli.settings import Settings

_MIDDLE_STEPS = 24  # On each side of the meeting: enough to turn round in.
_CANDIDATES = (16, 32, 48, 48, 48)
"""For each side, round by round. Ends that none of them joins are walked anew, which favours ends that are
alike: with three rounds they would give 56% of the labels away, and with two 63%."""
_PAIRS_AT_ONCE = 1 << 16  # Of candidates, so that comparing them stays in the processor's cache.
_MOST_TRIES = 8
_GIVE_UP = 0.02  # The share of the paths that is not worth another try.
_HEADING_WEIGHT = 12  # Missing by one radian is as bad as by so many pixels.


def must_meet_halfway(settings: Settings) -> bool:
    """Slower dots forget their course by themselves, and shorter videos leave no time to turn round."""
    return settings.speed > 2 and settings.frames >= 64


def meet_halfway(
    rng: np.random.Generator, settings: Settings, starts: Floats, ends: Floats
) -> tuple[Floats, NDArray[np.bool_]]:
    """Paths (n, frames, 2) from `starts` to `ends`, each (n, 2), and which of them were found."""
    paths = np.empty((len(starts), settings.frames, 2), np.float32)
    joined = np.zeros(len(starts), bool)
    for _ in range(_MOST_TRIES):
        waiting = np.flatnonzero(~joined)
        if len(waiting) <= _GIVE_UP * len(starts) / settings.targets:
            break
        paths[waiting], joined[waiting] = _try_to_meet(rng, settings, np.stack([starts, ends])[:, waiting])
    return paths, joined


def _try_to_meet(
    rng: np.random.Generator, settings: Settings, points: Floats
) -> tuple[Floats, NDArray[np.bool_]]:
    """Walk outwards from the starts and the ends, (2, n, 2), and join what can be joined."""
    frames, count = settings.frames, points.shape[1]
    kept = frames // 2 - _MIDDLE_STEPS
    # One frame more than is kept, which gives the heading to go on in.
    outwards = walk_in_field(rng, settings, points, pace_spread=0, margin=MARGIN, frames=kept + 1)
    paths = np.empty((count, frames, 2), np.float32)
    paths[:, :kept], paths[:, -kept:] = outwards[0, :, :kept], outwards[1, :, kept - 1 :: -1]
    joined = np.zeros(count, bool)
    for candidates in _CANDIDATES:
        waiting = np.flatnonzero(~joined)
        if not len(waiting):
            break
        middles, arrived = _middles(
            rng, settings, outwards[:, waiting, -2:], frames - 2 * kept + 1, candidates
        )
        paths[waiting, kept - 1 : 1 - kept] = middles
        with_joints = paths[waiting, kept - 2 : 2 - kept]
        joined[waiting] = arrived & is_inside(middles).all(axis=1) & is_smooth(with_joints)
    return paths, joined


def _middles(
    rng: np.random.Generator, settings: Settings, next_steps: Floats, steps: int, candidates: int
) -> tuple[Floats, NDArray[np.bool_]]:
    """Paths (n, steps + 1, 2) that join two sides, given each one's last point and its next, (2, n, 2, 2)."""
    pace = np.float32(STEP * settings.speed)
    forks, count = next_steps[:, :, 0], next_steps.shape[1]
    headings = heading_of((next_steps[:, :, 1] - forks).reshape(-1, 2)).repeat(candidates)
    half = (steps + 1) // 2
    origins = forks[:, :, None].repeat(candidates, axis=2)
    early, late = walk_in_field(rng, settings, origins, headings, 0, MARGIN, half + 1)
    late = late[:, :, : steps - half + 1]
    pieces = in_pieces(count, candidates * candidates, _PAIRS_AT_ONCE)
    one, other = np.hstack(
        [_best_meeting(early[piece, :, -2:], late[piece, :, -2:], pace) for piece in pieces]
    )
    each = np.arange(count)
    whole = np.hstack(
        [np.diff(pick(early, each, one), axis=1), np.diff(pick(late, each, other, np.s_[::-1]), axis=1)]
    )
    return steer(whole, forks[0], forks[1], pace)


def _best_meeting(early: Floats, late: Floats, pace: np.float32) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The two candidates that end nearest each other and head on, from their last steps (n, k, 2, 2)."""
    count, candidates = early.shape[:2]
    weight = np.float32(_HEADING_WEIGHT) / pace
    ours = np.dstack([early[:, :, 1], weight * (early[:, :, 1] - early[:, :, 0])])
    theirs = np.dstack([late[:, :, 1], weight * (late[:, :, 0] - late[:, :, 1])])
    miss = np.zeros((count, candidates, candidates), np.float32)
    for own, other in zip(np.moveaxis(ours, 2, 0).copy(), np.moveaxis(theirs, 2, 0).copy(), strict=True):
        gap = own[:, :, None] - other[:, None]
        gap *= gap
        miss += gap
    return np.divmod(miss.reshape(count, -1).argmin(axis=1), candidates)
