"""Accuracy, sensitivity, bias and response time, for each observer and each group."""

import numpy as np
import pandas as pd
from scipy.special import ndtri

from analysis.stats.regression import group_accuracy, independent_answers
from analysis.stats.versus import SHARED_COLUMNS, versus_table
from analysis.trials.conditions import ALL, Condition
from analysis.trials.matching import with_moved_models
from analysis.trials.observers import Group, split_by_group
from analysis.trials.scenes import has_scenes
from analysis.trials.staircases import steered
from pathtracker.support.intervals import wilson

COLUMNS = (
    *("observer", "kind", "condition", "n", "accuracy", "low", "high", "d_prime", "criterion"),
    *("median_rt_ms", "missing", "level", "observers", "versus_interval", "reference", "model", "recipe"),
    *("note", *SHARED_COLUMNS),
)
LAST_BIN = {"crossings": 4, "encounters": 8}  # More are rare, and share it.
BY_COUNT_COLUMNS = {name: ("observer", "kind", name, "n", "accuracy", "low", "high") for name in LAST_BIN}


def signal_detection(
    hits: np.ndarray, positives: np.ndarray, false_alarms: np.ndarray, negatives: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """d′ and criterion. A rate of 0 or 1 is moved in by half a trial; NaN without both labels."""
    with np.errstate(invalid="ignore", divide="ignore"):
        hit, alarm = (
            np.where(n > 0, ndtri(np.clip(yes, 0.5, n - 0.5) / n), np.nan)
            for yes, n in ((hits, positives), (false_alarms, negatives))
        )
    return hit - alarm, -(hit + alarm) / 2


def accuracy_table(
    trials: pd.DataFrame, groups: list[Group], conditions: list[Condition], missing: pd.DataFrame
) -> pd.DataFrame:
    """A row per observer and condition, and per group of several. Condition `all` pools the trials.

    A model also has a row in each condition in which participants saw its videos.
    """
    names = [condition.name for condition in conditions]
    each = _each_observer(trials, missing, ["observer"]).assign(condition=ALL)
    trials = with_moved_models(trials)
    if names != [ALL]:
        each = pd.concat([_each_observer(trials, missing, ["observer", "condition"]), each])
    each = each.astype({"observer": object, "condition": object}).assign(level="observer", observers=1)
    summaries = []
    for group, rows in split_by_group(trials, groups):
        if group.is_summary:
            members = each[each["observer"].isin(list(group.members))]
            parts = {str(name): part for name, part in rows.groupby("condition", observed=True)}
            parts[ALL] = rows[~rows["moved"]]
            summaries += [_summary(group, name, part, members) for name, part in parts.items()]
    table = pd.concat([each, pd.DataFrame(summaries)] if summaries else [each], ignore_index=True)

    owner = {name: group for group in groups for name in (group.name, *group.members)}
    for column in ("kind", "model", "recipe"):
        table[column] = [getattr(owner[name], column) for name in table["observer"]]
    table["note"] = np.where(table["d_prime"].isna(), "d′ and criterion need videos of both labels", "")
    table = table.merge(versus_table(trials, groups), how="left", on=["observer", "condition"])
    table = table.astype(dict.fromkeys(SHARED_COLUMNS, float)).astype({"shared_stimuli": "Int64"})
    for column in ("versus_interval", "reference"):
        table[column] = [text if isinstance(text, str) else "" for text in table[column]]
    order = {"observer": list(owner), "condition": list(dict.fromkeys([*names, ALL]))}
    table = table.sort_values(
        list(order), key=lambda c: pd.Index(order[str(c.name)]).get_indexer(pd.Index(c))
    )
    return table[list(COLUMNS)].reset_index(drop=True)


def _each_observer(trials: pd.DataFrame, missing: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    positive, negative, yes = trials["label"] == 1, trials["label"] == 0, trials["response"] == 1
    counts = trials[[*keys, "correct", "rt_ms"]].assign(
        n=1, hits=positive & yes, positives=positive, alarms=negative & yes, negatives=negative
    )
    grouped = counts.groupby(keys, observed=True)
    sums = grouped[["n", "correct", "hits", "positives", "alarms", "negatives"]].sum()
    n, correct, *detection = sums.to_numpy(dtype=float).T
    effective = n
    if has_scenes(trials):
        answers, scene = trials["correct"].to_numpy(), trials["scene"].to_numpy()
        row = grouped.ngroup().to_numpy()
        parts = np.split(np.argsort(row, kind="stable"), np.cumsum(n[:-1], dtype=int))
        effective = np.array([independent_answers(answers[own], row[own], scene[own]) for own in parts])
    low, high = wilson(correct * (effective / n), effective)
    d_prime, criterion = signal_detection(*detection)
    table = sums[["n"]].assign(accuracy=correct / n, low=low, high=high, d_prime=d_prime, criterion=criterion)
    table["median_rt_ms"] = grouped["rt_ms"].median()
    table["missing"] = missing.groupby(keys, observed=True).size().reindex(table.index, fill_value=0)
    return table.reset_index()


def _summary(group: Group, condition: str, rows: pd.DataFrame, members: pd.DataFrame) -> dict[str, object]:
    members = members[members["condition"] == condition]
    row = {"observer": group.name, "condition": condition, "level": "group", "n": len(rows)}
    row |= dict(zip(("accuracy", "low", "high"), group_accuracy(rows), strict=True))
    row |= {name: members[name].mean() for name in ("d_prime", "criterion")}
    row["median_rt_ms"] = rows["rt_ms"].dropna().median()
    return row | {"missing": members["missing"].sum(), "observers": rows["unit"].nunique()}


def by_count_table(trials: pd.DataFrame, groups: list[Group], column: str) -> pd.DataFrame:
    """Accuracy of each group by crossings or encounters, over all conditions. The last bin is "or more".

    A staircase's trials are left out, as it gives the hard videos to the strong.
    """
    found = []
    if trials[column].notna().any():
        trials = trials[["observer", "stimulus", "scene", "correct"]].assign(
            **{column: trials[column].mask(steered(trials))}
        )
        for group, rows in split_by_group(trials, groups):
            for count, part in rows.groupby(rows[column].clip(upper=LAST_BIN[column])):
                found.append((group.name, group.kind, count, len(part), *group_accuracy(part)))
    return pd.DataFrame(found, columns=BY_COUNT_COLUMNS[column]).astype({column: int})
