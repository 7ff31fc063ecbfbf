"""The field in which the smooth designs' dots move, and the limits that their paths keep to."""

import numpy as np
from numpy.typing import NDArray

from pathtracker.stimuli.motion import PACE_SPREAD, uniform, walk
from pathtracker.stimuli.points import Floats, on_both_axes
from pathtracker.stimuli.settings import SIZE, Settings

FIELD = SIZE - 2
"""Dots keep off the outermost pixels, so that a marker is always whole."""
_MAX_STEP = 1.99
_MAX_TURN_TANGENT = 0.36  # Just under 20°.


def walk_in_field(
    rng: np.random.Generator,
    settings: Settings,
    starts: Floats,
    headings: Floats | None = None,
    pace_spread: float = PACE_SPREAD,
    margin: int = 0,
    frames: int | None = None,
) -> Floats:
    """Paths (..., frames, 2) from starts (..., 2), in the frame's coordinates, `margin` off the walls."""
    frames = frames or settings.frames
    flat, side = starts.reshape(-1, 2) - (1 + margin), FIELD - 2 * margin
    paths = walk(rng, flat, frames, (side, side), settings.speed, headings, pace_spread)
    paths += 1 + margin
    return paths.reshape(*starts.shape[:-1], frames, 2)


def is_inside(points: Floats, margin: int = 0) -> NDArray[np.bool_]:
    """Whether each of the points (..., 2) is in the field, with room for rounding."""
    return on_both_axes((points > 1.01 + margin) & (points < 0.99 + FIELD - margin))


def anywhere(rng: np.random.Generator, *shape: int) -> Floats:
    return np.float32(1.01) + uniform(rng, *shape, 2) * np.float32(FIELD - 0.02)


def pixels_apart(first: Floats, second: Floats) -> NDArray[np.int8]:
    """Distance in king's moves between the lit pixels. Within 1, a dot is in the other's marker."""
    one, other = np.floor(first).astype(np.int8), np.floor(second).astype(np.int8)
    # Each axis is copied out, as NumPy is slow on every second byte.
    down, across = (np.abs(one[..., axis].copy() - other[..., axis].copy()) for axis in (0, 1))
    return np.maximum(down, across)


def keep_clear(points: Floats, places: Floats, pixels: int = 1) -> NDArray[np.bool_]:
    """(n, k): whether each of the points (n, k, 2) is more than `pixels` from all `places` (n, m, 2)."""
    return np.all(pixels_apart(points, places.swapaxes(0, 1)[:, :, None]) > pixels, axis=0)


def is_smooth(paths: Floats) -> NDArray[np.bool_]:
    """Whether each path keeps to the paper's limits: steps of at most 2 px, turns under 20°."""
    # All paths end to end, as NumPy is slow along short rows. What spans two paths is left out at the end.
    down, across = np.diff(paths.reshape(-1, 2).T.copy())
    ahead = down[:-1] * down[1:] + across[:-1] * across[1:]
    aside = down[:-1] * across[1:] - across[:-1] * down[1:]
    gentle, short = np.empty((2, *paths.shape[:-1]), bool)
    gentle.ravel()[:-2] = np.abs(aside) < _MAX_TURN_TANGENT * ahead
    short.ravel()[:-1] = down * down + across * across <= _MAX_STEP**2
    return np.asarray(gentle[..., :-2].all(axis=-1) & short[..., :-1].all(axis=-1))
