"""95% intervals over scenes. The two videos of a scene are not independent, so a scene counts once.

Credit is given by track and scene, from 0 to 1. The variance that resampling each track's scenes would give
is known exactly, so no random numbers are drawn and the same answers always give the same interval.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from pathtracker.support.intervals import Floats, wilson

_ENOUGH_SCENES = 10  # To tell an observer that ignores order from one that guesses.


class Estimate(NamedTuple):
    value: float
    low: float
    high: float


def accuracy(credit: Floats) -> Estimate:
    """The mean over tracks. Wilson's interval, for as many independent answers as would vary as much."""
    mean, scenes = float(credit.mean()), credit.size
    if scenes >= _ENOUGH_SCENES and np.all(credit == 0.5):
        return Estimate(mean, mean, mean)
    # A few errors cannot show whether errors come in pairs. One more scene at each extreme says they may.
    variance = (_squares(credit) + mean**2 + (1 - mean) ** 2) / (scenes + 2)
    padded = (mean * scenes + 1) / (scenes + 2)
    answers = scenes * padded * (1 - padded) / variance
    return Estimate(mean, *wilson(mean * answers, answers))


def interval_of_trials(trials: pd.DataFrame) -> tuple[float, float]:
    """For the answered trials of one condition, with or without scenes."""
    scenes = trials.get("scene", trials["stimulus"]).fillna(trials["stimulus"])
    by_scene = trials["correct"].astype(float).groupby(scenes)
    if (by_scene.size() == 2).all():
        return accuracy(np.array([by_scene.mean()], float))[1:]
    # Without whole pairs to learn from, a scene's answers are taken as one.
    return wilson(trials["correct"].mean() * by_scene.ngroups, by_scene.ngroups)


def difference(first: Floats, second: Floats) -> Estimate:
    """One observer's mean over tracks less another's, scene by scene."""
    gaps = first - second
    # The 1 is half a scene won by each, so that a few scenes without a disagreement prove no equality.
    error = np.sqrt(_squares(gaps) + 1) / gaps.size
    arm = float(stdtrit(max(1, gaps.size - len(gaps)), 0.975) * error)
    mean = float(gaps.mean())
    return Estimate(mean, max(-1.0, mean - arm), min(1.0, mean + arm))


def _squares(values: Floats) -> float:
    """The sum of the scenes' variances, each track's estimated by itself."""
    if values.shape[1] == 1:  # Then only the other tracks can tell.
        values = values.T
    if values.size == 1:
        return 0.0
    return float(values.var(axis=1, ddof=1).mean() * values.size)
