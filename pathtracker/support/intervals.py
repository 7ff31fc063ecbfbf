"""The binomial interval that every part of the package reports."""

from statistics import NormalDist
from typing import overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]


@overload
def wilson(correct: float, n: float, level: float = ...) -> tuple[float, float]: ...
@overload
def wilson(correct: NDArray, n: ArrayLike, level: float = ...) -> tuple[Floats, Floats]: ...
def wilson(
    correct: ArrayLike, n: ArrayLike, level: float = 0.95
) -> tuple[float, float] | tuple[Floats, Floats]:
    """Wilson's score interval (low, high) for `correct` successes in `n` trials; NaN where n is 0.

    Numbers give numbers and arrays give arrays. Written out because statsmodels takes a second to import.
    """
    z = NormalDist().inv_cdf(0.5 + level / 2)
    hits, trials = np.asarray(correct, dtype=float), np.asarray(n, dtype=float)
    with np.errstate(invalid="ignore", divide="ignore"):
        half = z * np.sqrt(hits * (trials - hits) / trials + z**2 / 4)
    # At 0% and 100% rounding could put the observed share outside its own interval.
    low = np.where((hits == 0) & (trials > 0), 0.0, (hits + z**2 / 2 - half) / (trials + z**2))
    high = np.where((hits == trials) & (trials > 0), 1.0, (hits + z**2 / 2 + half) / (trials + z**2))
    return (low, high) if low.ndim else (float(low), float(high))
