"""Encounters: episodes in which a distractor comes near the target. Counting them, and arranging them."""

import numpy as np
from numpy.typing import NDArray

from pathtracker.stimuli.field import FIELD, is_smooth, squared_length, walk_in_field
from pathtracker.stimuli.motion import Floats, uniform
from pathtracker.stimuli.settings import Settings

NEAR = 1.5
"""Pixels, between the sub-pixel tracks."""


def count_encounters(target: Floats, others: Floats) -> NDArray[np.int32]:
    """(n, dots): how often each of `others` (n, dots, frames, 2) meets `target` (n, frames, 2)."""
    near = squared_length(others - target[:, None]) < np.float32(NEAR**2)
    near[..., 1:] &= ~near[..., :-1]
    return near.sum(axis=-1, dtype=np.int32)


def walk_past(
    rng: np.random.Generator, settings: Settings, targets: Floats
) -> tuple[Floats, NDArray[np.bool_]]:
    """For each of `targets` (n, k, frames, 2), a path that passes it at a random time.

    It is walked both ways from the meeting, which at a wall may leave a kink. So this also says which are
    smooth.
    """
    shape, frames = targets.shape[:2], settings.frames
    when = (uniform(rng, *shape, 1) * frames).astype(np.intp)
    meeting = np.take_along_axis(targets, when[..., None], axis=2)[:, :, 0] + 2 * uniform(rng, *shape, 2) - 1
    meeting = np.clip(meeting, 1.02, 0.98 + FIELD, dtype=np.float32)
    heading = uniform(rng, *shape).ravel()
    headings = np.concatenate([heading, heading + np.float32(0.5)])
    after, before = walk_in_field(rng, settings, np.stack([meeting, meeting]), headings, pace_spread=0)
    both_ways = np.concatenate([before[:, :, :0:-1], after], axis=2)
    windows = np.lib.stride_tricks.sliding_window_view(both_ways, frames, axis=2)
    scene, dot = np.indices(shape)
    paths = windows[scene, dot, frames - 1 - when[..., 0]].swapaxes(-1, -2)
    return paths, is_smooth(paths)


def choose_exactly(
    counts: NDArray[np.int32], usable: NDArray[np.bool_], missing: NDArray[np.int32], dots: int
) -> NDArray[np.bool_]:
    """Choose `dots` candidates whose `counts` (n, candidates, 2) add up to `missing` (n, 2).

    Candidates are taken in order while they fit, and those that meet nobody fill the rest. A scene in which
    that fails gets none.
    """
    chosen, missing = np.zeros(usable.shape, bool), missing.copy()
    free = np.full(len(usable), dots)
    for candidate in range(usable.shape[1]):
        own = counts[:, candidate]
        take = usable[:, candidate] & (free > 0) & own.any(axis=1) & (own <= missing).all(axis=1)
        chosen[:, candidate] = take
        missing[take] -= own[take]
        free -= take
    quiet = usable & ~counts.any(axis=2)
    chosen |= quiet & (quiet.cumsum(axis=1) <= free[:, None])
    chosen[missing.any(axis=1) | (chosen.sum(axis=1) < dots)] = False
    return chosen
