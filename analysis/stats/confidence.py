"""Confidence against accuracy: accuracy at each rating, and how well ratings tell right from wrong."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from analysis.stats.regression import clustered_spread, distinct, group_accuracy
from analysis.stats.uncertainty import Z
from analysis.trials.observers import Group, split_by_group
from pathtracker.support.intervals import wilson

RATING_COLUMNS = (
    "observer",
    "kind",
    "confidence_levels",
    "confidence",
    "n",
    "share",
    "accuracy",
    "low",
    "high",
)
COLUMNS = ("observer", "kind", "auroc", "low", "high", "n", "errors", "observers", "level", "basis", "note")
RATINGS, SCORES = "ratings", "scores"
MOST_RATINGS = 12  # A longer scale, such as a slider's, is shown in ten parts.
_PER_ERROR = 3  # The area is as sure as a share of this many trials for each error, if ratings are blind.
_USED = ["observer", "stimulus", "scene", "stratum", "correct", "confidence", "confidence_levels"]

Row = dict[str, Any]


def ratings_table(trials: pd.DataFrame, groups: list[Group]) -> pd.DataFrame:
    """Each group's accuracy at each rating. Scales of different lengths stay apart."""
    found = []
    for group, rows in split_by_group(trials.loc[trials["confidence"].notna(), _USED], groups):
        longest = rows["confidence"].where(rows["confidence_levels"].isna()).max()
        for levels, own in rows.groupby(rows["confidence_levels"].fillna(longest).astype(int)):
            ratings = own["confidence"]
            if levels > MOST_RATINGS:
                ratings = ratings.groupby(np.ceil(10 * ratings / levels)).transform("mean").round(1)
            for rating, part in own.groupby(ratings):
                counts = len(part), len(part) / len(own)
                found.append((group.name, group.kind, levels, rating, *counts, *group_accuracy(part)))
    return pd.DataFrame(found, columns=RATING_COLUMNS)


def metacognition_table(trials: pd.DataFrame, groups: list[Group]) -> pd.DataFrame:
    """The area under the type 2 ROC curve: how often a right answer was rated above a wrong one.

    Beside ratings, a model's confidence is the probability that it gave to its own answer.
    """
    if trials["confidence"].isna().all():
        return pd.DataFrame(columns=COLUMNS)
    rates = trials["confidence"].notna().groupby(trials["observer"], observed=True).transform("any")
    # Rounded, or 1 - 0.3 and 0.7 would not tie.
    by_score = trials["score"].where(trials["response"] == 1, 1 - trials["score"]).round(12)
    # Scores that are all 0 or 1 only repeat the answer.
    is_graded = (by_score < 1).groupby(trials["observer"], observed=True).transform("any")
    sure = trials["confidence"].where(rates, by_score.where(is_graded & (trials["kind"] == "model")))
    found: list[Row] = []
    for group, rows in split_by_group(trials[_USED].assign(sure=sure)[sure.notna()], groups):
        who = {"kind": group.kind, "basis": RATINGS if rows["confidence"].notna().any() else SCORES}
        found += [who | row for row in _areas(group, with_placements(rows))]
    return pd.DataFrame(found, columns=COLUMNS)


def with_placements(rows: pd.DataFrame) -> pd.DataFrame:
    """Only answers of one observer at one difficulty are compared, or easy conditions would pass for insight.

    `won` is the share of a trial's pairs in which the right answer had the higher rating, ties counting half.
    `weight` is van Elteren's for the stratum, spread over its right answers and again over its wrong ones.
    """
    stratum = rows.groupby(["observer", "stratum", "confidence_levels"], observed=True, dropna=False).ngroup()
    together, alike = rows["sure"].groupby(stratum), rows["sure"].groupby(2 * stratum + rows["correct"])
    others = together.transform("size") - alike.transform("size")
    others_below = (together.rank() - alike.rank()) / others.clip(lower=1)
    won = others_below.where(rows["correct"] == 1, 1 - others_below)
    return rows.assign(won=won, weight=others / together.transform("size"))


def _areas(group: Group, rows: pd.DataFrame) -> Iterator[Row]:
    columns = [rows[name].to_numpy() for name in ("won", "weight", "correct", "unit", "scene")]
    level = "group" if group.is_summary else "observer"
    yield {"observer": group.name, "level": level} | area_under_roc(*columns)
    if group.is_summary:
        places = rows.groupby("observer", observed=True).indices
        for name in (name for name in group.members if name in places):
            yield {"observer": name, "level": "observer"} | area_under_roc(
                *(column[places[name]] for column in columns)
            )


def area_under_roc(
    won: np.ndarray, weight: np.ndarray, correct: np.ndarray, unit: np.ndarray, scene: np.ndarray
) -> Row:
    """The mean over units, with Wilson's interval at the number of trials that DeLong's variance is worth."""
    row: Row = {"n": len(won), "errors": int(np.sum(correct == 0)), "observers": 0}
    used, everyone = weight > 0, distinct(unit)
    if not used.any():
        return row | {"note": "it needs a right and a wrong answer at one difficulty"}
    won, weight, unit, scene = (
        won[used],
        weight[used],
        pd.factorize(unit[used])[0],
        pd.factorize(scene[used])[0],
    )
    share = weight / np.bincount(unit, weight)[unit]
    each = np.bincount(unit, share * won)
    area = float(np.clip(each.mean(), 0, 1))
    # Each pair is in two trials, so a trial moves its own observer's area by twice its share.
    pull = share * (2 * (won - each[unit]) + each[unit] - area) / len(each)
    half = clustered_spread(pull, share, unit, scene).half_width
    errors = np.sum(correct[used] == 0)
    effective = area * (1 - area) * (Z / half) ** 2 if half > 0 else errors
    effective = float(np.clip(effective, 1, _PER_ERROR * errors))
    low, high = wilson(area * effective, effective)
    lacking = everyone - len(each)
    note = f"leaves out {lacking} without a right and a wrong answer at one difficulty" if lacking else ""
    return row | {"auroc": area, "low": low, "high": high, "observers": len(each), "note": note}
