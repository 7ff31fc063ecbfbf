"""How sure a difference between two trackers is, when both ran on the same sequences."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from pathtracker.support.errors import UserError


class Difference(NamedTuple):
    difference: float
    low: float
    high: float


def paired_interval(
    scores: ArrayLike, baseline: ArrayLike, weights: ArrayLike | None = None, level: float = 0.95
) -> Difference:
    """The mean of `scores` − `baseline`, one of each for a sequence, with Student's interval.

    Sequences are the samples, because the frames of one are far from independent. `weights` are for a score
    that pools frames: a sequence's count of them. One sequence gives no interval, so its ends are NaN.
    """
    from scipy.special import stdtrit

    first, second = np.asarray(scores, float), np.asarray(baseline, float)
    weight = np.ones(first.shape) if weights is None else np.asarray(weights, float)
    if first.ndim != 1 or not first.shape == second.shape == weight.shape:
        raise UserError(
            "A paired interval takes one score of each tracker, and one weight, for each sequence."
        )
    if not 0 < level < 1:
        raise UserError(f"level must be between 0 and 1, not {level!r}.")
    differences, weight = (first - second)[weight > 0], weight[weight > 0]
    if len(differences) < 2:
        return Difference(float(differences[0]) if len(differences) else np.nan, np.nan, np.nan)
    share = weight / weight.sum()
    mean = float(share @ differences)
    # The jackknife's error, which with equal weights is the paired t-test's. A long sequence counts as
    # more than one in the mean, so fewer degrees of freedom are left.
    without_each = (mean - share * differences) / (1 - share)
    error = np.sqrt((len(share) - 1) * without_each.var())
    freedom = max(1 / (share @ share) - 1, 1)
    half = float(stdtrit(freedom, 0.5 + level / 2) * error)
    return Difference(mean, mean - half, mean + half)
