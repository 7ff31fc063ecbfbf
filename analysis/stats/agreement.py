"""How closely each model agrees with the participants, in each condition and on average."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from analysis.stats import correlation, kappa
from analysis.stats.ceiling import ROUGH, ceilings
from analysis.stats.draws import mean_over_seeds
from analysis.stats.measure import KAPPA, METRICS, Measure
from analysis.stats.uncertainty import Resamples, draw_counts
from analysis.trials.conditions import ALL
from analysis.trials.observers import Group
from analysis.trials.panel import NO_VIDEOS, Panel, distinct_videos
from pathtracker.support.progress import Advance, no_progress

COLUMNS = (
    *("observer", "condition", "metric", "value", "low", "high", "n_stimuli"),
    *("maximum", "label_alone", "label_0", "label_1", "level", "reference", "note"),
)
FEWEST_RESAMPLES = 200
NOTABLE_BIAS = 0.015
SEEDS_MISSING = "not every seed answered every condition"
# Limits on the work of resampling. They bear on the width of intervals by a few percent, never on values.
_VIDEO_DRAWS = 60_000_000
_PAIRS = 120_000
_PAIR_VIDEOS = 40_000_000

Measures = dict[str, Measure]  # By metric.
NO_SHARED = Measure(None, NO_VIDEOS, "it answered none of the participants' videos")


@dataclass
class Agreement:
    """Every statistic of every observer in every condition, from one set of resamples."""

    reference: Group
    panels: list[Panel]
    resamples: list[Resamples]
    measures: list[dict[str, Measures]]  # For each panel, by observer; the reference under its group's name.

    @property
    def resample_count(self) -> int:
        return self.resamples[0].people.shape[1]


def measure_agreement(
    panels: list[Panel],
    reference: Group,
    resamples: int,
    seed: int,
    advance: Advance = no_progress,
) -> Agreement:
    """Every statistic of the participants and the models, resampled."""
    rng = np.random.default_rng(seed)
    rows = max(len(reference.members) * 4, sum(len(panel.labels) for panel in panels))
    resamples = min(resamples, max(FEWEST_RESAMPLES, _VIDEO_DRAWS // rows))
    # One draw of people serves every condition, as the same people sit in several.
    people = draw_counts(rng, len(reference.members), resamples)
    agreement = Agreement(reference, panels, [], [])
    for panel, videos in zip(panels, _draw_videos(rng, panels, resamples), strict=True):
        drawn = Resamples(people, videos)
        per_person = float(panel.viewers.sum()) / len(panel.people)
        most_pairs = max(
            2000, int(min(_PAIRS / max(len(panels), 6), _PAIR_VIDEOS / len(panels) / per_person))
        )
        own = {KAPPA: kappa.among_people(panel, drawn, rng, most_pairs), **ceilings(panel, drawn, rng)}
        measures = {reference.name: _in_scenes(own, panel.videos_per_scene)}
        for models in _by_coverage(panel).values():
            found = measure_models(panel, models, ~np.isnan(panel.model_wrong[models[0]]), drawn)
            measures |= {panel.models[model]: each for model, each in zip(models, found, strict=True)}
        agreement.resamples.append(drawn)
        agreement.measures.append(measures)
        advance(1 / len(panels))
    return agreement


def _draw_videos(rng: np.random.Generator, panels: list[Panel], resamples: int) -> Iterator[np.ndarray]:
    """Each panel's counts. The videos of a scene are drawn together, and once for all their conditions."""
    every = pd.unique(np.concatenate([panel.scenes for panel in panels]))
    if len(every) == sum(len(panel.videos) for panel in panels):
        for panel in panels:
            yield draw_counts(rng, len(panel.videos), resamples)
    else:
        counts = draw_counts(rng, len(every), resamples)
        for panel in panels:
            yield counts[pd.Index(every).get_indexer(pd.Index(panel.scenes))]


def _in_scenes(measures: Measures, per_scene: float) -> Measures:
    return {
        metric: replace(one, draws=replace(one.draws, per_scene=per_scene)) if one.draws else one
        for metric, one in measures.items()
    }


def _by_coverage(panel: Panel) -> dict[bytes, list[int]]:
    """Models that answered the same videos share their matrix products."""
    groups = defaultdict(list)
    for model, (wrong, scores) in enumerate(zip(panel.model_wrong, panel.model_scores, strict=True)):
        groups[np.isnan([wrong, scores]).tobytes()].append(model)
    return groups


