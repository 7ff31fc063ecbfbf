"""Other people's data, with published answers."""

import json

import pandas as pd
import pytest

from analysis import analyze
from pathtracker.published import DISTRACTORS_AS_PRINTED, FIGURE_3, published_accuracy

KAPPA = "error_consistency"


def test_edge_gives_the_published_error_consistency(reference_data, row):
    expected = json.loads((reference_data / "edge/expected.json").read_text())
    results = analyze(reference_data / "edge/trials.csv")
    humans = row(results.agreement, "humans", metric=KAPPA)
    assert humans.value == pytest.approx(expected["human_human_kappa"], abs=1e-12)
    assert round(humans.value, 5) == expected["published_human_human_kappa"]
    assert (
        round(row(results.agreement, "resnet50", metric=KAPPA).value, 5)
        == expected["published_resnet50_kappa"]
    )
    for model, kappa in expected["model_human_kappa"].items():
        assert row(results.agreement, model, metric=KAPPA).value == pytest.approx(kappa, abs=1e-12)
    for observer, accuracy in expected["accuracy"].items():
        assert row(results.accuracy, observer).accuracy == pytest.approx(accuracy)

    low, high = expected["human_human_95_interval_resampling_stimuli_approx"]
    assert low - 0.06 < humans.low < low - 0.02 and high + 0.02 < humans.high < high + 0.08
    assert "no labels" in row(results.agreement, "resnet50", metric="pearson").note
    assert "--chance" in row(results.tests, "humans", test="above_chance").note


def test_featuretracker_gives_the_pooled_kappa_without_its_conditions(reference_data, quick, row):
    expected = json.loads((reference_data / "featuretracker/expected.json").read_text())
    table = pd.read_csv(reference_data / "featuretracker/trials.csv")
    pooled = quick(table.drop(columns="condition"))
    humans = row(pooled.agreement, "humans", metric=KAPPA)
    assert humans.value == pytest.approx(expected["human_human_kappa_conditions_pooled"], abs=1e-12)
    assert humans.n_stimuli == expected["stimuli"]
    accuracy = row(pooled.accuracy, "humans")
    assert (accuracy.accuracy, accuracy.observers) == pytest.approx(
        (expected["accuracy"], expected["humans"])
    )


def test_published_values_are_quoted_exactly(reference_data):
    ours = {printed: count for count, printed in DISTRACTORS_AS_PRINTED.items()}
    for quoted in pd.read_csv(reference_data / "published-accuracy.csv").itertuples():
        values = FIGURE_3[quoted.frames, ours[quoted.distractors_as_printed]].values()
        (value,) = {value for value in values if value.name == quoted.observer}
        assert value.accuracy == pytest.approx(quoted.accuracy / 100)
        if quoted.observer == "Human":
            assert (value.low99, value.high99) == pytest.approx((quoted.low99 / 100, quoted.high99 / 100))


@pytest.mark.parametrize(
    "settings", [("balanced", 15, 32), ("original", 14, 32), ("original", 15, 32, 2), (None, 1, 32)]
)
def test_nothing_is_published_for_other_conditions(settings):
    assert published_accuracy(*settings) == {}
