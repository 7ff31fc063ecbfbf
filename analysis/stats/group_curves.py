"""The curve of answers that share people, seeds or scenes, at levels that were set in advance."""

from typing import NamedTuple

import numpy as np

from analysis.stats.curves import Fit, Grid
from analysis.stats.fitting import fit_curve, sensitivity
from analysis.stats.regression import clustered_spread, distinct
from analysis.stats.uncertainty import Z


class Answers(NamedTuple):
    """One value for each trial. `unit` and `level` count from 0."""

    correct: np.ndarray
    unit: np.ndarray
    scene: np.ndarray
    level: np.ndarray

    def counts(self, levels: int) -> tuple[np.ndarray, np.ndarray]:
        """Right answers and trials, each (units, levels)."""
        cell, size = self.unit * levels + self.level, (self.unit.max() + 1) * levels
        hits, trials = np.bincount(cell, self.correct, size), np.bincount(cell, minlength=size)
        return hits.reshape(-1, levels), trials.reshape(-1, levels).astype(float)

    def as_one_observer(self) -> "Answers":
        return self._replace(unit=np.zeros_like(self.unit))


def fit_pooled(grid: Grid, answers: Answers) -> Fit:
    """The mean accuracy's curve, for as many independent trials as would leave its threshold as unsure."""
    each_hits, each_trials = answers.counts(len(grid.positions))
    hits, trials = each_hits.sum(axis=0), each_trials.sum(axis=0)
    if distinct(answers.scene) == len(answers.scene) and len(each_trials) == 1:
        return fit_curve(grid, hits, trials)
    accuracy, effect = hits / np.maximum(trials, 1), sensitivity(grid, hits, trials)
    if_independent = np.sum(effect**2 * trials * accuracy * (1 - accuracy))
    if np.count_nonzero(each_trials) < 2 * len(each_trials):
        # Each level has members of its own, and its accuracy leans toward them.
        members = np.maximum(np.count_nonzero(each_trials, axis=0), 2)
        effect = effect * np.sqrt(members / (members - 1))
    # Where no answer varies, a scene counts once.
    design_effect = len(answers.scene) / distinct(answers.scene)
    if if_independent > 0:
        effect = effect[answers.level] / np.sqrt(if_independent)
        pull = effect * (answers.correct - accuracy[answers.level])
        half = clustered_spread(pull, effect**2, answers.unit, answers.scene).half_width
        design_effect = float(np.fmax((half / Z) ** 2, 1))
    return fit_curve(grid, hits / design_effect, trials / design_effect)
