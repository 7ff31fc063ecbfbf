"""A resampled statistic: its interval, and its means and differences over conditions and seeds."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from analysis.stats.uncertainty import VIDEOS_PER_DF, Spread

REACH = 1.2  # The interval allows for this many telling videos that the study happened not to hold.
PAIRED_MARGIN = 1.05  # Without it, paired tests of κ reject 6 to 7% of true nulls at 500 videos.


@dataclass(frozen=True)
class Draws:
    """An estimate and its shifts (3, B) under resampled videos, people, and their interaction.

    Statistics share their resamples, so means and differences of Draws are paired.
    """

    value: float
    shifts: np.ndarray
    people: int
    videos: int
    seeds: tuple[tuple[float, float, int], ...] = ()  # variance, the part already in `shifts`, df
    bias: float = 0.0  # By how much `value` is expected to miss; the interval allows for it.
    step: float = 0.0  # How far one more video, of a rare but telling kind, would move `value`.
    per_scene: float = 1.0  # Videos of one scene come and go together.

    @classmethod
    def of(
        cls, value: float, resampled: np.ndarray, people: int, videos: int, scale: float, by_video: float = 1
    ) -> "Draws":
        """`resampled` (3, B) is the statistic with videos, people and both resampled; NaN if undefined.

        `scale` widens the shifts that people bring, and `by_video` those that videos bring.
        """
        of_videos, of_people, of_both = resampled
        shifts = np.stack(
            [of_videos * by_video, of_people * scale, (of_both - of_videos - of_people) * scale]
        )
        defined = np.isfinite(shifts)
        count = np.maximum(defined.sum(axis=1, keepdims=True), 1)
        mean = np.where(defined, shifts, 0).sum(axis=1, keepdims=True) / count
        shifts = np.where(defined, shifts - mean, 0) * np.sqrt(shifts.shape[1] / count)
        return cls(float(value), shifts.astype(np.float32), people, videos)

    def __sub__(self, other: "Draws") -> "Draws":
        sizes = max(self.people, other.people), max(self.videos, other.videos)
        value, shifts, seeds = self.value - other.value, self.shifts - other.shifts, self.seeds + other.seeds
        return Draws(value, shifts, *sizes, seeds, per_scene=self.per_scene)

    def lead_over(self, other: "Draws") -> tuple[float, Spread]:
        """The difference and its variance, for a paired test."""
        difference = self - other
        return difference.value, replace(difference, shifts=PAIRED_MARGIN * difference.shifts).spread

    @property
    def spread(self) -> Spread:
        videos, people, interaction = (float(row @ row) / len(row) for row in self.shifts)
        video_df = max(self.videos / self.per_scene / VIDEOS_PER_DF, 1)
        parts = [(videos, video_df)]
        if self.people > 1:
            parts.append((people, self.people - 1))
        spread = Spread(videos, videos + people - interaction, tuple(parts), video_df)
        for seeds in self.seeds:
            spread = spread.with_few(*seeds)
        return spread

    def interval(self) -> tuple[float, float]:
        """For a value between -1 and 1. It is laid out on Fisher's scale, so that it stays in range."""
        if not abs(self.value) < 1 - 1e-9:
            return math.nan, math.nan
        half = self.spread.half_width
        # A study that lacks the telling videos shows neither their effect nor their variance.
        step = REACH * self.step * self.per_scene
        below, above = math.hypot(half, min(step, 0)), math.hypot(half, max(step, 0))
        # The bias moves an end only outward, since it is itself uncertain.
        below, above = below + max(self.bias, 0), above + max(-self.bias, 0)
        centre, stretch = math.atanh(self.value), 1 / (1 - self.value**2)
        return math.tanh(centre - below * stretch), math.tanh(centre + above * stretch)


def mean_of(parts: Sequence[Draws]) -> Draws:
    """Of statistics on the same videos."""
    value, bias, step = np.mean([(part.value, part.bias, part.step) for part in parts], axis=0)
    shifts = np.mean([part.shifts for part in parts], axis=0)
    people, videos = max(part.people for part in parts), max(part.videos for part in parts)
    per_scene = max(part.per_scene for part in parts)
    return Draws(float(value), shifts, people, videos, bias=bias, step=step, per_scene=per_scene)


def mean_over_seeds(conditions: Sequence[dict[str, Draws]], videos: int) -> Draws:
    """The mean over conditions of the mean over seeds, with the seeds' own variance.

    `videos` counts the different videos of all these conditions.
    """
    means = [mean_of(list(seeds.values())) for seeds in conditions]
    overall = mean_of(means)
    # One more video moves only the conditions that show it.
    conditions_per_video = max(sum(mean.videos for mean in means) / videos, 1)
    overall = replace(overall, videos=videos, step=overall.step * conditions_per_video / len(means))
    # For each seed, how it moves the mean: its weight and its departure in each condition.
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
