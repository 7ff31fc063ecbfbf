"""The trial table: one row per decision, written by every observer and read by the analysis."""

from collections.abc import Collection
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from pathtracker.formats.cells import MISSING, as_binary, as_numbers, refuse_rows
from pathtracker.formats.tables import has_columns, map_distinct, read_csv, refuse_misleading_name, write_csv
from pathtracker.support.checks import refuse_newer_format
from pathtracker.support.errors import UserError
from pathtracker.support.files import PathLike, reserved
from pathtracker.support.wording import listed

if TYPE_CHECKING:
    from pathtracker.formats.dataset import Dataset

FORMAT_VERSION = 1
KINDS = ("human", "model", "simulated")
REQUIRED = ("observer", "kind", "stimulus")
DECISION = ("label", "response", "correct")
_NAMES = ("condition", "source", "design", "model", "recipe")
_COUNTS = ("distractors", "frames", "crossings", "seed")
_MEASURES = ("score", "rt_ms", "speed", "frame_rate")


def trial_table(
    dataset: "Dataset",
    observer: str,
    *,
    scores: ArrayLike | None = None,
    responses: ArrayLike | None = None,
    kind: str = "model",
    may_skip: bool = False,
    **columns: Any,
) -> pd.DataFrame:
    """One observer's answers to every video of `dataset`, in its order.

    `scores` are probabilities of "yes"; without `responses`, a score above 0.5 is a "yes". Further
    `columns` are one value or one per video; those that are None are left out. With `may_skip`, NaN is a
    missing response; otherwise it is a mistake.
    """
    if scores is not None:
        scores = _one_per_video(scores, len(dataset), f"{observer}'s scores", may_skip)
        if responses is None:
            responses = np.where(np.isnan(scores), np.nan, scores > 0.5)
    if responses is None:
        raise UserError("A trial table needs scores or responses.")
    values = {
        "observer": observer,
        "kind": kind,
        "stimulus": np.asarray(dataset.ids),
        "label": np.asarray(dataset.labels),
        "response": _one_per_video(responses, len(dataset), f"{observer}'s responses", may_skip),
        "score": scores,
        "condition": dataset.condition,
        "source": dataset.source,
        "design": dataset.design,
        "distractors": dataset.distractors,
        "frames": dataset.frames,
        "speed": dataset.speed,
        "crossings": dataset.crossings,
    } | columns
    table = pd.DataFrame({name: value for name, value in values.items() if value is not None})
    return check_trials(table, f"The trial table of {observer}")


def write_trials(table: pd.DataFrame, path: PathLike, overwrite: bool = False) -> None:
    """Write a trial table as CSV, whole or not at all."""
    _require_columns(table, "The trial table")
    with reserved_trials(path, overwrite, set(table["kind"])):
        save_trials(table, path)


def reserved_trials(
    path: PathLike, overwrite: bool, kinds: Collection[str] = ("model",)
) -> AbstractContextManager[None]:
    """Claim `path` for the trials of these kinds of observer. A model's never replace people's."""
    refuse_misleading_name(path)
    kind = f"a table of {listed(sorted(kinds))} trials"
    return reserved(path, overwrite, kind, lambda earlier: holds_only(earlier, kinds))


def holds_only(path: Path, kinds: Collection[str]) -> bool:
    """Whether a file is a trial table whose observers are all of these kinds."""
    try:
        return has_columns(path, REQUIRED) and set(
            map(_lower, read_csv(path, REQUIRED)["kind"].unique())
        ) <= set(map(_lower, kinds))
    except UserError:
        return False


def save_trials(table: pd.DataFrame, path: PathLike) -> None:
    """Write a trial table to a path that has been reserved."""
    counts = [name for name in (*DECISION, *_COUNTS) if name in table]
    # Joining tables turns whole numbers into floats wherever one of them lacks the column.
    write_csv(table.assign(**{name: table[name].convert_dtypes() for name in counts}), path)


def read_trials(path: PathLike) -> pd.DataFrame:
    """Read and check a trial table, also one that went through a spreadsheet or R."""
    if not Path(path).is_file():
        raise UserError(f"{path} is not a file." if Path(path).exists() else f"{path} does not exist.")
    return check_trials(read_csv(path, REQUIRED), path)


