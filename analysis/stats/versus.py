"""Each model's accuracy against the participants' interval, on the videos that both answered."""

from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from analysis.stats.regression import group_accuracy
from analysis.trials.conditions import ALL
from analysis.trials.observers import Group, reference_group, split_by_group

BELOW, INSIDE, ABOVE = "below", "inside", "above"
SHARED_COLUMNS = ("shared_stimuli", "shared_accuracy", "reference_low", "reference_high")
_COLUMNS = ("observer", "condition", "versus_interval", "reference", *SHARED_COLUMNS)
_ROUNDING = 1e-9


def versus_table(trials: pd.DataFrame, groups: list[Group]) -> pd.DataFrame:
    """A row for each model, seed and condition that shares videos with the participants.

    `trials` come from `with_moved_models`, so a model has its answers in the participants' conditions.
    """
    reference = reference_group(groups)
    if reference is None:
        return pd.DataFrame(columns=_COLUMNS)
    video_count = len(trials["stimulus"].cat.categories)
    by_group = list(split_by_group(trials[["observer", "stimulus", "scene", "condition", "correct"]], groups))
    people = _by_condition(next(rows for group, rows in by_group if group is reference))

    @cache  # Most models answer the same videos, and so share one interval.
    def interval(condition: str, answered: bytes) -> tuple[float, float]:
        rows = people[condition]
        return group_accuracy(rows[np.frombuffer(answered, dtype=bool)[rows["video"]]])[1:]

    def compare(answers: pd.DataFrame, condition: str) -> dict[str, Any] | None:
        if condition not in people:
            return None
        correct = _mean_by(answers["video"].to_numpy(), answers["correct"].to_numpy(), video_count)
        answered = ~np.isnan(correct)
        unit, video = (people[condition][name].to_numpy() for name in ("unit", "video"))
        unit, video = unit[answered[video]], video[answered[video]]
        if not len(video):
            return None
        # The model sits each participant's trials, so that a video weighs the same on both sides.
        accuracy = float(np.nanmean(_mean_by(unit, correct[video], unit.max() + 1)))
        accuracy = round(accuracy, 12)  # Or a value such as 23.75% may print otherwise than beside it.
        low, high = interval(condition, answered.tobytes())
        numbers = (np.count_nonzero(np.bincount(video)), accuracy, low, high)
        verdict = {"versus_interval": _side(accuracy, low, high), "reference": reference.noun}
        return verdict | dict(zip(SHARED_COLUMNS, numbers, strict=True))

    found = []
    for group, rows in by_group:
        if group.kind != "model":
            continue
        observers = {group.name: rows}
        if group.is_summary:
            observers |= {str(name): own for name, own in rows.groupby("observer", observed=True)}
        for name, own in observers.items():
            for condition, answers in _by_condition(own).items():
                if row := compare(answers, condition):
                    found.append({"observer": name, "condition": condition} | row)
    return pd.DataFrame(found, columns=_COLUMNS)


def _by_condition(rows: pd.DataFrame) -> dict[str, pd.DataFrame]:
    return {str(name): part for name, part in rows.groupby("condition", observed=True)} | {ALL: rows}


def _mean_by(codes: np.ndarray, values: np.ndarray, size: int) -> np.ndarray:
    """The mean of `values` for each code from 0 to `size`; NaN for a code that does not occur."""
    with np.errstate(invalid="ignore"):
        return np.bincount(codes, values, size) / np.bincount(codes, minlength=size)


def _side(accuracy: float, low: float, high: float) -> str:
    if accuracy < low - _ROUNDING:
        return BELOW
    if accuracy > high + _ROUNDING:
        return ABOVE
    return "" if np.isnan(low) else INSIDE
