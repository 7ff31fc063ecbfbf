"""The result tables as text for people to read: in the report, the terminal and Markdown."""

from typing import Any

import pandas as pd

from analysis.report.agreement_findings import TIE
from analysis.report.effect_words import EFFECT_WORDS
from analysis.stats.effects import UNVARIED
from analysis.stats.measure import KAPPA, METRICS, PEARSON, SPEARMAN, TITLES, WITHIN
from analysis.stats.results import Results
from analysis.trials.conditions import ALL
from analysis.trials.observers import Group
from analysis.wording import UNDEFINED, decimal, p_value, percent, with_interval
from pathtracker.published import HUMAN

_RAISED = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")


def records(table: pd.DataFrame) -> list[Any]:
    return list(table.itertuples())


def text_table(rows: list[dict[str, str]]) -> pd.DataFrame:
    """Without the columns that are blank in every row."""
    table = pd.DataFrame(rows)
    return table.loc[:, (table != "").any()]


def nouns(results: Results) -> dict[str, str]:
    """What a table calls each group. Without a count, as a row may rest on some of its participants only."""
    return {group.name: group.name if group.kind == "model" else group.noun for group in results.groups}


def _label(results: Results, observer: str, condition: str) -> str:
    """An observer's name, or for participants as a group, how many of them answered in the condition."""
    for group in results.groups:
        if group.kind != "model" and group.name == observer:
            return results.group_in(group, condition).label
    return observer


def accuracy_summary(results: Results) -> pd.DataFrame:
    """Percent correct with its interval: a row per group and a column per condition.

    Beside original-design data, the paper's values follow in rows marked "published".
    """
    cells = {(row.observer, row.condition): row for row in records(results.accuracy)}
    rows = []
    for group in results.groups:
        own = [cells.get((group.name, condition.name)) for condition in results.conditions]
        texts = [f"{100 * r.accuracy:.1f} ({100 * r.low:.1f}–{100 * r.high:.1f})" if r else "" for r in own]
        label = _label_over_conditions(group, [row.observers for row in own if row])
        rows.append([label, group.recipe or "", *texts])
    quoted = {}
    for key in [HUMAN, *(group.model or group.name for group in results.models)]:
        values = [condition.published.get(key) for condition in results.conditions]
        if name := next((value.name for value in values if value), None):
            digits = 2 if key == HUMAN else 0
            quoted[name] = [f"{100 * v.accuracy:.{digits}f}" if v else "" for v in values]
    rows += [[f"published: {name}", "", *texts] for name, texts in quoted.items()]
    header = ["Observer", "Recipe", *(condition.name for condition in results.conditions)]
    table = pd.DataFrame(rows, columns=header)
    return table.loc[:, (table != "").any()]


def _label_over_conditions(group: Group, counts: list[int]) -> str:
    fewest, most = min(counts), max(counts)
    if fewest == len(set(group.members.values())):
        return group.label
    each = f"{most:,}" if fewest == most else f"{fewest:,} to {most:,}"
    return f"{group.label} ({each} per condition)"


def accuracy_details(results: Results, members: bool) -> pd.DataFrame:
    """Every condition of every group, or with `members` each participant's and seed's overall row."""
    table = results.accuracy
    is_group = table["observer"].isin([group.name for group in results.groups])
    table = table[~is_group & (table["condition"] == ALL)] if members else table[is_group]
    if len(results.conditions) == 1:  # Its row and the pooled one are the same.
        table = table.drop_duplicates("observer")
    versus = f"Against {results.participants}, " + results.reword("on shared videos")
    rows = [
        {
            "Observer": _label(results, row.observer, row.condition),
            "Kind": row.kind,
            "Condition": row.condition,
            "Trials": f"{row.n:,}",
            "Accuracy": with_interval(row.accuracy, row.low, row.high, as_percent=True),
            "d′": decimal(row.d_prime),
            "Criterion": decimal(row.criterion),
            "Median time (ms)": "" if pd.isna(row.median_rt_ms) else f"{row.median_rt_ms:,.0f}",
            "Missing": f"{row.missing:,}",
            versus: _versus(row),
        }
        for row in records(table)
    ]
    return text_table(rows)


def _versus(row: Any) -> str:
    if not row.versus_interval:
        return ""
    interval = f"{percent(row.reference_low)} to {percent(row.reference_high)}"
    return f"{percent(row.shared_accuracy)} on {row.shared_stimuli:,}: {row.versus_interval} {interval}"


