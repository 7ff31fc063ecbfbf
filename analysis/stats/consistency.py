"""Error consistency between every two observers, of any kind."""

import numpy as np
import pandas as pd

from analysis.stats.pairs import Counts, pair_counts
from analysis.trials.observers import Group
from analysis.trials.panel import Matrix, answer_matrices

MOST_PER_KIND = 200
FEWEST_SHARED = 20


def consistency_matrix(trials: pd.DataFrame, groups: list[Group]) -> pd.DataFrame:
    """κ of each pair, as the mean over conditions. NaN on the diagonal and where it is undefined."""
    kinds: dict[str, list[str]] = {}
    for group in groups:
        kinds.setdefault(group.kind, []).extend(group.members)
    names = pd.Index(
        [name for members in kinds.values() for name in members[:MOST_PER_KIND]], name="observer"
    )
    place = names.get_indexer(trials["observer"].cat.categories)[trials["observer"].cat.codes]
    answers = trials[["condition", "correct"]].assign(
        row=place, video=trials["stimulus"].cat.codes, participant=trials["kind"] != "model"
    )
    answers = _in_participants_conditions(answers)[place >= 0]
    total, count = np.zeros((2, len(names), len(names)))
    for _, part in answers.groupby("condition", observed=True):
        part = part.drop_duplicates(["row", "video"])
        present, rows = np.unique(part["row"], return_inverse=True)
        columns = pd.factorize(part["video"])[0]
        seen, wrong = answer_matrices(rows, columns, np.ones(len(part)), 1 - part["correct"].to_numpy())
        by_participant = part["participant"].to_numpy()
        kappa = _one_condition(
            seen, wrong, np.unique(rows[by_participant]), np.unique(columns[by_participant])
        )
        total[np.ix_(present, present)] += np.nan_to_num(kappa)
        count[np.ix_(present, present)] += np.isfinite(kappa)
    np.fill_diagonal(count, 0)
    # A pair's two cells can differ by rounding; their mean makes the matrix symmetric.
    mean = np.clip((total + total.T) / np.where(count, 2 * count, np.nan), -1, 1)
    return pd.DataFrame(mean, index=names, columns=names.rename(None))


def _one_condition(
    seen: Matrix, wrong: Matrix, participants: np.ndarray, their_videos: np.ndarray
) -> np.ndarray:
    """Two models are compared on the videos that either answered, and other pairs on the participants'."""
    counts = pair_counts(seen, wrong, seen, wrong)
    kappa = _cells(counts, counts.first_seen + counts.second_seen - counts.n)
    if len(participants):
        seen, wrong = seen[:, their_videos], wrong[:, their_videos]
        counts = pair_counts(seen[participants], wrong[participants], seen, wrong)
        videos = np.full_like(counts.n, len(their_videos))
        models = np.setdiff1d(np.arange(len(kappa)), participants)
        videos[:, models] = counts.second_seen[:, models]  # A model may have answered only some.
        kappa[participants] = _cells(counts, videos)
        kappa[:, participants] = kappa[participants].T
    return kappa


def _cells(counts: Counts, videos: np.ndarray) -> np.ndarray:
    """Where a few shared videos must stand for many others, one shared error can put κ above 1: no value."""
    fewer_seen = np.minimum(counts.first_seen, counts.second_seen)
    supported = counts.defined() & (counts.n >= np.minimum(FEWEST_SHARED, fewer_seen / 2))
    kappa = np.full(supported.shape, np.nan)
    kappa[supported] = counts.select(supported).kappa(videos[supported])
    return kappa


def _in_participants_conditions(answers: pd.DataFrame) -> pd.DataFrame:
    """A video is the same video whatever a model's table calls its condition."""
    participant = answers["participant"]
    theirs = answers.loc[participant, ["video", "condition"]].drop_duplicates("video").set_index("video")
    renamed = theirs["condition"].reindex(answers["video"]).set_axis(answers.index)
    known = answers["condition"].isin(answers.loc[participant, "condition"].unique())
    return answers.assign(condition=answers["condition"].where(known | renamed.isna(), renamed))