def measure_models(panel: Panel, models: list[int], answered: np.ndarray, drawn: Resamples) -> list[Measures]:
    """All metrics for some models, on videos that all of them answered."""
    scored = answered & ~np.isnan(panel.model_scores[models]).any(axis=0)
    kappas = kappa.with_people(panel, models, answered, drawn)
    correlations = correlation.with_people(panel, models, scored, drawn)
    per_scene = panel.videos_per_scene
    return [
        _in_scenes({KAPPA: one, **rest}, per_scene) for one, rest in zip(kappas, correlations, strict=True)
    ]


def combine(conditions: Sequence[dict[str, Measure]]) -> Measure:
    """The mean over conditions and over seeds (the keys), of those that are defined."""
    defined = [{seed: m for seed, m in seeds.items() if m.draws} for seeds in conditions]
    used = [seeds for seeds in defined if seeds]
    parts = [measure for seeds in used or conditions for measure in seeds.values()]
    videos = distinct_videos([measure.videos for measure in parts])
    notes = list(dict.fromkeys(note for measure in parts for note in measure.note.split("; ") if note))
    if not used:
        return Measure(None, videos, "; ".join(notes)) if parts else NO_SHARED
    if len(parts) > 1:
        # Counts of what was left out belong to one row; repeating them all would bury the rest.
        plain = [note for note in notes if not note.startswith("leaves out")]
        if plain != notes:
            notes = [*plain, "leaves out some pairs or videos, as the rows that it averages say"]
    if len(used) < len(conditions):
        notes.insert(0, f"the mean of {len(used)} of {len(conditions)} conditions")
    if len(parts) < sum(len(seeds) for seeds, kept in zip(conditions, defined, strict=True) if kept):
        notes.append("undefined for some seeds")
    draws = mean_over_seeds(
        [{seed: m.draws for seed, m in seeds.items() if m.draws} for seeds in used], len(videos)
    )
    extras = {
        name: sum(sum(m.extras[name] for m in seeds.values()) / len(seeds) for seeds in used) / len(used)
        for name in parts[0].extras
    }
    return Measure(draws, videos, "; ".join(notes), extras)


def by_seed(measures: dict[str, Measures], members: dict[str, str], metric: str) -> dict[str, Measure]:
    return {seed: measures[name][metric] for name, seed in members.items() if name in measures}


def agreement_table(agreement: Agreement | None, groups: list[Group]) -> pd.DataFrame:
    """A row per observer, condition and metric. The participants' own rows hold their κ and the ceilings."""
    if agreement is None:
        return pd.DataFrame(columns=COLUMNS)
    reference = agreement.reference
    lines = [(reference.name, "group", {reference.name: ""})]
    for group in groups:
        if group.kind == "model":
            if group.is_summary:
                lines.append((group.name, "group", group.members))
            lines += [(name, "observer", {name: ""}) for name in group.members]
    rows: list[dict[str, Any]] = []
    for name, level, members in lines:
        cells = {metric: [by_seed(m, members, metric) for m in agreement.measures] for metric in METRICS}
        scopes = {panel.condition: slice(i, i + 1) for i, panel in enumerate(agreement.panels)}
        for condition, scope in (scopes | {ALL: slice(None)}).items():
            for metric in METRICS:
                row: dict[str, Any] = {
                    "observer": name,
                    "condition": condition,
                    "metric": metric,
                    "level": level,
                }
                row |= _columns(combine(cells[metric][scope]), len(reference.members))
                if any(0 < len(seeds) < len(set(members.values())) for seeds in cells[metric][scope]):
                    row["note"] = "; ".join(filter(None, [row["note"], SEEDS_MISSING]))
                if name == reference.name and metric != KAPPA:
                    row["low"] = np.maximum(row["low"], 0)  # A ceiling is a square root.
                rows.append(row)
    return pd.DataFrame(rows).assign(reference=reference.noun).reindex(columns=COLUMNS)


def _columns(measure: Measure, people: int) -> dict[str, Any]:
    low, high = measure.draws.interval() if measure.draws else (np.nan, np.nan)
    notes = [measure.note]
    if measure.draws and np.isnan(low) and ROUGH not in measure.note:
        at_limit = np.isclose(abs(measure.value), 1)
        why = "the value is at the end of its scale" if at_limit else "every resample gives the same value"
        notes.append(f"no interval, as {why}")
    elif measure.draws and people == 1:
        notes.append(
            "with one participant, the interval allows for other videos but not for other participants"
        )
    if measure.draws and measure.draws.bias < -NOTABLE_BIAS and low < high:
        notes.append("on so few videos κ runs low, which the interval allows for")
    values = {"value": measure.value, "low": low, "high": high, "n_stimuli": len(measure.videos)}
    return {**values, **measure.extras, "note": "; ".join(filter(None, notes))}
