"""Means and slopes of trials that share people and videos, by least squares with clustered errors."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import sparse
from statsmodels.regression.linear_model import OLS

from analysis.stats.uncertainty import VIDEOS_PER_DF, Spread, Z
from pathtracker.support.intervals import wilson

FEW_UNITS = 10  # People or seeds.


def distinct(codes: np.ndarray) -> int:
    return int(np.count_nonzero(np.bincount(codes)))


def clustered_fit(y: np.ndarray, x: np.ndarray, unit: np.ndarray, scene: np.ndarray) -> tuple[float, Spread]:
    """The coefficient of y = b x, and its variance."""
    fit = OLS(y, x[:, None], hasconst=False).fit(method="qr")
    # Summed here because statsmodels sorts the clusters at every call.
    pull = fit.resid * x * fit.normalized_cov_params[0, 0]
    return float(fit.params[0]), clustered_spread(pull, x * x, unit, scene)


def clustered_spread(pull: np.ndarray, weight: np.ndarray, unit: np.ndarray, scene: np.ndarray) -> Spread:
    """The variance that resampling units and scenes gives, in closed form. Most videos are their own scene.

    `pull` is how far each trial moved the estimate, and `weight` is its part in the estimate.
    """
    count, people = distinct(unit), float(np.square(np.bincount(unit, pull)).sum())
    # A fit leans toward its own videos, and a slope may rest on a few of them (Bell and McCaffrey 2002).
    leverage = np.bincount(scene, weight) / weight.sum()
    pull = pull / np.sqrt(1 - np.minimum(leverage, 0.99))[scene]
    videos = float(np.square(np.bincount(scene, pull)).sum())
    video_df = max(1 / float(leverage @ leverage) - 1, 1)
    if count == 1:
        return Spread(videos, 0, (), video_df)
    answers = twice_counted(pull, unit, scene)
    people *= count / (count - 1)
    if count < FEW_UNITS:
        return Spread(videos, videos, (), video_df).with_few(people, answers, count - 1)
    few = (people, count - 1), (max(videos - answers, 0), video_df)
    return Spread(videos, people + videos - answers, few, video_df)


def twice_counted(pull: np.ndarray, unit: np.ndarray, scene: np.ndarray) -> float:
    """The variance of each unit's own answers to each scene, which is in both the units' and the scenes'."""
    cells = sparse.csr_array((pull, (unit, scene))).data  # Building it sums those of one cell.
    return float(cells @ cells)


def mean_over_units(y: np.ndarray, unit: np.ndarray, scene: np.ndarray) -> tuple[float, Spread]:
    """The mean of each unit's share correct, so that a person who did more trials counts no more."""
    root = 1 / np.sqrt(np.bincount(unit)[unit])
    mean, spread = clustered_fit(y * root, root, unit, scene)
    # A few videos may by luck hold no hard one, so allow for one more, on which everyone guesses.
    one_hard_video = ((mean - 0.5) / distinct(scene)) ** 2
    video_df = max(spread.video_df / VIDEOS_PER_DF, 1)
    return mean, replace(spread, videos=spread.videos + one_hard_video, video_df=video_df)


def independent_answers(correct: np.ndarray, unit: np.ndarray, scene: np.ndarray) -> float:
    """How many independent answers would vary as much as one observer's do from scene to scene.

    For several observers it is the number of scenes, which is the least that their answers are worth.
    """
    sizes = np.bincount(scene)
    hits, sizes = np.bincount(scene, correct)[sizes > 0], sizes[sizes > 0]
    scenes = len(sizes)
    if np.ptp(unit) or scenes == len(correct):
        return scenes
    # A few errors cannot show whether errors come together. One more scene at each extreme says they may.
    hits, sizes = np.append(hits, [0, sizes.mean()]), np.append(sizes, [sizes.mean()] * 2)
    share = hits.sum() / sizes.sum()
    variance = np.square(hits - share * sizes).sum() / sizes.sum() ** 2 * (scenes + 2) / scenes
    return float(share * (1 - share) / variance)


def centred(values: np.ndarray, strata: np.ndarray) -> np.ndarray:
    """`values` less the mean of their stratum: a fixed effect for each."""
    codes, _ = pd.factorize(strata)
    return values - (np.bincount(codes, values) / np.bincount(codes))[codes]


def group_accuracy(rows: pd.DataFrame) -> tuple[float, float, float]:
    """Mean accuracy over people or seeds, and Wilson's interval at the effective number of trials."""
    correct, unit, scene = (rows[name].to_numpy() for name in ("correct", "unit", "scene"))
    counts = np.bincount(unit)
    # Summed exactly, so that a perfect group is at 1 and not beside it.
    mean = float(np.mean(np.bincount(unit, correct)[counts > 0] / counts[counts > 0]))
    effective = independent_answers(correct, unit, scene)
    if np.count_nonzero(counts) > 1 and effective > 1 and 0 < mean < 1:
        half = mean_over_units(correct, unit, scene)[1].half_width
        if half > 0:
            effective = float(np.clip(mean * (1 - mean) * (Z / half) ** 2, 1, len(rows)))
    return mean, *wilson(mean * effective, effective)
