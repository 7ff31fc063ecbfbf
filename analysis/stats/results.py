"""The whole analysis as one call."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from analysis.stats.accuracy import accuracy_table, by_count_table
from analysis.stats.agreement import FEWEST_RESAMPLES, agreement_table, measure_agreement
from analysis.stats.comparisons import MOST_COMPARED, comparisons_table
from analysis.stats.confidence import metacognition_table, ratings_table
from analysis.stats.consistency import MOST_PER_KIND, consistency_matrix
from analysis.stats.effects import effects_table
from analysis.stats.thresholds import threshold_tables
from analysis.trials.cleaning import Exclusions, clean
from analysis.trials.conditions import Condition, describe_conditions
from analysis.trials.observers import Group, group_observers, reference_group, split_by_group
from analysis.trials.panel import Panel, build_panels
from analysis.wording import of_stimuli
from pathtracker.formats.trial_checks import check_trials
from pathtracker.formats.trials import read_trials
from pathtracker.support.errors import UserError
from pathtracker.support.files import PathLike
from pathtracker.support.progress import Advance, no_progress, part_of
from pathtracker.support.wording import listed

Source = PathLike | pd.DataFrame
MOST_RESAMPLES = 20_000
SHORTEST_LIKELY_MS = 60  # PsychoPy, for one, gives times in seconds.


@dataclass
class Results:
    """Every table of the analysis, and what the figures and the report need besides."""

    accuracy: pd.DataFrame
    agreement: pd.DataFrame
    tests: pd.DataFrame
    comparisons: pd.DataFrame
    crossings: pd.DataFrame
    encounters: pd.DataFrame
    thresholds: pd.DataFrame
    psychometric: pd.DataFrame
    confidence: pd.DataFrame
    metacognition: pd.DataFrame
    consistency: pd.DataFrame
    left_out: pd.DataFrame
    trials: pd.DataFrame
    groups: list[Group]
    conditions: list[Condition]
    panels: list[Panel]
    sources: list[str]
    rules: list[str]
    notes: list[str]
    resamples: int
    seed: int
    chance: float | None

    @property
    def reference(self) -> Group | None:
        return reference_group(self.groups)

    @property
    def models(self) -> list[Group]:
        return [group for group in self.groups if group.kind == "model"]

    @property
    def contenders(self) -> list[Group]:
        """The models that are ranked. Shortcuts are floors, and do not compete."""
        return [group for group in self.models if not group.is_shortcut]

    @property
    def shortcuts(self) -> list[Group]:
        return [group for group in self.models if group.is_shortcut]

    @cached_property
    def featured(self) -> list[Group]:
        """The groups that get a panel or a curve. Beside other models, one shortcut stands for them all."""
        if not self.contenders or not self.shortcuts:
            return self.groups
        accuracy = self.accuracy.groupby("observer")["accuracy"].mean()
        best = max(self.shortcuts, key=lambda group: accuracy[group.name])
        return [group for group in self.groups if group is best or not group.is_shortcut]

    @property
    def participants(self) -> str:
        return self.reference.who if self.reference else "participants"

    def group_in(self, group: Group, condition: str) -> Group:
        """The group with only those members who answered in a condition."""
        present = self._observers_by_condition[condition]
        return replace(group, members={name: unit for name, unit in group.members.items() if name in present})

    def answered_the_same(self, groups: list[Group]) -> bool:
        """Whether each of these groups, and each of a model's seeds, answered every video that any did."""
        videos = [own for group in groups for own in self._videos_by_group[group.name]]
        return all(np.array_equal(own, videos[0]) for own in videos)

    def reword(self, text: str) -> str:
        """Our own `text`, with "stimuli" for "videos" unless the tables show that they are videos."""
        return text if self._are_videos else of_stimuli(text)

    @cached_property
    def _observers_by_condition(self) -> dict[str, set[str]]:
        return {
            str(name): set(observers) for name, observers in self.accuracy.groupby("condition")["observer"]
        }

    @cached_property
    def _videos_by_group(self) -> dict[str, list[np.ndarray]]:
        """The videos of each of a model's seeds, and of participants taken together."""
        found = {}
        for group, rows in split_by_group(self.trials[["observer", "stimulus"]], self.groups):
            parts = [own for _, own in rows.groupby("unit")] if group.kind == "model" else [rows]
            found[group.name] = [np.unique(part["video"]) for part in parts]
        return found

    @cached_property
    def _are_videos(self) -> bool:
        return any(self.trials[name].notna().any() for name in ("frames", "frame_rate", "speed", "crossings"))


