"""The table `thresholds` in sentences and as text."""

import math
from collections.abc import Iterator
from typing import Any

import pandas as pd

from analysis.report.summaries import nouns, records, text_table
from analysis.stats.curves import criterion
from analysis.stats.results import Results
from analysis.stats.verdicts import ABOVE, BELOW, MEASURED, UNCLEAR
from analysis.trials.conditions import ALL
from analysis.trials.observers import Group
from analysis.trials.series import BY_CHANCE
from analysis.wording import percent
from pathtracker.support.wording import listed

MOST_UP_FRONT = 3  # Series whose sentences stand among the findings.


def threshold_findings(results: Results) -> list[str]:
    """For the top of the report: the thresholds of factors that the study set, in brief if there are many."""
    if results.thresholds.empty:
        return []
    table = results.thresholds[~results.thresholds["scope"].str.endswith(BY_CHANCE)]
    if results.chance is None:
        return list(threshold_sentences(results, table))
    measured = (table["status"] == MEASURED) & table["observer"].isin(list(nouns(results)))
    telling = (
        (measured | (table["staircase"] == 1)).groupby([table["factor"], table["scope"]]).transform("any")
    )
    if (count := table[telling].groupby(["factor", "scope"]).ngroups) > MOST_UP_FRONT:
        return [f"The report gives thresholds for {count} series of levels."]
    found = list(threshold_sentences(results, table[telling]))
    if others := [
        factor for factor in table["factor"].unique() if factor not in set(table["factor"][telling])
    ]:
        found.append(f"No threshold in {listed(others)} is found within the levels tested.")
    return found


def threshold_sentences(results: Results, table: pd.DataFrame) -> Iterator[str]:
    """For each series, one sentence on each group of participants, one on models and one on shortcuts."""
    if results.chance is None:
        if len(table):
            yield f"There are no thresholds: {table['note'].iloc[0]}."
        return
    aim, scopes = f"{criterion(results.chance):.0%}", table.groupby("factor")["scope"].nunique()
    for (factor, scope), rows in table.groupby(["factor", "scope"], sort=False):
        opening = f"Threshold in {factor}"
        if scope != ALL and scopes[str(factor)] > 1:
            opening += f" ({scope})"
        by_name = {row.observer: row for row in records(rows)}
        for group in results.groups:
            if group.kind != "model" and group.name in by_name:
                yield f"{opening}: {_participants(group, by_name, aim)}."
        for groups, noun in ((results.contenders, "models"), (results.shortcuts, "shortcuts")):
            if own := [by_name[group.name] for group in groups if group.name in by_name]:
                yield f"{opening}, for {noun}: {'; '.join(_models(own, aim))}."


def _participants(group: Group, by_name: dict[str, Any], aim: str) -> str:
    row, who = by_name[group.name], group.who
    if row.status != MEASURED:
        return f"none is found for {who}, as {row.note} (levels {_levels(row)})"
    typically = " typically" if row.staircase and len(group.members) > 1 else ""
    text = f"the accuracy of {who}{typically} falls to {aim} at {_threshold(row)}"
    if row.note:
        text += f"; {row.note}"
    members = [by_name[name] for name in group.members if name in by_name]
    own = [member.threshold for member in members if member.status == MEASURED]
    if len(own) > 1:
        text += f". Their own thresholds run from {_level(min(own))} to {_level(max(own))}"
        if len(own) < len(members):
            text += f", with none found for {len(members) - len(own)} of {len(members)}"
    return text


def _models(rows: list[Any], aim: str) -> Iterator[str]:
    measured = sorted((row for row in rows if row.status == MEASURED), key=lambda row: -row.threshold)
    if measured:
        yield f"accuracy falls to {aim} at " + listed(
            (f"{_threshold(row)} for {row.observer}" for row in measured), 4
        )
    outside = {
        ABOVE: f"the levels tested do not bring accuracy down to {aim}",
        BELOW: f"the levels tested do not bring accuracy up to {aim}",
        UNCLEAR: "the answers show no threshold",
    }
    for status, words in outside.items():
        if names := [row.observer for row in rows if row.status == status]:
            yield f"{words} for {listed(names, 4)}"


def thresholds_summary(results: Results, members: bool) -> pd.DataFrame:
    """The groups' rows, or with `members` each participant's and seed's."""
    names, table = nouns(results), results.thresholds
    rows = [
        {
            "Observer": names.get(row.observer, row.observer),
            "Factor": row.factor,
            "Threshold": _threshold(row) if row.status == MEASURED else _no_threshold(row),
            "Where": "" if row.scope == ALL else row.scope,
            "Lapse rate": "" if pd.isna(row.lapse) else percent(row.lapse),
            "Levels": _levels(row) + (", by staircase" if row.staircase else ""),
            "Trials": f"{row.n:,}",
            "Note": row.note,
        }
        for row in records(table[table["observer"].isin(list(names)) != members])
    ]
    return text_table(rows)


def _level(value: float) -> str:
    return f"{value:.3g}" if value < 100 else f"{value:,.0f}"


def _levels(row: Any) -> str:
    if row.lowest == row.highest:  # A staircase that never moved.
        return f"{_level(row.lowest)} only"
    return f"{_level(row.lowest)} to {_level(row.highest)}"


def _interval(row: Any) -> str:
    """An end that lies outside the levels tested is not stated."""
    if math.isfinite(row.high):
        return f"{_level(row.low)} to {_level(row.high)}" if row.low else f"{_level(row.high)} or less"
    return f"{_level(row.low)} or more" if row.low > 0 else ""


def _threshold(row: Any) -> str:
    return f"{_level(row.threshold)} ({_interval(row) or 'its interval spans all levels tested'})"


def _no_threshold(row: Any) -> str:
    return f"none found ({_interval(row)})" if _interval(row) else "none found"
