"""Trials whose level a staircase chose.

A staircase steers everyone to about the same accuracy, and only the strong reach the hard levels. Accuracy by
level, slopes and agreement would then describe the staircase, not the observer. So these trials form one
condition, and only the thresholds look at their levels.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from analysis.trials.conditions import ARRANGED, LEVELS
from analysis.trials.families import FIXED, in_words, plain_as_unknown
from pathtracker.support.wording import listed

STUCK = 1 / 3
"""Someone with this share of their staircase at the easiest level could not be steered."""


def steered(trials: pd.DataFrame) -> pd.Series:
    return trials["staircase"].notna()


def steered_levels(trials: pd.DataFrame) -> pd.Series:
    """The level that the staircase chose. NaN for other trials, and for a factor that we do not know."""
    levels = pd.Series(np.nan, trials.index)
    for factor in trials["staircase"].cat.categories.intersection(list(LEVELS)):
        levels = levels.mask(trials["staircase"] == factor, trials[LEVELS[factor]])
    return levels


def shows_skill(trials: pd.DataFrame, kept: np.ndarray) -> pd.Series:
    """The trials by whose accuracy a participant may be excluded: those that no staircase held at its aim."""
    is_steered = steered(trials) & kept
    if not is_steered.any():
        return ~is_steered & kept
    levels = steered_levels(trials).where(is_steered)
    easiest = levels == levels.groupby(trials["staircase"], observed=True).transform("min")
    share = (
        easiest.astype(float).where(is_steered).groupby(trials["observer"], observed=True).transform("mean")
    )
    return kept & (~is_steered | (easiest & (share >= STUCK)))


def staircase_conditions(trials: pd.DataFrame) -> Iterator[tuple[str, np.ndarray]]:
    """A name and the row positions for each staircase. Those that differ in another setting stay apart."""
    settings = [*FIXED, "distractors"]
    places = np.flatnonzero(steered(trials))
    rows = trials[["staircase", *settings]].iloc[places].reset_index(drop=True)
    rows["factor"] = rows["staircase"].astype(object).where(rows["staircase"].isin(list(LEVELS)), "")
    for factor, own in rows.groupby("factor"):
        title = f"staircase on {factor!s}" if factor else "staircase"
        # Where the factor is unknown, any setting that varies may be it.
        others = [name for name in settings if factor and name != LEVELS[str(factor)]]
        differing = [name for name in others if own[name].nunique(dropna=False) > 1]
        if not differing:
            yield title, places[own.index]
            continue
        for values, part in plain_as_unknown(own).groupby(differing, observed=True, dropna=False):
            yield ", ".join([title, *in_words(differing, values)]), places[part.index]


def strata(trials: pd.DataFrame) -> np.ndarray:
    """A number for the trials that are equally hard by design: a condition, or one level of a staircase."""
    if not steered(trials).any():
        return trials["condition"].cat.codes.to_numpy().astype(int)
    keys = trials[["condition", "videos_condition"]].assign(level=steered_levels(trials))
    return keys.groupby(list(keys), observed=True, dropna=False).ngroup().to_numpy()


def arrange_steered_encounters(trials: pd.DataFrame) -> None:
    on_encounters = trials["staircase"] == "encounters"
    trials[ARRANGED] = trials[ARRANGED].fillna(trials["encounters"].where(on_encounters))


def staircase_notes(trials: pd.DataFrame) -> Iterator[str]:
    if names := trials.loc[steered(trials), "condition"].unique().tolist():
        yield (
            f"Trials whose level a staircase chose are reported together, as {listed(map(repr, names))}. "
            "They are left out of agreement, of accuracy by level and of the tests of settings, which would "
            "show the staircase's steering. Read the thresholds instead."
        )
