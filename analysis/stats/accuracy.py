"""Accuracy, sensitivity, bias and response time, for each observer and each group."""

import numpy as np
import pandas as pd
from scipy.special import ndtri

from analysis.stats.regression import group_accuracy
from analysis.trials.conditions import ALL, Condition
from analysis.trials.observers import Group, reference_group, split_by_group
from pathtracker.support.intervals import wilson

COLUMNS = (
    *("observer", "kind", "condition", "n", "accuracy", "low", "high", "d_prime", "criterion"),
    *(
        "median_rt_ms",
        "missing",
        "level",
        "observers",
        "versus_interval",
        "reference",
        "model",
        "recipe",
        "note",
    ),
)
_AVERAGED = ["d_prime", "criterion", "median_rt_ms"]
MOST_CROSSINGS = 4  # More are rare, and share the last bin.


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
    """A row per observer and condition, and per group of several. Condition `all` pools the trials."""
    names = [condition.name for condition in conditions]
    each = _each_observer(trials, missing, ["observer"]).assign(condition=ALL)
    if names != [ALL]:
        each = pd.concat([_each_observer(trials, missing, ["observer", "condition"]), each])
    each = each.astype({"observer": object, "condition": object}).assign(level="observer", observers=1)
    summaries = []
    for group, rows in split_by_group(trials, groups):
        if group.is_summary:
            members = each[each["observer"].isin(list(group.members))]
            parts = {str(name): part for name, part in rows.groupby("condition", observed=True)} | {ALL: rows}
            summaries += [_summary(group, name, part, members) for name, part in parts.items()]
    table = pd.concat([each, pd.DataFrame(summaries)] if summaries else [each], ignore_index=True)

    owner = {name: group for group in groups for name in (group.name, *group.members)}
    for column in ("kind", "model", "recipe"):
        table[column] = [getattr(owner[name], column) for name in table["observer"]]
    table["note"] = np.where(table["d_prime"].isna(), "d′ and criterion need videos of both labels", "")
    table = _against_reference(table, reference_group(groups))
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
    low, high = wilson(correct, n)
    d_prime, criterion = signal_detection(*detection)
    table = sums[["n"]].assign(accuracy=correct / n, low=low, high=high, d_prime=d_prime, criterion=criterion)
    table["median_rt_ms"] = grouped["rt_ms"].median()
    table["missing"] = missing.groupby(keys, observed=True).size().reindex(table.index, fill_value=0)
    return table.reset_index()


def _summary(group: Group, condition: str, rows: pd.DataFrame, members: pd.DataFrame) -> dict[str, object]:
    members = members[members["condition"] == condition]
    row = {"observer": group.name, "condition": condition, "level": "group", "n": len(rows)}
    row |= dict(zip(("accuracy", "low", "high"), group_accuracy(rows), strict=True))
    row |= {name: members[name].mean() for name in _AVERAGED}
    return row | {"missing": members["missing"].sum(), "observers": rows["unit"].nunique()}


def _against_reference(table: pd.DataFrame, reference: Group | None) -> pd.DataFrame:
    """Whether each model's accuracy is below, inside or above the participants' interval."""
    if reference is None:
        return table.assign(versus_interval="", reference="")
    band = table[table["observer"] == reference.name].set_index("condition")
    low, high = (table["condition"].map(band[side]) for side in ("low", "high"))
    side = np.select([table["accuracy"] < low, table["accuracy"] > high], ["below", "above"], "inside")
    models = table[table["kind"] == "model"]
    # Pooled accuracies compare only if they pool the same conditions.
    alike = {name for name, own in models.groupby("observer")["condition"] if set(own) == set(band.index)}
    compared = (table["kind"] == "model") & low.notna()
    compared &= (table["condition"] != ALL) | table["observer"].isin(alike)
    return table.assign(
        versus_interval=np.where(compared, side, ""), reference=np.where(compared, reference.noun, "")
    )


def crossings_table(trials: pd.DataFrame, groups: list[Group]) -> pd.DataFrame:
    """Accuracy of each group by the number of crossings, over all conditions. The last bin is "or more"."""
    found = []
    for group, rows in split_by_group(trials[["observer", "stimulus", "correct", "crossings"]], groups):
        for count, part in rows.groupby(rows["crossings"].clip(upper=MOST_CROSSINGS)):
            found.append((group.name, group.kind, count, len(part), *group_accuracy(part)))
    table = pd.DataFrame(found, columns=["observer", "kind", "crossings", "n", "accuracy", "low", "high"])
    return table.astype({"crossings": int})
