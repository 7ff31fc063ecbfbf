"""The results in plain sentences. Each is read off the table that it summarises."""

from analysis.report.accuracy_findings import (
    against_chance,
    effects,
    model_accuracy,
    one_fixed_answer,
    participant_accuracy,
    shortcut_floor,
    versus_interval,
)
from analysis.report.agreement_findings import agreement_findings
from analysis.report.confidence_findings import confidence_findings
from analysis.report.threshold_findings import threshold_findings
from analysis.stats.results import Results
from analysis.trials.cleaning import NO_RESPONSE, REPEATED
from pathtracker.support.wording import counted, listed


def findings(results: Results) -> list[str]:
    """What a reader should know first. Ranges in brackets are 95% intervals."""
    reference = results.reference
    models = [*model_accuracy(results), *shortcut_floor(results)]
    if reference is None:
        return [
            *models,
            *threshold_findings(results),
            "There are no participants in these tables, so no agreement to measure.",
        ]
    return [
        *participant_accuracy(results),
        *against_chance(results, reference),
        *one_fixed_answer(results, reference),
        *effects(results, reference),
        *threshold_findings(results),
        *confidence_findings(results),
        *models,
        *versus_interval(results),
        *agreement_findings(results, reference),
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
