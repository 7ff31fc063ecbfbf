"""95% intervals over scenes. The two videos of a scene are not independent, so a scene counts once.

Each function takes credit for each scene, from 0 to 1. The variance that resampling scenes would give is
known exactly, so no random numbers are drawn and the same answers always give the same interval.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from pathtracker.support.intervals import Floats, wilson

_ENOUGH_SCENES = 10  # To tell an observer that ignores order from one that guesses.


class Estimate(NamedTuple):
    value: float
    low: float
    high: float


def accuracy(credit: Floats) -> Estimate:
    """Wilson's interval, for as many independent answers as would vary as much as these scenes do."""
    mean = float(credit.mean())
    if len(credit) >= _ENOUGH_SCENES and np.all(credit == 0.5):
        return Estimate(mean, mean, mean)
    # A few errors cannot show whether errors come in pairs. One more scene at each extreme says they may.
    padded = np.append(credit, [0, 1])
    answers = len(credit) * padded.mean() * (1 - padded.mean()) / padded.var()
    return Estimate(mean, *wilson(mean * answers, answers))


def mean_accuracy(tracks: Sequence[Floats]) -> Estimate:
    """The mean over tracks. They are independent, so their intervals' arms add in squares."""
    value, low, high = np.array([accuracy(credit) for credit in tracks]).T
    below, above = np.linalg.norm([value - low, high - value], axis=1) / len(tracks)
    mean = float(np.mean(tracks))
    return Estimate(mean, float(mean - below), float(mean + above))


def difference(first: Sequence[Floats], second: Sequence[Floats]) -> Estimate:
    """One observer's mean over these tracks less another's, scene by scene."""
    gaps = np.subtract(first, second)
    freedom = max(1, gaps.size - len(gaps))
    # The 1 is half a scene won by each, so that a few scenes without a disagreement prove no equality.
    squares = np.sum((gaps - gaps.mean(axis=1, keepdims=True)) ** 2) + 1
    arm = float(stdtrit(freedom, 0.975) * np.sqrt(squares / freedom / gaps.size))
    mean = float(gaps.mean())
    return Estimate(mean, max(-1.0, mean - arm), min(1.0, mean + arm))
