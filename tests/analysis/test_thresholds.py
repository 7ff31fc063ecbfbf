"""Thresholds, on simulated observers whose own are known."""

import math
from pathlib import Path

import numpy as np
import pandas as pd
import psignifit
import pytest
from psychophysics import FIXED, STEPS, Observers

from analysis import thresholds_figure, write_report
from analysis.report.findings import findings
from analysis.stats.thresholds import fitted_accuracy

SPEEDS = FIXED["speed"]


def scoring(name, accuracies, levels=SPEEDS, factor="speed", n=100):
    """A model with exactly these accuracies."""
    level, video = np.indices((len(levels), n)).reshape(2, -1)
    value = np.array(levels)[level]
    return pd.DataFrame(
        {
            "observer": name,
            "kind": "model",
            "stimulus": [f"{factor}{v}-{i}" for v, i in zip(value, video, strict=True)],
        }
        | {"condition": [f"{factor}{v}" for v in value], factor: value, "label": video % 2}
        | {"correct": video < np.round(n * np.array(accuracies))[level]}
    )


def test_the_fit_agrees_with_psignifit(quick):
    table = Observers(lapse=0.04).table(np.random.default_rng(0), 1, 1500, STEPS["speed"])
    ours = quick(table).thresholds.iloc[0]
    counts = table.groupby("speed")["correct"].agg(["sum", "size"]).reset_index()
    # Its functions rise, so it gets the slowness. Our trials are not overdispersed.
    data = np.column_stack([-np.log(counts["speed"]), counts["sum"], counts["size"]])
    theirs = psignifit.psignifit(
        data, experiment_type="2AFC", fixed_parameters={"eta": 0}, estimate_type="mean"
    )
    threshold = float(np.exp(-theirs.threshold(0.75, return_ci=False)))
    low, high = np.exp(-np.array(theirs.confidence_intervals["threshold"]["0.95"]))[::-1]
    assert ours.threshold == pytest.approx(threshold, rel=0.03)
    assert 0.9 < (ours.high / ours.low - 1) / (high / low - 1) < 1.4
    assert ours.lapse == pytest.approx(theirs.parameter_estimate["lambda"], abs=0.015)
    curve = fitted_accuracy(ours, counts["speed"].to_numpy(), 0.5)
    np.testing.assert_allclose(curve, theirs.proportion_correct(data[:, 0]), atol=0.02)
    assert fitted_accuracy(ours, ours.threshold, 0.5) == pytest.approx(0.75)


@pytest.mark.parametrize(
    ("people", "trials", "layout", "studies"),
    [(1, 100, "fixed", 160), (1, 60, "staircase", 160), (20, 100, "fixed", 80), (12, 60, "staircase", 48)],
)
def test_intervals_cover_known_thresholds(monkeypatch, people, trials, layout, studies):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "benchmarks")
    from threshold_coverage import summary, thresholds

    found = summary(thresholds(people, trials, layout, studies, seed=0))
    assert found["covered"] >= 92 and found["threshold given"] >= 75 and abs(found["median bias"]) < 10


def test_flat_observers_seldom_get_a_threshold(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "benchmarks")
    from threshold_coverage import by_luck

    assert by_luck(1, 100, "fixed", 200, seed=0, accuracy=0.78)["threshold given"] <= 5
    assert by_luck(12, 60, "staircase", 40, seed=0, accuracy=0.78)["threshold given"] <= 20
    # One short staircase cannot tell them from others, so its interval must allow that there is none.
    assert by_luck(1, 60, "staircase", 200, seed=0, accuracy=0.78)["with an upper end"] <= 5


def test_a_staircase_with_an_unreliable_fall_says_so(quick):
    table = scoring("p1", [0.9, 0.8, 0.8, 0.7, 0.6], n=16).assign(kind="human")
    assert set(quick(table).thresholds["status"]) == {"unclear"}
    (said,) = [text for text in findings(quick(table.assign(staircase="speed"))) if "falls to" in text]
    assert "or more); accuracy does not fall reliably" in said


def test_a_cliff_may_lie_anywhere_between_two_levels(quick):
    table = scoring("m", [0.98, 0.98, 0.98, 0.5, 0.5, 0.5], (1, 1.3, 1.6, 2, 2.55, 3.2), n=1000)
    (found,) = quick(table).thresholds.itertuples()
    assert (found.low, found.high) == pytest.approx((1.6, 2))


def test_accuracy_that_settles_above_chance_does_not_pull_the_interval_away(quick):
    levels = np.array([1, 1.3, 1.6, 2, 2.55, 3.2, 4])
    table = scoring("m", 0.65 + 0.33 / (1 + 2.3 * (levels / 2) ** 6), levels, n=1000)
    (found,) = quick(table).thresholds.itertuples()
    assert found.low < 2 < found.high < 2.55


def test_accuracy_below_chance_is_short_of_a_threshold(quick):
    (found,) = quick(scoring("m", [0.2] * 5)).thresholds.itertuples()
    assert (found.status, found.high) == ("below", 0.5)


