"""The result tables as text for people to read: in the report, the terminal and Markdown."""

from typing import Any

import pandas as pd

from analysis.stats.effects import ABOVE_CHANCE, CROSSINGS, DISTRACTORS, LENGTH
from analysis.stats.measure import METRICS, TITLES
from analysis.stats.results import Results
from analysis.trials.conditions import ALL
from analysis.trials.published import HUMAN
from analysis.wording import UNDEFINED, decimal, p_value, with_interval

_RAISED = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")
_TESTS = {
    ABOVE_CHANCE: "Above chance",
    DISTRACTORS: "Per ten more distractors",
    LENGTH: "Longer videos",
    CROSSINGS: "Per crossing",
}


def _records(table: pd.DataFrame) -> list[Any]:
    return list(table.itertuples())


def _labels(results: Results) -> dict[str, str]:
    return {group.name: group.label for group in results.groups}


def accuracy_summary(results: Results) -> pd.DataFrame:
    """Percent correct with its interval: a row per group and a column per condition.

    Beside original-design data, the paper's values follow in rows marked "published".
    """
    cells = {(row.observer, row.condition): row for row in _records(results.accuracy)}
    rows = []
    for group in results.groups:
        own = [cells.get((group.name, condition.name)) for condition in results.conditions]
        texts = [f"{100 * r.accuracy:.1f} ({100 * r.low:.1f}–{100 * r.high:.1f})" if r else "" for r in own]
        rows.append([group.label, group.recipe or "", *texts])
    quoted = {}
    for key in [HUMAN, *(group.model or group.name for group in results.models)]:
        values = [condition.published.get(key) for condition in results.conditions]
        if name := next((value.name for value in values if value), None):
            digits = 2 if key == HUMAN else 0
            quoted[name] = [f"{100 * v.accuracy:.{digits}f}" if v else "" for v in values]
    rows += [[f"published: {name}", "", *texts] for name, texts in quoted.items()]
    header = ["Observer", "Recipe", *(condition.name for condition in results.conditions)]
    return _without_blank_columns(pd.DataFrame(rows, columns=header))


def accuracy_details(results: Results, members: bool) -> pd.DataFrame:
    """Every condition of every group, or with `members` each participant's and seed's overall row."""
    labels, table = _labels(results), results.accuracy
    named = table["observer"].isin(list(labels))
    table = table[~named & (table["condition"] == ALL)] if members else table[named]
    header = [
        "Observer",
        "Kind",
        "Condition",
        "Trials",
        "Accuracy",
        "d′",
        "Criterion",
        "Median time (ms)",
        "Missing",
    ]
    rows = [
        [
            *(labels.get(row.observer, row.observer), row.kind, row.condition, f"{row.n:,}"),
            with_interval(row.accuracy, row.low, row.high, as_percent=True),
            *(decimal(row.d_prime), decimal(row.criterion)),
            *("" if pd.isna(row.median_rt_ms) else f"{row.median_rt_ms:,.0f}", f"{row.missing:,}"),
            row.versus_interval,
        ]
        for row in _records(table)
    ]
    versus = f"Against {results.reference.noun}" if results.reference else "Against"
    return _without_blank_columns(pd.DataFrame(rows, columns=[*header, versus]))


def agreement_summary(results: Results, overall: bool) -> tuple[pd.DataFrame, list[str]]:
    """The mean over conditions, or each condition; and the notes that the cells' raised numbers name."""
    labels, table = _labels(results), results.agreement
    table = table[table["observer"].isin(list(labels)) & ((table["condition"] == ALL) == overall)]
    notes: dict[str, int] = {}
    lines: dict[tuple[str, str], list[Any]] = {}
    for row in _records(table):
        lines.setdefault((row.observer, row.condition), []).append(row)
    rows = []
    for (observer, condition), (kappa, within, pearson, spearman) in lines.items():
        cells = []
        for row in (kappa, within, pearson, spearman):
            marks = [notes.setdefault(note, len(notes) + 1) for note in row.note.split("; ") if note]
            cells.append(
                with_interval(row.value, row.low, row.high)
                + "".join(f" {mark}" for mark in sorted(marks)).translate(_RAISED)
            )
        most, label = ("" if pd.isna(x) else decimal(x) for x in (kappa.maximum, pearson.label_alone))
        videos = f"{max(kappa.n_stimuli, pearson.n_stimuli):,}"
        rows.append(
            [
                labels[observer],
                "" if overall else condition,
                videos,
                cells[0],
                most,
                *cells[1:3],
                label,
                cells[3],
            ]
        )
    titles = [TITLES[metric] for metric in METRICS]
    header = [
        "Observer",
        "Condition",
        "Shared videos",
        titles[0],
        "Largest κ",
        *titles[1:3],
        "r from the label alone",
        titles[3],
    ]
    return _without_blank_columns(pd.DataFrame(rows, columns=header)), list(notes)


def tests_summary(results: Results, models: bool) -> pd.DataFrame:
    labels = _labels(results)
    rows = [
        [
            labels[row.observer],
            _TESTS[row.test],
            row.scope,
            _points(row),
            _t(row),
            _p(row.p),
            _p(row.p_holm),
            row.note,
        ]
        for row in _records(results.tests[(results.tests["kind"] == "model") == models])
    ]
    header = ["Observer", "Test", "Where", "Points of accuracy", "Statistic", "p", "p, Holm", "Note"]
    return _without_blank_columns(pd.DataFrame(rows, columns=header))


def comparisons_summary(results: Results) -> pd.DataFrame:
    rows = [
        [
            *(TITLES[row.metric], row.first, row.second, with_interval(row.estimate, row.low, row.high)),
            *(_p(row.p), _p(row.p_holm), f"{row.n_stimuli:,}", row.note),
        ]
        for row in _records(results.comparisons.sort_values("metric", kind="stable"))
    ]
    header = ["Measure", "Closer model", "Other model", "Difference", "p", "p, Holm", "Shared videos", "Note"]
    return _without_blank_columns(pd.DataFrame(rows, columns=header))


def left_out_summary(results: Results) -> pd.DataFrame:
    table = results.left_out.assign(
        observer_removed=results.left_out["observer_removed"].map({True: "yes", False: "no"})
    )
    return table.set_axis(["Observer", "Kind", "Reason", "Rows", "Observer removed"], axis=1).astype(str)


def _points(row: Any) -> str:
    value, low, high = (decimal(100 * x, 1) for x in (row.estimate, row.low, row.high))
    return value if low == UNDEFINED else f"{value} ({low} to {high})"


def _t(row: Any) -> str:
    return "" if pd.isna(row.t) else f"z = {row.t:.2f}" if row.df > 1000 else f"t({row.df:.1f}) = {row.t:.2f}"


def _p(p: float) -> str:
    return "" if pd.isna(p) else p_value(p).removeprefix("p ").removeprefix("= ")


def _without_blank_columns(table: pd.DataFrame) -> pd.DataFrame:
    return table.loc[:, (table != "").any()]