def check_trials(table: pd.DataFrame, source: object = "The trial table") -> pd.DataFrame:
    """A copy with the known columns typed and checked. `correct` is filled in; it is NA with no response."""
    _require_columns(table, source)
    table = table.copy()
    decimal = table.attrs.pop("decimal", ".")
    if "format_version" in table:
        refuse_newer_format(source, as_numbers(table["format_version"], source).max(), FORMAT_VERSION)
    for name in REQUIRED:
        text = map_distinct(table[name], _lower if name == "kind" else str).fillna("")
        refuse_rows(text, text == "", source, "Every row needs one; remove any rows of totals or notes.")
        table[name] = text
    refuse_rows(table["kind"], ~table["kind"].isin(KINDS), source, "Use human, model or simulated.")
    for name in table.columns.intersection([*_NAMES]):
        table[name] = map_distinct(table[name], _design if name == "design" else _name)
    for name in table.columns.intersection([*_MEASURES, *_COUNTS]):
        table[name] = _checked_numbers(table[name], source, decimal)
    return _with_decisions(table, source).reset_index(drop=True)


def _one_per_video(values: ArrayLike, count: int, what: str, may_skip: bool) -> np.ndarray:
    array = np.asarray(values, dtype=float)
    if array.shape != (count,):
        raise UserError(f"{what} have shape {array.shape}; expected one for each of {count} videos.")
    if not may_skip and np.isnan(array).any():
        raise UserError(f"{what} are NaN for {np.isnan(array).sum()} of {count} videos.")
    return array


def _require_columns(table: pd.DataFrame, source: object) -> None:
    lacking = [name for name in REQUIRED if name not in table]
    if "correct" not in table and not ("label" in table and "response" in table):
        lacking.append("correct (or both label and response)")
    if lacking:
        found = ", ".join(map(str, table.columns))
        raise UserError(f"{source} needs the column {' and the column '.join(lacking)}. It has: {found}.")


def _lower(value: object) -> str:
    return str(value).lower()


def _name(value: object) -> str | None:
    # Only the spellings of programs: "none" is a fine name for a condition.
    return None if value in ("", "NA", "#N/A", "NaN", "nan", "<NA>") else str(value)


def _design(value: object) -> str | None:
    return None if _lower(value) in MISSING else _lower(value)


def _checked_numbers(column: pd.Series, source: object, decimal: str) -> pd.Series:
    if column.name == "seed":
        # A seed is a name, and may have more digits than a float holds.
        seeds = map_distinct(column.convert_dtypes(), _name)
        small = seeds.dropna().drop_duplicates().astype(str).str.fullmatch(r"-?\d{1,15}").all()
        return seeds.astype(float).astype("Int64") if small else seeds
    numbers = as_numbers(column, source, decimal)
    if column.name == "score":
        refuse_rows(
            column, (numbers < 0) | (numbers > 1), source, 'It should be a probability of "yes", 0-1.'
        )
    if column.name in _MEASURES:
        return numbers
    refuse_rows(column, (numbers < 0) | (numbers % 1 > 0) | (numbers > 1e15), source, "It should be a count.")
    return numbers.astype("Int64")


def _with_decisions(table: pd.DataFrame, source: object) -> pd.DataFrame:
    blank = pd.Series(np.nan, index=table.index)
    label, response, stated = (
        as_binary(table[name], source) if name in table else blank for name in DECISION
    )
    derived = 1 - (label - response).abs()
    if "correct" in table:
        conflict = (stated - derived).abs() == 1
        refuse_rows(table["correct"], conflict, source, "That contradicts its label and response.")
    if "label" in table:
        unscored = response.notna() & derived.isna() & stated.isna()
        refuse_rows(table["label"], unscored, source, "A response needs a label.")
    # Experiment software often scores a skipped trial as wrong; it is a missing response.
    skipped = response.isna() & response.notna().groupby(table["observer"].to_numpy()).transform("any")
    values = {"label": label, "response": response, "correct": derived.fillna(stated).mask(skipped)}
    if "correct" not in table:
        table.insert(list(table.columns).index("response") + 1, "correct", blank)
    return table.assign(**{name: column.astype("Int64") for name, column in values.items() if name in table})
