"""How often the intervals of `analyze` hold the truth, and its tests reject a true null, on each preset."""

import argparse
from collections.abc import Iterator
from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
from simulated_observers import ACCOUNTS, Observers
from simulated_studies import PEOPLE, Layout, draw_panels, trial_table, true_values

from analysis.stats.agreement import FEWEST_RESAMPLES, Measures, by_seed, combine, measure_agreement
from analysis.stats.effects import ABOVE_CHANCE, effects_table
from analysis.stats.measure import KAPPA, METRICS, WITHIN
from analysis.stats.regression import group_accuracy
from analysis.trials.conditions import ALL, Condition
from analysis.trials.observers import Group, split_by_group
from analysis.trials.panel import Panel
from pathtracker.cli.common import print_table
from webexp.study.presets import PRESETS

# A staircase's trials are in no agreement. threshold_coverage.py measures their intervals.
SET_LEVELS = {name: preset for name, preset in PRESETS.items() if not preset.staircase}
LAYOUTS = {name: Layout(preset) for name, preset in SET_LEVELS.items()} | {
    "agreement-0.1.0": Layout(PRESETS["agreement"], scattered=True),
    "pilot-5-viewers": Layout(replace(PRESETS["pilot"], viewers=5)),
}
ACCURACIES = (0.75, 0.85, 0.93)
MODEL, GOOD_MODEL, SEEDS = "model at 80%", "model at 93%", "three seeds"
# A twin is another draw of the same model, so a paired test between the two has nothing to find.
RUNS = {
    MODEL: ["model", "twin"],
    GOOD_MODEL: ["good", "good twin"],
    SEEDS: ["seed 0", "seed 1", "seed 2"],
}
# Whether the row is of one condition or `all`, the observer, the statistic, and its value and interval.
Estimate = tuple[str, str, str, float, float, float]
NULL = "null: "  # Marks a statistic whose true value is 0. Its interval leaves 0 out just when p < 0.05.


def agreement_estimates(measures: list[dict[str, Measures]], scope: str) -> Iterator[Estimate]:
    def draws(runs: list[str], metric: str):
        members = dict(zip(runs, runs, strict=True))
        return combine([by_seed(condition, members, metric) for condition in measures]).draws

    observers = {PEOPLE: [PEOPLE], MODEL: ["model"], GOOD_MODEL: ["good"], SEEDS: RUNS[SEEDS]}
    for (observer, runs), metric in product(observers.items(), METRICS):
        if found := draws(runs, metric):
            yield scope, observer, metric, found.value, *found.interval()
    for observer, metric in product((MODEL, GOOD_MODEL), (KAPPA, WITHIN)):
        first, second = (draws([run], metric) for run in RUNS[observer])
        if first and second and scope == ALL:
            value, spread = first.lead_over(second)
            half = spread.half_width
            yield scope, observer, f"{NULL}paired {metric}", value, value - half, value + half


def accuracy_estimates(trials: pd.DataFrame, groups: list[Group], panels: list[Panel]) -> Iterator[Estimate]:
    for group, rows in split_by_group(trials, groups):
        yield ALL, group.name, "accuracy", *group_accuracy(rows)
        if len(panels) > 1:
            for _, part in rows.groupby("condition", observed=True):
                yield "one", group.name, "accuracy", *group_accuracy(part)
    conditions = [Condition(panel.condition) for panel in panels]
    for test in effects_table(trials, groups, conditions).dropna(subset="estimate").itertuples():
        values = np.array([test.estimate, test.low, test.high])
        if test.test == ABOVE_CHANCE:
            yield "one" if len(panels) > 1 else ALL, test.observer, ABOVE_CHANCE, *(values + 0.5)
        else:
            yield ALL, test.observer, NULL + test.test, *values


