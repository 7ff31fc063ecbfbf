"""The experiment's presets, filled with simulated observers, for `interval_coverage.py`."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from simulated_observers import Observers, plain_correlations, quantiles

from analysis.stats.measure import KAPPA, PEARSON, SPEARMAN, WITHIN
from analysis.stats.simulation import audiences
from analysis.trials.conditions import PLAIN
from analysis.trials.observers import Group
from analysis.trials.panel import Panel, answer_matrices, as_array
from pathtracker.assignment import pool_size
from webexp.study.presets import Preset

PEOPLE = "people"


@dataclass(frozen=True)
class Layout:
    """Who sees what in a full study. `scattered` is how version 0.1.0 assigned shared videos."""

    preset: Preset
    scattered: bool = False

    @property
    def group_size(self) -> int:
        return self.preset.people // len(self.preset.frames)

    @property
    def conditions(self) -> list[tuple[int, int, int]]:
        """The first person of the group, the frames and the distractors."""
        return [
            (group * self.group_size, frames, distractors)
            for group, frames in enumerate(self.preset.frames)
            for distractors in self.preset.distractors
        ]

    @cached_property
    def labels(self) -> np.ndarray:
        each = self.preset.trials // (2 * len(self.preset.distractors))
        return np.arange(2 * pool_size(self.group_size, each, self.preset.viewers)) % 2

    @cached_property
    def audience(self) -> np.ndarray:
        """(videos, viewers) of one condition."""
        viewers = self.group_size if isinstance(self.preset.viewers, str) else self.preset.viewers
        if not self.scattered:
            return audiences(self.group_size, self.labels, viewers)
        audience = np.empty((len(self.labels), viewers), dtype=int)
        for label in (0, 1):
            audience[self.labels == label] = _scatter(label, self.group_size, len(self.labels) // 2, viewers)
        return audience


def _scatter(seed: int, people: int, videos: int, viewers: int) -> np.ndarray:
    """The videos with the fewest viewers first, with ties falling differently for each person."""
    rng, prime = np.random.default_rng(seed), 1_000_003
    viewers_so_far, audience = np.zeros(videos, dtype=int), np.empty((videos, viewers), dtype=int)
    for person in range(people):
        ties = (np.arange(videos) * rng.integers(1, prime) + rng.integers(prime)) % prime
        places = np.lexsort((ties, viewers_so_far))[: videos * viewers // people]
        audience[places, viewers_so_far[places]] = person
        viewers_so_far[places] += 1
    return audience


def draw_panels(
    rng: np.random.Generator, layout: Layout, people: Observers, models: dict[str, Observers]
) -> list[Panel]:
    """One study. Each of `models` is one run, with one ability in every condition."""
    labels, audience = layout.labels, layout.audience
    person, video = audience.ravel(), np.repeat(np.arange(len(labels)), audience.shape[1])
    ability, model_ability = rng.standard_normal(layout.preset.people), rng.standard_normal(len(models))
    panels = []
    for first, frames, distractors in layout.conditions:
        ease = rng.standard_normal(len(labels))
        wrong = rng.random(len(video)) < people.error_chance(
            ability[first + person], ease[video], labels[video]
        )
        matrices = answer_matrices(person, video, np.ones(len(video)), wrong, wrong != labels[video])
        runs = zip(models.values(), model_ability, strict=True)
        scores = np.array([model.scores(rng, own, ease, labels) for model, own in runs])
        model_wrong = ((scores > 0.5) != labels).astype(float)
        members, name = first + np.arange(layout.group_size), f"{distractors}d-{frames}f"
        videos = len(panels) * len(labels) + np.arange(len(labels))
        panels.append(
            Panel(name, members, videos, labels * 1.0, *matrices, list(models), model_wrong, scores, videos)
        )
    return panels


def trial_table(
    rng: np.random.Generator, layout: Layout, panels: list[Panel], groups: list[Group]
) -> pd.DataFrame:
    """The answers of the people and of one model's seeds, already clean. Crossings have no effect."""
    people, seeds = groups
    videos = len(layout.labels)
    person, video = layout.audience.ravel(), np.repeat(np.arange(videos), layout.audience.shape[1])
    seed, seeds_video = np.indices((len(seeds.members), videos)).reshape(2, -1)
    observers, stimuli, wrong = [], [], []
    for number, panel in enumerate(panels):
        runs = np.array([panel.models.index(run) for run in seeds.members])
        observers += [panel.people[person], len(people.members) + seed]
        stimuli += [number * videos + video, number * videos + seeds_video]
        wrong += [as_array(panel.wrong)[person, video], panel.model_wrong[runs[seed], seeds_video]]
    stimulus = np.concatenate(stimuli)
    condition = stimulus // videos
    _, frames, distractors = np.array(layout.conditions)[condition].T
    names = [*people.members, *seeds.members]
    return pd.DataFrame(
        {
            "observer": pd.Categorical.from_codes(np.concatenate(observers), names),
            "stimulus": pd.Categorical.from_codes(stimulus, range(len(panels) * videos)),
            "condition": pd.Categorical.from_codes(condition, [panel.condition for panel in panels]),
            "scene": stimulus,
            "stratum": condition,
            "staircase": np.nan,
            "label": layout.labels[stimulus % videos],
            "correct": 1 - np.concatenate(wrong),
            "design": pd.Categorical.from_codes(np.zeros_like(stimulus), [layout.preset.design]),
            "speed": 1.0,
            "frame_rate": np.nan,
            "encounters": np.nan,
            "arranged_encounters": np.nan,
            **PLAIN,
            "frames": frames,
            "distractors": distractors,
            "crossings": rng.poisson(0.7, len(panels) * videos)[stimulus],
        }
    )


def true_values(
    layout: Layout, people: Observers, models: dict[str, Observers]
) -> dict[tuple[str, str], float]:
    """By observer and statistic. Correlations are those that so many viewers give on endless videos."""
    rng, groups = np.random.default_rng(0), 150
    copies = max(1, 3000 // len(layout.labels))
    labels, audience = np.tile(layout.labels, copies), np.tile(layout.audience, (copies, 1))

    def share_yes(ease: np.ndarray) -> np.ndarray:
        chance = people.error_chance(
            rng.standard_normal(layout.group_size)[audience], ease[:, None], labels[:, None]
        )
        return np.mean((rng.random(chance.shape) < chance) != labels[:, None], axis=1)

    found = []
    for seed_ability in rng.permutation(quantiles(groups)):
        ease = rng.standard_normal(len(labels))
        others = [
            share_yes(ease),
            *(model.scores(rng, seed_ability, ease, labels) for model in models.values()),
        ]
        share = share_yes(ease)
        found.append([plain_correlations(share, other, labels) for other in others])
    correlations = np.mean(found, axis=0)
    correlations[0] = np.sqrt(correlations[0].clip(min=0))  # A ceiling is the root of the reliability.
    truth = {}
    for (name, observers), values in zip(({PEOPLE: people} | models).items(), correlations, strict=True):
        truth[name, "accuracy"] = observers.accuracy
        truth[name, KAPPA] = people.true_kappa(observers)
        truth |= {(name, metric): r for metric, r in zip((WITHIN, PEARSON, SPEARMAN), values, strict=True)}
    return truth
