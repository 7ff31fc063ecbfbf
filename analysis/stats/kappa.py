"""Error consistency: Cohen's κ between two observers' errors (Geirhos, Meding and Wichmann 2020).

κ needs four counts per pair. With a resample written as a weight for each video, each count for all pairs
and all resamples is one matrix product.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from analysis.stats.measure import Measure
from analysis.stats.uncertainty import Draws, Resamples, people_scale, video_scale
from analysis.trials.panel import Matrix, Panel, as_array
from pathtracker.support.wording import counted

FEW_VIDEOS = 20
FEW_ERRORS = 10
FRAGILE = f"it rests on fewer than {FEW_ERRORS} errors, so its interval may be much too narrow"
_BLOCK = 256


class Counts(NamedTuple):
    """Shared videos, and the errors on them of the first observer, the second, and both."""

    n: np.ndarray
    first: np.ndarray
    second: np.ndarray
    both: np.ndarray

    def kappa(self) -> np.ndarray:
        """(observed - expected) / (1 - expected), multiplied out; NaN for 0/0."""
        chance = self.first * self.second
        with np.errstate(invalid="ignore", divide="ignore"):
            return (self.n * self.both - chance) / (self.n * (self.first + self.second) / 2 - chance)

    def defined_kappa(self) -> np.ndarray:
        return np.where(self.n > 1, self.kappa(), np.nan)

    def largest_kappa(self) -> np.ndarray:
        """If the more accurate observer erred only where the other did."""
        return self._replace(both=np.minimum(self.first, self.second)).kappa()


def error_consistency(first_correct: ArrayLike, second_correct: ArrayLike) -> float:
    """κ between two sequences of correct (1) and wrong (0) answers; NaN if both are perfect."""
    first, second = (
        1 - np.asarray(correct, dtype=float)[None] for correct in (first_correct, second_correct)
    )
    return pair_counts(np.ones_like(first), first, np.ones_like(second), second).defined_kappa().item()


def pair_counts(seen: Matrix, wrong: Matrix, other_seen: Matrix, other_wrong: Matrix) -> Counts:
    """Counts for each row of the first two matrices with each row of the others."""
    factors = (seen, other_seen), (wrong, other_seen), (seen, other_wrong), (wrong, other_wrong)
    return Counts(*(as_array(left @ right.T).astype(float) for left, right in factors))


def among_people(panel: Panel, resamples: Resamples, rng: np.random.Generator, most_pairs: int) -> Measure:
    """The mean κ over pairs of participants. A person is never paired with their own copy.

    The value uses every pair; its interval uses a random `most_pairs` of them if there are more.
    """
    shared = np.flatnonzero(panel.viewers > 1)
    if len(panel.people) == 1:
        return Measure(None, 0, "there is only one participant")
    if not len(shared):
        return Measure(None, 0, "each video was seen by one participant")
    seen, wrong, videos = panel.seen[:, shared], panel.wrong[:, shared], resamples.videos[shared]

    totals = np.zeros(5)
    first, second, order = np.empty((3, 0))
    for start, counts in _later_pairs(seen, wrong):
        kappa = counts.defined_kappa()
        i, j = defined = np.nonzero(np.isfinite(kappa))
        kept = Counts(*(count[defined] for count in counts))
        sums = len(i), kappa[defined].sum(), kept.largest_kappa().sum(), kept.n.sum(), (counts.n > 1).sum()
        totals += sums
        # A uniform sample of the pairs: those with the lowest random keys so far.
        first, second = np.append(first, i + start), np.append(second, j + start)
        order = np.append(order, rng.random(len(i)))
        if len(order) > most_pairs:
            lowest = np.sort(np.argpartition(order, most_pairs)[:most_pairs])
            first, second, order = first[lowest], second[lowest], order[lowest]
    pairs, total, largest, overlap, overlapping = totals
    if not pairs:
        why = "no pair's errors vary (0/0)" if overlapping else "no two participants share two videos"
        return Measure(None, len(shared), why)

    first, second = first.astype(int), second.astype(int)
    weights = resamples.people[panel.people]
    resampled = resample_pairs(seen, wrong, first, second, weights, videos)
    paired = np.union1d(first, second)
    scales = people_scale(weights[paired], pairs=True), video_scale(len(shared), 4)
    draws = Draws.of(total / pairs, resampled, len(paired), *scales)
    notes = _notes(int(overlapping - pairs), overlap / pairs)
    if wrong.sum() < FEW_ERRORS:
        notes.append(FRAGILE)
    if len(paired) == 2:
        notes.append("with one pair, the interval allows for other videos but not for other participants")
    return Measure(draws, len(shared), "; ".join(notes), {"maximum": largest / pairs})


def _later_pairs(seen: Matrix, wrong: Matrix) -> Iterator[tuple[int, Counts]]:
    """Each block of people with everyone from there on; a pair's second appearance has no videos."""
    for start in range(0, seen.shape[0], _BLOCK):
        block = slice(start, start + _BLOCK)
        counts = pair_counts(seen[block], wrong[block], seen[start:], wrong[start:])
        yield start, counts._replace(n=np.triu(counts.n, 1))


