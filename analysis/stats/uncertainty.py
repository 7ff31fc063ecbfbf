"""Intervals that allow for other videos, other people and other seeds.

Resampling people and videos together counts the noise of single answers three times: once with the people,
once with the videos and once in their interaction. So the variance is people + videos - interaction, as in
two-way clustering (Cameron, Gelbach and Miller 2011), with Satterthwaite's degrees of freedom.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtri, stdtr, stdtrit

Z = float(ndtri(0.975))
NO_SPREAD = 1e-6  # A standard error below this is rounding.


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
    if len(weights) <= 1 + pairs:
        return 0.0
    share = weights * (weights.sum(axis=0) - weights) if pairs else weights
    total = share.sum(axis=0)
    variance = float((share[:, total > 0] / total[total > 0]).var(axis=1).sum())
    return 1 / math.sqrt(len(weights) * variance) if variance else 0.0


def video_scale(videos: int, lost: int) -> float:
    """Resampling n videos understates a variance by about `lost` / n: in simulations, 4 for κ and 2 for r."""
    return math.sqrt(videos / max(videos - lost, videos / 2))


@dataclass(frozen=True)
class Draws:
    """An estimate and its shifts (3, B) under resampled videos, people, and their interaction.

    Statistics share their resamples, so means and differences of Draws are paired.
    """

    value: float
    shifts: np.ndarray
    people: int
    seeds: tuple[tuple[float, float, int], ...] = ()  # variance, the part already in `shifts`, df

    @classmethod
    def of(
        cls, value: float, resampled: np.ndarray, people: int, scale: float, by_video: float = 1
    ) -> "Draws":
        """`resampled` (3, B) is the statistic with videos, people and both resampled; NaN if undefined."""
        videos, persons, both = resampled
        shifts = np.stack([videos * by_video, persons * scale, (both - videos - persons) * scale])
        defined = np.isfinite(shifts)
        count = np.maximum(defined.sum(axis=1, keepdims=True), 1)
        mean = np.where(defined, shifts, 0).sum(axis=1, keepdims=True) / count
        shifts = np.where(defined, shifts - mean, 0) * np.sqrt(shifts.shape[1] / count)
        return cls(float(value), shifts.astype(np.float32), people)

    def __sub__(self, other: "Draws") -> "Draws":
        people = max(self.people, other.people)
        return Draws(self.value - other.value, self.shifts - other.shifts, people, self.seeds + other.seeds)

    @property
    def spread(self) -> Spread:
        videos, people, interaction = (float(row @ row) / len(row) for row in self.shifts)
        total = videos + people - interaction + sum(variance - overlap for variance, overlap, _ in self.seeds)
        few = [(people, self.people - 1), *((variance, df) for variance, _, df in self.seeds)]
        return Spread(videos, total, tuple(part for part in few if part[1] > 0))

    def interval(self) -> tuple[float, float]:
        """For a value between -1 and 1: symmetric on Fisher's scale, so that it stays in range."""
        if not abs(self.value) < 1 - 1e-9:
            return math.nan, math.nan
        centre, half = math.atanh(self.value), self.spread.half_width / (1 - self.value**2)
        return math.tanh(centre - half), math.tanh(centre + half)


def mean_of(parts: Sequence[Draws]) -> Draws:
    value = sum(part.value for part in parts) / len(parts)
    return Draws(value, np.mean([part.shifts for part in parts], axis=0), max(part.people for part in parts))


def mean_over_seeds(conditions: Sequence[dict[str, Draws]]) -> Draws:
    """The mean over conditions of the mean over seeds, with the seeds' own variance."""
    means = [mean_of(list(seeds.values())) for seeds in conditions]
    overall = mean_of(means)
    pulls: dict[str, list[tuple[float, Draws]]] = defaultdict(list)
    for seeds, mean in zip(conditions, means, strict=True):
        for seed, draws in seeds.items():
            if len(seeds) > 1:
                pulls[seed].append((1 / (len(seeds) * len(conditions)), draws - mean))
    if not pulls:
        return overall
    variance = overlap = 0.0
    for parts in pulls.values():
        variance += sum(weight * part.value for weight, part in parts) ** 2
        shifts = np.sum([weight * part.shifts for weight, part in parts], axis=0)
        overlap += replace(overall, shifts=shifts).spread.total
    scale = len(pulls) / (len(pulls) - 1)
    return replace(overall, seeds=((scale * variance, scale * overlap, len(pulls) - 1),))
