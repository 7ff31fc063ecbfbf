"""Staircases: their rule, their videos, and that they resume exactly."""

import pandas as pd
import pytest

import webexp
from pathtracker import UserError, open_dataset
from pathtracker.formats.dataset import resolve
from webexp.study.staircase import next_level

HOUR = 3600
SMALL = {"staircase": "speed", "speed": [4, 1, 2, 3], "trials": 12}
ANSWERS = [1, 1, 0, 1, 1, 1, 1, 1, 1, 1, 0, 0]
SPEEDS = [1, 2, 3, 2, 2, 2, 3, 3, 3, 4, 4, 3]  # worked out by hand


def staircase_trials(folder):
    return webexp.trial_table(folder).query("phase == 'test'")


def test_the_rule_stops_at_both_ends():
    assert [next_level(answers, 3, 3) for answers in ([], [0, 0], [1] * 9, [0, 1, 1], [0, 1, 1, 1])] == [
        0,
        0,
        2,
        0,
        1,
    ]


def test_levels_follow_the_answers_through_restarts_time_outs_and_reloads(make_study, open_site, sql):
    site = open_site(make_study(people=2, **SMALL))
    steady, troubled = (site.person(name).start().answer(2) for name in ("steady", "troubled"))
    for correct in ANSWERS:
        steady.answer(correct=correct)
    for number, correct in enumerate(ANSWERS):
        if number % 3 == 0:
            troubled.watch()
            now, site = site.now + HOUR, open_site(site.folder)
            site.now, troubled.site = now, site
            site.person("passer-by").enter()  # who makes the server free the silent one's place
            assert troubled.answer(correct=correct).seen[-1].id == troubled.seen[-2].id
        else:
            troubled.answer(correct=correct)
    table = staircase_trials(site.folder)
    assert table["speed"].tolist() == SPEEDS * 2 and set(table["staircase"]) == {"speed"}
    assert set(table.groupby(["observer", "label"]).size()) == {6}
    assert not table.duplicated(["observer", "stimulus"]).any()
    recount = "SELECT held, uses, (SELECT count(*) FROM trials WHERE video = videos.id) FROM videos"
    assert all(held == uses == counted for held, uses, counted in sql(site.folder, recount))


@pytest.mark.parametrize("correct", [True, False])
def test_a_level_has_videos_for_someone_who_never_leaves_it(make_study, open_site, correct):
    site = open_site(make_study({"catch.trials": 2}, **SMALL))
    site.person("a").start().finish(correct=correct)
    table = webexp.trial_table(site.folder)
    assert table["stimulus"].is_unique and set(table.query("phase != 'test'")["staircase"]) == {""}
    assert staircase_trials(site.folder)["speed"].tolist() == ([1, 2, 3] + [4] * 9 if correct else [1] * 12)


def test_each_value_of_another_factor_has_a_staircase_of_its_own(make_study, open_site):
    site = open_site(make_study(distractors=[1, 5], **SMALL))
    site.person("a").start().finish()
    assert (
        staircase_trials(site.folder).groupby("distractors")["speed"].agg(list).tolist()
        == [[1, 2, 3, 4, 4, 4]] * 2
    )


def test_files_out_of_the_levels_order_are_refused(make_study, edit):
    folder = make_study(**SMALL)
    edit(folder, {"groups.test": webexp.Study.load(folder).config.groups[0].test[::-1]})
    with pytest.raises(UserError, match="stands for the level speed = 1, but its videos have 4"):
        webexp.check_study(folder)


def test_a_staircase_can_use_the_users_datasets(make_study):
    own = resolve(make_study(name="other", **SMALL))
    folder = make_study(data=own, staircase="speed", trials=12)
    assert webexp.Study.load(folder).config.staircase.levels == [1, 2, 3, 4]


@pytest.mark.parametrize("options", [{"frames": [64]}, {"staircase": "encounters"}])
def test_no_level_is_short_enough_to_leak(tmp_path, options):
    folder = webexp.init_study(tmp_path, "threshold", trials=2, seed=0, **options).folder
    datasets = [open_dataset(path) for path in resolve(folder)]
    assert len(datasets) >= 7 and min(data.frames * data.speed for data in datasets) == 128
    webexp.simulate(folder, 1)
    assert set(staircase_trials(folder)["staircase"]) == {options.get("staircase", "speed")}


def test_the_preset_finds_a_known_threshold_for_participants_and_tests_a_model_on_their_videos(cli, tmp_path):
    study, model, report = tmp_path / "study", tmp_path / "sort.csv", tmp_path / "report"
    for command in [
        ("experiment", "init", study, "--preset", "threshold", "--seed", 0, "--confidence", 4),
        ("experiment", "simulate", study, "--people", 12, "--threshold", 2.3),
        ("experiment", "export", study),
        ("evaluate", "sort", study, "--out", model),
        ("analyze", study / "export/simulated-trials.csv", model, "--out", report, "--resamples", 200),
    ]:
        done = cli(*command)
        assert done.code == 0, done.err
    people = staircase_trials(study)
    assert set(people["stimulus"]) <= set(pd.read_csv(model)["stimulus"])
    assert (people["frames"] * people["speed"]).min() == 128
    assert 0.74 < people.query("trial > 20")["correct"].mean() < 0.84  # The rule aims at 79%.
    thresholds = pd.read_csv(report / "thresholds.csv").query("factor == 'speed'")
    own = thresholds[thresholds["observer"].isin(people["observer"])]
    assert len(own) == 12 and ((own["low"] <= 2.3) & (own["high"] >= 2.3)).sum() >= 10
    assert own["threshold"].median() == pytest.approx(2.3, rel=0.1) and "sort" in set(thresholds["observer"])
