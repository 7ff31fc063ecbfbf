"""The paper's tests: above chance, and what distractors, length, speed, crossings and the factors change."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from statsmodels.stats.proportion import binom_test

from analysis.stats.regression import centred, clustered_fit, distinct, mean_over_units
from analysis.stats.uncertainty import Spread
from analysis.trials.conditions import ALL, ARRANGED, PLAIN, Condition, arranged_encounters
from analysis.trials.observers import Group, split_by_group
from pathtracker.support.intervals import wilson

COLUMNS = (
    *("observer", "kind", "test", "scope", "estimate", "low", "high"),
    *("t", "df", "p", "p_holm", "n", "note"),
)
ABOVE_CHANCE = "above_chance"
DISTRACTORS, LENGTH, SPEED, CROSSINGS = "distractors", "length", "speed", "crossings"
ENCOUNTERS, TARGETS, OCCLUDERS, APPEARANCE = "encounters", "targets", "occluders", "appearance"
# By how much colour helps, so that each kind is compared with the plain one.
_BY_HELP = ("swapped", "same", "distinct")
# What a test holds fixed, unless it is the setting under test, and how its scope says so.
_FIXED = {
    "design": "{} design",
    "speed": "speed {:g}",
    "frames": "{:g} frames",
    "frame_rate": "{:g} frames a second",
    "arranged": "{:g} encounters",
    "targets": "{:g} targets",
    "occluders": "{:g} occluders",
    "appearance": "{} colours",
}
_USUAL = {"speed": 1, **PLAIN}
# The tests that compare neighbouring levels of a setting: its column, and the two levels in words.
_STEPS = {
    LENGTH: ("frames", "{:g} against {:g} frames"),
    SPEED: ("speed", "speed {:g} against {:g}"),
    TARGETS: ("targets", "{:g} against {:g} targets"),
    OCCLUDERS: ("occluders", "{:g} against {:g} occluders"),
    APPEARANCE: ("appearance", "{} against {} colours"),
}
_USED = ["observer", "stimulus", "condition", "label", "correct", "distractors", "crossings", "encounters"]

Row = dict[str, Any]


def effects_table(
    trials: pd.DataFrame, groups: list[Group], conditions: list[Condition], chance: float | None = None
) -> pd.DataFrame:
    """Every test for every group. Estimates are changes in the share correct."""
    found = []
    arranged = trials["condition"].map(arranged_encounters).astype(float)
    trials = trials.assign(arranged=arranged)[[*_USED, *_FIXED]]
    # Most studies vary no factor, and need not be told so for each.
    factors = [name for name in (TARGETS, OCCLUDERS, APPEARANCE) if trials[name].nunique() > 1]
    for group, rows in split_by_group(trials, groups):
        tests = [
            *_above_chance(rows, conditions, chance),
            *_distractors(rows),
            *_steps(rows, LENGTH, "needs two video lengths at one number of distractors"),
            *_steps(rows, SPEED, "needs two speeds at one video length and number of distractors"),
            _crossings(rows),
            *_encounters(rows),
        ]
        for name in factors:
            tests += _steps(rows, name, f"needs two levels of {name} with all other settings alike")
        found += [{"observer": group.name, "kind": group.kind, "note": ""} | test for test in tests]
    table = pd.DataFrame(found).reindex(columns=COLUMNS)
    table["p_holm"] = table.groupby(["observer", "test"])["p"].transform(holm)
    return table.astype({"n": "Int64"})


def holm(p: pd.Series) -> pd.Series:
    """Holm's correction over the defined p-values. statsmodels' own runs the garbage collector each call."""
    known = p.dropna()
    if len(known) < 2:
        return p
    return pd.Series(_holm(known.to_numpy()), index=known.index).reindex(p.index)


def _holm(p: np.ndarray) -> np.ndarray:
    order = np.argsort(p)
    adjusted = np.empty_like(p)
    adjusted[order] = np.minimum(np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1)), 1)
    return adjusted


def tested(estimate: float, spread: Spread) -> Row:
    """The columns of a test of `estimate` against zero."""
    half = spread.half_width
    t, df, p = spread.test(estimate)
    row = {"estimate": estimate, "low": estimate - half, "high": estimate + half, "t": t, "df": df, "p": p}
    return row | ({} if half > 0 else {"note": "the answers do not vary, so there is no test"})


def _undefined(test: str, reason: str) -> Row:
    return {"test": test, "scope": ALL, "note": reason}


def _above_chance(rows: pd.DataFrame, conditions: list[Condition], chance: float | None) -> Iterator[Row]:
    if chance is None and rows["label"].isna().any():
        yield _undefined(ABOVE_CHANCE, "without labels the chance level is unknown; give it with --chance")
        return
    chance = 0.5 if chance is None else chance
    where = rows.groupby("condition", observed=True).indices
    columns = [rows[name].to_numpy() for name in ("correct", "unit", "video")]
    for name in (condition.name for condition in conditions if condition.name in where):
        correct, unit, video = (column[where[name]] for column in columns)
        row = {"test": ABOVE_CHANCE, "scope": name, "n": len(correct)}
        if np.ptp(unit) and np.ptp(correct):
            mean, spread = mean_over_units(correct, unit, video)
            yield row | tested(mean - chance, spread)
        else:
            # One observer, or a group that never errs: each video is one independent trial.
            n = distinct(video)
            hits = round(correct.mean() * n)
            low, high = wilson(hits, n)
            row |= {"estimate": hits / n - chance, "low": low - chance, "high": high - chance}
            yield row | {"p": float(binom_test(hits, n, chance)), "note": "exact binomial test"}


def _slope(rows: pd.DataFrame, x: np.ndarray, strata: np.ndarray) -> Row:
    """Accuracy against x within strata, and within each person or seed if most of them saw x vary."""
    unit = rows["unit"].to_numpy()
    own = pd.factorize(strata)[0] * (unit.max() + 1) + unit
    varies = np.abs(centred(x, own)) > 1e-9
    within = 2 * distinct(unit[varies]) > distinct(unit)
    x, y = (centred(values, own if within else strata) for values in (x, rows["correct"].to_numpy()))
    used = np.abs(x) > 1e-9
    if not used.any():
        return {"note": "it does not vary within any condition"}
    units = distinct(unit[used])
    if not within and units < 3:
        return {"note": "each level was seen by one observer, so the effect is confounded with them"}
    row = {"n": len(rows), "note": "" if within else "between observers"}
    return row | tested(*clustered_fit(y[used], x[used], unit[used], rows["video"].to_numpy()[used]))


def _families(rows: pd.DataFrame, varied: str) -> Iterator[tuple[list[str], pd.DataFrame]]:
    """Trials that differ in the setting `varied` and share the others, with those in words."""
    rows = rows.dropna(subset=varied)
    if rows[varied].nunique() < 2:
        return
    fixed = [setting for setting in _FIXED if setting != varied]
    # Usual values, and a frame rate that all trials share, go without saying.
    for setting, usual in _USUAL.items():
        if setting != varied:
            rows = rows.assign(**{setting: rows[setting].mask(rows[setting] == usual)})
    if rows["frame_rate"].nunique(dropna=False) == 1:
        fixed.remove("frame_rate")
    for values, part in rows.groupby(fixed, observed=True, dropna=False):
        known = [(setting, value) for setting, value in zip(fixed, values, strict=True) if pd.notna(value)]
        yield [_FIXED[setting].format(value) for setting, value in known], part


def _distractors(rows: pd.DataFrame) -> list[Row]:
    found = []
    for words, part in _families(rows, "distractors"):
        count = part["distractors"].to_numpy()
        if np.ptp(count):
            row = {"test": DISTRACTORS, "scope": ", ".join(words) or ALL}
            found.append(row | _slope(part, count / 10, np.zeros(len(part))))
    return found or [_undefined(DISTRACTORS, "needs two numbers of distractors at one video length")]


def _steps(rows: pd.DataFrame, test: str, needs: str) -> list[Row]:
    """Each level of a setting against the next lower one, at the numbers of distractors that both have."""
    setting, two_levels = _STEPS[test]
    found = []
    for words, part in _families(rows, setting):
        level, dots = part[setting].to_numpy(), part["distractors"].fillna(-1).to_numpy()
        levels = sorted(part[setting].unique(), key=_BY_HELP.index if test == APPEARANCE else None)
        for lower, higher in pairwise(levels):
            common = np.intersect1d(dots[level == lower], dots[level == higher])
            used = np.isin(level, (lower, higher)) & np.isin(dots, common)
            if used.any():
                row = {"test": test, "scope": ", ".join([*words, two_levels.format(higher, lower)])}
                found.append(row | _slope(part[used], (level[used] == higher).astype(float), dots[used]))
    return found or [_undefined(test, needs)]


def _crossings(rows: pd.DataFrame) -> Row:
    rows = rows.dropna(subset="crossings")
    if rows.empty:
        return _undefined(CROSSINGS, "the tables hold no crossings")
    slope = _slope(rows, rows["crossings"].to_numpy(), rows["condition"].cat.codes.to_numpy())
    return {"test": CROSSINGS, "scope": ALL} | slope


def _encounters(rows: pd.DataFrame) -> Iterator[Row]:
    """Within conditions, where those that differ only in the number of encounters count as one."""
    rows = rows.dropna(subset="encounters")
    if len(rows):
        families = pd.factorize(rows["condition"].cat.categories.str.replace(ARRANGED, "", regex=True))[0]
        slope = _slope(rows, rows["encounters"].to_numpy(), families[rows["condition"].cat.codes])
        yield {"test": ENCOUNTERS, "scope": ALL} | slope
