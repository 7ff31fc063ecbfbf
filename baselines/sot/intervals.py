"""How sure a difference between two trackers is, when both ran on the same sequences."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from baselines.sot.geometry import Floats
from pathtracker.support.errors import UserError

UNSEEN = 0.25
"""Trackers tie on most sequences and are far apart on a few, which a small sample may well lack. So each end
of an interval is found as if this much of one more sequence had been won outright, by that end's tracker."""


class Difference(NamedTuple):
    difference: float
    low: float
    high: float


def paired_interval(
    scores: ArrayLike,
    baseline: ArrayLike,
    weights: ArrayLike | None = None,
    level: float = 0.95,
    *,
    best: float = 100,
) -> Difference:
    """The mean of `scores` less that of `baseline`, one of each for a sequence, with its interval.

    Scores lie between 0 and `best`. Sequences are the samples, because the frames of one are far from
    independent. `weights` are for a score that pools frames: each sequence's count of them, in two rows if
    the trackers' counts differ. One sequence gives no interval, so its ends are NaN.
    """
    values, weight = _checked(scores, baseline, weights, best)
    if not 0 < level < 1:
        raise UserError(f"level must be between 0 and 1, not {level!r}.")
    fewest = np.count_nonzero(weight, axis=1).min()
    if not fewest:
        return Difference(np.nan, np.nan, np.nan)
    shares = weight / weight.sum(1, keepdims=True)
    means = (shares * values).sum(1, keepdims=True)
    difference = float(means[0, 0] - means[1, 0])
    if fewest < 2:
        return Difference(difference, np.nan, np.nan)
    # The jackknife, which with equal weights gives the paired t-test's variance.
    without_each = (means - shares * values) / (1 - shares)
    variance = (values.shape[1] - 1) * (without_each[0] - without_each[1]).var()
    count = 1 / (shares**2).sum(1).max()  # Sequences of unequal weight are worth fewer equal ones.
    low, high = (_end(difference, variance, count, limit, level) for limit in (-best, best))
    return Difference(difference, max(low, -best), min(high, best))


def _end(mean: float, variance: float, count: float, limit: float, level: float) -> float:
    """The end of Student's interval that faces `limit`, once the unseen sequence has joined there."""
    from scipy.special import stdtrit

    total, gap = count + UNSEEN, limit - mean
    squares = variance * count * (count - 1) + gap**2 * UNSEEN * count / total
    arm = stdtrit(total - 1, 0.5 + level / 2) * np.sqrt(squares / (total * (total - 1)))
    return float(mean + gap * UNSEEN / total + np.sign(limit) * arm)


def _checked(
    scores: ArrayLike, baseline: ArrayLike, weights: ArrayLike | None, best: float
) -> tuple[Floats, Floats]:
    """Scores and weights as (2, sequences), less the sequences that count for neither tracker."""
    shape = np.shape(scores)
    weight = np.ones(shape) if weights is None else np.asarray(weights, float)
    if len(shape) != 1 or np.shape(baseline) != shape or weight.shape not in (shape, (2, *shape)):
        raise UserError(
            "A paired interval takes one score of each tracker, and one weight, for each sequence."
        )
    weight = np.broadcast_to(weight, (2, *shape))
    values = np.where(weight > 0, np.array([scores, baseline], float), 0)
    if not ((values >= 0) & (values.round(6) <= best) & (weight >= 0)).all():
        raise UserError(f"A paired interval takes scores from 0 to {best:g}, and weights from 0.")
    return values[:, weight.any(0)], weight[:, weight.any(0)]
