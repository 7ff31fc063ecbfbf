"""The field in which the smooth designs' dots move, and the limits that their paths keep to."""

import numpy as np
from numpy.typing import NDArray

from pathtracker.stimuli.motion import PACE_SPREAD, Floats, uniform, walk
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
) -> Floats:
    """Paths (..., frames, 2) from starts (..., 2), in the frame's coordinates, `margin` off the walls."""
    flat, side = starts.reshape(-1, 2) - (1 + margin), FIELD - 2 * margin
    paths = walk(rng, flat, settings.frames, (side, side), settings.speed, headings, pace_spread)
    paths += 1 + margin
    return paths.reshape(*starts.shape[:-1], settings.frames, 2)


def is_inside(points: Floats, margin: int = 0) -> NDArray[np.bool_]:
    """Whether each of the points (..., 2) is in the field, with room for rounding."""
    within = (points > 1.01 + margin) & (points < 0.99 + FIELD - margin)
    return within[..., 0] & within[..., 1]


def anywhere(rng: np.random.Generator, *shape: int) -> Floats:
    return np.float32(1.01) + uniform(rng, *shape, 2) * np.float32(FIELD - 0.02)


def squared_length(vectors: Floats) -> Floats:
    return vectors[..., 0] * vectors[..., 0] + vectors[..., 1] * vectors[..., 1]


def pixels_apart(first: Floats, second: Floats) -> Floats:
    """Distance in king's moves between the lit pixels. Within 1, a dot is in the other's marker."""
    apart = np.abs(np.floor(first) - np.floor(second))
    return np.maximum(apart[..., 0], apart[..., 1])


def is_smooth(paths: Floats) -> NDArray[np.bool_]:
    """Whether each path keeps to the paper's limits: steps of at most 2 px, turns under 20°."""
    down, across = np.diff(paths[..., 0]), np.diff(paths[..., 1])
    ahead = down[..., :-1] * down[..., 1:] + across[..., :-1] * across[..., 1:]
    aside = down[..., :-1] * across[..., 1:] - across[..., :-1] * down[..., 1:]
    gentle = (np.abs(aside) < _MAX_TURN_TANGENT * ahead).all(axis=-1)
    return np.asarray(gentle & (down * down + across * across <= _MAX_STEP**2).all(axis=-1))
