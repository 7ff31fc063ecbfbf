"""The columns of a trial table: giving them their types, and stopping at what cannot be meant."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from pathtracker.formats.cells import (
    BINARY_ADVICE,
    MISSING,
    as_name,
    decimal_mark,
    read_binary,
    read_numbers,
    refuse_rows,
    truth,
)
from pathtracker.formats.phases import PAGE, PRACTICE_COLUMNS, other_phases, unmarked_pages
from pathtracker.formats.tables import map_distinct
from pathtracker.support.checks import refuse_newer_format
from pathtracker.support.errors import UserError
from pathtracker.support.wording import listed

FORMAT_VERSION = 1
KINDS = ("human", "model", "simulated")
REQUIRED = ("observer", "kind", "stimulus")
DECISION = ("label", "response", "correct")
COUNTS = ("distractors", "frames", "crossings", "arranged_encounters", "confidence_levels")
FACTOR_COUNTS = ("encounters", "targets", "occluders")
"""Other experiments use these names too. Such a column is ours only if it holds nothing but counts."""
MEASURES = ("score", "rt_ms", "speed", "frame_rate")
MARKS = ("phase", *PRACTICE_COLUMNS, "excluded", "exclusion_rules")
_NAMES = ("appearance", "condition", "source", "model", "recipe", "scene", "track")
_USED = {*REQUIRED, *DECISION, *COUNTS, *MEASURES, *MARKS, "condition", "design", "model", "seed"}
# Only the spellings of programs: "none" is a fine name for a condition.
_NO_NAME = {"", "NA", "#N/A", "NaN", "nan", "<NA>", "null", "undefined"}


@dataclass(frozen=True)
class _Checks:
    """A mistake in a test trial stops the reading. In any other row the cell is taken as blank."""

    source: object
    is_test: pd.Series

    def refuse(self, column: pd.Series, bad: pd.Series, problem: str) -> None:
        refuse_rows(column, bad & self.is_test, self.source, problem)

    def without(self, bad: pd.Series, values: pd.Series, column: pd.Series, problem: str) -> pd.Series:
        """`values`, which were read from `column`, less the `bad` ones."""
        self.refuse(column, bad, problem)
        return values.mask(bad)


def is_used(column: str) -> bool:
    """Whether a second column of this name would leave a trial in doubt."""
    return column in _USED or column.startswith("flag_")


def require_columns(table: pd.DataFrame, source: object) -> None:
    lacking = [name for name in REQUIRED if name not in table]
    if "correct" not in table and not ("label" in table and "response" in table):
        lacking.append("correct (or both label and response)")
    if lacking:
        found = listed(table.columns, 40)
        raise UserError(f"{source} needs the column {' and the column '.join(lacking)}. It has: {found}.")
    for name in table.columns[table.columns.duplicated()]:
        if is_used(str(name)):
            raise UserError(f"{source} has two columns named {name!r}. Remove or rename one.")


def check_trials(table: pd.DataFrame, source: object = "The trial table") -> pd.DataFrame:
    """A copy with the known columns typed and checked. `correct` is filled in; it is NA with no response.

    Rows that are plainly an experiment's pages get the phase "instructions".
    """
    require_columns(table, source)
    table = table.loc[:, ~table.columns.duplicated()].copy()
    decimal = table.attrs.pop("decimal", ".")
    if not table.index.is_unique:
        table = table.reset_index(drop=True)
    if "format_version" in table:
        versions = read_numbers(table["format_version"])
        refuse_newer_format(source, versions[np.isfinite(versions)].max(), FORMAT_VERSION)
    _tidy_names(table)
    answers = table[["observer", "stimulus"]].assign(
        **{name: read_binary(table[name]) if name in table else np.nan for name in DECISION}
    )
    is_test = other_phases(table, source).isna()
    pages = unmarked_pages(answers) & is_test
    if pages.any():
        table["phase"] = table.get("phase", pd.Series("", table.index)).astype(object).mask(pages, PAGE)
    checks = _Checks(source, is_test & ~pages)

    advice = (
        "Every trial needs one, and NA is none. "
        "Remove rows of totals or notes, or give them the phase instructions."
    )
    for name in REQUIRED:
        checks.refuse(table[name], table[name] == "", advice)
    refuse_rows(table["kind"], ~table["kind"].isin(["", *KINDS]), source, "Use human, model or simulated.")
    if "rt_ms" in table:
        _read_timeouts(table, answers)
    for name in table.columns.intersection([*MEASURES, *COUNTS]):
        table[name] = _numbers(table, name, checks, decimal)
    for name in table.columns.intersection([*FACTOR_COUNTS]):
        numbers = read_numbers(table[name])
        if (numbers.isna() | (numbers.between(0, 1e6) & (numbers % 1 == 0))).all():
            table[name] = numbers.astype("Int64")
    if "confidence" in table:
        table["confidence"] = _confidence(table, checks)
    table = _with_decisions(table, answers, checks)
    if not checks.is_test.all():
        table = table[(table["observer"] != "") & (table["kind"] != "")]  # Pages that nobody is said to see.
    return table.reset_index(drop=True)


def _tidy_names(table: pd.DataFrame) -> None:
    table["observer"] = map_distinct(table["observer"], _name).fillna("")
    table["kind"] = map_distinct(table["kind"], _keyword).fillna("")
    table["stimulus"] = map_distinct(table["stimulus"], _name).fillna("")
    for name in table.columns.intersection([*_NAMES]):
        table[name] = map_distinct(table[name], _name)
    if "design" in table:
        table["design"] = map_distinct(table["design"], _keyword)
    if "staircase" in table:
        table["staircase"] = map_distinct(table["staircase"], _staircase)
    if "seed" in table:
        # A seed is a name, and may have more digits than a float holds.
        seeds = map_distinct(table["seed"], _name)
        small = seeds.dropna().drop_duplicates().astype(str).str.fullmatch(r"-?\d{1,15}(\.0)?").all()
        table["seed"] = seeds.astype(float).astype("Int64") if small else seeds


def _name(value: object) -> str | None:
    name = as_name(value)
    return None if name in _NO_NAME else name


def _keyword(value: object) -> str | None:
    word = as_name(value).lower()
    return None if word in MISSING else word


def _staircase(value: object) -> str | None:
    """Other experiments number their staircases, or mark their trials with TRUE and FALSE."""
    return None if truth(value) == 0 else _keyword(value)


def _confidence(table: pd.DataFrame, checks: _Checks) -> pd.Series:
    """Whole numbers from 1. Without `confidence_levels`, anything else is an experiment's own scale."""
    column, ratings = table["confidence"], read_numbers(table["confidence"])
    levels = table.get("confidence_levels", pd.Series(np.nan, table.index)).astype(float)
    bad = ratings.notna() & ~(ratings.between(1, levels.fillna(1e6)) & (ratings % 1 == 0))
    if (bad & checks.is_test & levels.isna()).any():
        return column
    advice = "It should be a whole number from 1 to confidence_levels, or empty."
    return checks.without(bad, ratings, column, advice).astype("Int64")


