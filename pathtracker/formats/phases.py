"""The rows of a trial table that are no test trials: practice, catch trials, and an experiment's pages."""

import re

import numpy as np
import pandas as pd

from pathtracker.formats.cells import as_binary, truth
from pathtracker.formats.tables import column_name, map_distinct

PRACTICE_COLUMNS = ("practice", "is_practice")
PAGE = "instructions"

_NOT_TEST = re.compile(
    r"(practi[cs]e|training|warm_?up|instructions?|catch|attention|fixation)"
    r"(_?(\d+|trials?|block|phase|check))*"
)
_HTML = re.compile(r"</?[a-zA-Z]\w*[\s/>]")


def other_phases(table: pd.DataFrame, source: object) -> pd.Series:
    """The phase of each row that the table marks as no test trial, and None for the rest."""
    if "phase" in table:
        phases = map_distinct(table["phase"], _other_phase)
    else:
        phases = pd.Series(np.full(len(table), None), table.index, dtype=object)
    for name in PRACTICE_COLUMNS:
        if name in table:
            practice = as_binary(table[name].where(phases.isna()), source) == 1
            phases = phases.mask(practice, "practice")
    return phases


def exclusion_reason(value: object) -> str | None:
    """Why a cell of the `excluded` column leaves its row out, or None if it does not."""
    marked = truth(value)
    if marked == 1:
        return "marked as excluded"
    return str(value) if np.isinf(marked) else None


def counts_as_trial(table: pd.DataFrame, source: object) -> pd.Series:
    """The test trials that the table does not mark as excluded."""
    counts = other_phases(table, source).isna()
    if "excluded" in table:
        counts &= map_distinct(table["excluded"], exclusion_reason).isna()
    return counts


def unmarked_pages(answers: pd.DataFrame) -> pd.Series:
    """Instructions, fixation crosses and the like, to which experiment software gives a row each.

    They have no right answer, and show nothing that has one in another row. `answers` holds `observer` and
    `stimulus` as text, and the decisions as `read_binary` gives them.
    """
    labelled = answers["label"].notna()
    if labelled.all():
        return ~labelled
    uses_labels = labelled.groupby(answers["observer"].to_numpy()).transform("any")
    # Some software scores every page as wrong, so `correct` shows a trial only where labels are not used.
    scored = labelled | (answers["correct"].notna() & ~uses_labels)
    if scored.all() or not scored.any():
        return pd.Series(False, answers.index)
    stimulus = answers["stimulus"]
    known_video = stimulus.isin(stimulus[scored].unique()) & (stimulus != "")
    shows_page = map_distinct(stimulus, lambda text: not text or bool(_HTML.search(text))).astype(bool)
    other_key = np.isinf(answers["response"])
    only_shown = answers["response"].isna() & uses_labels
    return ~scored & ~known_video & (shows_page | (answers["correct"].isna() & (other_key | only_shown)))


def _other_phase(value: object) -> str | None:
    match = _NOT_TEST.fullmatch(column_name(str(value)))
    return match[1] if match else None
