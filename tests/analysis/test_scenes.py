"""Two videos of one scene are one sample. The clearest case: every answer is there twice."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from psychophysics import FIXED, Observers

from analysis import write_report


def twice(table):
    both = pd.concat([table.assign(stimulus=table.stimulus + way, scene=table.stimulus) for way in "fb"])
    return both.reset_index(drop=True)


def widths(table):
    return (table["high"] - table["low"]).dropna().to_numpy()


def test_a_scene_that_is_answered_alike_both_ways_counts_once(study, quick):
    table = study(people=12, videos=200, crossings=True)
    once, paired, naive = quick(table), quick(twice(table)), quick(twice(table).drop(columns="scene"))
    for name in ("accuracy", "tests", "crossings", "agreement", "comparisons"):
        np.testing.assert_allclose(widths(getattr(paired, name)), widths(getattr(once, name)), rtol=0.15)
        assert np.median(widths(getattr(naive, name)) / widths(getattr(once, name))) < 0.85
    assert "400 videos show 200 scenes" in " ".join(paired.notes)


def test_thresholds_count_a_scene_once(quick):
    table = Observers().table(np.random.default_rng(0), 1, 500, FIXED["speed"])
    np.testing.assert_allclose(
        widths(quick(twice(table)).thresholds), widths(quick(table).thresholds), rtol=0.1
    )


def test_one_observers_interval_is_that_of_clustered_errors(quick, row):
    rng = np.random.default_rng(0)
    scene = np.arange(2000) // 2
    correct = (rng.random(2000) < rng.beta(2, 0.6, 1000)[scene]).astype(float)
    table = pd.DataFrame(
        {"observer": "m", "kind": "model", "stimulus": range(2000), "label": np.arange(2000) % 2}
    )
    results = quick(table.assign(correct=correct, scene=scene))
    low, high = (
        sm.OLS(correct, np.ones(2000)).fit(cov_type="cluster", cov_kwds={"groups": scene}).conf_int()[0]
    )
    for found, shift in (
        (row(results.accuracy, "m"), 0),
        (row(results.tests, "m", test="above_chance"), 0.5),
    ):
        assert (found.low + shift, found.high + shift) == pytest.approx((low, high), abs=0.002)


def test_scenes_are_numbered_within_a_track_and_reach_tables_without_them(study, quick):
    table = twice(study(videos=40))
    number = pd.factorize(table["scene"])[0]
    table = table.assign(scene=number % 20, track=np.where(number < 20, "near", "far"))
    is_model = table["kind"] == "model"
    results = quick([table[is_model], table[~is_model].drop(columns=["scene", "track"])])
    assert set(results.trials.groupby("scene")["stimulus"].nunique()) == {2}


def test_a_scene_column_that_names_kinds_of_picture_is_ignored(study, quick):
    table = study()
    results = quick(table.assign(scene=np.where(table["label"] == 1, "kitchen", "street")))
    pd.testing.assert_frame_equal(results.accuracy, quick(table).accuracy)


def test_unanswered_videos_and_tracks_are_counted_and_in_no_accuracy(study, quick, row, tmp_path):
    table = twice(study(videos=40, conditions=("short", "long")).query("kind == 'model'"))
    skipped = (table["observer"] == "model-2") & ((table["condition"] == "long") | (table.index % 7 == 0))
    table.loc[skipped, ["response", "score"]] = np.nan
    results = quick(table)
    found, answered = row(results.accuracy, "model-2"), table[(table["observer"] == "model-2") & ~skipped]
    assert (found.n, found.missing) == (len(answered), skipped.sum())
    assert found.accuracy == pytest.approx((answered["label"] == answered["response"]).mean())
    assert "so they are not ranked" in write_report(results, tmp_path).read_text("utf-8")
