"""What is known about each condition, in the order that tables and figures use."""

import re
from dataclasses import dataclass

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
        values = [rows[setting].dropna().unique().tolist() for setting in SETTINGS]
        design, frames, dots, speed = (found[0] if len(found) == 1 else None for found in values)
        if len(values[-1]) > 1:
            design = None  # Mixed speeds must not pass for the paper's condition.
        rates = rows["frame_rate"].dropna().unique().tolist()
        rate = rates[0] if len(rates) == 1 else None
        conditions.append(
            Condition(str(name), design, frames and int(frames), dots and int(dots), speed, rate)
        )
    return sorted(
        conditions,
        key=lambda c: (c.design or "", c.speed or 1, c.frames or 0, c.distractors or 0, natural_key(c.name)),
    )
