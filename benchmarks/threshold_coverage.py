"""How often the intervals of thresholds, and of the area under the type 2 ROC curve, hold the truth."""

import argparse
import sys
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

from analysis.stats.confidence import area_under_roc, with_placements
from analysis.stats.curves import Grid
from analysis.stats.group_curves import Answers
from analysis.stats.verdicts import MEASURED, group_verdict
from analysis.trials.series import Axis
from pathtracker.cli.common import print_table

sys.path.append(str(Path(__file__).parents[1] / "tests" / "oracles"))
from psychophysics import FIXED, SHAPES, STEPS, Observers, ratings, true_area

# Observers, trials of each, and how they get their levels.
SINGLE = {
    "one observer, 5 levels × 20": (1, 100, "fixed"),
    "one observer, 5 levels × 1,000": (1, 5000, "fixed"),
    "one observer, staircase of 60": (1, 60, "staircase"),
    "one observer, staircase of 200": (1, 200, "staircase"),
}
GROUPS = {
    "3 seeds, 5 levels × 200": (3, 1000, "fixed"),
    "20 people, 5 levels × 20": (20, 100, "fixed"),
    "40 people, one level each × 40": (40, 40, "between"),
    "5 people, staircases of 60": (5, 60, "staircase"),
    "20 people, staircases of 60": (20, 60, "staircase"),
    "20 identical people, staircases of 60": (20, 60, "identical"),
    "100 people, staircases of 60": (100, 60, "staircase"),
}
STEERED = ("staircase", "identical")
Study = tuple[Observers, np.ndarray, Answers]  # With the levels that were visited.


def draw_observers(rng: np.random.Generator, number: int) -> Observers:
    """Each factor and shape in turn, with a threshold, slope and lapse rate at random."""
    factor, shape = list(product(FIXED, SHAPES))[number % 8]
    place, width = rng.uniform(1, 2.6), rng.uniform(0.25, 0.8)
    if factor == "encounters":
        place, width = rng.uniform(2.5, 6), rng.uniform(1.2, 3.5)
    return Observers(factor, shape, place, width, lapse=rng.uniform(0, 0.06), videos=0.6)


def draw_studies(people: int, trials: int, layout: str, studies: int, seed: int, **traits) -> Iterator[Study]:
    rng, varied = np.random.default_rng(seed), people > 1 and layout != "identical"
    layout = "staircase" if layout in STEERED else layout
    for number in range(studies):
        observers = replace(draw_observers(rng, number), spread=0.6 if varied else 0, **traits)
        levels = np.array((STEPS if layout == "staircase" else FIXED)[observers.factor], dtype=float)
        person, level, video, correct = observers.answers(rng, people, trials, levels, layout)
        visited, level = np.unique(level, return_inverse=True)
        yield observers, levels[visited], Answers(correct * 1.0, person, video, level)


@cache
def grid_for(factor: str, levels: tuple[float, ...]) -> tuple[Grid, Axis]:
    axis = Axis(factor, levels[0], levels[-1])
    return Grid.whole(axis.position(np.array(levels)), 0.5), axis


def thresholds(
    people: int, trials: int, layout: str, studies: int, seed: int, floor: float = 0.5
) -> pd.DataFrame:
    """For each study: whether the interval held the truth, and the estimate's ratio to it if there is one."""
    found, steered = [], layout in STEERED
    for observers, levels, answers in draw_studies(people, trials, layout, studies, seed, floor=floor):
        row = group_verdict(*grid_for(observers.factor, tuple(levels)), answers, steered)
        truth = observers.threshold(mean_curve=not steered)
        held = row.get("low", np.nan) <= truth <= row.get("high", np.nan)
        ratio = row["threshold"] / truth if row["status"] == MEASURED else np.nan
        found.append((observers.factor, observers.shape, held, ratio))
    return pd.DataFrame(found, columns=["factor", "shape", "held", "ratio"])


def by_luck(
    people: int, trials: int, layout: str, studies: int, seed: int, accuracy: float
) -> dict[str, float]:
    """For observers who have this accuracy, above 75%, at every level, and so have no threshold."""
    flat = draw_studies(people, trials, layout, studies, seed, shape="flat", floor=accuracy)
    rows = pd.DataFrame(
        group_verdict(*grid_for(observers.factor, tuple(levels)), answers, layout in STEERED)
        for observers, levels, answers in flat
    )
    given = rows["status"] == MEASURED
    return {
        "threshold given": 100 * given.mean(),
        "with an upper end": 100 * (given & (rows["high"] < np.inf)).mean(),
    }


def summary(studies: pd.DataFrame) -> dict[str, float]:
    given = studies.dropna()
    return {
        "covered": 100 * studies["held"].mean(),
        "threshold given": 100 * len(given) / len(studies),
        "covered where given": 100 * given["held"].mean(),
        "median bias": 100 * (given["ratio"].median() - 1),
    }


def area_coverage(people: int, trials: int, layout: str, studies: int, seed: int) -> float:
    rng, held = np.random.default_rng([seed, 1]), []
    for _, _, (correct, unit, scene, level) in draw_studies(people, trials, layout, studies, seed):
        insight = rng.uniform(0, 1.5)
        rows = {
            "observer": unit,
            "stratum": level,
            "correct": correct,
            "sure": ratings(rng, correct, insight),
        }
        placed = with_placements(pd.DataFrame(rows | {"confidence_levels": 4}))
        row = area_under_roc(placed["won"].to_numpy(), placed["weight"].to_numpy(), correct, unit, scene)
        held.append(row.get("low", np.nan) <= true_area(insight) <= row.get("high", np.nan))
    return 100 * float(np.mean(held))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=300)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--only", default="", help="only the layouts whose name holds this")
    parser.add_argument("--confidence", action="store_true", help="measure the area instead of thresholds")
    parser.add_argument("--floor", type=float, default=0.5, help="the accuracy at which the curves settle")
    parser.add_argument("--flat", type=float, help="observers have this accuracy at every level")
    options = parser.parse_args()
    layouts = {name: layout for name, layout in (SINGLE | GROUPS).items() if options.only in name}
    found = {}
    for name, layout in layouts.items():
        if options.flat:
            found[name] = by_luck(*layout, options.studies, options.seed, options.flat)
        elif not options.confidence:
            found[name] = summary(thresholds(*layout, options.studies, options.seed, options.floor))
        elif layout[1] <= 100 and layout[2] in ("fixed", "staircase"):
            found[name] = {"covered": area_coverage(*layout, options.studies, options.seed)}
    rows = [[name, *(f"{value:.1f}" for value in row.values())] for name, row in found.items()]
    print_table(["percent", *next(iter(found.values()))], rows)


if __name__ == "__main__":
    main()
