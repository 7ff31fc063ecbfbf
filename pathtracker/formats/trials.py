"""The trial table: one row per decision, written by every observer and read by the analysis."""

from collections.abc import Collection
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from pathtracker.formats.tables import has_columns, read_csv, refuse_misleading_name, write_csv
from pathtracker.formats.trial_checks import (
    COUNTS,
    DECISION,
    FACTOR_COUNTS,
    REQUIRED,
    is_used,
    require_columns,
)
from pathtracker.formats.trial_checks import check_trials as check_trials
from pathtracker.support.errors import UserError
from pathtracker.support.files import PathLike, reserved
from pathtracker.support.wording import listed

if TYPE_CHECKING:
    from pathtracker.formats.dataset import Dataset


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
        **dataset.condition_columns(),
        "crossings": dataset.crossings,
        "encounters": dataset.encounters,
        "scene": dataset.scenes,
        "arranged_encounters": dataset.factors.get("encounters"),
    } | columns
    table = pd.DataFrame({name: value for name, value in values.items() if value is not None})
    return check_trials(table, f"The trial table of {observer}")


def write_trials(table: pd.DataFrame, path: PathLike, overwrite: bool = False) -> None:
    """Write a trial table as CSV, whole or not at all."""
    require_columns(table, "The trial table")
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
    if not has_columns(path, REQUIRED):
        return False
    try:
        found = read_csv(path, REQUIRED)["kind"].unique()
    except UserError:
        return False
    return {kind.lower() for kind in found} <= {str(kind).lower() for kind in kinds}


def save_trials(table: pd.DataFrame, path: PathLike) -> None:
    """Write a trial table to a path that has been reserved."""
    counts = [
        name
        for name in (*DECISION, *COUNTS, *FACTOR_COUNTS, "confidence", "seed", "batch_size", "parameters")
        if name in table
    ]
    # Joining tables turns whole numbers into floats wherever one of them lacks the column.
    write_csv(table.assign(**{name: table[name].convert_dtypes() for name in counts}), path)


def read_trials(path: PathLike) -> pd.DataFrame:
    """Read and check a trial table, also one that went through a spreadsheet or R."""
    if not Path(path).is_file():
        raise UserError(f"{path} is not a file." if Path(path).exists() else f"{path} does not exist.")
    return check_trials(read_csv(path, REQUIRED, is_used), path)


def _one_per_video(values: ArrayLike, count: int, what: str, may_skip: bool) -> np.ndarray:
    array = np.asarray(values, dtype=float)
    if array.shape != (count,):
        raise UserError(f"{what} have shape {array.shape}; expected one for each of {count} videos.")
    if not may_skip and np.isnan(array).any():
        raise UserError(f"{what} are NaN for {np.isnan(array).sum()} of {count} videos.")
    return array
