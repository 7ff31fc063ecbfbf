"""Encounters: episodes in which a distractor comes near the target. Counting them, and arranging them."""

import math

import numpy as np
from numpy.typing import NDArray

from pathtracker.stimuli.field import FIELD, is_smooth, walk_in_field
from pathtracker.stimuli.motion import uniform
from pathtracker.stimuli.points import Floats, in_pieces, pick, squared_length, whole_points
from pathtracker.stimuli.settings import Settings

NEAR = 1.5
"""Pixels, between the sub-pixel tracks."""


def onsets(ongoing: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """(..., frames): the first frame of each episode in which `ongoing` (..., frames) holds."""
    begins, flat = np.empty(ongoing.shape, bool), ongoing.ravel()  # End to end, which is quicker.
    np.greater(flat[1:], flat[:-1], out=begins.ravel()[1:])
    begins[..., 0] = ongoing[..., 0]
    return begins


def count_each(marks: NDArray[np.bool_]) -> NDArray[np.int32]:
    """`marks.sum(axis=-1)`, but quicker where marks are few."""
    *shape, length = marks.shape
    counts = np.bincount(np.flatnonzero(marks) // length, minlength=math.prod(shape))
    return counts.reshape(shape).astype(np.int32)


def count_encounters(target: Floats, others: Floats) -> NDArray[np.int32]:
    """(n, dots): how often each of `others` (n, dots, frames, 2) meets `target` (n, frames, 2)."""
    count, dots, frames, _ = others.shape
    near = np.empty((count, dots, frames), bool)
    for piece in in_pieces(count, dots * frames):
        near[piece] = squared_length(others[piece] - target[piece, None]) < np.float32(NEAR**2)
    return count_each(onsets(near))


def walk_past(
    rng: np.random.Generator, settings: Settings, targets: Floats
) -> tuple[Floats, NDArray[np.bool_]]:
    """For each of `targets` (n, k, frames, 2), a path that passes it at a random time.

    It is walked both ways from the meeting, which at a wall may leave a kink. So this also says which are
    smooth.
    """
    shape, frames = targets.shape[:2], settings.frames
    scene, dot = np.indices(shape)
    when = (uniform(rng, *shape) * frames).astype(np.intp)
    meeting = targets[scene, dot, when] + 2 * uniform(rng, *shape, 2) - 1
    meeting = np.clip(meeting, 1.02, 0.98 + FIELD, dtype=np.float32)
    heading = uniform(rng, *shape).ravel()
    headings = np.concatenate([heading, heading + np.float32(0.5)])
    walked = walk_in_field(rng, settings, np.stack([meeting, meeting]), headings, pace_spread=0)
    after, before = whole_points(walked)
    both_ways = np.empty((*shape, 2 * frames - 1, 2), np.float32)
    np.concatenate([before[..., :0:-1], after], axis=2, out=whole_points(both_ways))
    windows = np.lib.stride_tricks.sliding_window_view(both_ways, frames, axis=2).swapaxes(-1, -2)
    paths = pick(windows, scene, dot, frames - 1 - when)
    return paths, is_smooth(paths)


def choose_exactly(
    counts: NDArray[np.int32], usable: NDArray[np.bool_], missing: NDArray[np.int32], dots: int
) -> NDArray[np.bool_]:
    """Choose `dots` candidates whose `counts` (n, candidates, roles) add up to `missing` (n, roles).

    Each turn takes the first that fits and does its share of what is missing, or else the nearest to that.
    Those that meet nobody fill the rest. A scene in which that fails gets none.
    """
    chosen, missing = np.zeros(usable.shape, bool), missing.copy()
    totals, scene, free = counts.sum(axis=2), np.arange(len(usable)), np.full(len(usable), dots)
    fits = usable & (totals > 0)
    for turn in range(dots):
        for role in range(counts.shape[2]):
            fits &= counts[..., role] <= missing[:, role, None]
        if not fits.any():
            break
        share = np.ceil(missing.sum(axis=1, keepdims=True) / (dots - turn))
        best = np.where(fits, np.minimum(totals, share), 0).argmax(axis=1)
        found = fits[scene, best]
        taken = scene[found], best[found]
        chosen[taken], fits[taken] = True, False
        missing[found] -= counts[taken]
        free[found] -= 1
    quiet = usable & (totals == 0)
    chosen |= quiet & (quiet.cumsum(axis=1) <= free[:, None])
    chosen[missing.any(axis=1) | (chosen.sum(axis=1) < dots)] = False
    return chosen
