"""A Kalman filter for one dot, whose only measurement is the pixel that it lies in.

A belief is (2, 5): for rows and for columns, the mean position and velocity and their second moments. Seeing
a pixel cuts the Gaussian to that pixel's interval: its mass there is the likelihood, and its moments there
are the next belief. A step to the next pixel thus fixes the position sharply, and a dot at rest says little.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from baselines.compiling import compiled

POSITION, VELOCITY, POSITION_VARIANCE, COVARIANCE, VELOCITY_VARIANCE = range(5)
GATE = 5.5  # Standard deviations beyond which a pixel is out of reach.

# erfc and exp would take most of the tracker's time, so the normal's tail and density are looked up.
_STEPS = 256
_FARTHEST = 9
_GRID = np.arange(-_FARTHEST * _STEPS, _FARTHEST * _STEPS + 2) / _STEPS
_NORMAL = np.column_stack([ndtr(-_GRID), np.exp(-(_GRID**2) / 2) / math.sqrt(math.tau)])


class Motion(NamedTuple):
    """Along each axis, per frame: velocity = persistence * velocity + a kick. Variances are in pixels."""

    persistence: float
    kick_variance: float
    first_velocity_variance: float


@compiled
def start(beliefs: np.ndarray, i: int, row: int, column: int, motion: Motion) -> None:
    """Belief `i` becomes that of a dot anywhere in a pixel, heading anywhere."""
    for axis in range(2):
        beliefs[i, axis, POSITION] = (column if axis else row) + 0.5
        beliefs[i, axis, VELOCITY] = beliefs[i, axis, COVARIANCE] = 0
        beliefs[i, axis, POSITION_VARIANCE] = 1 / 12
        beliefs[i, axis, VELOCITY_VARIANCE] = motion.first_velocity_variance


@compiled
def predict(beliefs: np.ndarray, count: int, motion: Motion) -> None:
    """Move the first `count` beliefs on by a frame."""
    keep = motion.persistence
    for i in range(count):
        for axis in range(2):
            covariance = keep * beliefs[i, axis, COVARIANCE]
            variance = keep * keep * beliefs[i, axis, VELOCITY_VARIANCE] + motion.kick_variance
            beliefs[i, axis, VELOCITY] *= keep
            beliefs[i, axis, POSITION] += beliefs[i, axis, VELOCITY]
            beliefs[i, axis, POSITION_VARIANCE] += 2 * covariance + variance
            beliefs[i, axis, COVARIANCE] = covariance + variance
            beliefs[i, axis, VELOCITY_VARIANCE] = variance


@compiled
def observe(beliefs: np.ndarray, i: int, axis: int, pixel: int, out: np.ndarray, j: int) -> float:
    """Belief `i`'s chance of lying in `pixel` along `axis`. The belief after seeing so goes to `out[j]`."""
    variance, covariance = beliefs[i, axis, POSITION_VARIANCE], beliefs[i, axis, COVARIANCE]
    precision = 1 / math.sqrt(variance)
    # Mirror the pixel to the upper side of the mean, where differences of the tail keep their digits.
    offset = pixel + 0.5 - beliefs[i, axis, POSITION]
    low, high = (abs(offset) - 0.5) * precision, (abs(offset) + 0.5) * precision
    (low_tail, low_density), (high_tail, high_density) = _normal(low), _normal(high)
    chance = low_tail - high_tail
    shift = (low_density - high_density) / chance
    shrink = min(shift * shift - (low * low_density - high * high_density) / chance, 0.999)
    shift = math.copysign(shift, offset) * precision
    out[j, axis, POSITION] = beliefs[i, axis, POSITION] + variance * shift
    out[j, axis, VELOCITY] = beliefs[i, axis, VELOCITY] + covariance * shift
    out[j, axis, POSITION_VARIANCE] = variance * (1 - shrink)
    out[j, axis, COVARIANCE] = covariance * (1 - shrink)
    explained = (covariance * precision) ** 2 * shrink
    out[j, axis, VELOCITY_VARIANCE] = beliefs[i, axis, VELOCITY_VARIANCE] - explained
    return chance


@compiled
def _normal(z: float) -> tuple[float, float]:
    """The standard normal's upper tail and density."""
    place = (min(max(z, -_FARTHEST), _FARTHEST) + _FARTHEST) * _STEPS
    k = int(place)
    tail = _NORMAL[k, 0] + (place - k) * (_NORMAL[k + 1, 0] - _NORMAL[k, 0])
    return tail, _NORMAL[k, 1] + (place - k) * (_NORMAL[k + 1, 1] - _NORMAL[k, 1])


@compiled
def distance(beliefs: np.ndarray, i: int, j: int) -> float:
    """How far apart two beliefs are, in squared standard deviations."""
    total = 0.0
    for axis in range(2):
        for mean, variance in ((POSITION, POSITION_VARIANCE), (VELOCITY, VELOCITY_VARIANCE)):
            gap = beliefs[i, axis, mean] - beliefs[j, axis, mean]
            total += gap * gap / (beliefs[i, axis, variance] + beliefs[j, axis, variance])
    return total


@compiled
def blend(beliefs: np.ndarray, i: int, others: np.ndarray, j: int, share: float) -> None:
    """Belief `i` takes the moments of its mixture with `others[j]`, which has `share` of the weight."""
    for axis in range(2):
        gap = others[j, axis, POSITION] - beliefs[i, axis, POSITION]
        lag = others[j, axis, VELOCITY] - beliefs[i, axis, VELOCITY]
        for part in range(5):
            beliefs[i, axis, part] += share * (others[j, axis, part] - beliefs[i, axis, part])
        beliefs[i, axis, POSITION_VARIANCE] += share * (1 - share) * gap * gap
        beliefs[i, axis, COVARIANCE] += share * (1 - share) * gap * lag
        beliefs[i, axis, VELOCITY_VARIANCE] += share * (1 - share) * lag * lag
