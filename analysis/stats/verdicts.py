"""What a fitted curve may be said to show. Nothing is stated beyond the levels that were tested."""

import math
from typing import Any

import numpy as np

from analysis.stats.curves import Fit, Grid, criterion
from analysis.stats.fitting import RELIABLE_FALL
from analysis.stats.group_curves import Answers, fit_pooled
from analysis.stats.population import fit_population
from analysis.stats.regression import FEW_UNITS
from analysis.trials.series import Axis
from pathtracker.support.intervals import wilson

MEASURED, ABOVE, BELOW, UNCLEAR = "measured", "above", "below", "unclear"
_SURELY = 0.999
_LIKELY_FALL = 2.71
"""Enough on staircases. They stay near the threshold, so even a true fall is often not a reliable one."""

Row = dict[str, Any]


def unclear(why: str) -> Row:
    return {"status": UNCLEAR, "note": why}


def group_verdict(grid: Grid, axis: Axis, answers: Answers, has_staircases: bool) -> Row:
    """The threshold of one observer, or of several together."""
    hits, trials = answers.counts(len(grid.positions))
    if len(trials) > 1 and has_staircases:
        return verdict(fit_population(grid, answers), grid, axis, None, trials.sum(axis=0), is_steered=True)
    if len(trials) > 1 and np.count_nonzero(trials, axis=0).max() == 1:
        return unclear("each level was seen by one observer, so the levels are confounded with them")
    fit = fit_pooled(grid, answers)
    row = verdict(fit, grid, axis, hits.sum(axis=0), trials.sum(axis=0), is_steered=has_staircases)
    if 1 < len(trials) < FEW_UNITS and trials.all():
        # A few seeds say little of other seeds, but their own mean curve may be clear.
        own = verdict(
            fit_pooled(grid, answers.as_one_observer()), grid, axis, hits.sum(axis=0), trials.sum(axis=0)
        )
        if own["status"] == MEASURED:
            row = own | {"low": min(own["low"], row["low"]), "high": max(own["high"], row["high"])}
    return row


def verdict(
    fit: Fit, grid: Grid, axis: Axis, hits: np.ndarray | None, trials: np.ndarray, is_steered: bool = False
) -> Row:
    """A threshold needs levels on both sides of it. An interval that leaves the levels is open: 0 or inf.

    `hits` are the right answers at each level, where accuracy by level has a meaning.
    """
    aim = criterion(grid.chance)
    first, last = grid.positions[trials > 0][[0, -1]]
    has_easier, has_harder = fit.threshold >= first, fit.threshold <= last
    if hits is not None:
        hits, trials = hits[trials > 0], trials[trials > 0]
        least, most = wilson(hits, trials, _SURELY)
        if np.any(np.maximum.accumulate(most < aim) & (least > aim)):
            return unclear(f"accuracy rises through {aim:.0%} as the level grows")
        has_easier &= bool(np.any(hits >= aim * trials))
        has_harder &= bool(np.any(hits <= aim * trials))

    low, threshold, high = axis.level(np.clip([fit.low, fit.threshold, fit.high], first, last)).round(9)
    open_below, open_above = fit.low < first or not has_easier, fit.high > last or not has_harder
    row: Row = {"low": 0.0 if open_below else low, "high": math.inf if open_above else high}
    # An observer who is near the criterion at every level crosses it somewhere by luck.
    falls = fit.fall > (_LIKELY_FALL if is_steered else RELIABLE_FALL)
    by_luck = has_easier and has_harder and (open_below or open_above) and not falls
    if by_luck or (open_below and open_above):
        return row | unclear(f"the answers do not show where accuracy crosses {aim:.0%}")
    if not has_harder:
        return row | {"status": ABOVE, "note": f"the levels tested do not bring accuracy down to {aim:.0%}"}
    if not has_easier:
        if row["high"] == 0:  # Nothing is easier than no encounters, so there is no range to give.
            row = {}
        return row | {"status": BELOW, "note": f"the levels tested do not bring accuracy up to {aim:.0%}"}
    row |= {"threshold": threshold, "status": MEASURED, "lapse": fit.lapse}
    row |= {"sigma": fit.sigma * axis.length, "bend": fit.bend / axis.length}
    if (open_below or open_above) and fit.fall <= RELIABLE_FALL:
        return row | {"note": "accuracy does not fall reliably, so there may be no threshold"}
    return row | {"note": "the curve fits poorly, so the interval is widened" if fit.poor else ""}