def analyze(
    sources: Source | Sequence[Source],
    *,
    exclusions: Exclusions | None = None,
    resamples: int = 2000,
    seed: int = 0,
    chance: float | None = None,
    advance: Advance = no_progress,
) -> Results:
    """Analyse trial tables, given as paths or data frames.

    `chance` is the accuracy of guessing. It is 0.5 for tables with labels and otherwise unknown.
    """
    if not FEWEST_RESAMPLES <= resamples <= MOST_RESAMPLES:
        raise UserError(f"Use {FEWEST_RESAMPLES} to {MOST_RESAMPLES:,} resamples, not {resamples:,}.")
    if chance is not None and not 0 < chance < 1:
        raise UserError(f"The chance level is a share between 0 and 1, not {chance:g}.")
    if seed < 0:
        raise UserError(f"The seed cannot be negative; it is {seed}.")
    sources = [sources] if isinstance(sources, str | os.PathLike | pd.DataFrame) else list(sources)
    names = [_name(source, i) for i, source in enumerate(sources)]
    cleaned = clean([_read(source, name) for source, name in zip(sources, names, strict=True)], exclusions)
    trials = cleaned.trials
    groups, conditions = group_observers(trials), describe_conditions(trials)
    advance(0.3)

    reference = reference_group(groups)
    panels = list(build_panels(trials, reference, conditions)) if reference else []
    agreement = None
    if reference and panels:
        agreement = measure_agreement(panels, reference, resamples, seed, part_of(advance, 0.5))
    guessing = 0.5 if chance is None and trials["label"].notna().all() else chance
    thresholds, psychometric = threshold_tables(trials, groups, guessing)
    results = Results(
        accuracy=accuracy_table(trials, groups, conditions, cleaned.missing),
        agreement=agreement_table(agreement, groups),
        tests=effects_table(trials, groups, conditions, chance),
        comparisons=comparisons_table(agreement, groups),
        crossings=by_count_table(trials, groups, "crossings"),
        encounters=by_count_table(trials, groups, "encounters"),
        thresholds=thresholds,
        psychometric=psychometric,
        confidence=ratings_table(trials, groups),
        metacognition=metacognition_table(trials, groups),
        consistency=consistency_matrix(trials, groups),
        left_out=cleaned.left_out,
        trials=trials,
        groups=groups,
        conditions=conditions,
        panels=panels,
        sources=names,
        rules=cleaned.rules,
        notes=cleaned.notes,
        resamples=agreement.resample_count if agreement else resamples,
        seed=seed,
        chance=guessing,
    )
    results.notes += _notes(results, resamples)
    advance(0.2)
    return results


def _name(source: Source, index: int) -> str:
    if isinstance(source, pd.DataFrame):
        return str(source.attrs.get("name", f"table {index + 1}"))
    return os.fspath(source)


def _read(source: Source, name: str) -> pd.DataFrame:
    return check_trials(source, name) if isinstance(source, pd.DataFrame) else read_trials(source)


def _notes(results: Results, asked: int) -> list[str]:
    notes = []
    if results.resamples < asked:
        notes.append(
            f"With this much data, intervals use {results.resamples:,} resamples instead of {asked:,}."
        )
    if results.reference and len(results.models) > MOST_COMPARED:
        notes.append(f"Paired tests cover the first {MOST_COMPARED} models; analyse fewer to compare others.")
    if len(results.consistency) < len(results.trials["observer"].cat.categories):
        notes.append(f"The consistency matrix shows the first {MOST_PER_KIND} observers of each kind.")
    if results.trials.loc[results.trials["kind"] == "human", "rt_ms"].max() < SHORTEST_LIKELY_MS:
        advice = "If rt_ms holds seconds, multiply it by 1,000."
        notes.append(f"Every response time is under {SHORTEST_LIKELY_MS} ms. {advice}")
    models = results.trials[results.trials["kind"] == "model"]
    scores = models.groupby("observer", observed=True)["score"].count()
    unscored = list(scores.index[scores == 0])
    if unscored and results.reference and models["response"].notna().any():
        notes.append(f"Correlations use the yes/no response of models without scores: {listed(unscored)}.")
    return notes
