"""The threshold of a group on staircases: the centre of its members' own thresholds.

Their pooled answers would give a flat curve, as only the strong reach the hard levels. So the members'
thresholds are taken to follow a logistic distribution, and their curves to share one shape. A member whose
threshold lies beyond the levels still counts, with all the places where it may lie.
"""

import numpy as np
from scipy.special import expit

from analysis.stats.curves import (
    CELLS,
    ZOOMS,
    Fit,
    Grid,
    centres,
    is_coarse,
    relative,
    threshold_at,
    zoomed,
)
from analysis.stats.fitting import fit_curve
from analysis.stats.group_curves import Answers
from analysis.stats.regression import twice_counted
from analysis.stats.uncertainty import Z

_CENTRES, _SCALES = 28, 8  # Cells.
_NARROWEST, _WIDEST, _USUAL_SCALE = 0.01, 1.5, 0.2  # Of the distribution; the levels span 1.
_MEMBERS_AT_ONCE = 16


def fit_population(grid: Grid, answers: Answers) -> Fit:
    hits, trials = answers.counts(len(grid.positions))
    # A staircase goes to harder levels after luck and back after errors, so each member seems to have a
    # slope. That adds up over members, but not in their pooled answers.
    fall = fit_curve(grid, hits.sum(axis=0), trials.sum(axis=0)).fall
    centre_edges, scale_edges = np.linspace(0, 1, _CENTRES + 1), np.linspace(0, 1, _SCALES + 1)
    for zooms_left in range(ZOOMS, -1, -1):
        centre, scale = (
            threshold_at(centres(centre_edges)),
            _NARROWEST * (_WIDEST / _NARROWEST) ** centres(scale_edges),
        )
        log_mass = _log_likelihood(grid, hits, trials, _in_cells(grid, centre[:, None, None], scale[:, None]))
        # The prior on the scale is half-Cauchy.
        log_mass += np.log(
            grid.shape_prior * (scale / (1 + (scale / _USUAL_SCALE) ** 2)).reshape(-1, 1, 1, 1)
        )
        mass = np.exp(log_mass - log_mass.max())
        if not (zooms_left and is_coarse(mass.sum(axis=1))):
            break
        centre_edges, scale_edges, *shapes = zoomed([centre_edges, scale_edges, *grid.edges[1:]], log_mass)
        grid = Grid(grid.positions, grid.chance, [grid.edges[0], *shapes])
    fit = grid.summary(mass.sum(axis=1), centre_edges)

    # Members who share videos share their luck, which the model does not know.
    best_centre, best_scale, *best_shape = np.unravel_index(mass.argmax(), mass.shape)
    accuracy = grid.accuracy[:, :, *best_shape]
    pull = _pulls(grid, answers, accuracy, centre[best_centre], scale[best_scale])
    pull *= (min(fit.high - fit.low, 1) / (2 * Z)) ** 2
    shared = np.square(np.bincount(answers.scene, pull)).sum() - twice_counted(
        pull, answers.unit, answers.scene
    )
    below, above = np.hypot([fit.threshold - fit.low, fit.high - fit.threshold], Z * np.sqrt(max(shared, 0)))
    return fit._replace(low=fit.threshold - below, high=fit.threshold + above, fall=fall)


def _in_cells(grid: Grid, centre: np.ndarray, scale: np.ndarray) -> np.ndarray:
    """The share of a population's thresholds in each of the grid's cells, along the last axis."""
    return np.diff(expit((threshold_at(grid.edges[0]) - centre) / scale)) + 1e-9


def _log_likelihood(grid: Grid, hits: np.ndarray, trials: np.ndarray, populations: np.ndarray) -> np.ndarray:
    """(centres, scales, *shapes), from populations that are (centres, scales, thresholds)."""
    shares = populations.reshape(-1, CELLS[0]).astype(np.float32)
    total = np.zeros((len(shares), np.prod(CELLS[1:])))
    for first in range(0, len(hits), _MEMBERS_AT_ONCE):
        some = slice(first, first + _MEMBERS_AT_ONCE)
        likelihood = relative(grid.log_likelihood(hits[some], trials[some]))
        total += np.log(shares @ likelihood.reshape(*likelihood.shape[:2], -1)).sum(axis=0)
    return total.reshape(*populations.shape[:2], *CELLS[1:])


def _pulls(
    grid: Grid, answers: Answers, accuracy: np.ndarray, centre: np.ndarray, scale: np.ndarray
) -> np.ndarray:
    """How far each answer moved the centre, over its variance. `accuracy` is (levels, thresholds)."""
    hits, trials = answers.counts(len(grid.positions))
    log_mass = hits @ np.log(accuracy) + (trials - hits) @ np.log1p(-accuracy)
    mass = np.exp(log_mass - log_mass.max(axis=1, keepdims=True)) * _in_cells(grid, centre, scale)
    mass /= mass.sum(axis=1, keepdims=True)  # Of each member's threshold.
    score = np.tanh((grid.values[0].ravel() - centre) / (2 * scale)) / scale
    effect = (mass * (score - (mass @ score)[:, None])) @ np.log(accuracy / (1 - accuracy)).T
    where = answers.unit, answers.level
    return effect[where] * (answers.correct - (mass @ accuracy.T)[where])
