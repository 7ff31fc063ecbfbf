"""Four accounts of how observers err, each with its true statistics, for `interval_coverage.py`.

The true values come from sums over fine grids and from very large studies, not from the code under test.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, ndtr, ndtri
from scipy.stats import rankdata

# The chance of an error, from a level that sets the accuracy, the observer's ability, the video's ease (both
# standard normal), the sign of its label, and how strongly the video sways the observer (1 for people).
Errors = Callable[[float, np.ndarray, np.ndarray, np.ndarray, float], np.ndarray]


def normal(level: float, ability: np.ndarray, ease: np.ndarray, sign: np.ndarray, sway: float) -> np.ndarray:
    """What `plan` assumes: ability, ease and noise are normal, and add up."""
    shared = 0.55 * sway**2
    return ndtr(-(level + 0.3 * ability + np.sqrt(shared) * ease) / np.sqrt(1 - shared))


def traps(level: float, ability: np.ndarray, ease: np.ndarray, sign: np.ndarray, sway: float) -> np.ndarray:
    """One video in ten is a trap and the rest are alike. The better the observer, the fewer the lapses."""
    return expit(-(level + 0.5 * ability - 3.5 * sway * (ease < ndtri(0.1))))


def skewed(level: float, ability: np.ndarray, ease: np.ndarray, sign: np.ndarray, sway: float) -> np.ndarray:
    """Weak agreement: a long tail of hard videos, a few poor observers, and a leaning toward "no"."""
    hardness, weakness = -np.log(ndtr(ease)), -np.log(ndtr(ability))
    return expit(-(level - 0.5 * weakness - sway * hardness - 0.4 * sign))


def guessing(
    level: float, ability: np.ndarray, ease: np.ndarray, sign: np.ndarray, sway: float
) -> np.ndarray:
    """An observer who loses the target guesses, so no video misleads. Everyone also lapses now and then."""
    lost = expit(-(level + 0.8 * ability + 2.5 * sway * ease))
    return 0.01 + 0.49 * lost


ACCOUNTS: dict[str, Errors] = {"normal": normal, "traps": traps, "skewed": skewed, "guessing": guessing}


def quantiles(count: int) -> np.ndarray:
    return ndtri((np.arange(count) + 0.5) / count)


@dataclass(frozen=True)
class Observers:
    """People, or the seeds of a model. `variety` scales how much their abilities differ."""

    errors: Errors
    accuracy: float
    sway: float = 1.0
    variety: float = 1.0

    @cached_property
    def level(self) -> float:
        return brentq(lambda level: 1 - self._grid(level).mean() - self.accuracy, -5, 15, xtol=1e-5)

    def _grid(self, level: float) -> np.ndarray:
        """The chance of an error, for (observers, videos) that stand for all of them."""
        ease, sign = np.repeat(quantiles(1000), 2), np.resize([-1, 1], 2000)
        return self.errors(level, self.variety * quantiles(100)[:, None], ease, sign, self.sway)

    def error_chance(self, ability: np.ndarray, ease: np.ndarray, labels: np.ndarray) -> np.ndarray:
        return self.errors(self.level, self.variety * ability, ease, 2 * labels - 1, self.sway)

    def scores(
        self, rng: np.random.Generator, ability: float, ease: np.ndarray, labels: np.ndarray
    ) -> np.ndarray:
        """One seed's probability of "yes" for each video."""
        chance = self.error_chance(np.array(ability), ease, labels)
        evidence = (rng.standard_normal(len(ease)) - ndtri(chance)) * 0.85
        return ndtr(np.where(labels == 1, evidence, -evidence))

    def true_kappa(self, other: "Observers") -> float:
        ours, theirs = self._grid(self.level), other._grid(other.level)
        first, second, both = ours.mean(axis=1)[:, None], theirs.mean(axis=1), ours @ theirs.T / ours.shape[1]
        observed = 1 - first - second + 2 * both
        expected = first * second + (1 - first) * (1 - second)
        return float(np.mean((observed - expected) / (1 - expected)))


def plain_correlations(x: np.ndarray, y: np.ndarray, labels: np.ndarray) -> list[float]:
    """Within labels, Pearson's and Spearman's."""
    within = [values - (np.bincount(labels, values) / np.bincount(labels))[labels] for values in (x, y)]
    return [np.corrcoef(*pair)[0, 1] for pair in (within, (x, y), (rankdata(x), rankdata(y)))]
