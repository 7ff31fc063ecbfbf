"""Videos that participants saw in several conditions, as at two frame rates."""

import numpy as np
import pandas as pd
import pytest
from statsmodels.stats.inter_rater import cohens_kappa

from analysis import Population
from analysis.figures.scatter import scatter_figure
from analysis.report.findings import findings

KAPPA = "error_consistency"


@pytest.fixture(scope="module")
def table(study):
    return study(people=8, videos=120, conditions=["c"])


@pytest.fixture(scope="module", params=["frame rates", "named conditions"])
def split(request, table, quick):
    """p1 to p4 are in `c-15fps`, and p5 to p8 in `c-5fps`."""
    models, people = table.query("kind == 'model'"), table.query("kind == 'human'")
    rate = np.where(people.observer <= "p4", 15, 5)
    if request.param == "frame rates":
        return quick([people.assign(frame_rate=rate), models])
    named = people.assign(condition=[f"c-{each}fps" for each in rate], frames=32)
    return quick([named, models.assign(condition="c-15fps"), models.assign(condition="c-5fps")])


def kappa(table, first, second):
    correct = table.assign(correct=table.label == table.response)
    correct = correct.pivot(index="stimulus", columns="observer", values="correct")[[first, second]].dropna()
    return cohens_kappa(pd.crosstab(correct[first], correct[second]).to_numpy(), return_results=False)


def test_a_model_is_compared_with_the_participants_of_every_condition(split, table, row):
    for person in ("p1", "p8", "model-2"):
        assert split.consistency.loc["model-1", person] == pytest.approx(kappa(table, "model-1", person))
    expected = np.mean([kappa(table, "model-1", f"p{number}") for number in range(5, 9)])
    assert row(split.agreement, "model-1", metric=KAPPA, condition="c-5fps").value == pytest.approx(expected)


def test_each_video_is_counted_once(split):
    assert set(split.agreement.n_stimuli) == set(split.comparisons.n_stimuli) == {120}
    assert "\n120 videos\n" in scatter_figure(split).axes[0].get_title()


def test_a_model_is_set_against_each_conditions_interval(split, table, row):
    overall = row(split.accuracy, "model-1")
    assert overall.n == 120
    for condition in ("c-15fps", "c-5fps"):
        own, people = (row(split.accuracy, name, condition=condition) for name in ("model-1", "humans"))
        assert (own.n, own.shared_stimuli, own.shared_accuracy) == (120, 120, pytest.approx(overall.accuracy))
        assert (own.reference_low, own.reference_high) == (people.low, people.high) and own.versus_interval
    assert any("accuracy interval" in text and "condition" in text for text in findings(split))


def test_a_second_condition_on_the_same_videos_does_not_narrow_the_interval(study, quick, row):
    table = study(people=60, videos=100, conditions=["c"], models=[Population(0.8, 0.6, 0)])
    rate = np.where(pd.factorize(table.observer)[0] % 2, 15, 5)
    pooled, apart = (
        row(quick(each).agreement, "model-1", metric=KAPPA) for each in (table, table.assign(frame_rate=rate))
    )
    assert apart.high - apart.low == pytest.approx(pooled.high - pooled.low, rel=0.12)


def test_participants_do_not_change_the_kappa_between_models(table, quick):
    """They saw a fifth of the videos, under a name of their own."""
    models, people = table.query("kind == 'model'"), table.query("kind == 'human'")
    people = people[people.stimulus.str[1:].astype(int) < 24].assign(condition="study")
    found = quick([people, models]).consistency.loc["model-1", "model-2"]
    assert found == pytest.approx(kappa(table, "model-1", "model-2"))
