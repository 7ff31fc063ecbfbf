"""A psychometric function with a lapse rate, and its posterior on a grid.

    accuracy = chance + (1 - chance - lapse) Φ(z₀ - d / sigma),  d = (exp(bend (x - threshold)) - 1) / bend

z₀ puts the accuracy at the threshold halfway between chance and perfect, whatever the lapse rate. Positions x
run from 0 at the easiest level tested to 1 at the hardest, on a log scale. Without a bend this is the
cumulative normal; with one it can be that of the level itself, or Weibull's. Assuming one shape would bias
the threshold by more than its interval allows.

A posterior does not depend on how the levels were chosen, so it holds for staircases too. After changing a
constant, run benchmarks/threshold_coverage.py.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import exprel, ndtr, ndtri

CELLS = (64, 12, 5, 4)  # Thresholds, sigmas, lapse rates, bends.
ZOOMS = 3
_SIGMAS = (0.03, 10.0)  # From a step to a flat line.
_USUAL_SIGMA = 0.3
_BENDS = (-2.0, 4.0)  # A curve that is symmetric in the level itself has about 2.


def criterion(chance: float) -> float:
    """The accuracy that defines a threshold."""
    return (1 + chance) / 2


def curve(
    position: np.ndarray,
    threshold: np.ndarray | float,
    sigma: np.ndarray | float,
    lapse: np.ndarray | float,
    bend: np.ndarray | float,
    chance: float,
) -> np.ndarray:
    reach, beyond = 1 - chance - lapse, position - threshold
    at_threshold = ndtri((criterion(chance) - chance) / reach)
    return chance + reach * ndtr(at_threshold - beyond * exprel(bend * beyond) / sigma)


def threshold_at(share: ArrayLike) -> np.ndarray:
    """The prior's quantiles. It is Cauchy's, with half of its mass outside the levels tested."""
    return 0.5 + 0.5 * np.tan(np.pi * (np.asarray(share) - 0.5))


class Fit(NamedTuple):
    low: float
    threshold: float
    high: float
    sigma: float
    lapse: float
    bend: float
    poor: bool = False
    """Whether the answers stray from the curve by more than luck, so that the interval was widened."""
    fall: float = math.inf
    """How much better the curve explains the answers than one accuracy at every level does, as a χ²."""


@dataclass(frozen=True, eq=False)
class Grid:
    """Cells of threshold, sigma, lapse rate and bend. `edges` are on a scale from 0 to 1 for each."""

    positions: np.ndarray
    chance: float
    edges: Sequence[np.ndarray]

    @classmethod
    def whole(cls, positions: np.ndarray, chance: float) -> "Grid":
        return cls(positions, chance, [np.linspace(0, 1, count + 1) for count in CELLS])

    @cached_property
    def values(self) -> tuple[np.ndarray, ...]:
        """The four at the cells' centres, each along an axis of its own."""
        threshold, sigma, lapse, bend = np.ix_(*map(centres, self.edges))
        steepest, flattest = _SIGMAS
        return (
            threshold_at(threshold),
            steepest * (flattest / steepest) ** sigma,
            0.48 * (1 - self.chance) * lapse**2,  # With a larger one, no level would reach the criterion.
            np.interp(bend, (0, 1), _BENDS),
        )

    @cached_property
    def shape_prior(self) -> np.ndarray:
        """Logistic on the logarithm of sigma, Beta(1, 20) on the lapse rate, and normal on the bend."""
        _, sigma, lapse, bend = self.values
        of_lapse = (1 - lapse) ** 19 * np.sqrt(lapse)  # The root, as the cells widen with it.
        return np.cosh(np.log(sigma / _USUAL_SIGMA)) ** -2 * of_lapse * np.exp(-((bend - 1) ** 2) / 4.5)

    @cached_property
    def accuracy(self) -> np.ndarray:
        """(levels, *CELLS)"""
        threshold, sigma, lapse, bend = self.values
        return curve(self.positions.reshape(-1, 1, 1, 1, 1), threshold, sigma, lapse, bend, self.chance)

    @cached_property
    def _log_chances(self) -> np.ndarray:
        return np.log(np.concatenate([self.accuracy, 1 - self.accuracy]))

    def log_likelihood(self, hits: np.ndarray, trials: np.ndarray) -> np.ndarray:
        """(..., *CELLS), from counts that are (..., levels)."""
        return np.tensordot(np.concatenate([hits, trials - hits], axis=-1), self._log_chances, 1)

    def summary(self, mass: np.ndarray, edges: np.ndarray) -> Fit:
        """From a posterior over thresholds between `edges`, and this grid's shapes.

        The shape is the mean of those that go with the median threshold.
        """
        below = np.cumsum(mass.sum(axis=(1, 2, 3))) / mass.sum()
        low, threshold, high = threshold_at(np.interp((0.025, 0.5, 0.975), np.append(0, below), edges))
        shapes = mass[np.searchsorted(below, 0.5)]
        _, sigma, lapse, bend = self.values
        means = [float(np.sum(shapes * value) / shapes.sum()) for value in (np.log(sigma), lapse, bend)]
        return Fit(low, threshold, high, float(np.exp(means[0])), means[1], means[2])


def centres(edges: np.ndarray) -> np.ndarray:
    return (edges[:-1] + edges[1:]) / 2


def zoomed(edges: Sequence[np.ndarray], log_mass: np.ndarray) -> list[np.ndarray]:
    """As many cells, on those that matter and their neighbours: a thin ridge may pass between centres."""
    near = np.nonzero(log_mass > log_mass.max() - 10)
    return [
        np.linspace(own[max(cells.min() - 1, 0)], own[min(cells.max() + 2, len(own) - 1)], len(own))
        for own, cells in zip(edges, near, strict=True)
    ]


def is_coarse(mass: np.ndarray) -> bool:
    """Whether one threshold or one sigma holds too much of a posterior for its spread to be known."""
    by_both = mass.sum(axis=(2, 3)) / mass.sum()
    return bool(by_both.sum(axis=1).max() > 0.25 or by_both.sum(axis=0).max() > 0.7)


def relative(log_likelihood: np.ndarray) -> np.ndarray:
    """Each observer's likelihood over its largest. Far smaller values would only slow the arithmetic."""
    top = log_likelihood.max(axis=(-4, -3, -2, -1), keepdims=True)
    return np.exp(np.maximum(log_likelihood - top, -50).astype(np.float32))