def resample_pairs(
    seen: Matrix, wrong: Matrix, first: np.ndarray, second: np.ndarray, people: np.ndarray, videos: np.ndarray
) -> np.ndarray:
    """The mean κ of defined pairs (first, second), as (3, B): with videos, people, and both resampled."""
    videos = _with_plain(videos)
    complete = isinstance(seen, np.ndarray) and seen.all()
    n, errors = videos.sum(axis=0), wrong @ videos
    sums = np.zeros((2, 3, people.shape[1]))
    for start in range(0, len(first), _BLOCK // 2):
        i, j = first[start : start + _BLOCK // 2], second[start : start + _BLOCK // 2]
        both = (wrong[i] * wrong[j]) @ videos
        if complete:
            counts = Counts(n, errors[i], errors[j], both)
        else:
            masks = seen[i] * seen[j], wrong[i] * seen[j], seen[i] * wrong[j]
            shared, of_first, of_second = (mask @ videos for mask in masks)
            counts = Counts(shared, of_first, of_second, both)
        sums += _sums(counts.kappa(), people[i] * people[j])
    return _ratio(sums)


def with_people(panel: Panel, models: list[int], answered: np.ndarray, resamples: Resamples) -> list[Measure]:
    """Each model's mean κ with the participants, on the videos that `answered` marks."""

    def totals(marked: np.ndarray) -> list[np.ndarray]:
        """How many of these videos each participant saw and got wrong, (P, B + 1)."""
        columns = np.flatnonzero(marked)
        weights = _with_plain(resamples.videos[columns])
        return [matrix[:, columns] @ weights for matrix in (panel.seen, panel.wrong)]

    shared, weights = totals(answered), resamples.people[panel.people]
    return [
        _model_kappa(Counts(*shared, *totals(wrong)), weights, int(answered.sum()), int(wrong.sum()))
        for wrong in answered & (panel.model_wrong[models] == 1)
    ]


def _model_kappa(resampled: Counts, weights: np.ndarray, videos: int, errors: int) -> Measure:
    counts = Counts(*(count[:, -1].astype(float) for count in resampled))
    kappa = counts.defined_kappa()
    rows, overlapping = np.flatnonzero(np.isfinite(kappa)), int((counts.n > 1).sum())
    if not len(rows):
        why = (
            "neither side's errors vary (0/0)" if overlapping else "no participant shares two videos with it"
        )
        return Measure(None, videos, why)
    means = _ratio(_sums(resampled.kappa()[rows], weights[rows]))
    draws = Draws.of(
        kappa[rows].mean(), means, len(rows), people_scale(weights[rows]), video_scale(videos, 4)
    )
    notes = _notes(overlapping - len(rows), counts.n[rows].mean())
    if not counts.second.any():
        notes.append("it makes no errors, so κ is 0 whatever participants do")
    elif not counts.first.any():
        notes.append("the participants make no errors, so κ is 0 whatever the model does")
    elif min(errors, counts.first.sum()) < FEW_ERRORS:
        notes.append(FRAGILE)
    return Measure(draws, videos, "; ".join(notes), {"maximum": counts.largest_kappa()[rows].mean()})


def _with_plain(weights: np.ndarray) -> np.ndarray:
    """A last column of ones gives the counts without resampling from the same products."""
    return np.column_stack([weights, np.ones(len(weights), dtype=np.float32)])


def _sums(kappa: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Numerators and denominators (2, 3, B) of the three means. Undefined pairs count in neither."""
    plain, resampled = kappa[:, -1], kappa[:, :-1]
    undefined = np.isnan(resampled)
    total = weights.sum(axis=0)
    count, weight = np.full_like(total, len(plain)), total
    if undefined.any():
        resampled = np.where(undefined, np.float32(0), resampled)
        count, weight = count - undefined.sum(axis=0), total - (weights * undefined).sum(axis=0)
    numerators = resampled.sum(axis=0), plain @ weights, np.einsum("pb,pb->b", resampled, weights)
    return np.array([numerators, (count, total, weight)])


def _ratio(sums: np.ndarray) -> np.ndarray:
    with np.errstate(invalid="ignore", divide="ignore"):
        return sums[0] / sums[1]


def _notes(undefined: int, shared: float) -> list[str]:
    notes = []
    if undefined:
        notes.append(f"leaves out {counted(undefined, 'pair')} whose errors do not vary (0/0)")
    if shared < FEW_VIDEOS:
        notes.append(f"pairs share fewer than {FEW_VIDEOS} videos on average, which pulls κ toward 0")
    return notes
