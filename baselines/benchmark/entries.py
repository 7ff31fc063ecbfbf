"""An entry: all that the scores need to know about one observer's answers to a suite."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pandas as pd

from baselines.benchmark.intervals import Estimate, accuracy, difference
from pathtracker.stimuli.suites import SUITES, VIDEOS_PER_TRACK, Suite
from pathtracker.support.intervals import Floats

ALL = "all"
"""The track whose row holds the score."""


@dataclass(frozen=True, eq=False)
class Entry:
    name: str
    suite: Suite
    correct: dict[str, Floats]
    """By track, for each video in order: 1, 0, or NaN for no answer."""
    trained_on: str
    declined: dict[str, str] = field(default_factory=dict)
    """The tracks that it cannot take, and why."""
    is_baseline: bool = False
    """Whether these answers came with the package."""
    frames_sent: int | None = None
    """Of each video, to a video-language model that was not sent them all."""

    @classmethod
    def from_trials(cls, trials: pd.DataFrame, suite: Suite, declined: dict[str, str]) -> Self:
        """From one observer's trials, in the videos' order."""
        correct = {
            track: trials.loc[trials["track"] == track, "correct"].to_numpy(float, na_value=np.nan)
            for track in suite.tracks
        }
        name = trials["observer"].iloc[0]
        return cls(name, suite, correct, _trained_on(trials), declined, frames_sent=_frames_sent(trials))

    @property
    def videos(self) -> int:
        """In each track."""
        return len(next(iter(self.correct.values())))

    def first(self, videos: int) -> Self:
        return replace(self, correct={track: own[:videos] for track, own in self.correct.items()})

    def _scenes(self, track: str) -> Floats:
        """`correct` as (tracks, scenes, videos of a scene), for one track or for `ALL` of them."""
        names = self.suite.tracks if track == ALL else [track]
        return np.array([self.correct[name].reshape(-1, self.suite.videos_per_scene) for name in names])

    def _credit(self, track: str) -> Floats:
        return np.nan_to_num(self._scenes(track), nan=0.5).mean(axis=-1)

    def accuracy(self, track: str = ALL) -> Estimate:
        """No answer counts as half right."""
        return accuracy(self._credit(track))

    def pair_accuracy(self, track: str = ALL) -> float:
        """The share of scenes that were answered rightly both ways; NaN in a suite without pairs."""
        if self.suite.videos_per_scene == 1:
            return float("nan")
        return float(np.all(self._scenes(track) == 1, axis=-1).mean())

    def unanswered(self, track: str = ALL) -> int:
        return int(np.isnan(self._scenes(track)).sum())

    def lead_over(self, other: "Entry", track: str = ALL) -> Estimate:
        return difference(self._credit(track), other._credit(track))

    def answers_as(self, other: "Entry") -> bool:
        return np.array_equal(self._scenes(ALL), other._scenes(ALL), equal_nan=True)


def scores_table(entries: list[Entry]) -> pd.DataFrame:
    """A row for each observer and track, and one for `ALL`."""
    columns = ["observer", "track", "n", "accuracy", "low", "high", "pair_accuracy", "unanswered", "partial"]
    rows = [
        (
            entry.name,
            track,
            entry.videos * (len(entry.suite.tracks) if track == ALL else 1),
            *entry.accuracy(track),
            entry.pair_accuracy(track),
            entry.unanswered(track),
            entry.videos < VIDEOS_PER_TRACK,
        )
        for entry in entries
        for track in (*entry.suite.tracks, ALL)
    ]
    return pd.DataFrame(rows, columns=columns)


def _frames_sent(trials: pd.DataFrame) -> int | None:
    if "frames_sent" not in trials:
        return None
    sent = pd.to_numeric(trials["frames_sent"])
    return int(sent.max()) if (sent < trials["frames"]).any() else None


def _trained_on(trials: pd.DataFrame) -> str:
    def said(column: str) -> list[str]:
        return [str(value) for value in trials[column].dropna().unique() if value] if column in trials else []

    if said("trained_on"):
        # A suite's name alone would read as if the model had seen the test.
        data = [f"other videos like {name}'s" if name in SUITES else name for name in said("trained_on")]
        return "; ".join(data + said("budget"))
    if said("fitted_on"):
        return f"{int(float(said('fitted_on')[0])):,} other videos of each track"
    return "not stated"
