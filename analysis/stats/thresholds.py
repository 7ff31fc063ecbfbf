"""Thresholds: the level of a factor at which accuracy has fallen halfway to chance."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from analysis.stats.curves import Fit, Grid, curve
from analysis.stats.fitting import fit_curve
from analysis.stats.group_curves import Answers, fit_pooled
from analysis.stats.regression import distinct, group_accuracy
from analysis.stats.verdicts import MEASURED, Row, group_verdict, unclear, verdict
from analysis.trials.observers import Group, split_by_group
from analysis.trials.series import FEWEST_LEVELS, Axis, Series, find_series
from analysis.trials.staircases import steered

COLUMNS = (
    *("observer", "factor", "threshold", "low", "high", "status", "scope", "kind", "level"),
    *("lowest", "highest", "lapse", "sigma", "bend", "n", "staircase", "note"),
)
POINT_COLUMNS = ("observer", "factor", "scope", "value", "n", "accuracy", "low", "high")
MOST_LEVELS = 40  # More, as from a staircase with steps of any size, are put in this many bins.


def threshold_tables(
    trials: pd.DataFrame, groups: list[Group], chance: float | None
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A row for each series and each observer or group, and the accuracies that the curves are fitted to."""
    thresholds: list[Row] = []
    points: list[Row] = []
    grids: dict[bytes, Grid] = {}  # Most observers have the same levels.
    for series in find_series(trials):
        parts = [
            _GroupInSeries(series, group, rows, chance, grids)
            for group, rows in split_by_group(series.trials, groups)
            if rows["value"].nunique() >= FEWEST_LEVELS or steered(rows).any()
        ]
        joint = [part.threshold() for part in parts]
        # Nobody set out to measure these, so they are worth a section only if they show something.
        if series.is_by_chance and not any(row["status"] == MEASURED for row in joint):
            continue
        for part, row in zip(parts, joint, strict=True):
            thresholds += [row, *part.member_thresholds()]
            points += part.points()
    return pd.DataFrame(thresholds, columns=COLUMNS), pd.DataFrame(points, columns=POINT_COLUMNS)


def fitted_accuracy(row: Any, levels: np.ndarray, chance: float) -> np.ndarray:
    """The curve of a row of `thresholds` that has a threshold."""
    offset = Axis(row.factor, row.lowest, row.highest).offset
    place, threshold = np.log(levels + offset), np.log(row.threshold + offset)
    return curve(place, threshold, row.sigma, row.lapse, row.bend, chance)


class _GroupInSeries:
    """One group's trials in one series, counted by member and level."""

    def __init__(
        self, series: Series, group: Group, rows: pd.DataFrame, chance: float | None, grids: dict[bytes, Grid]
    ) -> None:
        self.where = {"factor": series.factor, "scope": series.scope}
        self.group, self.rows = group, rows
        # By the group's own levels if it can, so that its thresholds do not depend on other tables.
        levels = rows["value"] if rows["value"].nunique() > 1 else series.trials["value"]
        self.axis = Axis(series.factor, levels.min(), levels.max())
        self.values, level = _levels(rows["value"].to_numpy(), self.axis)
        positions = self.axis.position(self.values)
        self.grid = grids.setdefault(positions.tobytes(), Grid.whole(positions, chance)) if chance else None
        unit, (member, self.names) = pd.factorize(rows["unit"])[0], pd.factorize(rows["observer"])
        self.answers = Answers(rows["correct"].to_numpy(), unit, rows["scene"].to_numpy(), level)
        self.by_member = self.answers._replace(unit=member)
        self.hits, self.trials = self.by_member.counts(len(self.values))
        self.is_steered = np.bincount(member, steered(rows)) > 0
        # A staircase that stayed at one end has few levels, and shows that the threshold lies beyond it.
        has_curve = (np.count_nonzero(self.trials, axis=1) >= FEWEST_LEVELS) | self.is_steered
        order = pd.Index(self.names.astype(object)).get_indexer(pd.Index(list(group.members)))
        self.members = [place for place in order if place >= 0 and has_curve[place] and group.is_summary]

    def threshold(self) -> Row:
        row = self._about(self.group.name, self.trials.sum(axis=0), self.is_steered.any())
        if self.group.is_summary:
            row["level"] = "group"
        if self.grid is None:
            return row | unclear("without labels the chance level is unknown; give it with --chance")
        return row | group_verdict(self.grid, self.axis, self.answers, bool(self.is_steered.any()))

    def member_thresholds(self) -> Iterator[Row]:
        if self.grid is None:
            return
        for member, fit in zip(self.members, self._member_fits(self.grid), strict=True):
            hits, trials, is_steered = self.hits[member], self.trials[member], self.is_steered[member]
            row = self._about(self.names[member], trials, is_steered)
            yield row | verdict(fit, self.grid, self.axis, hits, trials, is_steered=bool(is_steered))

    def points(self) -> Iterator[Row]:
        """Several staircases have none together, as each level has other people."""
        if not (self.is_steered.any() and self.answers.unit.any()):
            parts = self.rows[["correct", "unit", "scene"]].groupby(self.answers.level)
            for level, (_, part) in enumerate(parts):
                accuracy, low, high = group_accuracy(part)
                yield self._point(self.group.name, level, len(part), accuracy) | {"low": low, "high": high}
        for member in self.members:
            for level in np.flatnonzero(self.trials[member]).tolist():
                n = int(self.trials[member, level])
                yield self._point(self.names[member], level, n, self.hits[member, level] / n)

    def _member_fits(self, grid: Grid) -> list[Fit]:
        if distinct(self.answers.scene) == distinct(self.rows["video"].to_numpy()):
            return [fit_curve(grid, self.hits[one], self.trials[one]) for one in self.members]
        each = (
            Answers(*(column[self.by_member.unit == one] for column in self.by_member))
            for one in self.members
        )
        return [fit_pooled(grid, own.as_one_observer()) for own in each]

    def _about(self, name: str, trials: np.ndarray, is_steered: np.bool) -> Row:
        lowest, highest = self.values[trials > 0][[0, -1]]
        row = self.where | {"observer": name, "kind": self.group.kind, "level": "observer"}
        return row | {
            "lowest": lowest,
            "highest": highest,
            "n": int(trials.sum()),
            "staircase": int(is_steered),
        }

    def _point(self, name: str, level: int, n: int, accuracy: float) -> Row:
        return self.where | {"observer": name, "value": self.values[level], "n": n, "accuracy": accuracy}


def _levels(values: np.ndarray, axis: Axis) -> tuple[np.ndarray, np.ndarray]:
    """The levels in order, and each trial's place among them."""
    levels, place = np.unique(values, return_inverse=True)
    if len(levels) <= MOST_LEVELS:
        return levels, place
    positions = axis.position(values)
    place = np.unique(np.round(positions * (MOST_LEVELS - 1)), return_inverse=True)[1]
    return axis.level(np.bincount(place, positions) / np.bincount(place)), place
