"""Means and slopes of trials that share people and videos, by least squares with clustered errors."""

from dataclasses import replace

import numpy as np
import pandas as pd
from statsmodels.regression.linear_model import OLS

from analysis.stats.uncertainty import VIDEOS_PER_DF, Spread, Z
from pathtracker.support.intervals import wilson

FEW_UNITS = 10  # People or seeds.


def distinct(codes: np.ndarray) -> int:
    return int(np.count_nonzero(np.bincount(codes)))


def clustered_fit(y: np.ndarray, x: np.ndarray, unit: np.ndarray, video: np.ndarray) -> tuple[float, Spread]:
    """The coefficient of y = b x. Its variance is what resampling units and videos gives, in closed form."""
    fit = OLS(y, x[:, None], hasconst=False).fit(method="qr")
    # Each trial's pull on the coefficient. Summed here because statsmodels sorts the clusters at every call.
    pull = fit.resid * x * fit.normalized_cov_params[0, 0]
    count, people = distinct(unit), float(np.square(np.bincount(unit, pull)).sum())
    # A fit leans toward its own videos, and a slope may rest on a few of them (Bell and McCaffrey 2002).
    leverage = np.bincount(video, x * x) / (x @ x)
    pull = pull / np.sqrt(1 - np.minimum(leverage, 0.99))[video]
    videos, answers = float(np.square(np.bincount(video, pull)).sum()), float(pull @ pull)
    video_df = max(1 / float(leverage @ leverage) - 1, 1)
    if count == 1:
        return float(fit.params[0]), Spread(videos, 0, (), video_df)
    people *= count / (count - 1)
    if count < FEW_UNITS:
        return float(fit.params[0]), Spread(videos, videos, (), video_df).with_few(people, answers, count - 1)
    few = (people, count - 1), (max(videos - answers, 0), video_df)
    return float(fit.params[0]), Spread(videos, people + videos - answers, few, video_df)


def mean_over_units(y: np.ndarray, unit: np.ndarray, video: np.ndarray) -> tuple[float, Spread]:
    """The mean of each unit's share correct, so that a person who did more trials counts no more."""
    root = 1 / np.sqrt(np.bincount(unit)[unit])
    mean, spread = clustered_fit(y * root, root, unit, video)
    # A few videos may by luck hold no hard one, so allow for one more, on which everyone guesses.
    one_hard_video = ((mean - 0.5) / distinct(video)) ** 2
    video_df = max(spread.video_df / VIDEOS_PER_DF, 1)
    return mean, replace(spread, videos=spread.videos + one_hard_video, video_df=video_df)


def centred(values: np.ndarray, strata: np.ndarray) -> np.ndarray:
    """`values` less the mean of their stratum: a fixed effect for each."""
    codes, _ = pd.factorize(strata)
    return values - (np.bincount(codes, values) / np.bincount(codes))[codes]


def group_accuracy(rows: pd.DataFrame) -> tuple[float, float, float]:
    """Mean accuracy over people or seeds, and Wilson's interval at the effective number of trials."""
    correct, unit = rows["correct"].to_numpy(), rows["unit"].to_numpy()
    counts = np.bincount(unit)
    # Summed exactly, so that a perfect group is at 1 and not beside it.
    mean = float(np.mean(np.bincount(unit, correct)[counts > 0] / counts[counts > 0]))
    effective = float(rows["video"].nunique())
    if np.count_nonzero(counts) > 1 and effective > 1 and 0 < mean < 1:
        half = mean_over_units(correct, unit, rows["video"].to_numpy())[1].half_width
        if half > 0:
            effective = float(np.clip(mean * (1 - mean) * (Z / half) ** 2, 1, len(rows)))
    return mean, *wilson(mean * effective, effective)