def simulate(layout: Layout, account: str, accuracy: float, studies: int, seed: int) -> pd.DataFrame:
    """For each statistic: how many intervals there were, the percent that held the truth, and the bias."""
    errors = ACCOUNTS[account]
    people = Observers(errors, accuracy)
    models = {
        MODEL: Observers(errors, 0.8, sway=0.74, variety=0),
        GOOD_MODEL: Observers(errors, 0.93, sway=0.9, variety=0),
        SEEDS: Observers(errors, 0.8, sway=0.74, variety=0.5),
    }
    runs = {run: models[name] for name in models for run in RUNS[name]}
    groups = [
        Group(PEOPLE, "simulated", {f"p{i}": f"p{i}" for i in range(layout.preset.people)}),
        Group(SEEDS, "model", {run: run for run in RUNS[SEEDS]}),
    ]
    rng = np.random.default_rng([seed, list(ACCOUNTS).index(account), round(100 * accuracy)])
    found: list[Estimate] = []
    for _ in range(studies):
        panels = draw_panels(rng, layout, people, runs)
        measures = measure_agreement(panels, groups[0], FEWEST_RESAMPLES, int(rng.integers(2**32))).measures
        found += agreement_estimates(measures, ALL)
        if len(panels) > 1:
            for condition in measures:
                found += agreement_estimates([condition], "one")
        found += accuracy_estimates(trial_table(rng, layout, panels, groups), groups, panels)

    table = pd.DataFrame(found, columns=["scope", "observer", "statistic", "value", "low", "high"])
    true = true_values(layout, people, models)
    true |= {(group.name, ABOVE_CHANCE): true[group.name, "accuracy"] for group in groups}
    keys = zip(table["observer"], table["statistic"], strict=True)
    truth = np.array([0 if statistic.startswith(NULL) else true[name, statistic] for name, statistic in keys])
    covered = ((table["low"] <= truth) & (truth <= table["high"])).astype(float).where(table["low"].notna())
    table = table.assign(covered=covered, error=table["value"] - truth)
    each = table.groupby(["scope", "observer", "statistic"], sort=False)
    columns = {"intervals": each["covered"].count(), "coverage": 100 * each["covered"].mean()}
    return pd.DataFrame(columns | {"bias": each["error"].mean()}).reset_index()


def print_results(table: pd.DataFrame) -> None:
    """One line for each statistic: its coverage at each accuracy, and its worst under any one account."""
    lines = []
    for names, rows in table.groupby(["scope", "observer", "statistic"], sort=False):
        percents = [
            *rows.groupby("accuracy")["coverage"].mean(),
            rows["coverage"].min(),
            rows["coverage"].max(),
        ]
        largest_bias = max(rows["bias"], key=abs)
        lines.append([*names, *(f"{percent:.1f}" for percent in percents), f"{largest_bias:+.3f}"])
    accuracies = [f"people at {accuracy:.0%}" for accuracy in ACCURACIES]
    print_table(["conditions", "observer", "statistic", *accuracies, "least", "most", "largest bias"], lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--presets", nargs="+", choices=LAYOUTS, default=list(SET_LEVELS))
    parser.add_argument("--accounts", nargs="+", choices=ACCOUNTS, default=list(ACCOUNTS))
    parser.add_argument(
        "--studies", type=int, default=20, help="per account and accuracy; 500 gives ±2 points"
    )
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--out", help="also write every figure to this CSV file")
    options = parser.parse_args()
    tables = []
    for preset in options.presets:
        table = pd.concat(
            simulate(LAYOUTS[preset], account, accuracy, options.studies, options.seed).assign(
                preset=preset, account=account, accuracy=accuracy
            )
            for account, accuracy in product(options.accounts, ACCURACIES)
        )
        print(f"\n{preset}: coverage in percent. For a null, the rest of 100 is the share of false alarms.")
        print_results(table)
        tables.append(table)
    if options.out:
        pd.concat(tables).to_csv(options.out, index=False)


if __name__ == "__main__":
    main()
