"""Error consistency between every two observers, of any kind."""

from collections.abc import Iterator
from itertools import chain

import numpy as np
import pandas as pd

from analysis.stats.pairs import Counts, pair_counts
from analysis.trials.matching import models_in_participants_conditions
from analysis.trials.observers import Group
from analysis.trials.panel import Matrix, answer_matrices
from analysis.trials.staircases import steered

MOST_PER_KIND = 200
FEWEST_SHARED = 20

Block = tuple[np.ndarray, np.ndarray]  # Some observers' rows, and κ between them in one condition.


def consistency_matrix(trials: pd.DataFrame, groups: list[Group]) -> pd.DataFrame:
    """κ of each pair, as the mean over conditions. NaN on the diagonal and where it is undefined."""
    kinds: dict[str, list[str]] = {}
    for group in groups:
        kinds.setdefault(group.kind, []).extend(group.members)
    names = pd.Index(
        [name for members in kinds.values() for name in members[:MOST_PER_KIND]], name="observer"
    )
    trials = trials[["observer", "kind", "stimulus", "condition", "staircase", "correct"]]
    place = names.get_indexer(trials["observer"].cat.categories)
    trials = trials.assign(row=place[trials["observer"].cat.codes])
    trials = trials[(trials["row"] >= 0) & ~steered(trials)]
    total, count = np.zeros((2, len(names), len(names)))
    for rows, kappa in chain(_between_models(trials), _with_participants(trials)):
        total[np.ix_(rows, rows)] += np.nan_to_num(kappa)
        count[np.ix_(rows, rows)] += np.isfinite(kappa)
    np.fill_diagonal(count, 0)
    # A pair's two cells can differ by rounding; their mean makes the matrix symmetric.
    mean = np.clip((total + total.T) / np.where(count, 2 * count, np.nan), -1, 1)
    return pd.DataFrame(mean, index=names, columns=names.rename(None))


def _between_models(trials: pd.DataFrame) -> Iterator[Block]:
    """In the models' own conditions, for the videos that either answered. Participants have no say in it."""
    models = trials[trials["kind"] == "model"]
    # Where two tables name a video's condition differently, the first name holds.
    conditions = models["condition"].cat.codes.groupby(models["stimulus"].cat.codes).transform("first")
    for _, answers in models.groupby(conditions):
        rows, seen, wrong = _matrices(answers)
        counts = pair_counts(seen, wrong, seen, wrong)
        yield rows, _cells(counts, counts.first_seen + counts.second_seen - counts.n)


def _with_participants(trials: pd.DataFrame) -> Iterator[Block]:
    """Every pair that has a participant in it: in the participants' conditions, for their videos."""
    people = trials[trials["kind"] != "model"]
    everyone = pd.concat([people, models_in_participants_conditions(trials)])
    for _, answers in everyone.groupby("condition", observed=True):
        rows, seen, wrong = _matrices(answers)
        is_model = np.isin(rows, answers.loc[answers["kind"] == "model", "row"].unique())
        participants = np.flatnonzero(~is_model)
        counts = pair_counts(seen[participants], wrong[participants], seen, wrong)
        videos = np.full_like(counts.n, seen.shape[1])
        videos[:, is_model] = counts.second_seen[:, is_model]  # A model may have answered only some.
        kappa = np.full((len(rows), len(rows)), np.nan)
        kappa[participants] = _cells(counts, videos)
        kappa[:, participants] = kappa[participants].T
        yield rows, kappa


def _matrices(answers: pd.DataFrame) -> tuple[np.ndarray, Matrix, Matrix]:
    """The observers' rows in the whole matrix, and which of these videos each saw and got wrong."""
    answers = answers.drop_duplicates(["row", "stimulus"])
    present, rows = np.unique(answers["row"], return_inverse=True)
    columns = pd.factorize(answers["stimulus"].cat.codes)[0]
    seen, wrong = answer_matrices(rows, columns, np.ones(len(answers)), 1 - answers["correct"].to_numpy())
    return present, seen, wrong


def _cells(counts: Counts, videos: np.ndarray) -> np.ndarray:
    """Where a few shared videos must stand for many others, one shared error can put κ above 1: no value."""
    fewer_seen = np.minimum(counts.first_seen, counts.second_seen)
    supported = counts.defined() & (counts.n >= np.minimum(FEWEST_SHARED, fewer_seen / 2))
    kappa = np.full(supported.shape, np.nan)
    kappa[supported] = counts.select(supported).kappa(videos[supported])
    return kappa
