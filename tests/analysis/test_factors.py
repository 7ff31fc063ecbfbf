"""The factors in the analysis, on tables of real videos whose answers follow a known rule."""

import itertools

import numpy as np
import pandas as pd
import pytest

from analysis import analyze, write_report
from analysis.report.findings import findings
from pathtracker import Settings, open_dataset, select_videos, trial_table, write_dataset

VIDEOS = 200


def answers(folder, wrong, **settings):
    """One model's table, with that share of errors."""
    settings = Settings(**{"frames": 32, "design": "reversible"} | settings)
    with open_dataset(write_dataset(folder / f"{settings.name}.h5", settings, VIDEOS)) as dataset:
        errs = np.arange(VIDEOS) < wrong * VIDEOS
        return trial_table(dataset, "mine", responses=dataset.labels ^ errs)


def estimates(results, test):
    rows = results.tests[results.tests["test"] == test].dropna(subset="estimate")
    return dict(zip(rows["scope"], rows["estimate"], strict=True))


def test_each_factor_is_tested_with_the_others_fixed(tmp_path):
    tables = [
        answers(tmp_path, 0.2),
        answers(tmp_path, 0.3, targets=2),
        answers(tmp_path, 0.25, occluders=2),
        answers(tmp_path, 0.05, appearance="distinct"),
        answers(tmp_path, 0.4, appearance="swapped"),
        answers(tmp_path, 0.5, distractors=20, encounters=6),
    ]
    results = analyze(tables)
    plain = "reversible design, speed 2, 32 frames"
    assert estimates(results, "targets") == {f"{plain}, 2 against 1 targets": pytest.approx(-0.1)}
    assert estimates(results, "occluders") == {f"{plain}, 2 against 0 occluders": pytest.approx(-0.05)}
    assert estimates(results, "appearance") == {
        f"{plain}, same against swapped colours": pytest.approx(0.2),
        f"{plain}, distinct against same colours": pytest.approx(0.15),
    }
    # The one condition with more distractors also has arranged encounters.
    assert estimates(results, "distractors") == {}
    described = {condition.name: condition.description for condition in results.conditions}
    assert described["reversible-20d-32f-x2-6e"] == "20 distractors, 32 frames, 6 encounters"
    assert described["reversible-14d-32f-x2-swapped"] == "14 distractors, 32 frames, swapped colours"


def test_encounters_are_tested_across_their_conditions_and_drawn(tmp_path):
    results = analyze([answers(tmp_path, 0.1, encounters=0), answers(tmp_path, 0.3, encounters=4)])
    assert estimates(results, "encounters") == {"all": pytest.approx(-0.05)}
    page = write_report(results, tmp_path / "report")
    table = pd.read_csv(page.with_name("encounters.csv"))
    assert table[["encounters", "accuracy"]].to_numpy().tolist() == [[0, 0.9], [4, 0.7]]
    assert 'href="encounters.pdf"' in page.read_text("utf-8")


def test_crossed_factors_without_an_effect_get_one_sentence(tmp_path):
    cells = itertools.product((0, 1, 2), ("same", "distinct"))
    tables = [answers(tmp_path, 0.2, occluders=bars, appearance=colours) for bars, colours in cells]
    said = findings(analyze([table.assign(kind="simulated") for table in tables]))
    about_bars = [sentence for sentence in said if "number of occluders" in sentence]
    assert len(about_bars) == 1 and "in 4 of 4 comparisons" in about_bars[0]


def test_published_values_are_for_plain_videos_only(tmp_path):
    paper = {"design": "original", "distractors": 15}
    results = analyze([answers(tmp_path, 0.1, **paper), answers(tmp_path, 0.1, occluders=1, **paper)])
    assert [bool(condition.published) for condition in results.conditions] == [True, False]


def test_a_table_without_the_factors_columns_is_of_plain_videos(tmp_path):
    plain = answers(tmp_path, 0.1, design="balanced")
    plain = plain.drop(columns=["encounters", "targets", "occluders", "appearance"])
    results = analyze([plain, answers(tmp_path, 0.3, design="balanced", occluders=1)])
    assert list(estimates(results, "occluders").values()) == [pytest.approx(-0.2)]


def test_other_experiments_columns_of_these_names_are_ignored(tmp_path):
    table = answers(tmp_path, 0.2)[["observer", "kind", "stimulus", "correct"]]
    sides = np.resize(["left", "right"], VIDEOS)
    results = analyze(table.assign(targets=sides, appearance=sides, encounters=0.5))
    pd.testing.assert_frame_equal(results.tests, analyze(table).tests)


def test_arranged_encounters_survive_a_selection_under_another_name(tmp_path):
    few = answers(tmp_path, 0.1, encounters=0)
    many = write_dataset(tmp_path / "many.h5", Settings(design="reversible", frames=32, encounters=4), 8)
    select_videos(many, tmp_path / "chosen.h5", count=4, condition="chosen")
    with open_dataset(tmp_path / "chosen.h5") as dataset:
        chosen = trial_table(dataset, "mine", responses=dataset.labels ^ [1, 1, 0, 0])
    results = analyze([few.assign(condition="calm"), chosen])
    assert estimates(results, "encounters") == {"all": pytest.approx(-0.1)}
    assert [c.factors for c in results.conditions] == [("0 encounters",), ("4 encounters",)]


def test_a_name_alone_arranges_no_encounters(tmp_path):
    assert analyze(answers(tmp_path, 0.1).assign(condition="class-6e")).conditions[0].factors == ()
