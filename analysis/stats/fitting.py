"""One curve from the right answers at each level, with an interval that allows for curves of other shapes.

After changing a constant, run benchmarks/threshold_coverage.py.
"""

import math

import numpy as np
from scipy.special import chdtrc, xlogy

from analysis.stats.curves import ZOOMS, Fit, Grid, centres, criterion, curve, is_coarse, relative, zoomed

MOST_TRIALS = 2000
"""Of one level. No smooth curve is truer than these measure it, to about one point."""
WORTH = 0.85
"""What a trial counts for: a margin, set by simulation, for true curves of another shape."""
POOR_FIT = 0.01  # The p of the deviance.
RELIABLE_FALL = 4.6  # χ² at p = 0.05, one-sided, for the two more parameters that a fall takes.
_ENOUGH = 100  # With this many trials each, two levels can place a threshold between them.
_LEVELLED_OFF = 0.1  # The share of a curve's height, at either end, that is no longer its slope.


def fit_curve(whole: Grid, hits: np.ndarray, trials: np.ndarray) -> Fit:
    """From the right answers and the trials at each level."""
    hits, trials = _as_counted(hits, trials)
    fit = _widened_by_neighbours(_fit(whole, hits, trials), whole, hits, trials)
    if fit.fall > RELIABLE_FALL:
        return fit
    # Accuracy may be the same everywhere, and then it stays on one side of the criterion.
    if hits.sum() >= criterion(whole.chance) * trials.sum():
        return fit._replace(high=math.inf)
    return fit._replace(low=-math.inf)


def _fit(whole: Grid, hits: np.ndarray, trials: np.ndarray) -> Fit:
    grid, mass, best = _posterior(whole, hits, trials)
    accuracy = hits / np.maximum(trials, 1e-9)
    if accuracy.max() < criterion(whole.chance):
        # No curve goes below chance, but that casts no doubt on a threshold that no level reaches.
        accuracy = np.maximum(accuracy, whole.chance)
    deviance = 2 * (_log_likelihood(hits, trials, accuracy) - best)
    fall = 2 * (best - _log_likelihood(hits, trials, hits.sum() / trials.sum()))
    freedom = max(int(np.count_nonzero(trials)) - 3, 1)
    poor = bool(chdtrc(freedom, deviance) < POOR_FIT)
    if poor:  # The answers then count for only as much as their scatter around the curve allows.
        grid, mass, _ = _posterior(whole, hits * freedom / deviance, trials * freedom / deviance)
    return grid.summary(mass, grid.edges[0])._replace(poor=poor, fall=fall)


def _widened_by_neighbours(fit: Fit, whole: Grid, hits: np.ndarray, trials: np.ndarray) -> Fit:
    """Only the levels on either side of a threshold say where it is without relying on the curve's shape."""
    easier = np.flatnonzero((trials > 0) & (whole.positions <= fit.threshold))
    harder = np.flatnonzero((trials > 0) & (whole.positions > fit.threshold))
    if not (len(easier) and len(harder)):
        return fit
    pair = [easier[-1], harder[0]]
    positions, low, high = whole.positions[pair], fit.low, fit.high

    # Far levels pull the fit aside if accuracy settles above chance. A straight line is not misled so.
    accuracy = hits[pair] / trials[pair]
    if trials[pair].min() >= _ENOUGH and accuracy[0] > accuracy[1]:
        shift = np.interp(-criterion(whole.chance), -accuracy, positions) - fit.threshold
        low, high = low + min(shift, 0), high + max(shift, 0)

    # If the curve has levelled off at one of the two, it may be a step just beside the other.
    fitted = curve(positions, fit.threshold, fit.sigma, fit.lapse, fit.bend, whole.chance)
    height = (fitted - whole.chance) / (1 - whole.chance - fit.lapse)
    if height[1] < _LEVELLED_OFF:
        low = min(low, positions[0])
    if height[0] > 1 - _LEVELLED_OFF:
        high = max(high, positions[1])
    return fit._replace(low=low, high=high)


def _log_likelihood(hits: np.ndarray, trials: np.ndarray, accuracy: np.ndarray) -> float:
    return float(np.sum(xlogy(hits, accuracy) + xlogy(trials - hits, 1 - accuracy)))


def sensitivity(whole: Grid, hits: np.ndarray, trials: np.ndarray) -> np.ndarray:
    """For each level, in proportion, how far the threshold would move if one wrong answer were right."""
    hits, counted = _as_counted(hits, trials)
    grid, mass, _ = _posterior(whole, hits, counted)
    share = centres(grid.edges[0]).reshape(-1, 1, 1, 1)
    log_odds = np.log(grid.accuracy / (1 - grid.accuracy))
    covariance = np.tensordot(log_odds, mass * (share - np.sum(mass * share) / mass.sum()), 4)
    return covariance * counted / np.maximum(trials, 1)


def _as_counted(hits: np.ndarray, trials: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    share = WORTH * MOST_TRIALS / np.maximum(trials, MOST_TRIALS)
    return hits * share, trials * share


def _posterior(grid: Grid, hits: np.ndarray, trials: np.ndarray) -> tuple[Grid, np.ndarray, float]:
    """A grid that is fine enough, the mass of its cells, and the largest log-likelihood."""
    for zooms_left in range(ZOOMS, -1, -1):
        log_likelihood = grid.log_likelihood(hits, trials)
        mass = relative(log_likelihood) * grid.shape_prior
        if not (zooms_left and is_coarse(mass)):
            break
        grid = Grid(grid.positions, grid.chance, zoomed(grid.edges, log_likelihood))
    return grid, mass, float(log_likelihood.max())