def _read_timeouts(table: pd.DataFrame, answers: pd.DataFrame) -> None:
    """Older jsPsych writes -1 for the time, and for the key, of a trial that got no response."""
    timed_out = table["rt_ms"].isin([-1, "-1", "-1.0", "-1,0"])
    timed_out &= ~answers["response"].isin([0, 1]) & (answers["correct"] != 1)
    if timed_out.any():
        table["rt_ms"] = table["rt_ms"].mask(timed_out)
        answers.loc[timed_out, ["response", "correct"]] = np.nan


def _numbers(table: pd.DataFrame, name: str, checks: _Checks, usual_decimal: str) -> pd.Series:
    column = table[name]
    if name == "score":  # Beside a person's answer it is the experiment's own, such as points won.
        checks = _Checks(checks.source, checks.is_test & (table["kind"] == "model"))
    numbers = read_numbers(column, decimal_mark(column[checks.is_test], checks.source, usual_decimal))
    numbers = checks.without(np.isinf(numbers), numbers, column, "It should be a number.")
    if name == "score":
        bad, problem = (numbers < 0) | (numbers > 1), 'It should be a probability of "yes", 0-1.'
    elif name == "rt_ms":
        bad, problem = numbers < 0, "A time cannot be negative. Leave it empty, and the response too if none."
    elif name == "frame_rate":
        bad, problem = numbers <= 0, "It should be the videos' frames per second."
    elif name in COUNTS:
        bad, problem = (numbers < 0) | (numbers % 1 > 0) | (numbers > 1e15), "It should be a count."
    else:
        return numbers
    numbers = checks.without(bad, numbers, column, problem)
    return numbers.astype("Int64") if name in COUNTS else numbers


def _with_decisions(table: pd.DataFrame, answers: pd.DataFrame, checks: _Checks) -> pd.DataFrame:
    for name in table.columns.intersection([*DECISION]):
        answers[name] = checks.without(np.isinf(answers[name]), answers[name], table[name], BINARY_ADVICE)
    label, response, stated = (answers[name] for name in DECISION)
    derived = 1 - (label - response).abs()
    if "correct" in table:
        conflict = (stated - derived).abs() == 1
        checks.refuse(table["correct"], conflict, "That contradicts its label and response.")
    if "label" in table:
        unscored = response.notna() & derived.isna() & stated.isna()
        advice = "A response needs a label. If the row is no trial, give it the phase instructions."
        checks.refuse(table["label"], unscored, advice)
    # Experiment software often scores a skipped trial as wrong; it is a missing response.
    responds = (response.notna() & checks.is_test).groupby(table["observer"].to_numpy()).transform("any")
    correct = derived.fillna(stated).mask(response.isna() & responds)
    if "correct" not in table:
        table.insert(list(table.columns).index("response") + 1, "correct", correct)
    values = {"label": label, "response": response, "correct": correct}
    return table.assign(**{name: column.astype("Int64") for name, column in values.items() if name in table})
