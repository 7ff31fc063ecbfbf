"""How simulated participants decide. They exercise the pipeline, and say nothing about people."""

import math
import random
from typing import NamedTuple

import numpy as np

from pathtracker.stimuli.render import video_id
from pathtracker.support.errors import UserError
from webexp.study.config import Staircase
from webexp.study.questions import Question, Value
from webexp.study.stimuli import Stimuli

NEAR = 1.3  # pixels: how close a distractor must come to be mistaken for the target
SPREAD = 0.12  # of the logistic curve in a staircase, as a share of the levels' range


class Video(NamedTuple):
    label: int
    near_misses: float
    beyond_threshold: float | None  # in a staircase, as a share of the levels' range


def known_threshold(staircase: Staircase, asked: float | None) -> float | None:
    """The level at which simulated participants are 75% correct: the middle one, unless another is asked."""
    if not staircase.factor:
        if asked is not None:
            raise UserError("A threshold needs a study with a staircase, as `init --preset threshold` makes.")
        return None
    levels = staircase.levels
    if asked is not None and not levels[0] <= asked <= levels[-1]:
        raise UserError(f"The threshold must lie from {levels[0]:g} to {levels[-1]:g}, not at {asked:g}.")
    return levels[len(levels) // 2] if asked is None else asked


class Videos:
    """Recognises a video by its pixels, and knows its label and how hard it is."""

    def __init__(self, stimuli: Stimuli, threshold: float | None) -> None:
        self._staircase, self._threshold = stimuli.study.config.staircase, threshold
        datasets = stimuli.datasets.values()
        self._rows = {id_: (data, row) for data in datasets for row, id_ in enumerate(data.ids.tolist())}
        self._known: dict[str, Video] = {}

    def recognise(self, pixels: np.ndarray) -> Video:
        id_ = video_id(pixels)
        if id_ not in self._known:
            dataset, row = self._rows[id_]
            misses, beyond = 0.0, None
            if self._threshold is not None and dataset.path.name.startswith("test"):
                beyond = self._place(dataset.attrs[self._staircase.factor]) - self._place(self._threshold)
            elif (tracks := dataset.tracks([row])) is None:
                misses = random.Random(id_).expovariate(1)  # arbitrary, but the same for everyone
            else:
                closest = np.linalg.norm(tracks[0, 1:] - tracks[0, 0], axis=-1).min(axis=1)
                misses = float(np.exp(-((closest / NEAR) ** 2)).sum())
            self._known[id_] = Video(int(dataset.labels[row]), misses, beyond)
        return self._known[id_]

    def _place(self, level: float) -> float:
        """From 0 at the easiest level to 1 at the hardest. Speeds are compared by their ratios."""
        ends_and_level = (self._staircase.levels[0], self._staircase.levels[-1], level)
        easiest, hardest, level = map(
            math.log if self._staircase.factor == "speed" else float, ends_and_level
        )
        return (level - easiest) / (hardest - easiest)


class Mind:
    """Loses the target in a lapse or in a hard video, and then guesses, more slowly and less surely."""

    def __init__(self, rng: random.Random) -> None:
        self.rng = rng
        self.lapse = rng.uniform(0.01, 0.06)
        self.confusion = rng.lognormvariate(-0.5, 0.3)
        self.says_yes = rng.uniform(0.35, 0.65)

    def decide(self, video: Video, confidence_levels: int) -> tuple[int, float, dict[str, float]]:
        """The response, its time in milliseconds, and the fields of its confidence if that is asked."""
        lost = self.rng.random() > self._chance_to_keep(video)
        response = int(self.rng.random() < self.says_yes) if lost else video.label
        rt_ms = 200 + self.rng.lognormvariate(6.4 if lost else 5.8, 0.4)
        if not confidence_levels:
            return response, rt_ms, {}
        sureness = self.rng.betavariate(*((1.2, 3) if lost else (3, 1.2)))
        level = min(1 + int(sureness * confidence_levels), confidence_levels)
        return response, rt_ms, {"confidence": level, "confidence_rt_ms": self.rng.lognormvariate(6.2, 0.4)}

    def reply(self, question: Question) -> Value:
        if question.type == "choice":
            return self.rng.randrange(len(question.choices))
        if question.type == "text":
            return "A simulated reply."
        high = question.max if question.max is not None else max(question.min or 0, 0) + 50
        low = question.min if question.min is not None else min(0, high)
        return min(max(round(self.rng.uniform(low, high)), low), high)

    def _chance_to_keep(self, video: Video) -> float:
        if video.beyond_threshold is None:
            return (1 - self.lapse) * math.exp(-self.confusion * video.near_misses**2)
        # Exactly a half at the threshold, whatever the lapses, so that 75% are right there.
        return (1 - self.lapse) / (1 + (1 - 2 * self.lapse) * math.exp(video.beyond_threshold / SPREAD))
