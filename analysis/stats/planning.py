"""The precision that a study of a given size will have, found by simulating and analysing it."""

import numpy as np
import pandas as pd

from analysis.stats.agreement import FEWEST_RESAMPLES, agreement_table, measure_agreement
from analysis.stats.measure import KAPPA, PEARSON, WITHIN
from analysis.stats.regression import group_accuracy
from analysis.stats.simulation import Population, simulate_trials
from analysis.trials.cleaning import clean
from analysis.trials.conditions import ALL, describe_conditions
from analysis.trials.observers import group_observers, split_by_group
from analysis.trials.panel import build_panels
from pathtracker.support.errors import UserError
from pathtracker.support.progress import Advance, no_progress

MOST_TRIALS = 200_000
MOST_PEOPLE = 2000
MODEL = Population(accuracy=0.85, shared=0.3, spread=0.0)
STATISTICS = {
    ("simulated", "accuracy"): "people's accuracy",
    ("simulated", KAPPA): "κ between people",
    ("model-1", KAPPA): "a model's κ with people",
    ("model-1", WITHIN): "a model's r within labels",
    ("simulated", WITHIN): "ceiling of r within labels",
    ("model-1", PEARSON): "a model's r overall",
}


def estimate_study(table: pd.DataFrame, seed: int = 0) -> pd.DataFrame:
    """`value`, `low` and `high` by (observer, metric): the core of `analyze`, light enough to repeat."""
    trials = clean([table]).trials
    groups = group_observers(trials)
    panels = list(build_panels(trials, groups[0], describe_conditions(trials)))
    agreement = agreement_table(measure_agreement(panels, groups[0], FEWEST_RESAMPLES, seed), groups)
    columns = ["observer", "metric", "value", "low", "high"]
    rows = [(group.name, "accuracy", *group_accuracy(rows)) for group, rows in split_by_group(trials, groups)]
    found = [pd.DataFrame(rows, columns=columns), agreement.loc[agreement["condition"] == ALL, columns]]
    return pd.concat(found).set_index(["observer", "metric"])


def plan(
    people: int,
    videos: int,
    viewers: int | None = None,
    *,
    population: Population | None = None,
    model: Population = MODEL,
    studies: int = 40,
    seed: int = 0,
    advance: Advance = no_progress,
) -> pd.DataFrame:
    """For one condition, each statistic's typical value and the half-width of its 95% interval.

    `videos` counts distinct videos, and `viewers` the people who see each one (everyone, by default).
    They are assigned as the experiment assigns them.
    `half_width` is the median over simulated studies, and nine in ten stay under `half_width_90`.
    """
    viewers = people if viewers is None else viewers
    check_size(people, videos, viewers)
    if not 1 <= studies <= 10_000 or seed < 0:
        raise UserError(f"Simulate 1 to 10,000 studies with a seed from 0, not {studies:,} with seed {seed}.")
    rng = np.random.default_rng(seed)
    found = []
    for study in range(studies):
        trials = simulate_trials(rng, people, videos, viewers, population=population, models=[model])
        found.append(estimate_study(trials, seed + study))
        advance(1 / studies)
    estimates = pd.concat(found)
    estimates["half"] = (estimates["high"] - estimates["low"]) / 2
    each = estimates.groupby(level=[0, 1])
    table = pd.DataFrame(
        {
            "value": each["value"].median(),
            "half_width": each["half"].median(),
            "half_width_90": each["half"].quantile(0.9),
            "defined": each["half"].count() / studies,
        }
    ).loc[list(STATISTICS)]
    size = {"people": people, "videos": videos, "viewers": viewers, "trials_each": videos * viewers / people}
    named = pd.DataFrame(size | {"statistic": list(STATISTICS.values())})
    return named.join(table.reset_index(drop=True))


def check_size(people: int, videos: int, viewers: int) -> None:
    if not 1 <= people <= MOST_PEOPLE:
        raise UserError(f"Plan for 1 to {MOST_PEOPLE:,} people, not {people:,}.")
    if not 1 <= viewers <= people:
        raise UserError(f"Each video can have 1 to {people} viewers, not {viewers}.")
    if videos * viewers < 4 * people:
        raise UserError(
            f"{videos} videos with {viewers} viewers each give {people} people under 4 trials each."
        )
    if videos * viewers > MOST_TRIALS:
        raise UserError(f"That is {videos * viewers:,} trials; plan simulates at most {MOST_TRIALS:,}.")
