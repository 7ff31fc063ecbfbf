"""What is known about each condition, in the order that tables and figures use."""

import re
from dataclasses import dataclass
from typing import Any

import pandas as pd

from analysis.trials.published import DISTRACTORS_AS_PRINTED, Published, published_accuracy
from pathtracker.support.wording import counted

ALL = "all"
SETTINGS = ("design", "frames", "distractors", "speed")


@dataclass(frozen=True)
class Condition:
    """A setting is None where the table lacks it or where it varies within the condition."""

    name: str
    design: str | None = None
    frames: int | None = None
    distractors: int | None = None
    speed: float | None = None
    frame_rate: float | None = None

    @property
    def published(self) -> dict[str, Published]:
        return published_accuracy(self.design, self.distractors, self.frames, self.speed)

    @property
    def description(self) -> str:
        """The settings in words, or nothing where they are unknown."""
        if self.frames is None or self.distractors is None:
            return ""
        dots = counted(self.distractors, "distractor")
        if self.published and self.distractors > 1:
            dots += f" (the paper's {DISTRACTORS_AS_PRINTED[self.distractors]})"
        return f"{dots}, {self.frames} frames"


def natural_key(text: str) -> list[tuple[int, str]]:
    """Sorts "p2" before "p10"."""
    parts = re.split(r"([0-9]{1,18})", text)
    return [(int(part), "") if i % 2 else (-1, part.casefold()) for i, part in enumerate(parts)]


def describe_conditions(trials: pd.DataFrame) -> list[Condition]:
    """One entry per condition, by design, then length, then distractors."""
    conditions = []
    distinct = trials[["condition", *SETTINGS, "frame_rate"]].drop_duplicates()
    for name, rows in distinct.groupby("condition", observed=True):
        design, frames, dots, speed, rate = (_only(rows[column]) for column in (*SETTINGS, "frame_rate"))
        if rows["speed"].nunique() > 1:
            design = None  # Mixed speeds must not pass for the paper's condition.
        frames, dots = (None if count is None else int(count) for count in (frames, dots))
        conditions.append(Condition(str(name), design, frames, dots, speed, rate))
    return sorted(conditions, key=_order)


def _only(column: pd.Series) -> Any:
    values = column.dropna().unique().tolist()
    return values[0] if len(values) == 1 else None


def _order(condition: Condition) -> tuple[Any, ...]:
    size = (condition.speed or 1, condition.frames or 0, condition.distractors or 0)
    return (condition.design or "", *size, natural_key(condition.name))
