"""How often the 95% intervals of `analyze` hold the truth, on simulated observers.

The true values come from quadrature and from very large simulated studies, not from the code under test.
"""

import argparse
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import ndtr
from scipy.stats import spearmanr

from analysis.stats.planning import estimate_study
from analysis.stats.results import analyze
from analysis.stats.simulation import Population, simulate_trials
from pathtracker.cli.common import print_table

MODEL = Population(accuracy=0.8, shared=0.3, spread=0.0)
SEEDED = replace(MODEL, spread=0.15)


@dataclass(frozen=True)
class Design:
    people: int
    videos: int
    viewers: int
    population: Population = Population()
    remark: str = ""


DESIGNS = [
    Design(20, 500, 20),
    Design(5, 500, 5),
    Design(20, 500, 20, Population(shared=0.0, spread=0.0), ", independent errors"),
    Design(20, 500, 5),
    Design(10, 500, 1),
    Design(10, 160, 10),
    Design(25, 72, 25),
    Design(25, 40, 25),
    Design(5, 40, 5),
]


def true_kappa(rng: np.random.Generator, *populations: Population) -> float:
    ease, weight = np.polynomial.hermite_e.hermegauss(60)
    first, second = (
        ndtr(-(p.abilities(rng, 100_000)[:, None] + np.sqrt(p.shared) * ease) / np.sqrt(1 - p.shared))
        for p in populations
    )
    a, b, both = (errs @ weight / weight.sum() for errs in (first, second, first * second))
    observed, expected = 1 - a - b + 2 * both, a * b + (1 - a) * (1 - b)
    return float(np.mean((observed - expected) / (1 - expected)))


def correlations(x: np.ndarray, y: np.ndarray, sign: np.ndarray) -> list[float]:
    """Within-label, Pearson and Spearman. x and y are the evidence for the right answer, around 0."""
    return [
        np.corrcoef(sign * (x - x.mean()), sign * (y - y.mean()))[0, 1],
        np.corrcoef(sign * x, sign * y)[0, 1],
        spearmanr(sign * x, sign * y).statistic,
    ]


def truths(rng: np.random.Generator, design: Design) -> dict[tuple[str, str], float]:
    people, videos = design.population, 3000
    sign, found = np.resize([1, -1], videos), []
    for _ in range(300):
        ease = rng.standard_normal(videos)
        shares = []
        for _ in range(2):
            viewers = (
                np.arange(videos)[:, None] // 2 * design.viewers + np.arange(design.viewers)
            ) % design.people
            ability = people.abilities(rng, design.people)[viewers]
            shares.append((people.evidence(rng, ability, ease[:, None]) > 0).mean(axis=1) - 0.5)
        scores = [ndtr(model.evidence(rng, model.abilities(rng, 1), ease)) - 0.5 for model in (MODEL, SEEDED)]
        found.append([correlations(shares[0], other, sign) for other in (*scores, shares[1])])
    model, seeded, reliability = np.mean(found, axis=0)
    truth = {}
    for name, population, values in (
        ("simulated", people, np.sqrt(reliability.clip(min=0))),
        ("model-1-seed0", MODEL, model),
        ("model-2 (3 seeds)", SEEDED, seeded),
    ):
        truth[name, "accuracy"] = population.accuracy
        truth[name, "error_consistency"] = true_kappa(rng, people, population)
        metrics = [(name, metric) for metric in ("pearson_within_label", "pearson", "spearman")]
        truth |= dict(zip(metrics, values, strict=True))
    return truth


def coverage(design: Design, studies: int) -> pd.Series:
    rng = np.random.default_rng([design.people, design.videos, design.viewers])
    truth = pd.Series(truths(rng, design))
    if not design.population.shared:
        # A ceiling of zero is undefined, so there is no true value to cover.
        truth["simulated", "pearson_within_label"] = np.nan
    covered = []
    for study in range(studies):
        trials = simulate_trials(
            rng,
            design.people,
            design.videos,
            design.viewers,
            population=design.population,
            models=[MODEL, SEEDED],
            seeds=3,
        )
        trials = trials[~trials["observer"].isin(["model-1-seed1", "model-1-seed2"])]
        found = estimate_study(trials, seed=study).reindex(truth.index)
        inside = (found["low"] <= truth) & (truth <= found["high"])
        covered.append(inside.astype(float).where(found["low"].notna() & truth.notna()))
    return pd.concat(covered, axis=1).mean(axis=1)


def false_alarms(studies: int) -> pd.Series:
    """How often each test gives p < 0.05 where there is no effect: 24 people, 6 conditions of 24 videos."""
    rng, found = np.random.default_rng(0), []
    for study in range(studies):
        lengths = []
        for frames in (32, 64):
            trials = simulate_trials(rng, 12, 24, models=[MODEL, MODEL], conditions=["1", "15", "26"])
            video = pd.factorize(trials["stimulus"])[0]
            lengths.append(
                trials.assign(
                    observer=trials["observer"].str.replace("sim", f"sim{frames}"),
                    stimulus=trials["stimulus"] + f"-{frames}",
                    condition=trials["condition"] + f"-{frames}",
                    distractors=trials["condition"].astype(int),
                    frames=frames,
                    crossings=rng.poisson(0.7, video.max() + 1)[video],
                )
            )
        results = analyze(pd.concat(lengths), resamples=200, seed=study)
        tests = results.tests.query("observer == 'simulated' and test != 'above_chance'")
        found += [
            tests.set_index("test")["p"],
            results.comparisons.set_index("metric")["p"].add_prefix("paired "),
        ]
    return (pd.concat(found) < 0.05).groupby(level=0, sort=False).mean()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=50, help="per design; 500 gives ±2 points")
    options = parser.parse_args()
    table = pd.concat([coverage(design, options.studies) for design in DESIGNS], axis=1)
    print(f"Coverage in percent, over {options.studies} studies of people × videos × viewers per video")
    print_table(
        ["observer", "statistic", *(f"{d.people}×{d.videos}×{d.viewers}{d.remark}" for d in DESIGNS)],
        ([*name, *("-" if np.isnan(x) else f"{100 * x:.1f}" for x in row)] for name, row in table.iterrows()),
    )
    print("\nTests that reject a true null at 5%, in percent")
    rates = false_alarms(options.studies // 2)
    print_table(["test", "rejected"], ([name, f"{100 * rate:.1f}"] for name, rate in rates.items()))


if __name__ == "__main__":
    main()
