"""Fits the weights that turn the Kalman tracker's evidence into a probability.

After changing the tracker, run `python -m baselines.trackers.calibration` and put the weights in kalman.py.
"""

import itertools
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

from sklearn.linear_model import LogisticRegression

from baselines.trackers.kalman import evidence_in
from baselines.trackers.pixels import score_each
from pathtracker.stimuli.generator import generate
from pathtracker.stimuli.settings import Settings
from pathtracker.support.errors import UserError

SPLIT = "kalman-calibration"  # A random stream that no dataset or study draws from.


def conditions() -> Iterator[tuple[Settings, int]]:
    """Settings across the generator's range, and how many videos of each."""
    yield from _plain_conditions()
    yield from _reversible_conditions()
    yield from _conditions_with_bars()


def _plain_conditions() -> Iterator[tuple[Settings, int]]:
    """The usual speed counts most."""
    for settings in _allowed(
        distractors=(1, 5, 15, 26, 50, 100),
        frames=(16, 32, 64, 128),
        design=("original", "balanced"),
        speed=(0.5, 1, 2, 4),
    ):
        yield settings, 1024 if settings.speed == 1 and settings.distractors <= 26 else 128


def _reversible_conditions() -> Iterator[tuple[Settings, int]]:
    """Mostly hard ones, since the weights are learnt from errors."""
    for settings in _allowed(design=["reversible"], encounters=(None, 4, 6, 8), targets=(1, 3)):
        yield settings, 1024
    for settings in _allowed(design=["reversible"], distractors=(5, 26, 50), frames=(32, 128), speed=(2, 4)):
        yield settings, 256


def _conditions_with_bars() -> Iterator[tuple[Settings, int]]:
    for settings in _allowed(
        design=("original", "balanced"),
        distractors=(3, 15, 40),
        frames=(32, 96),
        speed=(1, 2),
        occluders=(1, 3),
    ):
        yield settings, 128
    for settings in _allowed(design=["reversible"], encounters=(None, 6), occluders=(1, 2, 4)):
        yield settings, 512


def _allowed(**values: Iterable[Any]) -> Iterator[Settings]:
    """Every combination of these values that the generator accepts."""
    for each in itertools.product(*values.values()):
        with suppress(UserError):
            yield Settings(**dict(zip(values, each, strict=True)))


def fit_weights() -> dict[str, tuple[float, ...]]:
    """A logistic regression for each kind of video, over those that the tracker takes to be of that kind."""
    evidence, labels = defaultdict(list), defaultdict(list)
    for settings, count in conditions():
        made = generate(settings, count, SPLIT)
        for (kind, terms), label in zip(score_each(made.videos, evidence_in), made.labels, strict=True):
            evidence[kind].append(terms)
            labels[kind].append(label)
    regression = LogisticRegression(C=100, fit_intercept=False, solver="newton-cholesky")
    return {
        name: tuple(regression.fit(evidence[name], labels[name]).coef_[0].round(2).tolist())
        for name in labels
    }


if __name__ == "__main__":
    print(fit_weights())
