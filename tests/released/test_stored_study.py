"""A study that a release was running goes on: with its answers, its links, and a person under way."""

import json
import re
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest
from pydantic import create_model

import webexp
from pathtracker import UserError
from webexp.server.serving import open_app
from webexp.server.simulation import DEVICE, clean_answer
from webexp.study import config, folder, schema

pytestmark = pytest.mark.usefixtures("released")


def finish(token):
    """Answer as the browser of the person under way would, and return the positions that were left."""
    with open_app(webexp.Study.load("study")) as app:

        def post(step, **body):
            response = app.test_client().post(f"/api/{step}", json=body, headers={"X-Token": token})
            assert response.status_code == 200, response.text
            return response.json

        state, positions = post("state"), []
        while state["stage"] == "trial":
            positions.append(state["trial"]["position"])
            showing = {"position": positions[-1], "showing": "f" * 16}
            post("video", **showing)
            state = post("answer", **showing, **clean_answer(8, config.Playback(), 1, 700))
    assert state["stage"] == "finished"
    return positions


def query(statement):
    with closing(sqlite3.connect("study/private/people.sqlite")) as db:
        return db.execute(statement).fetchall()


def test_the_export_holds_what_it_held():
    webexp.export_study("study", "again")
    for name in ("trials.csv", "simulated-trials.csv", "simulated-participants.csv"):
        then = pd.read_csv(f"study/export/{name}")
        pd.testing.assert_frame_equal(pd.read_csv(f"again/{name}")[then.columns], then)
    then, now = (json.loads(Path(place, "methods.json").read_text()) for place in ("study/export", "again"))
    assert then["design"].items() <= now["design"].items() and then["texts"] == now["texts"]
    assert pd.read_csv("again/recruiter-ids.csv")["recruiter_id"].tolist() == ["first", "second", "under-way"]


def test_the_person_under_way_finishes(released):
    assert finish(released.token) == list(range(11, 18))
    assert webexp.trial_table("study").groupby("observer").size().tolist() == [18, 18, 18]
    assert webexp.study_status("study").finished == 3


def test_a_newcomer_joins_as_the_others_did():
    """With the arrow keys, in English, and with nothing that the study's people were not asked or shown."""
    assert "There is no study/texts/words.toml" in " ".join(webexp.check_study("study").notes).replace(
        "\\", "/"
    )
    with open_app(webexp.Study.load("study")) as app:
        client = app.test_client()
        page = client.get("/").text
        token = client.post("/api/enter", json={"id": "new", "visit": "1" * 16}).json["token"]

        def post(step, **body):
            return client.post(f"/api/{step}", json=body, headers={"X-Token": token}).json

        post("consent", id="new", agreed=True, texts=re.search(r'"texts": "(\w+)"', page)[1])
        post("device", **DEVICE)
        showing = {"position": 0, "showing": "f" * 16}
        post("video", **showing)
        assert "practice_paths" not in post("answer", **showing, **clean_answer(8, config.Playback(), 1, 700))
    assert "I agree to take part" in page and len(finish(token)) == 17
    assert set(webexp.participant_table("study")["yes_key"]) == {"ArrowRight"}


def test_its_lost_database_is_noticed():
    shutil.rmtree("study/private/backups")
    Path("study/private/people.sqlite").rename("away.sqlite")
    with pytest.raises(UserError, match="people.sqlite is missing"):
        webexp.study_status("study")


def test_a_backup_can_be_restored_and_erased_from(released):
    (backup,) = Path("study/private/backups").glob("*.sqlite")
    for file in Path("study/private").glob("people.sqlite*"):
        file.unlink()
    shutil.copy(backup, "study/private/people.sqlite")
    assert len(finish(released.token)) == 7
    assert webexp.erase("study", "second").answers == 18 and b"second" not in backup.read_bytes()


@pytest.fixture
def later_key(monkeypatch):
    """As if a later release had added `playback.mirror` to study.toml."""
    playback = create_model("Playback", __base__=config.Playback, mirror=(bool, False))
    later = create_model("Config", __base__=config.Config, playback=(playback, playback()))
    monkeypatch.setattr(folder, "Config", later)


def test_a_new_key_in_the_settings_does_not_lock_the_study_out(released, later_key):
    videos = query("SELECT id, stimulus FROM videos")
    webexp.check_study("study")
    assert len(finish(released.token)) == 7
    assert query("SELECT id, stimulus FROM videos") == videos


def test_changing_a_new_key_is_refused_by_name(later_key):
    path = Path("study/study.toml")
    path.write_text(path.read_text().replace("\n[playback]\n", "\n[playback]\nmirror = true\n"))
    with pytest.raises(UserError, match="playback.mirror was false, and is now true"):
        webexp.check_study("study")


def add_migration(monkeypatch, script):
    Path("later.sql").write_text(script)
    monkeypatch.setattr(schema, "MIGRATIONS", [*schema.MIGRATIONS, Path("later.sql")])


def test_a_migration_keeps_every_answer(released, monkeypatch):
    add_migration(monkeypatch, "ALTER TABLE answers ADD COLUMN later INTEGER;\nUPDATE answers SET later = 1;")
    finish(released.token)
    assert query("SELECT count(*), sum(later) FROM answers") == [(54, 47)]
    assert query("PRAGMA user_version") == [(len(schema.MIGRATIONS),)]


def test_a_migration_that_fails_changes_nothing(monkeypatch):
    add_migration(monkeypatch, "DELETE FROM answers;\nDELETE FROM no_such_table;")
    with pytest.raises(UserError, match="people.sqlite.*no such table"):
        webexp.study_status("study")
    assert query("SELECT count(*) FROM answers") == [(47,)] and query("PRAGMA user_version") == [(1,)]
