"""Simulated observers with known properties, for planning studies and checking the statistics.

An observer is right when ability + the video's ease + noise is above zero. Everyone's errors are independent
but for the ease of the videos, which is what error consistency measures.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from pathtracker.assignment import deal
from pathtracker.support.errors import UserError

_deal = lru_cache(maxsize=4)(deal)  # Every condition of every study that `plan` simulates is dealt alike.


@dataclass(frozen=True)
class Population:
    """`shared` is the part of a trial's variance that comes from the video; `spread` is the deviation of
    people's abilities, in units of that variance's root. The defaults give a κ near 0.3 between people.
    """

    accuracy: float = 0.85
    shared: float = 0.55
    spread: float = 0.3

    def __post_init__(self) -> None:
        if not 0.5 <= self.accuracy < 1:
            raise UserError(f"An accuracy to simulate is a share from 0.5 to below 1, not {self.accuracy:g}.")
        if not 0 <= self.shared < 1:
            raise UserError(f"The shared part of the variance is from 0 to below 1, not {self.shared:g}.")
        if not 0 <= self.spread <= 3:
            raise UserError(f"The spread of abilities is from 0 to 3, not {self.spread:g}.")

    def abilities(self, rng: np.random.Generator, count: int) -> np.ndarray:
        """Centred so that the mean accuracy is `accuracy`."""
        return ndtri(self.accuracy) * np.hypot(1, self.spread) + self.spread * rng.standard_normal(count)

    def evidence(self, rng: np.random.Generator, ability: np.ndarray, ease: np.ndarray) -> np.ndarray:
        """Above zero for a correct answer."""
        noise = rng.standard_normal(np.broadcast(ability, ease).shape)
        return ability + np.sqrt(self.shared) * ease + np.sqrt(1 - self.shared) * noise


def audiences(people: int, labels: np.ndarray, viewers: int) -> np.ndarray:
    """(videos, viewers): who sees each video of one condition. The experiment deals each label by itself."""
    audience = np.empty((len(labels), viewers), dtype=int)
    for label in (0, 1):
        audience[labels == label] = _deal(people, int(np.sum(labels == label)), viewers)
    return audience


def simulate_trials(
    rng: np.random.Generator,
    people: int,
    videos: int,
    viewers: int | None = None,
    *,
    population: Population | None = None,
    models: Sequence[Population] = (),
    seeds: int = 1,
    conditions: Sequence[str] = ("all",),
) -> pd.DataFrame:
    """A trial table with `videos` in each condition, each seen by `viewers` participants and every model.

    Participants get their videos as the experiment assigns them.
    """
    population, viewers = population or Population(), viewers or people
    count = videos * len(conditions)
    ease, labels = rng.standard_normal(count), np.arange(count) % 2
    ids = np.array([f"v{video}" for video in range(count)], dtype=object)
    condition = np.repeat(np.array(conditions, dtype=object), videos)

    def table(
        observer: object, kind: str, video: np.ndarray, evidence: np.ndarray, **more: object
    ) -> pd.DataFrame:
        score = ndtr(np.where(labels[video] == 1, evidence, -evidence))
        columns = {"observer": observer, "kind": kind, "stimulus": ids[video], "condition": condition[video]}
        answers = {
            "label": labels[video],
            "response": (score > 0.5).astype(int),
            "correct": (evidence > 0).astype(int),
        }
        return pd.DataFrame(columns | answers | ({"score": score} if kind == "model" else {}) | more)

    video = np.repeat(np.arange(count), viewers)
    person = np.concatenate([audiences(people, own, viewers) for own in np.split(labels, len(conditions))])
    person = person.ravel()
    names = np.array([f"sim-{i + 1}" for i in range(people)], dtype=object)
    evidence = population.evidence(rng, population.abilities(rng, people)[person], ease[video])
    tables = [table(names[person], "simulated", video, evidence)]
    for i, model in enumerate(models, start=1):
        for seed, ability in enumerate(model.abilities(rng, seeds)):
            name = f"model-{i}-seed{seed}" if seeds > 1 else f"model-{i}"
            evidence = model.evidence(rng, ability, ease)
            tables.append(table(name, "model", np.arange(count), evidence, model=f"model-{i}", seed=seed))
    return pd.concat(tables, ignore_index=True)
