"""A staircase steers everyone to one accuracy, and only the strong reach its hard levels."""

import numpy as np
import pandas as pd
import pytest
from psychophysics import STEPS, Observers

from analysis import Exclusions, thresholds_figure, write_report
from analysis.report.findings import findings

PEOPLE = Observers(spread=1, videos=0.5)


@pytest.fixture(scope="module")
def table():
    return PEOPLE.table(np.random.default_rng(0), 30, 60, STEPS["speed"], "staircase")


@pytest.fixture(scope="module")
def model(table):
    """Right on every video up to speed 2, and on half of the others."""
    videos = table.drop_duplicates("stimulus").assign(observer="m", kind="model", staircase="")
    return videos.assign(correct=(videos.speed <= 2) | (videos.label == 1))


@pytest.fixture(scope="module")
def results(quick, table, model):
    return quick([table, model])


def test_the_threshold_is_the_typical_persons_and_not_that_of_the_pooled_answers(table, results, row):
    # Pooled, the hard levels look far easier than they are for a typical person.
    assert table.loc[table.speed == 2.52, "correct"].mean() > PEOPLE.accuracy(2.52, 0, 0.5, 0.03) + 0.05
    found = row(results.thresholds, "simulated")
    assert found.low < PEOPLE.threshold() < found.high < 2 * found.low
    assert "simulated" not in set(results.psychometric["observer"])


def test_people_have_no_accuracy_by_level_and_no_agreement(results, tmp_path):
    people = results.accuracy[results.accuracy["kind"] == "simulated"]
    assert set(people["condition"]) == {"staircase on speed", "all"}
    assert results.agreement.empty and results.consistency.isna().all(axis=None)
    said = " ".join(findings(results))
    assert "no measure of skill" in said and "Agreement is not measured" in said
    assert 'id="thresholds"' in write_report(results, tmp_path).read_text("utf-8")


def test_a_model_is_scored_on_the_trials_that_people_had(table, model, results, row):
    sat = table[["stimulus"]].merge(model)["correct"].mean()
    assert row(results.accuracy, "m").shared_accuracy == pytest.approx(sat)


@pytest.mark.parametrize("factor", ["speed", "encounters"])
def test_the_steered_factor_is_not_tested(quick, factor):
    """Right answers lead to hard levels, so there would be a slope even where the level has no effect."""
    table = Observers(factor, width=1e6).table(np.random.default_rng(0), 10, 40, STEPS[factor], "staircase")
    results = quick(table.assign(crossings=table.stimulus.str[1:].astype(int) % 3))
    tests = results.tests.set_index("test")
    assert pd.isna(tests.loc[factor, "estimate"]) and "staircase" in tests.loc[factor, "note"]
    assert tests.loc["crossings", "estimate"] == pytest.approx(0, abs=0.1)
    assert results.crossings.empty and results.encounters.empty


def test_other_trials_of_the_same_people_are_analysed_as_if_alone(quick, table):
    fixed = PEOPLE.table(np.random.default_rng(1), 30, 40, (1, 2)).assign(frames=32)
    fixed = fixed.assign(stimulus="f" + fixed.stimulus, condition="fixed-" + fixed.condition)
    alone, together = quick(fixed), quick(pd.concat([fixed, table.assign(frames=64)]))
    pd.testing.assert_frame_equal(together.agreement, alone.agreement)
    slopes = [
        found.tests.loc[found.tests["test"] == "speed", ["estimate", "p"]].to_numpy()
        for found in (alone, together)
    ]
    np.testing.assert_allclose(*slopes)


def test_staircases_that_differ_in_another_setting_stay_apart(quick, table):
    behind = table.assign(stimulus="o" + table.stimulus, condition="o" + table.condition, occluders=2)
    results = quick(pd.concat([table.assign(occluders=0), behind]).query("observer < 'sim-12'"))
    assert [c.name for c in results.conditions] == ["staircase on speed", "staircase on speed, 2 occluders"]
    assert set(results.thresholds["scope"]) == {"all", "2 occluders"}


def test_a_minimum_accuracy_removes_only_those_whom_the_staircase_could_not_steer(quick):
    rng = np.random.default_rng(0)
    able = Observers(spread=0.5).table(rng, 10, 60, STEPS["speed"], "staircase")
    guesser = Observers(place=0.01).table(rng, 1, 60, STEPS["speed"], "staircase").assign(observer="guesser")
    assert (able.groupby("observer")["correct"].mean() < 0.8).any()
    table = pd.concat([able, guesser])
    assert quick(table, exclusions=Exclusions(min_accuracy=0.8)).left_out["observer"].tolist() == ["guesser"]
    assert quick(table).thresholds.set_index("observer").loc["guesser", "status"] == "below"


def test_another_experiments_staircase_needs_no_factors_name_and_no_condition(quick):
    table = Observers().table(np.random.default_rng(0), 1, 120, STEPS["speed"], "staircase")
    table["correct"] = table["correct"].mask(table.index == 5)
    results = quick(table.drop(columns="condition").assign(staircase=1))
    assert [condition.name for condition in results.conditions] == ["staircase"]
    assert set(results.accuracy["missing"]) == {1}
    assert results.thresholds.low[0] < Observers().threshold() < results.thresholds.high[0]
    assert "Thresholds" in thresholds_figure(results).texts[0].get_text()
