import numpy as np
import pandas as pd
import pytest

from analysis import Population, analyze, simulate_trials


@pytest.fixture(scope="session")
def study():
    """Makes a table of participants and two models, of which only model-1 finds the same videos hard."""

    def make(people=8, videos=60, viewers=None, kind="human", seed=0, crossings=False, **options):
        options.setdefault("models", [Population(0.8, 0.6, 0.1), Population(0.8, 0.0, 0.1)])
        table = simulate_trials(np.random.default_rng(seed), people, videos, viewers, **options)
        table = table.drop(columns="correct").replace({"kind": {"simulated": kind}})
        if crossings:
            video = pd.factorize(table.stimulus)[0]
            # So that every figure is drawn: hard videos have more encounters, and participants give ratings.
            errors = (table.response != table.label).groupby(video).mean()
            encounters = (
                9 * (errors.rank(method="first") - 1) // videos // len(set(table.condition))
            ).to_numpy()
            rating = pd.Series(1 + video % 4).where(table.kind != "model")
            table = table.assign(crossings=video % 3, encounters=encounters[video], confidence=rating)
        return table.assign(observer=table.observer.str.replace("sim-", "p"))

    return make


@pytest.fixture(scope="session")
def twenty_runs(study):
    """25 people, and 20 runs whose long names differ in the middle and at the end."""
    table = study(people=25, models=[Population()] * 20, crossings=True).drop(columns=["model", "seed"])
    runs = [(lr, seed) for lr in (0.001, 0.003, 0.0003, 1e-05) for seed in range(5)]
    names = [f"r2plus1d-kinetics-fast-lr{lr}-balanced-14d-64f-seed{seed}" for lr, seed in runs]
    table = table.replace({"observer": {f"model-{i}": name for i, name in enumerate(names, start=1)}})
    return table.assign(design="original", distractors=15, frames=32)


@pytest.fixture(scope="session")
def answers():
    """Makes a table from strings of right (1) and wrong (0) answers; a dot is an unseen video."""

    def make(**observers):
        rows = [
            (name, "model" if name.startswith("m") else "human", f"v{video}", video % 2, int(answer))
            for name, sequence in observers.items()
            for video, answer in enumerate(sequence)
            if answer != "."
        ]
        return pd.DataFrame(rows, columns=["observer", "kind", "stimulus", "label", "correct"])

    return make


@pytest.fixture(scope="session")
def quick():
    return lambda sources, **options: analyze(sources, resamples=200, **options)


@pytest.fixture(scope="session")
def row():
    """Finds the one row of a table with these values; the condition is `all` unless given."""

    def find(table, observer, **values):
        values = {"observer": observer} | ({"condition": "all"} if "condition" in table else {}) | values
        rows = table[(table[list(values)] == pd.Series(values)).all(axis=1)]
        assert len(rows) == 1
        return rows.iloc[0]

    return find
