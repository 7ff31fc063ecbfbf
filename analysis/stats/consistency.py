"""Error consistency between every two observers, of any kind."""

import numpy as np
import pandas as pd

from analysis.stats.kappa import pair_counts
from analysis.trials.observers import Group
from analysis.trials.panel import answer_matrices

MOST_PER_KIND = 200


def consistency_matrix(trials: pd.DataFrame, groups: list[Group]) -> pd.DataFrame:
    """κ on shared videos, as the mean over conditions. NaN on the diagonal and where it is undefined."""
    kinds: dict[str, list[str]] = {}
    for group in groups:
        kinds.setdefault(group.kind, []).extend(group.members)
    names = pd.Index(
        [name for members in kinds.values() for name in members[:MOST_PER_KIND]], name="observer"
    )
    place = names.get_indexer(trials["observer"].cat.categories)[trials["observer"].cat.codes]
    answers = trials[["condition", "correct"]].assign(row=place, video=trials["stimulus"].cat.codes)
    answers = _in_participants_conditions(answers, trials["kind"] != "model")[place >= 0]
    total, count = np.zeros((2, len(names), len(names)))
    for _, part in answers.groupby("condition", observed=True):
        part = part.drop_duplicates(["row", "video"])
        present, rows = np.unique(part["row"], return_inverse=True)
        columns = pd.factorize(part["video"])[0]
        seen, wrong = answer_matrices(rows, columns, np.ones(len(part)), 1 - part["correct"].to_numpy())
        kappa = pair_counts(seen, wrong, seen, wrong).defined_kappa()
        total[np.ix_(present, present)] += np.nan_to_num(kappa)
        count[np.ix_(present, present)] += np.isfinite(kappa)
    np.fill_diagonal(count, 0)
    return pd.DataFrame(total / np.where(count, count, np.nan), index=names, columns=names.rename(None))


def _in_participants_conditions(answers: pd.DataFrame, participant: pd.Series) -> pd.DataFrame:
    """A video is the same video whatever a model's table calls its condition."""
    theirs = answers.loc[participant, ["video", "condition"]].drop_duplicates("video").set_index("video")
    renamed = theirs["condition"].reindex(answers["video"]).set_axis(answers.index)
    known = answers["condition"].isin(answers.loc[participant, "condition"].unique())
    return answers.assign(condition=answers["condition"].where(known | renamed.isna(), renamed))
