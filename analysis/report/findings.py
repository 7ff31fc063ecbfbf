"""The results in plain sentences."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from analysis.stats.effects import ABOVE_CHANCE, CROSSINGS, DISTRACTORS, LENGTH
from analysis.stats.kappa import FRAGILE
from analysis.stats.measure import KAPPA, PEARSON, WITHIN
from analysis.stats.results import Results
from analysis.trials.cleaning import NO_RESPONSE, REPEATED
from analysis.trials.conditions import ALL
from analysis.trials.observers import Group
from analysis.wording import decimal, p_value, sentence, with_interval
from pathtracker.support.wording import counted, listed

_EFFECTS = {
    DISTRACTORS: ("per ten more distractors", "with the number of distractors"),
    LENGTH: ("in the longer videos", "with the length of the videos"),
    CROSSINGS: ("per crossing", "with crossings"),
}


def findings(results: Results) -> list[str]:
    """What a reader should know first. Ranges in brackets are 95% intervals."""
    reference = results.reference
    if reference is None:
        return [*_models(results), "There are no participants in these tables, so no agreement to measure."]
    return [
        *_participants(results),
        *_effects(results, reference),
        *_models(results),
        *_versus_interval(results, reference),
        *_agreement(results, reference),
    ]


def data_notes(results: Results) -> list[str]:
    """What was left out and what was assumed, for the terminal and the top of the report."""
    notes = []
    left_out = results.left_out
    removed = left_out[left_out["observer_removed"]]
    for reason, rows in removed.drop_duplicates("observer", keep="last").groupby("reason", sort=False):
        notes.append(f"Removed {counted(len(rows), 'observer')} ({reason}): {listed(rows['observer'], 10)}.")
    for reason, rows in left_out[~left_out["observer_removed"]].groupby("reason", sort=False):
        total, who = int(rows["trials"].sum()), listed(rows["observer"], 3)
        if reason == NO_RESPONSE:
            notes.append(f"Left out {counted(total, 'missing response')}, from {who}.")
        elif reason == REPEATED:
            notes.append(f"Left out {counted(total, 'repeated row')} (the first was kept), from {who}.")
        else:
            notes.append(f"Left out {counted(total, 'row')} ({reason}), from {who}.")
    return notes + results.notes


def _overall(table: pd.DataFrame, groups: list[Group], by: str) -> list[Any]:
    """These groups' defined rows for condition `all`, best first."""
    rows = table[(table["condition"] == ALL) & table["observer"].isin([group.name for group in groups])]
    return list(rows.dropna(subset=by).sort_values(by, ascending=False, kind="stable").itertuples())


def _score(row: Any) -> str:
    return with_interval(row.accuracy, row.low, row.high, as_percent=True)


def _participants(results: Results) -> Iterator[str]:
    for group in results.groups:
        if group.kind != "model":
            (row,) = _overall(results.accuracy, [group], "accuracy")
            time = (
                f", with a median response time of {row.median_rt_ms:,.0f} ms" if row.median_rt_ms > 0 else ""
            )
            yield f"{group.label} answered {_score(row)} of {counted(row.n, 'trial')} correctly{time}."


def _models(results: Results) -> Iterator[str]:
    models = _overall(results.accuracy, [g for g in results.models if not g.is_shortcut], "accuracy")
    pooled = ", over the conditions that each was tested in" if len(results.conditions) > 1 else ""
    if len(models) > 3:
        yield (
            f"Of {len(models)} models, the most accurate is {models[0].observer} at {_score(models[0])} "
            f"and the least is {models[-1].observer} at {_score(models[-1])}{pooled}."
        )
    elif models:
        yield f"Model accuracy{pooled}: {listed(f'{row.observer} {_score(row)}' for row in models)}."
    shortcuts = [group.name for group in results.groups if group.is_shortcut]
    rows = results.accuracy[results.accuracy["observer"].isin(shortcuts)]
    if len(rows):
        best = rows.sort_values("accuracy", ascending=False, kind="stable").iloc[0]
        where = f" in {best.condition}" if len(results.conditions) > 1 else ""
        yield f"A shortcut that does not track, {best.observer}, reaches {_score(best)}{where}."


