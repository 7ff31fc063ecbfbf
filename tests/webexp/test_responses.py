"""Keys, confidence and questions: what is accepted, locked, exported and erased."""

import json

import pandas as pd
import pytest

import pathtracker
import webexp
from pathtracker import UserError

HOUR = 3600


def summary(folder):
    return json.loads(webexp.export_study(folder)[2].read_text("utf-8"))["summary"]


def test_keys_are_counterbalanced_within_each_set_of_videos(make_study, open_site):
    site = open_site(make_study(people=8, viewers=4, keys=["f", "KeyJ"], counterbalance=True))
    for number in range(8):
        if number == 3:
            site.person("gone").start().answer(3)
            site.now += HOUR
        site.person(f"p{number}").start().finish()
    table = webexp.trial_table(site.folder).query("phase == 'test' and excluded == ''")
    table = table.merge(webexp.participant_table(site.folder)[["observer", "yes_key", "no_key"]])
    assert table.groupby(["stimulus", "yes_key"]).size().tolist() == [2] * 16
    assert table["key"].equals(table["yes_key"].where(table["response"] == 1, table["no_key"]))
    assert "Yes was given with the key that is J on a US keyboard" in (text := summary(site.folder))
    assert "counterbalanced" in text and "arrow" not in text


def test_confidence_is_required_on_its_scale_and_reaches_the_trial_table(make_study, open_site):
    site = open_site(make_study(confidence=3))
    person = site.person("a").start()
    answer = person.watch()
    assert [person.post("answer", **answer | wrong).status for wrong in ({}, {"confidence": 4})] == [400, 400]
    assert person.post("answer", **answer, confidence=1).status == 200
    assert person.post("answer", **answer, confidence=2).status == 409
    person.finish(confidence=3)
    assert "from 1 (guessing) to 3 (certain)" in summary(site.folder)
    table = pathtracker.read_trials(site.folder / "export/trials.csv").query("phase == 'test'")
    assert table["confidence"].tolist() == table["confidence_levels"].tolist() == [3] * 4


@pytest.fixture
def asking(make_study, add_questions, open_site):
    return open_site(add_questions(make_study()))


def reply(person, value):
    return person.post("reply", question=person.state["question"], value=value).status


def test_replies_must_fit_and_the_code_waits_for_them(asking):
    person = asking.person("a").start()
    assert [reply(person, value) for value in (None, 17, 121, "30", True, [30], 30)] == [400] * 6 + [200]
    assert [person.post("reply", question="age", value=value).status for value in (30, 31)] == [200, 409]
    assert person.post("reply", question="hand", value=0).status == 409
    assert "code" not in person.finish().state
    assert webexp.participant_table(asking.folder)["excluded"].tolist() == [""]  # The videos are done.
    assert [reply(person, value) for value in (3, -1, 0.5, "Left", None)] == [400] * 4 + [200]
    assert [reply(person, value) for value in (" ", "x" * 1001, 5, "😀" * 600)] == [400] * 3 + [200]
    assert person.state["code"]


def test_free_text_is_private_unless_asked_for_and_is_erased_with_its_writer(asking):
    for name, remark in (("a", "=I live at 12 Elm Street"), ("b", "Fine,\nthanks")):
        person = asking.person(name).start()
        reply(person, 30)
        reply(person.finish(), 2)
        reply(person, remark)
    *shareable, _, private = webexp.export_study(asking.folder)
    assert not any(b"Elm" in path.read_bytes() for path in shareable)
    assert pd.read_csv(private)["reply"].tolist() == ["'=I live at 12 Elm Street", "Fine,\nthanks"]
    people = pd.read_csv(shareable[1], dtype=str)
    assert people.filter(like="q_").to_dict("list") == {"q_age": ["30"] * 2, "q_hand": ["'=Both"] * 2}

    webexp.back_up(asking.folder)
    webexp.erase(asking.folder, "a")
    assert not any(b"Elm" in path.read_bytes() for path in asking.folder.rglob("*") if path.is_file())
    with (asking.folder / "study.toml").open("a") as settings:
        settings.write("share = true\n")
    webexp.export_study(asking.folder, overwrite=True)
    assert pd.read_csv(shareable[1])["q_remarks"].tolist() == ["Fine,\nthanks"] and not private.exists()


def test_questions_lock_but_their_wording_may_be_mended(asking):
    asking.person("a").start()
    path = asking.folder / "study.toml"
    path.write_text(path.read_text().replace("Anything else?", "Any remarks?"))
    assert "remarks (after)" in webexp.check_study(asking.folder).facts["Questions"]
    path.write_text(path.read_text().replace('["Left", "Right", "=Both"]', '["Right", "Left", "=Both"]'))
    with pytest.raises(UserError, match="questions was"):
        webexp.check_study(asking.folder)


def test_mistakes_in_questions_are_named(make_study, add_questions):
    path = add_questions(make_study()) / "study.toml"
    text = path.read_text()
    for old, new, message in [
        ('\nname = "hand"', '\nname = "age"', "'age' is used twice"),
        ('\nname = "hand"', '\nname = "My hand"', "'my hand' needs a name for its column"),
        ('"Right", "=Both"]', '"Left"]', "two or more choices"),
        ('\ntype = "choice"', '\ntype = "text"', "has choices"),
        ("max = 120", "max = 12", "min above its max"),
        ("max = 120", "maximum = 120", "unknown key 'maximum'. Did you mean max"),
    ]:
        path.write_text(text.replace(old, new))
        with pytest.raises(UserError, match=message):
            webexp.check_study(path.parent)


def test_simulated_participants_take_a_study_with_everything(make_study, add_questions):
    options = {"confidence": 4, "counterbalance": True, "language": "de", "mix_frames": True}
    folder = add_questions(make_study(trials=40, frames=[24, 32], recruiter="sona", **options))
    webexp.simulate(folder, 8)
    table, people = webexp.trial_table(folder).query("phase == 'test'"), webexp.participant_table(folder)
    assert set(table.groupby(["observer", "frames"]).size()) == {20}
    accuracy = table.groupby("confidence")["correct"].mean()
    assert accuracy[4] > accuracy[1] + 0.1
    assert people["q_age"].between(18, 120).all() and people["yes_key"].value_counts().tolist() == [4, 4]
