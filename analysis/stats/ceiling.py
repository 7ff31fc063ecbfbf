"""The highest correlation that any model could reach with this many participants' noisy answers."""

import numpy as np
from scipy import sparse
from scipy.stats import rankdata

from analysis.stats.correlation import CORRELATIONS, FEWEST_VIDEOS, NO_LABELS, label_chunks
from analysis.stats.draws import Draws
from analysis.stats.measure import PEARSON, SPEARMAN, WITHIN, Measure
from analysis.stats.regression import centred
from analysis.stats.uncertainty import Resamples, people_scale
from analysis.trials.panel import Matrix, Panel
from pathtracker.support.wording import counted

SPLITS = 100
ROUGH = "the Spearman–Brown correction is only rough for ranks, so this ceiling has no interval"
_ANSWERS_PER_CONDITION = 5_000_000  # Larger studies need, and get, fewer splits.


def ceilings(panel: Panel, resamples: Resamples, rng: np.random.Generator) -> dict[str, Measure]:
    """The square root of the Spearman-Brown-corrected split-half reliability, for each correlation."""
    labelled = ~np.isnan(panel.labels)
    columns = np.flatnonzero(labelled & (panel.viewers > 1))
    videos = panel.videos[columns]
    if len(columns) < FEWEST_VIDEOS:
        why = "each video was seen by one participant"
        why = why if (panel.viewers == 1).all() else f"fewer than {FEWEST_VIDEOS} videos have two viewers"
        return dict.fromkeys(CORRELATIONS, Measure(None, videos, why if labelled.any() else NO_LABELS))
    labels, seen, yes = panel.labels[columns].astype(int), panel.seen[:, columns], panel.yes[:, columns]
    reliabilities = split_half(seen, yes, labels, rng)
    viewers = np.flatnonzero(seen.sum(axis=1))
    people = resamples.people[panel.people]
    scale = people_scale(people[viewers], pairs=True)
    overall, within = _resample(seen, yes, labels, people, resamples.videos[columns])
    single = int(labelled.sum()) - len(columns)
    note = f"leaves out {counted(single, 'video')} that one participant saw" if single else ""

    found = {}
    for metric, resampled in ((WITHIN, within), (PEARSON, overall), (SPEARMAN, np.zeros_like(overall))):
        reliability = reliabilities[metric]
        if not reliability > 0:
            why = "do not vary" if np.isnan(reliability) else "do not correlate between halves of the group"
            found[metric] = Measure(None, videos, f"the participants' answers {why}")
        else:
            draws = Draws.of(np.sqrt(reliability), resampled, len(viewers), len(columns), scale)
            found[metric] = Measure(
                draws, videos, "; ".join(filter(None, [note, ROUGH if metric == SPEARMAN else ""]))
            )
    return found


def split_half(seen: Matrix, yes: Matrix, labels: np.ndarray, rng: np.random.Generator) -> dict[str, float]:
    """The reliability of the shares of "yes", from random halves of each video's viewers."""
    answers = sparse.csr_array(seen + yes)  # 1 is "no" and 2 is "yes"
    splits = int(np.clip(_ANSWERS_PER_CONDITION // answers.nnz, 10, SPLITS))
    viewers = np.diff(answers.tocsc().indptr)
    video = np.repeat(np.arange(len(labels)), viewers)
    half = 2 * video + (np.arange(len(video)) - (np.cumsum(viewers) - viewers)[video]) % 2
    sizes = np.bincount(half)
    # With the people shuffled, each video's viewers are dealt to the halves in turn.
    shuffles = (answers[rng.permutation(answers.shape[0])].tocsc() for _ in range(splits))
    shares = np.array([np.bincount(half, shuffled.data - 1) / sizes for shuffled in shuffles])
    shares = shares.reshape(splits, -1, 2)
    ranks = rankdata(yes.sum(axis=0) / viewers)
    return {
        WITHIN: _spearman_brown(_mean_correlation(shares, labels)),
        PEARSON: _spearman_brown(_mean_correlation(shares, np.zeros_like(labels))),
        SPEARMAN: _rank_reliability(ranks, rankdata(shares, axis=1), labels),
    }


def _spearman_brown(r: float) -> float:
    """The whole group's reliability, from the correlation between its halves."""
    return 0.0 if r <= 0 else 2 * r / (1 + r)


def _rank_reliability(ranks: np.ndarray, halves: np.ndarray, labels: np.ndarray) -> float:
    """Ranks within a label spread as widely with more viewers, so only that part takes the correction."""
    if np.ptp(ranks) == 0:
        return np.nan
    within = centred(ranks, labels).var() / ranks.var()
    return 1 - within * (1 - np.nan_to_num(_spearman_brown(_mean_correlation(halves, labels))))


def _mean_correlation(halves: np.ndarray, strata: np.ndarray) -> float:
    """Between the halves of (splits, videos, 2), within strata, over the splits where both vary."""
    parts = [halves[:, strata == stratum] for stratum in np.unique(strata)]
    deviations = np.concatenate([part - part.mean(axis=1, keepdims=True) for part in parts], axis=1)
    products = deviations.swapaxes(1, 2) @ deviations
    products = products[np.minimum(products[:, 0, 0], products[:, 1, 1]) > 1e-12]
    r = products[:, 0, 1] / np.sqrt(products[:, 0, 0] * products[:, 1, 1])
    return min(float(r.mean()), 1.0) if len(r) else np.nan


def _resample(
    seen: Matrix, yes: Matrix, labels: np.ndarray, people: np.ndarray, videos: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The overall and within-label ceilings, each (3, B), from the covariance of two viewers' answers.

    That is the reliability that split halves estimate, without the noise of choosing the halves.
    """
    seen, yes, squared = seen.T, yes.T, people**2
    sums = np.zeros((2, 4, 3, people.shape[1]))  # Per label: pairs, their "yes", both "yes", 1 / viewers.
    for label, chunk in label_chunks(labels, people.shape[1]):
        saw, said = seen[chunk], yes[chunk]
        n, k = saw.sum(axis=1)[:, None], said.sum(axis=1)[:, None]
        plain = n * n - n, k * n - k, k * k - k
        drawn, drawn_yes, copies_yes = saw @ people, said @ people, said @ squared
        # Taking off the squared weights leaves out each person's pairs with their own copies.
        new = drawn**2 - saw @ squared, drawn_yes * drawn - copies_yes, drawn_yes**2 - copies_yes
        for i, (counts, weights) in enumerate(((plain, videos[chunk]), (new, 1), (new, videos[chunk]))):
            weighted = [count * (weights / plain[0]) for count in counts]
            sums[label, :, i] += [part.sum(axis=0) for part in (*weighted, weighted[0] / n)]
    return _reliability(sums.sum(axis=0, keepdims=True)), _reliability(sums)


def _reliability(sums: np.ndarray) -> np.ndarray:
    pairs, yes, both, inverse = sums.swapaxes(0, 1)
    with np.errstate(invalid="ignore", divide="ignore"):
        signal = np.nansum(both - yes**2 / pairs, axis=0).clip(min=0)
        noise = np.nansum((yes - both) * inverse / pairs, axis=0)
        return np.sqrt(signal / (signal + noise))
