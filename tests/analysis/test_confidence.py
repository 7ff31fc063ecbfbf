from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from psychophysics import ratings
from sklearn.metrics import roc_auc_score

from analysis import write_report
from analysis.report.findings import data_notes, findings


@pytest.fixture(scope="module")
def table(study):
    table = study(people=10, videos=120)
    table["correct"] = (table["label"] == table["response"]).astype(int)
    rated = pd.Series(ratings(np.random.default_rng(0), table["correct"], insight=1))
    return table.assign(confidence=rated.where(table["kind"] == "human"), confidence_levels=4)


def test_the_area_is_scikit_learns_for_ratings_and_for_scores(table, quick):
    sure = table["confidence"].fillna((table["score"] - 0.5).abs())
    expected = {
        name: roc_auc_score(own["correct"], sure[own.index]) for name, own in table.groupby("observer")
    }
    expected["humans"] = np.mean([area for name, area in expected.items() if name.startswith("p")])
    assert quick(table).metacognition.set_index("observer")["auroc"].to_dict() == pytest.approx(expected)


def test_scores_of_only_zero_and_one_are_no_confidence(table, quick):
    hard = table.assign(score=table["score"].mask(table["observer"] == "model-1", table["response"]))
    assert quick(hard).metacognition.query("kind == 'model'")["observer"].tolist() == ["model-2"]


def test_the_report_gives_accuracy_at_each_rating(table, quick, tmp_path):
    results = quick(table.query("kind == 'human'"))
    text = write_report(results, tmp_path).read_text("utf-8")
    expected = table.groupby(["confidence", "observer"])["correct"].mean().groupby("confidence").mean()
    np.testing.assert_allclose(pd.read_csv(tmp_path / "confidence.csv")["accuracy"], expected)
    assert "was higher after right answers" in text and f"their surest {expected[4]:.1%}" in text
    assert 'href="confidence.pdf"' in text and 'href="metacognition.csv"' in text


def test_knowing_which_condition_is_easy_is_no_insight(study, quick, row):
    table = study(videos=200, conditions=("easy", "hard"), models=[])
    easy = table["condition"] == "easy"
    table["response"] = table["response"].mask(easy & (table.index % 11 > 0), table["label"])
    results = quick(table.assign(confidence=np.where(easy, 4, 1)))
    assert row(results.metacognition, "humans").auroc == pytest.approx(0.5)
    assert any("was not shown to differ" in sentence for sentence in findings(results))


def test_without_errors_there_is_no_area(answers, quick, row):
    results = quick(answers(p1="1111", p2="1111").assign(confidence=[1, 2] * 4))
    assert pd.isna(row(results.metacognition, "humans").auroc)
    assert any("cannot be related" in sentence for sentence in findings(results))


def test_a_slider_is_shown_in_ten_parts_and_another_kind_of_scale_is_ignored(study, quick):
    table = study(models=[])
    assert len(quick(table.assign(confidence=1 + table.index % 100)).confidence) == 10
    results = quick(table.assign(confidence=0.7))
    assert results.confidence.empty and any("confidence is ignored" in note for note in data_notes(results))


@pytest.mark.parametrize("people", [1, 12])
def test_intervals_cover_a_known_area(monkeypatch, people):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "benchmarks")
    from threshold_coverage import area_coverage

    assert area_coverage(people, 100, "fixed", studies=100, seed=0) >= 92
