"""Error consistency (Geirhos, Meding and Wichmann 2020): the mean κ over pairs, and its resamples.

κ needs a few counts per pair. With a resample written as a weight for each video, each count for all pairs
and all resamples is one matrix product. A pair weighs by the videos that it shares, less one.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from analysis.stats.draws import Draws
from analysis.stats.measure import Measure
from analysis.stats.pairs import Counts, pair_counts
from analysis.stats.uncertainty import Resamples, people_scale
from analysis.trials.panel import NO_VIDEOS, Matrix, Panel
from pathtracker.support.wording import counted

FEW_ERRORS = 10
FRAGILE = f"it rests on fewer than {FEW_ERRORS} errors"
LOST_ERRORS = 1.5  # In simulations, resampling understates the error of κ by about this many in n errors.
_BLOCK = 256  # People at a time.
_PAIR_BLOCK = 32  # Pairs at a time, so that their resamples stay in the processor's cache.


def error_consistency(first_correct: ArrayLike, second_correct: ArrayLike) -> float:
    """κ between two sequences of correct (1) and wrong (0) answers; NaN if both are perfect."""
    first, second = (
        1 - np.asarray(correct, dtype=float)[None] for correct in (first_correct, second_correct)
    )
    counts = pair_counts(np.ones_like(first), first, np.ones_like(second), second)
    return counts.uncorrected_kappa().item() if counts.defined().item() else np.nan


def among_people(panel: Panel, resamples: Resamples, rng: np.random.Generator, most_pairs: int) -> Measure:
    """The mean κ over pairs of participants. A person is never paired with their own copy.

    The value uses every pair; its interval uses a random `most_pairs` of them if there are more.
    """
    shared = np.flatnonzero(panel.viewers > 1)
    if len(panel.people) == 1:
        return Measure(None, NO_VIDEOS, "there is only one participant")
    if not len(shared):
        return Measure(None, NO_VIDEOS, "each video was seen by one participant")
    seen, wrong, videos = panel.seen[:, shared], panel.wrong[:, shared], len(shared)

    total = largest = weight = 0.0
    overlapping = defined = 0
    # A uniform sample of the pairs: those with the lowest random keys so far.
    keys, sample = np.empty(0), np.empty((2 + len(Counts._fields), 0))
    for start, counts in _later_pairs(seen, wrong):
        first, second = np.nonzero(counts.defined())
        pairs = counts.select((first, second))
        overlapping += int(np.sum(counts.n > 1))
        defined += len(first)
        total += pairs.weight @ pairs.kappa(videos)
        largest += pairs.weight @ pairs.largest_kappa()
        weight += pairs.weight.sum()
        keys = np.append(keys, rng.random(len(first)))
        sample = np.hstack([sample, [first + start, second + start, *pairs]])
        if len(keys) > most_pairs:
            lowest = np.sort(np.argpartition(keys, most_pairs)[:most_pairs])
            keys, sample = keys[lowest], sample[:, lowest]
    if not defined:
        why = "no pair's errors vary (0/0)" if overlapping else "no two participants share two videos"
        return Measure(None, panel.videos[shared], why)

    first, second = sample[:2].astype(int)
    people = resamples.people[panel.people]
    resampled = resample_pairs(seen, wrong, first, second, people, resamples.videos[shared])
    paired = people[np.union1d(first, second)]
    scale = people_scale(paired, pairs=True)
    draws = _draws(total / weight, resampled, Counts(*sample[2:]), videos, len(paired), scale)
    notes = _left_out(overlapping - defined)
    if wrong.sum() < FEW_ERRORS:
        notes.append(FRAGILE)
    if len(paired) == 2:
        notes.append("with one pair, the interval allows for other videos but not for other participants")
    return Measure(draws, panel.videos[shared], "; ".join(notes), {"maximum": largest / weight})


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
    answers, errors = seen @ videos, wrong @ videos
    sums = np.zeros((2, 3, people.shape[1]))
    for start in range(0, len(first), _PAIR_BLOCK):
        i, j = first[start : start + _PAIR_BLOCK], second[start : start + _PAIR_BLOCK]
        both, first_wrong, second_wrong = (wrong[i] * wrong[j]) @ videos, errors[i], errors[j]
        if complete:
            n = answers[:1]
            counts = Counts(n, first_wrong, second_wrong, both, n, first_wrong, n, second_wrong)
        else:
            masks = seen[i] * seen[j], wrong[i] * seen[j], seen[i] * wrong[j]
            n, of_first, of_second = (mask @ videos for mask in masks)
            counts = Counts(n, of_first, of_second, both, answers[i], first_wrong, answers[j], second_wrong)
        sums += _sums(counts, len(videos), people[i] * people[j])
    return _ratio(sums)


def with_people(panel: Panel, models: list[int], answered: np.ndarray, resamples: Resamples) -> list[Measure]:
    """Each model's mean κ with the participants, on the videos that `answered` marks."""

    def totals(marked: np.ndarray) -> list[np.ndarray]:
        """Of these videos, how many each participant saw and got wrong (P, B + 1), and how many there are."""
        columns = np.flatnonzero(marked)
        weights = _with_plain(resamples.videos[columns])
        return [
            panel.seen[:, columns] @ weights,
            panel.wrong[:, columns] @ weights,
            weights.sum(axis=0)[None],
        ]

    seen, wrong, model_seen = totals(answered)
    people, found = resamples.people[panel.people], []
    for errors in answered & (panel.model_wrong[models] == 1):
        model_wrong_of_seen, both, model_wrong = totals(errors)
        counts = Counts(seen, wrong, model_wrong_of_seen, both, seen, wrong, model_seen, model_wrong)
        found.append(_model_kappa(counts, people, panel.videos[answered], int(errors.sum())))
    return found


