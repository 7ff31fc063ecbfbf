"""Sentences on the tables `agreement` and `comparisons`."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from analysis.stats.kappa import FRAGILE
from analysis.stats.measure import KAPPA, PEARSON, WITHIN
from analysis.stats.results import Results
from analysis.trials.conditions import ALL
from analysis.trials.observers import Group
from analysis.wording import RELIABLE, decimal, p_value, sentence, with_interval
from pathtracker.support.wording import counted, listed

_MEASURES = {KAPPA: "error consistency", WITHIN: "per-video correlation within labels"}
TIE = 1e-6  # A smaller difference between two models is rounding.

Rows = dict[tuple[str, str], Any]  # The rows of condition `all`, by observer and metric.


def agreement_findings(results: Results, reference: Group) -> Iterator[str]:
    if not results.panels:
        yield f"Agreement is not measured, as a staircase chose every trial of {results.participants}."
        return
    overall = results.agreement[results.agreement["condition"] == ALL]
    rows: Rows = {(str(row.observer), str(row.metric)): row for row in overall.itertuples()}
    own = rows[reference.name, KAPPA]
    if pd.notna(own.value):
        basis = results.reword(f"{_on_videos(own)}.{_fragility(results, own)}")
        yield f"Error consistency between {reference.noun} is {basis}"
    else:
        yield f"Error consistency between {reference.noun} is undefined: {results.reword(own.note)}."
    if results.contenders:
        for metric in _MEASURES:
            yield _models(results, rows, metric, reference)
    floors = [rows[group.name, KAPPA] for group in results.shortcuts]
    if floors := [row for row in floors if pd.notna(row.value)]:
        highest = max(floors, key=lambda row: row.value)
        yield (
            f"The highest error consistency of a shortcut, which does not track, with {results.participants} "
            f"is {_value(highest)}."
        )


def _value(row: Any) -> str:
    symbol = "κ" if row.metric == KAPPA else "r"
    text = f"{symbol} = {with_interval(row.value, row.low, row.high)}"
    return text if pd.notna(row.low) else f"{text} (no interval)"


def _on_videos(row: Any) -> str:
    return f"{_value(row)} on {counted(int(row.n_stimuli), 'shared video')}"


def _fragility(results: Results, row: Any) -> str:
    """In a mean over conditions, the note may hold for only one of them."""
    return f" {sentence(FRAGILE)}." if FRAGILE in row.note and len(results.panels) == 1 else ""


def _models(results: Results, rows: Rows, metric: str, reference: Group) -> str:
    """The closest model by one measure, or why there is none."""
    measure = results.reword(_MEASURES[metric])
    every = [rows[group.name, metric] for group in results.contenders]
    defined = [row for row in every if pd.notna(row.value)]
    if not defined:
        reasons = dict.fromkeys(reason for row in every for reason in row.note.split("; "))
        return f"{sentence(measure)} with models is undefined: {results.reword('; '.join(reasons))}."
    if len(defined) == 1:
        (only,) = defined
        text = f"By {measure}, the agreement of {only.observer} with {results.participants} is "
        text += _in_context(results, rows, only, reference)
    else:
        text = f"By {measure}, {_ranking(results, rows, defined, reference)}"
    if undefined := [row.observer for row in every if pd.isna(row.value)]:
        text += f" It is undefined for {listed(undefined)}."
    return text


def _ranking(results: Results, rows: Rows, defined: list[Any], reference: Group) -> str:
    """Models are ranked by the paired table alone: each pair on the videos that both answered."""
    names, metric = [row.observer for row in defined], defined[0].metric
    pairs = results.comparisons[results.comparisons["metric"] == metric].dropna(subset="estimate")
    pairs = pairs[pairs["first"].isin(names) & pairs["second"].isin(names)]
    leads = pairs[pairs["estimate"] > TIE]
    nobody = f"no model is closest to {results.participants}"
    winners = [row for row in defined if (leads["first"] == row.observer).sum() == len(names) - 1]
    if not winners:
        return f"{nobody}: {_why_no_winner(results, names, pairs, leads)}."
    (best,) = winners
    if not round(best.low, 2) > 0:  # As printed: a reader takes "0.00 to 0.50" to hold 0.
        return f"{nobody}: the leading model's {_value(best)} is not shown to be above 0."
    text = f"the closest model to {results.participants} is {best.observer}: "
    text += _in_context(results, rows, best, reference)
    own = leads[leads["first"] == best.observer]
    if (own["n_stimuli"] != best.n_stimuli).any() or len({row.n_stimuli for row in defined}) > 1:
        text += results.reword(" It leads each other model on the videos that both answered.")
    return f"{text} {_reliability(own)}"


def _why_no_winner(results: Results, names: list[str], pairs: pd.DataFrame, leads: pd.DataFrame) -> str:
    if len(pairs) < len(names) * (len(names) - 1) // 2:
        return "not every pair of models could be compared"
    unbeaten = [name for name in names if not (leads["second"] == name).any()]
    if len(unbeaten) > 1:
        return f"{listed(unbeaten)} tie"
    return results.reword("none leads every other on the videos that both answered")


def _reliability(leads: pd.DataFrame) -> str:
    """`leads` holds the closest model's paired test against each other model."""
    unsure = leads[~(leads["p_holm"] < RELIABLE)]
    if unsure.empty:
        verdict, rivals, bound, p = "reliable", leads, "at worst", leads["p_holm"].max()
    else:
        verdict, rivals, bound, p = "not reliable", unsure, "at best", unsure["p_holm"].min()
    if pd.isna(p):
        return f"Its lead over {listed(rivals['second'])} cannot be tested."
    if len(rivals) == 1:
        return f"Its lead over {rivals['second'].iloc[0]} is {verdict} (paired test, {p_value(p)})."
    whom = "every other model" if unsure.empty else listed(rivals["second"], 3)
    return f"Its lead over {whom} is {verdict} (paired tests, {bound} {p_value(p)})."


def _in_context(results: Results, rows: Rows, row: Any, reference: Group) -> str:
    """A model's value, with what it must be read against. It holds no name, so it can be reworded."""
    text = _on_videos(row)
    if row.metric == KAPPA:
        text += f", where the accuracies allow at most {decimal(row.maximum)}."
        return results.reword(text + _fragility(results, row))
    ceiling, both_labels = rows[reference.name, row.metric], rows[row.observer, PEARSON]
    if pd.isna(ceiling.value):
        text += f", with no ceiling as {ceiling.note}."
    elif ceiling.n_stimuli == row.n_stimuli:
        text += f", against a ceiling of {decimal(ceiling.value)}."
    else:
        text += (
            f", against a ceiling of {decimal(ceiling.value)} on {counted(int(ceiling.n_stimuli), 'video')}."
        )
    if pd.notna(both_labels.label_alone):
        text += (
            f" Over both labels {_value(both_labels)}, where the label alone would give "
            f"{decimal(both_labels.label_alone)}."
        )
    return results.reword(text)
