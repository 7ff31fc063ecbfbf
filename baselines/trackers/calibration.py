"""Fits the weights that turn the Kalman tracker's evidence into a probability.

After changing the tracker, run `python -m baselines.trackers.calibration` and put the weights in kalman.py.
"""

import itertools
from collections import defaultdict
from collections.abc import Iterator

from sklearn.linear_model import LogisticRegression

from baselines.trackers.kalman import evidence_in
from baselines.trackers.pixels import score_each
from pathtracker.stimuli.generator import generate
from pathtracker.stimuli.settings import Settings
from pathtracker.support.errors import UserError

SPLIT = "kalman-calibration"  # A random stream that no dataset or study draws from.


def conditions() -> Iterator[tuple[Settings, int]]:
    """Settings across the generator's range, and how many videos of each. The usual speed counts most."""
    grid = itertools.product(
        (1, 5, 15, 26, 50, 100), (16, 32, 64, 128), ("original", "balanced"), (0.5, 1, 2, 4)
    )
    for distractors, frames, design, speed in grid:
        try:
            settings = Settings(distractors, frames, design, speed)
        except UserError:
            continue
        yield settings, 1024 if speed == 1 and distractors <= 26 else 128


def fit_weights() -> dict[str, tuple[float, ...]]:
    """A logistic regression for each design, over the videos that the tracker takes to be of that design."""
    evidence, labels = defaultdict(list), defaultdict(list)
    for settings, count in conditions():
        made = generate(settings, count, SPLIT)
        for (assumed, terms), label in zip(score_each(made.videos, evidence_in), made.labels, strict=True):
            evidence[assumed.name].append(terms)
            labels[assumed.name].append(label)
    regression = LogisticRegression(C=100, fit_intercept=False, solver="newton-cholesky")
    return {
        name: tuple(regression.fit(evidence[name], labels[name]).coef_[0].round(2).tolist())
        for name in labels
    }


if __name__ == "__main__":
    print(fit_weights())
