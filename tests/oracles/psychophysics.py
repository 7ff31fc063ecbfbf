"""Simulated observers whose thresholds and insight are known. It shares no code with the analysis."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.special import expit, ndtr, ndtri
from scipy.stats import qmc

FIXED = {"speed": (0.5, 1, 1.5, 2.5, 4), "encounters": (0, 2, 4, 6, 8)}
STEPS = {"speed": np.round(0.5 * 2 ** np.linspace(0, 3, 10), 2), "encounters": np.arange(9.0)}
SHAPES = ("normal", "logistic", "Weibull", "exponential")
_EVENLY = qmc.Sobol(3, scramble=False).random(512).T + 1 / 1024
_NODES, _WEIGHTS = np.polynomial.hermite_e.hermegauss(9)
_WEIGHTS /= _WEIGHTS.sum()


@dataclass(frozen=True)
class Observers:
    """They track with a chance that falls with the level, and otherwise guess.

    `place` is where a middling one tracks half of the videos. `spread` and `videos` are the deviations of
    the observers' and the videos' shifts of it, in widths. With a spread, widths and lapse rates vary too.
    """

    factor: str = "speed"
    shape: str = "normal"
    place: float = 1.6
    width: float = 0.5
    lapse: float = 0.03
    spread: float = 0.0
    videos: float = 0.0
    floor: float = 0.5  # What they score once they have lost the target.

    def members(self, uniform):
        """Shifts, widths and lapse rates, from (3, members) numbers between 0 and 1."""
        if not self.spread:
            uniform = np.full_like(uniform, 0.5)
        shift, width, lapse = uniform
        return np.array(
            [self.spread * ndtri(shift), self.width * np.exp(0.25 * ndtri(width)), 2 * self.lapse * lapse]
        )

    def accuracy(self, level, shift, width, lapse):
        reach = 1 - self.floor - lapse
        if self.shape == "flat":
            return np.full(np.broadcast(level, shift).shape, self.floor)
        if self.shape == "exponential":  # Each step of the level is another chance to lose the target.
            return self.floor + reach * 0.5 ** (level / self.place / np.exp(shift / 2))
        # Encounters act by their count, and speed by its logarithm.
        beyond = np.log(level / self.place) if self.factor == "speed" else level - self.place
        z = (beyond - shift * self.width) / width
        if self.shape == "Weibull":
            return self.floor + reach * 0.5 ** np.exp(1.1 * np.minimum(z, 20))
        return self.floor + reach * (ndtr(-z) if self.shape == "normal" else expit(-1.7 * z))

    def threshold(self, mean_curve=False):
        """Where the median observer, or else the mean of all, is 75% correct over endless videos."""
        shift, width, lapse = self.members(_EVENLY if self.spread else _EVENLY[:, :1])[..., None]
        middle = np.mean if mean_curve else np.median

        def excess(level):
            return middle(self.accuracy(level, shift + self.videos * _NODES, width, lapse) @ _WEIGHTS) - 0.75

        return brentq(excess, 0.01, 100, xtol=1e-4)

    def answers(self, rng, people, trials, levels, layout="fixed", pool=60):
        """Each trial's person, level (its place in `levels`), video and whether the answer was right.

        In the layout "fixed" all see the same videos at every level, and in "between" at one level each.
        A "staircase" starts at the easiest level. It steps down after a wrong answer and up after three right
        ones, or one until the first error. It draws from a `pool` of videos for each level, in any order.
        """
        levels, pool = np.array(levels, dtype=float), max(pool, trials)
        shift, width, lapse = self.members(rng.random((3, people)))
        ease = self.videos * rng.standard_normal((len(levels), pool))

        def answered(person, level, video):
            chance = self.accuracy(
                levels[level], shift[person] + ease[level, video], width[person], lapse[person]
            )
            return np.array([person, level, level * pool + video, rng.random(len(person)) < chance])

        if layout != "staircase":
            person, trial = np.indices((people, trials)).reshape(2, -1)
            return answered(person, (person if layout == "between" else trial) % len(levels), trial)
        order = rng.permuted(np.broadcast_to(np.arange(pool), (people, pool)), axis=1)
        (run, level, errors), steps = np.zeros((3, people), int), []
        for video in order.T:
            steps.append(answered(np.arange(people), level, video))
            correct = steps[-1][3]
            run, errors = (run + 1) * correct, errors + 1 - correct
            up = (run == 3) | (errors == 0)
            level, run = np.clip(level + up - (1 - correct), 0, len(levels) - 1), run * ~up
        return np.concatenate(steps, axis=1)

    def table(self, rng, people, trials, levels, layout="fixed"):
        person, level, video, correct = self.answers(rng, people, trials, levels, layout)
        levels = np.array(levels, dtype=float)
        return pd.DataFrame(
            {
                "observer": [f"sim-{number}" for number in person],
                "kind": "simulated",
                "stimulus": [f"v{number}" for number in video],
                "condition": np.array([f"{self.factor}-{value:g}" for value in levels])[level],
                "label": video % 2,
                "correct": correct,
                self.factor: levels[level],
                "staircase": self.factor if layout == "staircase" else "",
            }
        )


def ratings(rng, correct, insight, levels=4):
    """They are higher after right answers by `insight` deviations."""
    felt = rng.standard_normal(len(correct)) + insight * correct
    return 1 + np.digitize(felt, _cuts(levels))


def true_area(insight, levels=4):
    """How often `ratings` puts a right answer above a wrong one, ties counting half."""
    right, wrong = (np.diff(ndtr(_cuts(levels) - shift), prepend=0, append=1) for shift in (insight, 0))
    return float(right @ (np.cumsum(wrong) - wrong / 2))


def _cuts(levels):
    return np.linspace(-0.5, 1.5, levels - 1)