def agreement_summary(results: Results, overall: bool) -> tuple[pd.DataFrame, list[str]]:
    """The mean over conditions, or each condition; and the notes that the cells' raised numbers name."""
    table = results.agreement
    table = table[table["observer"].isin([group.name for group in results.groups])]
    lines: dict[tuple[str, str], dict[str, Any]] = {}
    for row in records(table[(table["condition"] == ALL) == overall]):
        lines.setdefault((row.observer, row.condition), {})[row.metric] = row
    notes: dict[str, int] = {}

    def cell(row: Any) -> str:
        marks = sorted(notes.setdefault(note, len(notes) + 1) for note in row.note.split("; ") if note)
        raised = "".join(f"\N{NO-BREAK SPACE}{mark}" for mark in marks).translate(_RAISED)
        return with_interval(row.value, row.low, row.high) + raised

    rows = []
    for (observer, condition), line in lines.items():
        kappa, pearson = line[KAPPA], line[PEARSON]
        cells = {metric: cell(line[metric]) for metric in METRICS}
        rows.append(
            {
                "Observer": _label(results, observer, condition),
                "Condition": "" if overall else condition,
                "Shared videos": f"{max(kappa.n_stimuli, pearson.n_stimuli):,}",
                TITLES[KAPPA]: cells[KAPPA],
                "Largest κ": "" if pd.isna(kappa.maximum) else decimal(kappa.maximum),
                TITLES[WITHIN]: cells[WITHIN],
                TITLES[PEARSON]: cells[PEARSON],
                "r from the label alone": ""
                if pd.isna(pearson.label_alone)
                else decimal(pearson.label_alone),
                TITLES[SPEARMAN]: cells[SPEARMAN],
            }
        )
    return text_table(rows).rename(columns=results.reword), [results.reword(note) for note in notes]


def tests_summary(results: Results, models: bool) -> pd.DataFrame:
    """A setting that does not vary has nothing to test, and its row is in the CSV file only."""
    names, tests = nouns(results), results.tests
    unvaried = tests["note"].fillna("").str.startswith(UNVARIED)
    rows = [
        {
            "Observer": names[row.observer],
            "Test": results.reword(EFFECT_WORDS[row.test].title),
            "Where": row.scope,
            "Points of accuracy": _points(row),
            "Statistic": _statistic(row),
            "p": _p(row.p),
            "p, Holm": _p(row.p_holm),
            "Note": results.reword(row.note),
        }
        for row in records(tests[((tests["kind"] == "model") == models) & ~unvaried])
    ]
    return text_table(rows)


def comparisons_summary(results: Results) -> pd.DataFrame:
    """The paired tests between models. Shortcuts do not compete, so their pairs are in the CSV file only."""
    table, names = results.comparisons, [group.name for group in results.contenders]
    table = table[table["first"].isin(names) & table["second"].isin(names)]
    rows = [
        {
            "Measure": results.reword(TITLES[row.metric]),
            "First model": row.first,
            "Second model": row.second,
            "Closer": UNDEFINED if pd.isna(row.estimate) else "first" if row.estimate > TIE else "neither",
            "Difference": with_interval(row.estimate, row.low, row.high),
            "p": _p(row.p),
            "p, Holm": _p(row.p_holm),
            "Shared videos": "" if pd.isna(row.n_stimuli) else f"{row.n_stimuli:,.0f}",
            "Note": results.reword(row.note),
        }
        for row in records(table.sort_values("metric", kind="stable"))
    ]
    return text_table(rows).rename(columns=results.reword)


def left_out_summary(results: Results) -> pd.DataFrame:
    table = results.left_out.assign(
        observer_removed=results.left_out["observer_removed"].map({True: "yes", False: "no"})
    )
    return table.set_axis(["Observer", "Kind", "Reason", "Rows", "Observer removed"], axis=1).astype(str)


def _points(row: Any) -> str:
    value, low, high = (decimal(100 * x, 1) for x in (row.estimate, row.low, row.high))
    return value if low == UNDEFINED else f"{value} ({low} to {high})"


def _statistic(row: Any) -> str:
    if pd.isna(row.t):
        return ""
    return f"z = {row.t:.2f}" if row.df > 1000 else f"t({row.df:.1f}) = {row.t:.2f}"


def _p(p: float) -> str:
    return "" if pd.isna(p) else p_value(p).removeprefix("p ").removeprefix("= ")
