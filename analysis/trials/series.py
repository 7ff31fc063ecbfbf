"""Series: trials at three or more levels of one factor, with all other settings equal."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from analysis.trials.conditions import ALL, ARRANGED, LEVELS
from analysis.trials.families import FIXED, families
from analysis.trials.staircases import steered

FEWEST_LEVELS = 3
BY_CHANCE = "encounters left to chance"
# For counts from 0. With 1, the step from 0 to 2 encounters would be as long as that from 2 to 8.
_OFFSETS = dict.fromkeys(("encounters", "distractors", "occluders"), 3)
_HELD = (*FIXED, "distractors")
_USED = ["observer", "stimulus", "scene", "correct", "staircase", "videos_condition", "encounters", *_HELD]


@dataclass(frozen=True)
class Series:
    factor: str
    scope: str
    """The other settings, in words."""
    trials: pd.DataFrame
    """With the factor's level in the column `value`."""

    @property
    def is_by_chance(self) -> bool:
        return self.scope.endswith(BY_CHANCE)


@dataclass(frozen=True)
class Axis:
    """Levels as positions from 0 to 1, by the logarithm of the level plus an `offset`."""

    factor: str
    lowest: float
    highest: float

    @property
    def offset(self) -> int:
        return _OFFSETS.get(self.factor, 0)

    @property
    def length(self) -> float:
        return float(np.log((self.highest + self.offset) / (self.lowest + self.offset)))

    def position(self, level: np.ndarray) -> np.ndarray:
        return np.log((level + self.offset) / (self.lowest + self.offset)) / self.length

    def level(self, position: np.ndarray) -> np.ndarray:
        return (self.lowest + self.offset) * np.exp(position * self.length) - self.offset


def find_series(trials: pd.DataFrame) -> list[Series]:
    """Where no factor was set to three levels, the encounters that chance brought serve as levels."""
    trials = trials[_USED]
    if trials["frame_rate"].nunique() == 1:  # Models have none, and belong beside the participants.
        trials = trials.assign(frame_rate=np.nan)
    found: list[Series] = []
    for factor, column in LEVELS.items():
        # A staircase on another factor would make up for whatever this one does.
        others = [name for name in LEVELS if name != factor]
        usable = trials[column].where(
            ~trials["staircase"].isin(others) & (trials[column] + _OFFSETS.get(factor, 0) > 0)
        )
        if usable.nunique() >= FEWEST_LEVELS:
            found += _series(trials[usable.notna()], factor, column)
    if found:
        return found
    by_chance = trials[trials[ARRANGED].isna() & ~steered(trials) & trials["encounters"].notna()]
    return list(_series(by_chance, "encounters", "encounters"))


def _series(trials: pd.DataFrame, factor: str, column: str) -> Iterator[Series]:
    for words, rows in families(trials, column, _HELD):
        if column == "encounters":
            words.append(BY_CHANCE)
        # A condition with levels of its own may differ from the others in ways that no column shows.
        levels = rows.groupby("videos_condition", observed=True)[column].transform("nunique")
        names = rows["videos_condition"].astype(object).where(levels >= FEWEST_LEVELS, "")
        parts = [
            (str(name), part) for name, part in rows.groupby(names) if part[column].nunique() >= FEWEST_LEVELS
        ]
        for name, part in parts:
            named = [name] if name and len(parts) > 1 else []
            yield Series(factor, ", ".join([*named, *words]) or ALL, part.assign(value=part[column]))
