"""The paper's tests: above chance, and what distractors, length, speed, crossings and the factors change."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from statsmodels.stats.proportion import binom_test

from analysis.stats.regression import centred, clustered_fit, distinct, independent_answers, mean_over_units
from analysis.stats.uncertainty import Spread
from analysis.trials.conditions import ALL, ARRANGED, Condition
from analysis.trials.families import FIXED, families, plain_as_unknown
from analysis.trials.observers import Group, split_by_group
from analysis.trials.staircases import steered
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
# The tests that compare neighbouring levels of a setting: its column, and the two levels in words.
_STEPS = {
    LENGTH: ("frames", "{:g} against {:g} frames"),
    SPEED: ("speed", "speed {:g} against {:g}"),
    TARGETS: ("targets", "{:g} against {:g} targets"),
    OCCLUDERS: ("occluders", "{:g} against {:g} occluders"),
    APPEARANCE: ("appearance", "{} against {} colours"),
}
_USED = [
    *("observer", "stimulus", "scene", "condition", "stratum", "staircase", "label", "correct"),
    *("distractors", "crossings", "encounters", *FIXED),
]
STEERED = "a staircase chose the levels, so accuracy does not show their effect"
UNVARIED = "needs two"
"""How the note begins of a test whose setting does not vary."""

Row = dict[str, Any]


def effects_table(
    trials: pd.DataFrame, groups: list[Group], conditions: list[Condition], chance: float | None = None
) -> pd.DataFrame:
    """Every test for every group. Estimates are changes in the share correct."""
    found = []
    trials = trials[_USED]
    # Most studies vary no factor, and need not be told so for each.
    factors = [name for name in (TARGETS, OCCLUDERS, APPEARANCE) if trials[name].nunique() > 1]
    for group, rows in split_by_group(trials, groups):
        # A staircase makes up for whatever a setting does to accuracy. Within one of its levels it draws
        # videos blindly, so their crossings can still be tested.
        fixed = rows[~steered(rows)] if steered(rows).any() else rows
        settings = [
            *_distractors(fixed),
            *_steps(fixed, LENGTH, "video lengths at one number of distractors"),
            *_steps(fixed, SPEED, "speeds at one video length and number of distractors"),
        ]
        further = []
        for name in factors:
            further += _steps(fixed, name, f"levels of {name} with all other settings alike")
        if fixed.empty:
            for test in (*settings, *further):
                test["note"] = STEERED
        tests = [
            *_above_chance(rows, conditions, chance),
            *settings,
            _crossings(rows),
            *_encounters(rows),
            *further,
        ]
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
    columns = [rows[name].to_numpy() for name in ("correct", "unit", "scene")]
    for name in (condition.name for condition in conditions if condition.name in where):
        correct, unit, scene = (column[where[name]] for column in columns)
        row = {"test": ABOVE_CHANCE, "scope": name, "n": len(correct)}
        if np.ptp(unit) and np.ptp(correct):
            mean, spread = mean_over_units(correct, unit, scene)
            yield row | tested(mean - chance, spread)
        else:
            # One observer, or a group that never errs: each video is one independent trial.
            n = round(independent_answers(correct, unit, scene))
            hits = round(correct.mean() * n)
            low, high = wilson(correct.mean() * n, n)
            row |= {"estimate": correct.mean() - chance, "low": low - chance, "high": high - chance}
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
    return row | tested(*clustered_fit(y[used], x[used], unit[used], rows["scene"].to_numpy()[used]))


def _distractors(rows: pd.DataFrame) -> list[Row]:
    found = []
    for words, part in families(rows, "distractors"):
        count = part["distractors"].to_numpy()
        if np.ptp(count):
            row = {"test": DISTRACTORS, "scope": ", ".join(words) or ALL}
            found.append(row | _slope(part, count / 10, np.zeros(len(part))))
    return found or [_undefined(DISTRACTORS, f"{UNVARIED} numbers of distractors at one video length")]


def _steps(rows: pd.DataFrame, test: str, levels_needed: str) -> list[Row]:
    """Each level of a setting against the next lower one, at the numbers of distractors that both have."""
    setting, two_levels = _STEPS[test]
    found = []
    for words, part in families(rows, setting):
        level, dots = part[setting].to_numpy(), part["distractors"].fillna(-1).to_numpy()
        levels = sorted(part[setting].unique(), key=_BY_HELP.index if test == APPEARANCE else None)
        for lower, higher in pairwise(levels):
            common = np.intersect1d(dots[level == lower], dots[level == higher])
            used = np.isin(level, (lower, higher)) & np.isin(dots, common)
            if used.any():
                row = {"test": test, "scope": ", ".join([*words, two_levels.format(higher, lower)])}
                found.append(row | _slope(part[used], (level[used] == higher).astype(float), dots[used]))
    return found or [_undefined(test, f"{UNVARIED} {levels_needed}")]


def _crossings(rows: pd.DataFrame) -> Row:
    rows = rows.dropna(subset="crossings")
    if rows.empty:
        return _undefined(CROSSINGS, "the tables hold no crossings")
    return {"test": CROSSINGS, "scope": ALL} | _slope(
        rows, rows["crossings"].to_numpy(), rows["stratum"].to_numpy()
    )


def _encounters(rows: pd.DataFrame) -> Iterator[Row]:
    """Within conditions, where those that differ only in the number of encounters count as one."""
    rows = rows.dropna(subset="encounters")
    if rows.empty:
        return
    rows = rows[~(steered(rows) & rows[ARRANGED].notna())]
    if rows.empty:
        yield _undefined(ENCOUNTERS, STEERED)
        return
    strata, arranged = rows["stratum"].to_numpy(), rows[ARRANGED].notna()
    if arranged.any():
        others = [name for name in (*FIXED, "distractors") if name != ARRANGED]
        family = plain_as_unknown(rows).groupby(others, observed=True, dropna=False).ngroup()
        strata = np.where(family.isin(family[arranged]) & ~steered(rows), -1 - family, strata)
    yield {"test": ENCOUNTERS, "scope": ALL} | _slope(rows, rows["encounters"].to_numpy(), strata)
