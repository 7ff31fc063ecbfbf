"""Intervals that allow for other videos, other people and other seeds.

Resampling people and videos together counts the noise of single answers three times: once with the people,
once with the videos and once in their interaction. So the variance is people + videos - interaction, as in
two-way clustering (Cameron, Gelbach and Miller 2011), with Satterthwaite's degrees of freedom.

The small-sample constants here and in the modules that use this one were set by simulation. After changing
one, run benchmarks/interval_coverage.py.
"""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtri, stdtr, stdtridf, stdtrit

Z = float(ndtri(0.975))
NO_SPREAD = 1e-6  # A standard error below this is rounding.
VIDEOS_PER_DF = 3  # A few hard videos carry most of the variance, so it is less sure than n - 1 df imply.
FEW_QUANTILE = 0.9875  # Of Student's t. At 0.975, three seeds with skewed accuracies are covered only 89%.
OVERLAP_KEPT = 0.8  # See `Spread.with_few`.


@dataclass(frozen=True)
class Spread:
    """The sampling variance of an estimate. `few` lists (variance, degrees of freedom) of its parts."""

    videos: float
    total: float
    few: tuple[tuple[float, float], ...] = ()
    video_df: float = math.inf

    @property
    def df(self) -> float:
        noise = sum(variance**2 / df for variance, df in self.few)
        return max(min(df for _, df in self.few), max(self.total, 0) ** 2 / noise) if noise else math.inf

    @property
    def error(self) -> float:
        return math.sqrt(max(self.total, 0))

    @property
    def half_width(self) -> float:
        """Of the 95% interval. Never less than the videos alone give; NaN if nothing varies."""
        half = max(
            float(stdtrit(self.df, 0.975)) * self.error,
            float(stdtrit(self.video_df, 0.975)) * math.sqrt(self.videos),
        )
        return half if half > NO_SPREAD else math.nan

    def with_few(self, variance: float, overlap: float, df: int) -> "Spread":
        """Add the `variance` between a few seeds or people, of which `overlap` is counted already.

        Satterthwaite's rule is too trusting when a few happen to lie close together, so the squared
        half-widths add instead (Banerjee's interval), and for the same reason not all the overlap comes off.
        """
        excess = variance - overlap * (1 - OVERLAP_KEPT / df**2)
        if excess <= NO_SPREAD**2:
            return self
        half = math.hypot(
            np.nan_to_num(self.half_width), float(stdtrit(df, FEW_QUANTILE)) * math.sqrt(excess)
        )
        total = max(self.total, self.videos) + excess
        # The degrees of freedom at which Student's t gives that interval.
        return replace(self, total=total, few=((total, float(stdtridf(0.975, half / math.sqrt(total)))),))

    def test(self, difference: float) -> tuple[float, float, float]:
        """Two-sided (t, df, p), with p below 0.05 exactly when the interval leaves out zero."""
        tests = []
        if self.error > NO_SPREAD:
            t = difference / self.error
            tests.append((t, self.df, 2 * float(stdtr(self.df, -abs(t)))))
        if math.sqrt(self.videos) > NO_SPREAD:
            t = difference / math.sqrt(self.videos)
            tests.append((t, self.video_df, 2 * float(stdtr(self.video_df, -abs(t)))))
        return max(tests, key=lambda test: test[2], default=(math.nan, math.nan, math.nan))


@dataclass(frozen=True)
class Resamples:
    """How often each person (people, B) and each video (videos, B) is drawn in each of B resamples."""

    people: np.ndarray
    videos: np.ndarray


def draw_counts(rng: np.random.Generator, size: int, resamples: int) -> np.ndarray:
    """(size, resamples) float32: each column counts `size` draws with replacement."""
    counts = np.empty((size, resamples), dtype=np.float32)
    step = max(1, 200_000 // size)
    for first in range(0, resamples, step):
        width = min(step, resamples - first)
        drawn = rng.integers(size, size=(size, width), dtype=np.int32) * width + np.arange(width)
        counts[:, first : first + width] = np.bincount(drawn.ravel(), minlength=size * width).reshape(
            size, -1
        )
    return counts


def people_scale(weights: np.ndarray, pairs: bool = False) -> float:
    """Resampling n people understates the error: by sqrt((n - 1) / n) for a mean, and more for pairs."""
    if len(weights) < (3 if pairs else 2):
        return 0.0
    share = weights * (weights.sum(axis=0) - weights) if pairs else weights
    total = share.sum(axis=0)
    variance = float((share[:, total > 0] / total[total > 0]).var(axis=1).sum())
    return 1 / math.sqrt(len(weights) * variance) if variance else 0.0