def _model_kappa(resampled: Counts, people: np.ndarray, videos: np.ndarray, errors: int) -> Measure:
    counts = Counts(*(count[:, -1].astype(float) for count in resampled))
    rows, overlapping = np.flatnonzero(counts.defined()), int(np.sum(counts.n > 1))
    if not len(rows):
        why = (
            "neither side's errors vary (0/0)" if overlapping else "no participant shares two videos with it"
        )
        return Measure(None, videos, why)
    if len(rows) < len(people):
        resampled, people = resampled.select(rows), people[rows]
    pairs = counts.select(rows)
    value = np.average(pairs.kappa(len(videos)), weights=pairs.weight)
    means = _ratio(_sums(resampled, len(videos), people))
    draws = _draws(value, means, pairs, len(videos), len(rows), people_scale(people))
    notes = _left_out(overlapping - len(rows))
    if not errors:
        notes.append("it makes no errors, so κ is 0 whatever participants do")
    elif not pairs.first.any():
        notes.append("the participants make no errors, so κ is 0 whatever the model does")
    elif min(errors, pairs.first.sum()) < FEW_ERRORS:
        notes.append(FRAGILE)
    largest = np.average(pairs.largest_kappa(), weights=pairs.weight)
    return Measure(draws, videos, "; ".join(notes), {"maximum": largest})


def _draws(
    value: float, resampled: np.ndarray, pairs: Counts, videos: int, people: int, scale: float
) -> Draws:
    """κ rests on the errors, so their number sets the corrections for a small study."""

    def mean(values: np.ndarray) -> float:
        return float(np.average(values, weights=pairs.weight))

    value = float(np.clip(value, -1, 1))
    first, second = pairs.error_rates()
    # One over the number of errors that a pair's two error rates rest on.
    scarcity = mean(first / pairs.first_seen + second / pairs.second_seen) / mean(first + second) ** 2
    widen = 1 + LOST_ERRORS * scarcity
    draws = Draws.of(value, widen * resampled, people, videos, scale)
    errors = videos * mean(pairs.chance_disagreement()) / 2
    return replace(draws, bias=mean(pairs.remaining_bias(videos)), step=(1 - value) / (errors + 1))


def _with_plain(weights: np.ndarray) -> np.ndarray:
    """A last column of ones gives the counts without resampling from the same products."""
    return np.column_stack([weights, np.ones(len(weights), dtype=np.float32)])


def _sums(counts: Counts, videos: int, people: np.ndarray) -> np.ndarray:
    """Numerators and denominators (2, 3, B) of the three means. Undefined pairs count in neither.

    Resamples only measure how κ varies, so they do without the jackknife.
    """
    kappa = counts.uncorrected_kappa()
    plain, resampled = kappa[:, -1], kappa[:, :-1]
    shared = np.broadcast_to(counts.n[:, -1], plain.shape)
    # Each pair's weight, and that times the factor that `Counts.kappa` gives its covariance.
    weight, rescaled = shared - 1, shared * np.float32(1 - 1 / videos)
    total = weight @ people
    denominators = np.array([np.full_like(total, weight.sum()), total, total])
    undefined = np.isnan(resampled)
    if undefined.any():
        resampled = np.where(undefined, np.float32(0), resampled)
        denominators[0] -= weight @ undefined
        denominators[2] -= weight @ (people * undefined)
    numerators = rescaled @ resampled, (rescaled * plain) @ people, rescaled @ (resampled * people)
    return np.array([numerators, denominators])


def _ratio(sums: np.ndarray) -> np.ndarray:
    with np.errstate(invalid="ignore", divide="ignore"):
        return sums[0] / sums[1]


def _left_out(undefined: int) -> list[str]:
    return [f"leaves out {counted(undefined, 'pair')} whose errors do not vary (0/0)"] if undefined else []
