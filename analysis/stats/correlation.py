"""Per-video correlation between the share of participants who said "yes" and each model's score."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy.stats import rankdata

from analysis.stats.draws import Draws
from analysis.stats.measure import PEARSON, SPEARMAN, WITHIN, Measure
from analysis.stats.ranks import reranking_effect
from analysis.stats.uncertainty import Resamples, people_scale
from analysis.trials.panel import Panel

CORRELATIONS = (WITHIN, PEARSON, SPEARMAN)
FEWEST_VIDEOS = 4
LOST_VIDEOS = 6  # In simulations, resampling n videos understates the variance of r by about this many in n.
HARD_VIDEO = 18  # Within labels, a video that misleads everyone weighs as much as this many others.
NO_LABELS = "the tables hold no labels or yes/no responses"
_CELLS = 250_000  # Of videos × resamples at a time, to stay in the processor's cache.


class Moments:
    """Weighted sums of models' scores x (M, S) and the participants' share y, by label, for B weightings.

    Values are centred within their label first: a confident model's scores differ in the sixth decimal.
    """

    def __init__(self, x: np.ndarray, y: np.ndarray, labels: np.ndarray, resamples: int) -> None:
        masks = [labels == label for label in (0, 1)]
        self.x_centre = np.array([x[:, m].sum(axis=1) / max(m.sum(), 1) for m in masks])
        self.y_centre = np.array([y[m].sum() / max(m.sum(), 1) for m in masks])
        self.x = x - self.x_centre[labels].T
        self.of_x = np.zeros((2, 3, len(x), resamples))  # x, xx, xy
        self.of_y = np.zeros((2, 3, 1, resamples))  # 1, y, yy

    def add(self, label: int, videos: np.ndarray, y: np.ndarray, weights: np.ndarray) -> None:
        """Count some videos of one label. `y` is (videos, B) or (videos, 1); `weights` is (videos, B)."""
        x = self.x[:, videos].astype(weights.dtype)
        y = (y - float(self.y_centre[label])).astype(weights.dtype, copy=False)
        weighted = weights * y
        self.of_x[label] += x @ weights, (x * x) @ weights, x @ weighted
        self.of_y[label, :, 0] += weights.sum(axis=0), weighted.sum(axis=0), (weighted * y).sum(axis=0)

    def correlations(self) -> np.ndarray:
        """(4, M, B): overall, within the labels together, within label 0 and within label 1."""
        (x, xx, xy), (n, y, yy) = self.of_x.swapaxes(0, 1), self.of_y.swapaxes(0, 1)
        mean_x, mean_y = (total / np.maximum(n, 1e-30) for total in (x, y))
        xx, yy, xy = _or_zero(xx - x * mean_x, xx), _or_zero(yy - y * mean_y, yy), xy - x * mean_y
        gap_x = np.diff(mean_x + self.x_centre[:, :, None], axis=0)[0]
        gap_y = np.diff(mean_y + self.y_centre[:, None, None], axis=0)[0]
        gap_x, gap_y = (np.where(np.abs(gap) > 1e-12, gap, 0) for gap in (gap_x, gap_y))
        between = n[0] * n[1] / np.maximum(n[0] + n[1], 1e-30)
        within = xx.sum(axis=0), yy.sum(axis=0), xy.sum(axis=0)
        overall = (
            within[0] + between * gap_x**2,
            within[1] + between * gap_y**2,
            within[2] + between * gap_x * gap_y,
        )
        return np.stack([_pearson(*overall), _pearson(*within), *_pearson(xx, yy, xy)])


def _or_zero(centred: np.ndarray, raw: np.ndarray) -> np.ndarray:
    """A sum of squares that is only rounding is zero."""
    return np.where(centred > 1e-5 * raw, centred, 0)


def _pearson(xx: np.ndarray, yy: np.ndarray, xy: np.ndarray) -> np.ndarray:
    scale = np.sqrt(xx * yy)
    return np.clip(xy / np.where(scale > 0, scale, np.nan), -1, 1)


def label_chunks(labels: np.ndarray, resamples: int) -> Iterator[tuple[int, np.ndarray]]:
    """The positions of each label's videos, a few at a time."""
    step = max(1, _CELLS // resamples)
    for label in (0, 1):
        videos = np.flatnonzero(labels == label)
        for start in range(0, len(videos), step):
            yield label, videos[start : start + step]


def correlate(x: np.ndarray, y: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Pearson's r of each row of x with y, as (4, M): overall, within labels, in label 0, in label 1."""
    moments = Moments(x, y, labels, 1)
    for label, videos in label_chunks(labels, 1):
        moments.add(label, videos, y[videos, None], np.ones((len(videos), 1)))
    return moments.correlations()[..., 0]


def with_people(
    panel: Panel, models: list[int], answered: np.ndarray, resamples: Resamples
) -> list[dict[str, Measure]]:
    """Each model's three correlations, on the videos that `answered` marks and that have a label."""
    columns = np.flatnonzero(answered & ~np.isnan(panel.labels))
    if len(columns) < FEWEST_VIDEOS:
        why = NO_LABELS if np.isnan(panel.labels).all() else f"fewer than {FEWEST_VIDEOS} videos are shared"
        return [dict.fromkeys(CORRELATIONS, Measure(None, panel.videos[columns], why))] * len(models)
    labels, share = panel.labels[columns].astype(int), panel.share_yes[columns]
    scores = panel.model_scores[models][:, columns]
    scales = (scores, share), (rankdata(scores, axis=1), rankdata(share))
    plain, ranked = (correlate(x, y, labels) for x, y in scales)
    # With independent errors, two observers still correlate through the label.
    through = [correlate(np.vstack([x, y]), labels.astype(float), labels)[0] for x, y in scales]
    by_label, by_label_ranked = (r[:-1] * r[-1] for r in through)

    viewers = np.flatnonzero(panel.seen[:, columns].sum(axis=1))
    by_people = people_scale(resamples.people[panel.people[viewers]])
    by_videos = math.sqrt(1 + LOST_VIDEOS / len(columns))
    resampled, resampled_ranks = _resample(panel, columns, scales, resamples)

    def measure(value: float, shifts: np.ndarray, step: float, why: str, **extras: float) -> Measure:
        if np.isnan(value):
            return Measure(None, panel.videos[columns], why)
        draws = Draws.of(value, shifts, len(viewers), len(columns), by_people, by_videos)
        return Measure(replace(draws, step=step), panel.videos[columns], "", extras)

    found = []
    for m, x in enumerate(scores):
        side = "the model's scores" if np.ptp(x) == 0 else "the participants' answers"
        flat = all(len(np.unique(x[labels == label])) < 2 for label in (0, 1))
        inside = "the model's scores" if flat else "the participants' answers"
        overall, within, label_0, label_1 = plain[:, m]
        rho = ranked[0, m]
        # Within labels, r rests on the few hard videos; overall, on the model's few confident errors.
        up = (1 - within) * HARD_VIDEO / (len(columns) + HARD_VIDEO)
        down = -max(overall, 0) / len(columns)
        not_within, not_at_all = f"{inside} do not vary within a label", f"{side} do not vary"
        found.append(
            {
                WITHIN: measure(within, resampled[:, 1, m], up, not_within, label_0=label_0, label_1=label_1),
                PEARSON: measure(overall, resampled[:, 0, m], down, not_at_all, label_alone=by_label[m]),
                SPEARMAN: measure(
                    rho, resampled_ranks[:, 0, m], 0, not_at_all, label_alone=by_label_ranked[m]
                ),
            }
        )
    return found


def _resample(
    panel: Panel, columns: np.ndarray, scales: tuple[tuple[np.ndarray, np.ndarray], ...], resamples: Resamples
) -> list[np.ndarray]:
    """For values and for ranks, (3, 4, M, B): with videos, people, and both resampled."""
    labels, people = panel.labels[columns].astype(int), resamples.people[panel.people]
    count = people.shape[1]
    moments = [[Moments(x, y, labels, count) for _ in range(3)] for x, y in scales]
    (_, share), (model_ranks, rank) = scales
    # Resamples keep the full sample's ranks; a new share's rank is read from a fine table.
    levels, first = np.unique(share, return_index=True)
    ranks = np.interp(np.linspace(0, 1, 1025), levels, rank[first]).astype(np.float32)
    seen, yes, viewers = (
        panel.seen.T[columns],
        panel.yes.T[columns],
        panel.viewers[columns].astype(np.float32),
    )
    for label, videos in label_chunks(labels, count):
        drawn = seen[videos] @ people
        new_share = (yes[videos] @ people) / np.maximum(drawn, 1)
        # A video weighs as much as its viewers were drawn: with one viewer each, people are clusters.
        by_people, by_videos = drawn / viewers[videos, None], resamples.videos[columns[videos]]
        by_both = by_people * by_videos
        new = new_share, ranks[(new_share * 1024 + 0.5).astype(np.int16)]
        for (of_videos, of_people, of_both), (_, y), new_y in zip(moments, scales, new, strict=True):
            of_videos.add(label, videos, y[videos, None], by_videos)
            of_people.add(label, videos, new_y, by_people)
            of_both.add(label, videos, new_y, by_both)
    of_values, of_ranks = (np.stack([sums.correlations() for sums in three]) for three in moments)
    reranking = np.zeros((len(model_ranks), len(resamples.videos)), dtype=np.float32)
    reranking[:, columns] = [reranking_effect(own, rank) for own in model_ranks]
    of_ranks[[0, 2], 0] += reranking @ resamples.videos
    return [of_values, of_ranks]
