"""What is known about each condition, in the order that tables and figures use."""

import re
from dataclasses import dataclass
from typing import Any

import pandas as pd

from pathtracker.published import DISTRACTORS_AS_PRINTED, Published, published_accuracy
from pathtracker.stimuli.settings import Settings
from pathtracker.support.wording import counted

ALL = "all"
PLAIN: dict[str, Any] = {name: getattr(Settings, name) for name in ("targets", "occluders", "appearance")}
"""The factors of videos that use none."""
SETTINGS = ("design", "frames", "distractors", "speed", *PLAIN)
ARRANGED = "arranged_encounters"
"""The column of the number that was fixed. `encounters` also counts those that were left to chance."""
LEVELS = {
    name: ARRANGED if name == "encounters" else name
    for name in ("speed", "encounters", "distractors", "frames", "targets", "occluders")
}
"""What makes videos harder as it grows, and the column that holds its level."""


@dataclass(frozen=True)
class Condition:
    """A setting is None where the table lacks it or where it varies within the condition."""

    name: str
    design: str | None = None
    frames: int | None = None
    distractors: int | None = None
    speed: float | None = None
    frame_rate: float | None = None
    factors: tuple[str, ...] = ()
    """Those in use, in words."""

    @property
    def published(self) -> dict[str, Published]:
        if self.factors:
            return {}
        return published_accuracy(self.design, self.distractors, self.frames, self.speed)

    @property
    def description(self) -> str:
        """The settings in words, or nothing where they are unknown."""
        if self.frames is None or self.distractors is None:
            return ""
        dots = counted(self.distractors, "distractor")
        if self.published and self.distractors > 1:
            dots += f" (the paper's {DISTRACTORS_AS_PRINTED[self.distractors]})"
        return ", ".join([dots, f"{self.frames} frames", *self.factors])


def natural_key(text: str) -> list[tuple[int, str]]:
    """Sorts "p2" before "p10"."""
    parts = re.split(r"([0-9]{1,18})", text)
    return [(int(part), "") if i % 2 else (-1, part.casefold()) for i, part in enumerate(parts)]


def describe_conditions(trials: pd.DataFrame) -> list[Condition]:
    """One entry per condition, by design, then length, then distractors."""
    conditions = []
    distinct = trials[["condition", *SETTINGS, ARRANGED, "frame_rate"]].drop_duplicates()
    for name, rows in distinct.groupby("condition", observed=True):
        design, frames, dots, speed, rate = (
            _only(rows[column]) for column in ("design", "frames", "distractors", "speed", "frame_rate")
        )
        if any(rows[column].nunique() > 1 for column in ("speed", *PLAIN)):
            design = None  # A mixture must not pass for the paper's condition.
        frames, dots = (None if count is None else int(count) for count in (frames, dots))
        conditions.append(Condition(str(name), design, frames, dots, speed, rate, _factors_in_words(rows)))
    return sorted(conditions, key=_order)


def _factors_in_words(rows: pd.DataFrame) -> tuple[str, ...]:
    words = []
    if (encounters := _only(rows[ARRANGED])) is not None:
        words.append(counted(int(encounters), "encounter"))
    for name, plain in PLAIN.items():
        value = _only(rows[name])
        if value is None or value == plain:
            continue
        words.append(f"{value} colours" if name == "appearance" else counted(int(value), name[:-1]))
    return tuple(words)


def _only(column: pd.Series) -> Any:
    values = column.dropna().unique().tolist()
    return values[0] if len(values) == 1 else None


def _order(condition: Condition) -> tuple[Any, ...]:
    size = (condition.speed or 1, condition.frames or 0, condition.distractors or 0)
    return (condition.design or "", *size, natural_key(condition.name))
