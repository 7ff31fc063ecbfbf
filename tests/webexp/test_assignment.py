"""Who sees what."""

import itertools
import random
import sqlite3
from collections import Counter
from contextlib import closing

import numpy as np
import pandas as pd
import pytest

import pathtracker
import webexp
from pathtracker.assignment import deal, next_videos, pool_size
from webexp.study import assignment
from webexp.study.database import snapshot
from webexp.study.presets import PRESETS
from webexp.study.schema import MIGRATIONS
from webexp.study.stimuli import Source

HOUR = 3600


def answered(folder, phase="test"):
    return webexp.trial_table(folder).query("phase == @phase")


def read_pool(db, source, label):
    """Its videos in order, and how many people hold each."""
    query = "SELECT id, held FROM videos WHERE file = ? AND label = ? ORDER BY rank"
    rows = db.execute(query, [source.file, label]).fetchall()[: source.pool]
    return [row["id"] for row in rows], np.array([row["held"] for row in rows])


def come_or_go(site, people, name, rng, arrivals, silences):
    """At random, someone arrives, an hour passes, someone is erased, or someone answers."""
    action = rng.random()
    if action < arrivals or not people:
        people.append(site.person(name).start())
    elif action < arrivals + silences:
        site.now += HOUR
    elif action < arrivals + silences + 0.03:
        webexp.erase(site.folder, people.pop(rng.randrange(len(people))).id)
    elif (person := rng.choice(people)).state["stage"] == "trial":
        person.answer()


def test_trials_are_balanced_groups_fill_and_no_video_is_shown_twice(make_study, open_site):
    folder = make_study(people=5, trials=12, viewers=1, frames=[8, 10], distractors=[1, 3, 5])
    site = open_site(folder)
    people = [site.person(f"p{number}").start() for number in range(6)]
    assert [person.finish().state["stage"] for person in people] == ["finished"] * 5 + ["full"]
    table = answered(folder)
    assert set(table.groupby(["observer", "condition", "label"]).size()) == {2}
    assert table.groupby("group")["observer"].nunique().to_dict() == {"8-frames": 3, "10-frames": 2}
    assert table["stimulus"].is_unique
    assert table.groupby("observer")["label"].agg(tuple).nunique() == 5  # each has an order of their own


def test_shared_sets_give_each_video_its_viewers_despite_drop_outs(make_study, open_site):
    folder = make_study(people=12, trials=8, viewers=4)
    site = open_site(folder)
    for number in range(12):
        if number in (2, 7):
            site.person(f"gone{number}").start().answer(5)
            site.now += HOUR
        site.person(f"p{number}").start().finish()
    table = answered(folder).query("excluded == ''")
    assert Counter(Counter(table["stimulus"]).values()) == {4: 24}
    sets = table.groupby("observer")["stimulus"].agg(frozenset)
    assert Counter(len(a & b) for a, b in itertools.combinations(sets, 2)) == {8: 18, 0: 48}


@pytest.mark.parametrize(("people", "viewers"), [(6, 3), (7, 3), (4, 1)])
def test_the_server_gives_out_what_plan_simulates(make_study, open_site, people, viewers):
    site = open_site(make_study(people=people, trials=12, viewers=viewers, distractors=[1, 3]))
    for number in range(people):
        site.person(f"p{number}").start().finish()
    table = answered(site.folder)
    table = table.assign(person=pd.factorize(table["observer"])[0])
    expected = sorted(deal(people, pool_size(people, 3, viewers), viewers).tolist())
    for _, pool in table.groupby(["condition", "label"]):
        assert sorted(pool.groupby("stimulus")["person"].agg(sorted)) == expected


def test_people_in_the_default_study_share_all_their_videos_or_none():
    preset = PRESETS["agreement"]
    each = preset.trials // 2
    audience = deal(preset.people, pool_size(preset.people, each, preset.viewers), preset.viewers)
    shared = Counter(pair for viewers in audience for pair in itertools.combinations(viewers, 2))
    assert Counter(shared.values()) == {each: 7 * 45}


def test_a_late_returner_keeps_their_set_although_it_was_refilled(make_study, open_site):
    site = open_site(make_study(people=6, trials=8, viewers=2))
    slow = site.person("slow").start().answer(7)
    site.now += HOUR
    site.person("replacement").start().finish()
    slow.finish()
    for number in range(4):
        site.person(f"p{number}").start().finish()
    sets = answered(site.folder).groupby("observer")["stimulus"].agg(frozenset)
    assert list(Counter(sets).values()) == [2, 2, 2]


def test_a_study_that_began_with_scattered_videos_still_fills_evenly(make_study, open_site, monkeypatch):
    """Version 0.1.0 broke ties between the least-viewed videos differently for each person."""
    site, rng = open_site(make_study(people=12, trials=8, viewers=4)), np.random.default_rng(0)

    def scattered(db, source, label, shown):
        ids, viewers = read_pool(db, source, label)
        return [(ids[place], False) for place in np.argsort(viewers + rng.random(len(ids)))[: source.each]]

    with monkeypatch.context() as patch:
        patch.setattr(assignment, "_choose", scattered)
        site.person("gone").start().answer(5)
        for number in range(4):
            site.person(f"early{number}").start().finish()
    site.now += HOUR
    for number in range(8):
        site.person(f"p{number}").start().finish()
    table = answered(site.folder).query("excluded == ''")
    assert Counter(Counter(table["stimulus"]).values()) == {4: 24}
    assert table.groupby("observer")["stimulus"].agg(frozenset).nunique() > 3  # They were scattered.


