"""What comes out: the tables, the status, simulated pilots, backups and erasure."""

import csv
import json
import shutil

import pandas as pd
import pytest

import pathtracker
import webexp
from pathtracker import UserError


def rows(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def everything_in(folder):
    return b"".join(path.read_bytes() for path in folder.rglob("*") if path.is_file())


def test_the_trial_table_says_what_each_person_saw_and_answered(cli, site):
    person = site.person("worker-1").start().answer(3).answer(correct=False, rt_ms=731.5).finish()
    site.person("worker-2").start().answer(3)
    assert cli("experiment", "export", site.folder).code == 0
    table = pathtracker.read_trials(site.folder / "export/trials.csv")
    own = table[table["observer"] == person.state["observer"]]
    assert own["stimulus"].tolist() == [video.id for video in person.seen]
    assert own["label"].tolist() == [video.label for video in person.seen]
    assert own["correct"].tolist() == [1, 1, 1, 0, 1, 1] and own["rt_ms"].iloc[3] == 731.5
    assert list(zip(own["phase"], own["trial"], strict=True))[1:3] == [("practice", "2"), ("test", "1")]
    assert set(table["kind"]) == {"human"} and table["excluded"].tolist() == [""] * 6 + ["unfinished"] * 3
    dataset = pathtracker.open_dataset(site.folder)
    crossings = dict(zip(dataset.ids, dataset.crossings, strict=True))
    tests = own[own["phase"] == "test"]
    assert dict(zip(tests["stimulus"], tests["crossings"], strict=True)) == crossings
    assert set(tests["condition"]) == {dataset.condition}
    people = rows(site.folder / "export/participants.csv")
    assert [(p["status"], p["accuracy"], p["test_trials"]) for p in people] == [
        ("finished", "0.75", "4"),
        ("active", "1.0", "1"),
    ]
    assert "--overwrite" in cli("experiment", "export", site.folder).err


def test_recruiters_ids_are_in_one_file_and_stay_text(make_study, open_site):
    ids = ["5f3a9c0e1b2d4a6f8c7e9d01", "4711", "=1+1", 'Zoë, "Z"', "00123", "5e12", "1" * 20, "3-4", "MAR1"]
    site = open_site(make_study(people=9))
    site.client.environ_base["REMOTE_ADDR"] = "203.0.113.7"
    observers = [site.person(id_).start().finish().state["observer"] for id_ in ids]
    *public, private = webexp.export_study(site.folder)
    assert [row["recruiter_id"] for row in rows(private)] == [
        *ids[:2],
        "'=1+1",
        ids[3],
        *(f"'{i}" for i in ids[4:]),
    ]
    assert [row["observer"] for row in rows(private)] == observers
    assert private.read_bytes().startswith(b"\xef\xbb\xbf")
    assert not any(ids[0] in path.read_text() for path in public)
    assert b"203.0.113.7" not in everything_in(site.folder)


def test_the_settings_and_texts_reach_the_export(make_study, open_site, edit):
    folder = make_study({"playback.first_frame_ms": 750, "practice.min_correct": 1, "catch.trials": 2})
    open_site(folder).person("a").start().finish()
    edit(folder, {"exclusion.min_rt_ms": 200})
    (folder / "texts/consent.md").write_text("A newer form")
    open_site(folder).person("b").start().finish()
    shutil.rmtree(folder / "stimuli")  # the database alone is enough
    webexp.export_study(folder)
    methods = json.loads((folder / "export/methods.json").read_text())
    expected = {
        "playback.first_frame_ms": 750,
        "playback.frame_rate": 15,
        "practice.min_correct": 1,
        "catch.trials": 2,
    }
    assert expected.items() <= methods["design"].items() and "750 ms" in methods["summary"]
    assert [methods[key]["min_rt_ms"] for key in ("exclusion_when_collection_began", "exclusion")] == [
        100,
        200,
    ]
    forms = [methods["texts"][row["texts"]]["consent"] for row in rows(folder / "export/participants.csv")]
    assert forms[1] == "A newer form" != forms[0]


def test_exclusion_rules_mark_rows_and_delete_none(make_study, open_site, cli):
    rules = {
        "exclusion.participants": ["failed_catch", "low_accuracy", "too_fast"],
        "exclusion.trials": ["hidden"],
    }
    site = open_site(make_study(rules | {"catch.trials": 2}))
    site.person("wrong").start().finish(correct=False)
    site.person("hasty").start().finish(rt_ms=30)
    site.person("good").start().answer(hidden=True).finish()
    table = webexp.trial_table(site.folder)
    assert (
        table["excluded"].tolist()
        == ["failed_catch, low_accuracy"] * 8 + ["too_fast"] * 8 + ["hidden"] + [""] * 7
    )
    assert "under 75% of catch trials correct" in table["exclusion_rules"][0]
    status = " ".join(cli("experiment", "status", site.folder, "--people").out.split())
    assert (
        "8-frames 4 3 2 0 0" in status and "balanced-14d-8f 4 100.0%" in status and "too_fast 1 8" in status
    )


def test_status_shows_time_outs_timing_and_those_who_did_not_start(cli, site):
    assert "Finished: 0 of 4" in cli("experiment", "status", site.folder).out
    site.person("no").enter().consent(False)
    site.now -= 7200
    site.person("gone").start().answer(3).answer(dropped_frames=5, duration_ms=8000 / 15 + 40)
    status = " ".join(cli("experiment", "status", site.folder).out.split())
    for line in (
        "8-frames 4 0 0 0 1",
        "Did not consent 1",
        "good timing 75.0%",
        "frames 5",
        "duration 40 ms",
    ):
        assert line in status


def test_simulated_answers_never_mix_with_peoples(cli, site):
    assert "no answers yet" in cli("experiment", "export", site.folder).err
    assert cli("experiment", "simulate", site.folder, "--people", 6).code == 0
    assert set(webexp.trial_table(site.folder)["kind"]) == {"simulated"}
    site.person("a").start().finish()
    site.person("b", site.preview).start().finish()
    assert webexp.trial_table(site.folder)["kind"].tolist() == ["human"] * 6
    webexp.export_study(site.folder)
    assert [row["kind"] for row in rows(site.folder / "export/trials.csv")] == ["human"] * 6
    assert [row["kind"] for row in rows(site.folder / "export/simulated-trials.csv")] == ["simulated"] * 36
    assert len(rows(site.folder / "export/recruiter-ids.csv")) == 1


def test_simulated_participants_share_their_difficulties_and_raise_no_flag(make_study):
    folder = make_study(frames=[32], trials=40)
    webexp.simulate(folder, 20)
    table = webexp.trial_table(folder).query("phase == 'test'")
    assert 0.75 < table["correct"].mean() < 0.97
    by_crossing = table.groupby(table["crossings"] > 0)["correct"].mean()
    assert by_crossing[True] < by_crossing[False] - 0.05
    assert not table.filter(like="flag_").any(axis=None)


def test_simulating_adds_and_overwriting_repeats(make_study):
    folder = make_study(people=1, viewers=1)
    assert [webexp.simulate(folder, 4), webexp.simulate(folder, 4)] == [4, 8]  # past the quota and the videos
    first = webexp.trial_table(folder).drop(columns="answered_at")
    assert webexp.simulate(folder, 8, overwrite=True) == 8
    pd.testing.assert_frame_equal(webexp.trial_table(folder).drop(columns="answered_at"), first)


@pytest.mark.parametrize("by", ["recruiter's id", "observer"])
def test_erasing_leaves_no_trace_while_the_study_runs(cli, make_study, open_site, sql, by):
    site = open_site(make_study(people=2, viewers=1))
    leaver = site.person("who-withdraws").start(browser="a rare browser").finish()
    observer, stayer = leaver.state["observer"], site.person("who-stays").start().answer(3)
    webexp.back_up(site.folder)
    webexp.export_study(site.folder)
    erased = cli("experiment", "erase", site.folder, observer if by == "observer" else leaver.id)
    assert "6 answers" in erased.out
    left = everything_in(site.folder)
    assert not any(trace.encode() in left for trace in (leaver.id, observer, leaver.token, "a rare browser"))
    assert len(rows(site.folder / "export/trials.csv")) == 3 and leaver.post("state").status == 401
    assert stayer.finish().state["stage"] == "finished"
    replacement = site.person("new").start().finish()
    assert not {video.id for video in replacement.seen[2:]} & {video.id for video in leaver.seen}
    with pytest.raises(UserError, match="no participant"):
        webexp.erase(site.folder, leaver.id)


def test_a_backup_restores_and_old_ones_go(site):
    site.person("a").start().answer(4)
    expected = webexp.trial_table(site.folder)
    first = webexp.back_up(site.folder)
    first.rename(first.with_name("people-20000101-000000.sqlite"))
    newest = webexp.back_up(site.folder, keep=1)
    assert list(newest.parent.iterdir()) == [newest]
    copy = site.folder.with_name("restored")
    shutil.copytree(site.folder, copy, ignore=shutil.ignore_patterns("*.sqlite*"))
    shutil.copy(newest, copy / "private/people.sqlite")
    pd.testing.assert_frame_equal(webexp.trial_table(copy), expected)


def test_the_export_has_the_frame_rate(make_study, open_site):
    folder = make_study({"playback.frame_rate": 7.5})
    open_site(folder).person("a").start().finish()
    assert set(webexp.trial_table(folder)["frame_rate"]) == {7.5}
