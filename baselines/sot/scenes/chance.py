"""Random amounts, and random curves over time."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]

_OVERTONES = np.array([1, 2.3], np.float32)[:, None, None]


def log_uniform(rng: np.random.Generator, least: float, most: float) -> float:
    return least * (most / least) ** rng.random()


def sometimes(rng: np.random.Generator, chance: float, most: float) -> float:
    """With `chance`, an amount up to `most`. Otherwise 0."""
    happens, amount = rng.random(2)
    return float(amount * most * (happens < chance))


def waves(rng: np.random.Generator, frames: int, count: int, period: float) -> Floats:
    """(frames, count) smooth curves within ±1, which turn about once in `period` frames and do not repeat."""
    rates, phases = rng.random((2, 2, 1, count), dtype=np.float32)
    times = np.arange(frames, dtype=np.float32)[:, None]
    slow, quick = np.sin(math.tau * (times * (0.4 + rates) * _OVERTONES / period + phases))
    return 0.7 * slow + 0.3 * quick


def rotations(angles: Floats) -> Floats:
    """(2, 2) for one angle, or (n, 2, 2) for n."""
    cos, sin = np.cos(angles), np.sin(angles)
    return np.array([[cos, sin], [-sin, cos]]).T