def test_the_index_gives_what_next_videos_does(make_study, open_site, edit, monkeypatch):
    """Through drop-outs, returns, erasures, raised quotas and a longer file."""
    folder, rng = make_study(people=6, viewers=2, trials=6), random.Random(0)
    choose, chosen_from = assignment._choose, set()

    def compare(db, source, label, shown):
        choice, (ids, viewers) = choose(db, source, label, shown), read_pool(db, source, label)
        places = next_videos(viewers, source.each, [ids.index(video) for video in shown if video in ids])
        assert [video for video, _ in choice] == [ids[place] for place in places]
        chosen_from.add((source.phase, len(ids), bool(shown)))
        return choice

    monkeypatch.setattr(assignment, "_choose", compare)
    site, people = open_site(folder), []
    for step in range(150):
        if step == 50:
            (path,) = folder.glob("stimuli/test*.h5")
            with pathtracker.open_dataset(path) as old:
                settings = old.settings
            pathtracker.write_dataset(folder / "longer.h5", settings, 60, "study-test").replace(path)
        if step in (50, 100):
            edit(folder, {"groups.people": step // 5 + 1})
            site.send, site.videos = (restarted := open_site(folder)).send, restarted.videos
            restarted.people.clock = lambda: site.now
        come_or_go(site, people, f"p{step}", rng, arrivals=0.25, silences=0.1)
    assert chosen_from >= {("test", size, late) for size in (9, 16, 30) for late in (False, True)}


def test_a_newcomers_videos_are_found_without_sorting(site):
    """In a database from before the index, too."""
    queries, path = [], site.folder / "earlier.sqlite"
    with closing(sqlite3.connect(path)) as db:
        db.executescript("".join(step.read_text() for step in MIGRATIONS[:5]) + "PRAGMA user_version = 5")
    with snapshot(path) as db:
        db.set_trace_callback(queries.append)
        for pool in (None, 10):
            assignment._choose(db, Source("test", "test.h5", 2, pool, 2), 0, set())
        plans = [db.execute(f"EXPLAIN QUERY PLAN {query}").fetchall() for query in queries[:2]]
    assert [["COVERING INDEX" in step["detail"] for step in plan] for plan in plans] == [[True], [True]]


def test_one_set_for_everyone_survives_a_raised_quota(site, edit, open_site):
    first = site.person("a").start().finish()
    edit(site.folder, {"groups.people": 50})
    second = open_site(site.folder).person("b").start().finish()
    assert {video.id for video in first.seen} == {video.id for video in second.seen}


def test_a_raised_quota_adds_viewers_to_the_same_videos(make_study, open_site, edit):
    folder = make_study(people=4, viewers=2)
    edit(folder, {"groups.people": 6})
    assert webexp.check_study(folder).groups.rows[0][3:5] == [8, "3"]
    site = open_site(folder)
    for name in "abcdef":
        site.person(name).start().finish()
    assert answered(folder)["stimulus"].value_counts().tolist() == [3] * 8


def test_a_time_out_frees_the_place_but_not_the_videos_shown(make_study, open_site, sql):
    folder = make_study(people=1, trials=8, viewers=1)
    site = open_site(folder)
    slow = site.person("slow").start().answer(5)
    unanswered = slow.watch()
    assert site.person("early").start().state["stage"] == "full"
    site.now += HOUR
    second = site.person("second").start().finish()
    assert not {video.id for video in second.seen[2:]} & {video.id for video in slow.seen[2:]}
    assert sql(folder, "SELECT sum(uses) FROM videos WHERE file LIKE 'test%'") == [(4 + 8,)]
    assert webexp.study_status(folder).tables[0].rows[0][-1] == "4 people"  # videos left, of 48

    assert slow.post("answer", **unanswered).status == 200
    assert slow.finish().state["stage"] == "finished"
    table = answered(folder)
    assert table["stimulus"].is_unique
    assert set(table.groupby(["observer", "label"]).size()) == {4}
    assert table["flag_late"].tolist() == [0] * 3 + [1] * 5 + [0] * 8
    assert webexp.participant_table(folder)["flag_late"].tolist() == [1, 0, 0]


def test_a_long_silence_is_flagged_even_if_nobody_needed_the_place(site):
    person = site.person("a").start().answer(3)
    site.now += HOUR
    person.finish()
    assert answered(site.folder)["flag_late"].tolist() == [0, 1, 1, 1]


def use_up_the_videos(site):
    """Six people drop out at their last video, which is all that a study for one holds."""
    for number in range(6):
        site.person(f"gone{number}").start().answer(5).watch()
        site.now += HOUR
    assert answered(site.folder)["stimulus"].is_unique and not answered(site.folder)["flag_reused"].any()


def test_when_drop_outs_have_used_up_the_videos_the_study_still_fills(make_study, open_site):
    site = open_site(make_study(people=1, viewers=1))
    slow = site.person("slow").start().answer(2)
    site.now += HOUR
    use_up_the_videos(site)
    site.person("next").enter()
    assert "add-videos STUDY --people 1" in webexp.check_study(site.folder).notes[-1]
    assert "add-videos" in site.client.get(f"/dashboard/{site.study.key('dashboard')}").text
    assert site.person("next").start().finish().state["stage"] == slow.finish().state["stage"] == "finished"
    finishers = answered(site.folder).query("excluded == ''")
    assert finishers["flag_reused"].tolist() == [1] * 8 and finishers["stimulus"].is_unique


def test_videos_can_be_added_to_a_running_study(cli, make_study, open_site, edit):
    site = open_site(make_study(people=1, viewers=1))
    use_up_the_videos(site)
    before = answered(site.folder)
    edit(site.folder, {"groups.people": 8})
    assert "add-videos" in cli("experiment", "check", site.folder).err
    assert "now of 56 videos" in cli("experiment", "add-videos", site.folder, "--people", 8).out
    assert "add-videos" not in cli("experiment", "check", site.folder).out
    site = open_site(site.folder)
    site.now += 9 * HOUR
    assert [site.person(name).start().finish().state["stage"] for name in "abcdefgh"] == ["finished"] * 8
    table = answered(site.folder)
    assert table["stimulus"].is_unique and not table["flag_reused"].any()
    pd.testing.assert_frame_equal(table[: len(before)], before)


def test_no_videos_are_added_where_they_are_shared_or_the_users_own(cli, make_study, tmp_path):
    assert "never run out" in cli("experiment", "add-videos", make_study(), "--people", 1).err
    own = pathtracker.write_dataset(tmp_path / "own.h5", pathtracker.Settings(3, 8), 20)
    study = make_study(name="own", data=[own], viewers=1)
    assert "your own videos" in cli("experiment", "add-videos", study, "--people", 1).err


def test_prolifics_replacement_is_admitted_and_takes_over_the_set(make_study, open_site):
    site = open_site(make_study(people=4, viewers=2, recruiter="prolific"))
    site.person("a").start().finish()
    returned = site.person("returned").start().answer(3)
    site.person("b").start().finish()
    slow = site.person("c").start().answer(3)
    site.now += 90
    slow.answer()
    site.person("replacement").start().finish()
    slow.finish()
    assert answered(site.folder).query("excluded == ''")["stimulus"].value_counts().tolist() == [2] * 8
    # Had they only been resting, they would lose nothing. And the quota never turns anyone away.
    assert returned.finish().state["stage"] == site.person("d").start().finish().state["stage"] == "finished"
    assert not webexp.trial_table(site.folder)["flag_late"].any()


def test_the_counts_of_use_stay_true_through_any_comings_and_goings(make_study, open_site, sql):
    folder = make_study({"catch.trials": 2}, people=6, viewers=2)
    site, rng, people = open_site(folder), random.Random(0), []
    for step in range(250):
        come_or_go(site, people, f"p{step}", rng, arrivals=0.15, silences=0.05)
    recount = """SELECT held, (SELECT count(*) FROM trials JOIN participants p ON p.id = participant
        WHERE video = videos.id AND status != 'timed_out') FROM videos"""
    assert all(stored == counted for stored, counted in sql(folder, recount))
    table = webexp.trial_table(folder)
    assert table["flag_late"].any() and not table.duplicated(["observer", "stimulus"]).any()


def test_catch_trials_are_spread_out_and_pass_as_tests(make_study, open_site):
    folder = make_study({"catch.trials": 4}, trials=20)
    person = open_site(folder).person("a").start().finish()
    catch = answered(folder, "catch")
    assert catch["label"].sum() == 2
    assert [(trial - 1) // 6 for trial in catch["trial"]] == [0, 1, 2, 3]
    assert not any(b"catch" in reply for reply in person.replies)


def test_practice_repeats_with_new_videos_until_it_is_passed(make_study, open_site):
    folder = make_study({"practice.min_correct": 2, "practice.rounds": 3})
    site = open_site(folder)
    assert site.person("quick").start().answer(2).state["trial"]["before"] == "test"
    second = site.person("second").start().answer(1, correct=False).answer(1)
    assert second.state["trial"]["before"] == "practice_again"
    assert second.answer(2).state["trial"]["before"] == "test"
    never = site.person("never").start().answer(6, correct=False)
    assert never.state["trial"]["before"] == "test"
    assert len({video.id for video in never.seen}) == 6
    assert webexp.participant_table(folder)["flag_failed_practice"].tolist() == [0, 0, 1]


def test_rests_come_on_time_in_a_study_without_practice(make_study, open_site):
    person = open_site(make_study({"test.rest_every": 3, "practice.trials": 0}, trials=8)).person("a").start()
    screens = []
    while person.state["stage"] == "trial":
        screens.append(person.state["trial"]["before"])
        person.answer()
    assert screens == ["instructions", None, None, "rest", None, None, "rest", None]