def test_no_range_is_given_below_zero_encounters(quick):
    (found,) = quick(scoring("m", [0.5] * 3, (0, 4, 8), "encounters")).thresholds.itertuples()
    assert found.status == "below" and math.isnan(found.low) and math.isnan(found.high)


def test_the_figure_labels_accuracies_below_chance(quick):
    panel = thresholds_figure(quick(scoring("m", [1, 0.9, 0.7, 0.5, 0]))).axes[0]
    assert {"0", "25", "50"} <= {label.get_text() for label in panel.get_yticklabels()}


def test_what_the_levels_do_not_bracket_has_no_threshold(quick):
    models = {
        "perfect": [1] * 5,
        "good": [1, 0.98, 0.95, 0.9, 0.84],
        "guessing": [0.5] * 5,
        "poor": [0.66, 0.6, 0.55, 0.5, 0.5],
        "flat": [0.77, 0.74, 0.76, 0.75, 0.73],
        "peaked": [0.5, 0.7, 0.98, 0.7, 0.5],
        "falling": [1, 0.9, 0.75, 0.55, 0.5],
    }
    results = quick([scoring(name, accuracies) for name, accuracies in models.items()])
    table = results.thresholds.set_index("observer").loc[list(models)]
    assert list(table["status"]) == ["above", "above", "below", "below", "unclear", "unclear", "measured"]
    assert table["threshold"].notna().tolist() == [False] * 6 + [True]
    assert table.loc["falling", "threshold"] == pytest.approx(1.5, abs=0.06)
    assert table.loc[["perfect", "guessing"], ["low", "high"]].to_numpy().tolist() == [
        [4, math.inf],
        [0, 0.5],
    ]
    (said,) = [text for text in findings(results) if text.startswith("Threshold")]
    assert "down to 75% for good and perfect" in said and "up to 75% for guessing and poor" in said


@pytest.mark.parametrize(
    ("factor", "levels"),
    [
        ("encounters", (0, 3, 8)),
        ("distractors", (1, 14, 40)),
        ("frames", (32, 64, 128)),
        ("targets", (1, 2, 4)),
        ("occluders", (0, 2, 4)),
    ],
)
def test_every_factor_with_three_levels_has_a_threshold(quick, factor, levels):
    table = scoring("m", [0.95, 0.75, 0.56], levels, factor, n=400)
    (found,) = quick(table).thresholds.itertuples()
    assert (found.factor, found.scope) == (factor, "all")
    assert found.low < levels[1] < found.high and found.threshold == pytest.approx(levels[1], rel=0.1)


def test_other_settings_are_held_equal(quick):
    def at(frames, accuracies, levels=SPEEDS):
        table = scoring("m", accuracies, levels)
        return table.assign(
            frames=frames, stimulus=table.stimulus + f"-{frames}", condition=table.condition + f"-{frames}"
        )

    tables = [at(32, [1, 1, 0.95, 0.75, 0.55]), at(64, [0.95, 0.75, 0.6, 0.5, 0.5])]
    table = quick(tables).thresholds
    assert dict(zip(table["scope"], table["threshold"], strict=True)) == {
        "32 frames": pytest.approx(2.5, rel=0.07),
        "64 frames": pytest.approx(1, rel=0.07),
    }
    assert quick(at(32, [1, 0.5], (1, 2))).thresholds.empty


def test_conditions_with_levels_of_their_own_stay_apart(quick):
    cued, uncued = scoring("m", [1, 1, 0.95, 0.75, 0.55]), scoring("m", [0.95, 0.75, 0.6, 0.5, 0.5])
    results = quick(
        [cued.assign(condition="cued", stimulus=cued.stimulus + "c"), uncued.assign(condition="uncued")]
    )
    assert results.thresholds["scope"].tolist() == ["cued", "uncued"]


def test_levels_of_any_size_are_binned(quick):
    observers, levels = Observers(), np.geomspace(0.5, 4, 3000)
    table = observers.table(np.random.default_rng(0), 1, 3000, levels).drop(columns="condition")
    results = quick(table)
    assert results.thresholds.threshold[0] == pytest.approx(observers.threshold(), rel=0.06)
    assert results.psychometric["value"].nunique() == 40


def test_people_and_models_share_a_series_in_the_report(quick, tmp_path):
    observers = Observers(spread=0.6)
    people = observers.table(np.random.default_rng(0), 8, 100, SPEEDS).assign(frame_rate=30)
    results = quick([people, scoring("perfect", [1] * 5)])
    page = write_report(results, tmp_path)
    table = pd.read_csv(tmp_path / "thresholds.csv")
    assert list(table)[:5] == ["observer", "factor", "threshold", "low", "high"]
    assert table["observer"].tolist() == ["simulated", *(f"sim-{i}" for i in range(8)), "perfect"]
    assert (
        set(table["scope"]) == {"all"} and table.low[0] < observers.threshold(mean_curve=True) < table.high[0]
    )
    text = page.read_text("utf-8")
    assert f"falls to 75% at {table.threshold[0]:.3g}" in text and "none found (4 or more)" in text
    assert 'href="thresholds.pdf"' in text
    write_report(results, tmp_path, overwrite=True)
