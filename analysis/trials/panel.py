"""One condition's answers as observer-by-video matrices, on the videos that participants saw."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from analysis.trials.conditions import Condition
from analysis.trials.matching import models_in_participants_conditions
from analysis.trials.observers import Group
from analysis.trials.staircases import steered

# A numpy array, or a sparse array where each person saw few of the videos; the arithmetic is the same.
Matrix = Any
DENSE_ABOVE = 0.1
NO_VIDEOS = np.empty(0, dtype=int)


@dataclass(frozen=True)
class Panel:
    condition: str
    people: np.ndarray  # (P,) each row's place among the group's members
    videos: np.ndarray  # (S,) a number for each video, which is the same in every panel
    labels: np.ndarray  # (S,) NaN where unknown
    seen: Matrix  # (P, S) 0 or 1
    wrong: Matrix  # (P, S) 0 or 1, and 0 where unseen
    yes: Matrix  # (P, S) likewise, and 0 where the label is unknown
    models: list[str]
    model_wrong: np.ndarray  # (M, S) NaN where unanswered
    model_scores: np.ndarray  # (M, S) the response itself for a model with no scores
    scenes: np.ndarray  # (S,) like `videos`, but the same for those that show one scene

    @property
    def viewers(self) -> np.ndarray:
        return self.seen.sum(axis=0).astype(float)

    @property
    def videos_per_scene(self) -> float:
        return len(self.scenes) / len(np.unique(self.scenes))

    @property
    def share_yes(self) -> np.ndarray:
        return np.where(np.isnan(self.labels), np.nan, self.yes.sum(axis=0) / self.viewers)


def distinct_videos(parts: Sequence[np.ndarray]) -> np.ndarray:
    """The videos of several panels or parts of them, each once and in the order in which they first come."""
    if len(parts) == 1:
        return parts[0]
    return pd.unique(np.concatenate([NO_VIDEOS, *parts]))


def as_array(matrix: Matrix) -> np.ndarray:
    return matrix if isinstance(matrix, np.ndarray) else matrix.toarray()


def answer_matrices(rows: np.ndarray, columns: np.ndarray, *values: np.ndarray) -> list[Matrix]:
    """One float32 matrix for each of `values`, which are placed at (rows, columns)."""
    shape = (int(rows.max()) + 1, int(columns.max()) + 1)
    matrices = [sparse.csr_array((v.astype(np.float32), (rows, columns)), shape=shape) for v in values]
    for matrix in matrices:
        matrix.eliminate_zeros()
    return [m.toarray() for m in matrices] if len(rows) > DENSE_ABOVE * shape[0] * shape[1] else matrices


def build_panels(trials: pd.DataFrame, group: Group, conditions: list[Condition]) -> Iterator[Panel]:
    """A panel for each condition in which the group answered, other than a staircase."""
    answers = ["label", "response", "correct", "score"]
    trials = trials[["observer", "kind", "stimulus", "scene", "condition", "staircase", *answers]]
    trials = trials[~steered(trials)]
    place = pd.Index(list(group.members)).get_indexer(trials["observer"].cat.categories)
    scored = trials["observer"].isin(trials.loc[trials["score"].notna(), "observer"].unique())
    trials = trials.assign(score=trials["score"].where(scored, trials["response"]))
    by_condition = dict(iter(trials[trials["kind"] == group.kind].groupby("condition", observed=True)))
    models = models_in_participants_conditions(trials)
    model_rows = models.groupby("condition", observed=True).indices
    for condition in conditions:
        if condition.name in by_condition:
            here = models.iloc[model_rows.get(condition.name, [])]
            yield _panel(condition.name, by_condition[condition.name], here, place)


def _panel(condition: str, people: pd.DataFrame, models: pd.DataFrame, place: np.ndarray) -> Panel:
    members, rows = np.unique(place[people["observer"].cat.codes], return_inverse=True)
    codes, first, columns = np.unique(people["stimulus"].cat.codes, return_index=True, return_inverse=True)
    # In the order of their ids, so that resampling does not depend on the order of the rows.
    order = np.argsort(people["stimulus"].cat.categories.to_numpy()[codes])
    codes, first, columns = codes[order], first[order], np.argsort(order)[columns]
    said_yes = (people["response"] == 1) & people["label"].notna()
    seen, wrong, yes = answer_matrices(
        rows, columns, np.ones(len(people)), 1 - people["correct"].to_numpy(), said_yes.to_numpy()
    )

    models = models.assign(column=pd.Index(codes).get_indexer(models["stimulus"].cat.codes))
    models = models[models["column"] >= 0]
    row, names = pd.factorize(models["observer"])
    model_wrong, scores = np.full((2, len(names), len(codes)), np.nan)
    model_wrong[row, models["column"]] = 1 - models["correct"]
    scores[row, models["column"]] = models["score"]
    labels, scenes = (people[name].to_numpy()[first] for name in ("label", "scene"))
    return Panel(
        condition, members, codes, labels, seen, wrong, yes, list(names), model_wrong, scores, scenes
    )