def _effects(results: Results, reference: Group) -> Iterator[str]:
    tests = results.tests[(results.tests["observer"] == reference.name) & results.tests["p"].notna()]
    chance = tests[tests["test"] == ABOVE_CHANCE]
    above = (chance["p_holm"] < 0.05) & (chance["estimate"] > 0)
    who = f"The accuracy of {reference.label}"
    worst = p_value(chance["p_holm"].max())
    if len(chance) == 1:
        yield f"{who} was {'' if above.all() else 'not reliably '}above chance ({worst})."
    elif len(chance) and above.all():
        yield f"{who} was above chance in all {len(chance)} conditions (at worst {worst})."
    elif len(chance):
        others = listed(chance.loc[~above, "scope"])
        yield f"{who} was not reliably above chance in {others} (of {len(chance)} conditions)."
    row: Any
    for row in tests[tests["test"] != ABOVE_CHANCE].itertuples():
        unit, subject = _EFFECTS[row.test]
        details = p_value(row.p_holm)
        if row.scope != ALL:
            details = f"{row.scope}; {details}"
        if row.p_holm < 0.05:
            change = f"{'fell' if row.estimate < 0 else 'rose'} by {abs(row.estimate) * 100:.1f} points"
            yield f"{who} {change} {unit} ({details})."
        else:
            yield f"{who} showed no reliable change {subject} ({details})."


def _versus_interval(results: Results, reference: Group) -> Iterator[str]:
    table = results.accuracy
    table = table[table["observer"].isin([group.name for group in results.models])]
    table = table[
        (table["versus_interval"] != "") & table["condition"].isin([c.name for c in results.conditions])
    ]
    if table.empty:
        return
    parts = []
    for side in ("inside", "above"):
        counts = (
            (table["versus_interval"] == side).groupby(table["observer"], sort=False).agg(["sum", "size"])
        )
        counts = counts[counts["sum"] > 0].sort_values("sum", ascending=False, kind="stable")
        names = [
            f"{name} ({hits} of {size} conditions)" if size > 1 else name
            for name, hits, size in counts.itertuples()
        ]
        parts.append(listed(names) or "no model")
    yield f"Inside the accuracy interval of {reference.label}: {parts[0]}. Above it: {parts[1]}."


def _agreement(results: Results, reference: Group) -> Iterator[str]:
    table = results.agreement[results.agreement["condition"] == ALL]
    rows: dict[Any, Any] = {(row.observer, row.metric): row for row in table.itertuples()}

    def value(row: Any) -> str:
        return with_interval(row.value, row.low, row.high)

    own = rows[reference.name, KAPPA]
    between = f"Error consistency between {reference.noun}"
    yield f"{between} is κ = {value(own)}." if pd.notna(own.value) else f"{between} is undefined: {own.note}."
    if not results.models:
        return
    for metric, name in ((KAPPA, "error consistency"), (WITHIN, "per-video correlation within labels")):
        ranked = _overall(table[table["metric"] == metric], results.models, "value")
        if not ranked:
            yield f"{sentence(name)} with models is undefined: {rows[results.models[0].name, metric].note}."
            continue
        best, symbol = ranked[0], "κ" if metric == KAPPA else "r"
        lead = f"By {name}, the closest model" if len(ranked) > 1 else f"By {name}, the agreement"
        link = (
            f"to {reference.label} is {best.observer}:"
            if len(ranked) > 1
            else f"of {best.observer} with {reference.label} is"
        )
        text = f"{lead} {link} {symbol} = {value(best)} on {counted(best.n_stimuli, 'shared video')}"
        ceiling = rows[reference.name, metric]
        if metric == KAPPA:
            text += f", where the accuracies allow at most {decimal(best.maximum)}."
            if FRAGILE in best.note and len(results.panels) == 1:
                text += f" {sentence(FRAGILE)}."
        elif pd.notna(ceiling.value):
            text += f", against a ceiling of {decimal(ceiling.value)}."
        else:
            text += f", with no ceiling as {ceiling.note}."
        if len(ranked) > 1:
            text += _paired(results.comparisons, metric, best.observer, ranked[1].observer)
        overall = rows[best.observer, PEARSON]
        if metric == WITHIN and pd.notna(overall.label_alone):
            text += (
                f" Over both labels r = {decimal(overall.value)}, where the label alone would give "
                f"{decimal(overall.label_alone)}."
            )
        yield text


def _paired(comparisons: pd.DataFrame, metric: str, best: str, runner_up: str) -> str:
    pair = comparisons[["first", "second"]].isin([best, runner_up]).all(axis=1)
    rows = comparisons[pair & (comparisons["metric"] == metric)].dropna(subset="p_holm")
    if rows.empty:
        return ""
    p = rows["p_holm"].iloc[0]
    reliable = p < 0.05 and rows["first"].iloc[0] == best
    return f" Its lead over {runner_up} is {'' if reliable else 'not '}reliable (paired test, {p_value(p)})."
