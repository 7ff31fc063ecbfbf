"""Records that must be right: erasure when it is hard, ids without consent, minutes, and a lost database."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest

import webexp
from webexp.results import erasing

HOUR = 3600


def holding(folder, text):
    return {path.name for path in folder.rglob("*") if path.is_file() and text.encode() in path.read_bytes()}


@pytest.fixture
def two_people(site):
    site.person("who-withdraws").start().finish()
    site.person("who-stays").start().finish()
    return site.folder


@pytest.mark.parametrize("then_by", ["id", "observer"])
def test_erasing_under_a_reader_fails_and_then_succeeds(cli, two_people, monkeypatch, then_by):
    monkeypatch.setattr(erasing, "READERS_SECONDS", 0)
    with closing(sqlite3.connect(two_people / "private/people.sqlite")) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT * FROM participants").fetchall()
        refused = cli("experiment", "erase", two_people, "who-withdraws")
        assert refused.code == 1 and "people.sqlite: another program is reading" in refused.err
    assert holding(two_people, "who-withdraws") == {"people.sqlite-wal"}
    name = "who-withdraws" if then_by == "id" else refused.err.split()[1]
    assert cli("experiment", "erase", two_people, name).code == 0
    assert not holding(two_people, "who-withdraws") and not list(two_people.glob("private/erasing*"))


def test_a_damaged_backup_is_named_and_every_other_file_is_erased(cli, two_people):
    newest = webexp.back_up(two_people)
    damaged = newest.with_name("people-20000101-000000.sqlite")
    damaged.write_bytes(b"\0" * 200 + newest.read_bytes()[200:])
    shutil.copy(newest, newest.with_name(f".{newest.name}.12345678.partial"))  # as a kill leaves it
    webexp.export_study(two_people)
    for _ in range(2):
        refused = cli("experiment", "erase", two_people, "who-withdraws")
        assert refused.code == 1 and damaged.name in refused.err and "no participant" not in refused.err
        assert holding(two_people, "who-withdraws") == {damaged.name}
    assert {"recruiter-ids.csv", newest.name} <= holding(two_people, "who-stays")
    damaged.unlink()
    assert cli("experiment", "erase", two_people, "who-withdraws").code == 0


def test_copies_that_were_set_aside_are_erased_or_named(cli, two_people):
    private, killed = two_people / "private", two_people / "export/.pathtracker.partial"
    shutil.copy(webexp.back_up(two_people), private / "people.sqlite.old")
    shutil.copy(private / "people.sqlite-wal", private / "people.sqlite-wal.old")
    webexp.export_study(two_people, two_people / "march")
    shutil.copytree(two_people / "march", killed / "new")
    refused = cli("experiment", "erase", two_people, "who-withdraws")
    assert refused.code == 1 and "people.sqlite-wal.old is no database" in refused.err
    assert not killed.exists() and holding(private, "who-withdraws") == {"people.sqlite-wal.old"}
    assert "people.sqlite.old" in holding(private, "who-stays")
    (private / "people.sqlite-wal.old").unlink()
    done = cli("experiment", "erase", two_people, "who-withdraws")
    named = done.out.partition("still hold them")[2].split()
    assert done.code == 0 and [Path(word).name for word in named if "march" in word] == [
        "participants.csv",
        "recruiter-ids.csv",
        "trials.csv",
    ]


def test_without_a_database_the_export_loses_only_the_erased_person(cli, two_people):
    trials = webexp.export_study(two_people)[0]
    before = pd.read_csv(trials)
    for path in two_people.glob("private/people.sqlite*"):
        path.unlink()
    assert "people.sqlite is missing" in cli("experiment", "erase", two_people, "who-withdraws").err
    assert not holding(two_people, "who-withdraws")
    pd.testing.assert_frame_equal(pd.read_csv(trials), before[6:].reset_index(drop=True))


def test_erase_takes_ids_as_the_payment_file_writes_them(make_study, open_site):
    site = open_site(make_study())
    for id_ in ("00123", "=1+1", "123"):
        site.person(id_).start().finish()
    written = pd.read_csv(webexp.export_study(site.folder)[3], dtype=str)["recruiter_id"].tolist()
    assert written == ["'00123", "'=1+1", "123"]
    assert [webexp.erase(site.folder, id_).answers for id_ in written] == [6, 6, 6]


def test_no_id_is_stored_without_consent_but_those_turned_away(make_study, open_site):
    site = open_site(make_study(people=1))
    site.person("only-looks").enter()
    site.person("declines").enter().consent(False)
    site.person("on-a-phone").enter().post("touch_only")
    site.person("takes-part").start().answer()
    site.person("turned-away").enter()
    assert not any(holding(site.folder, id_) for id_ in ("only-looks", "declines", "on-a-phone"))
    payments = pd.read_csv(webexp.export_study(site.folder)[3])
    assert payments[["recruiter_id", "status"]].to_numpy().tolist() == [
        ["takes-part", "active"],
        ["turned-away", "turned_away"],
    ]
    assert [count for _, count in webexp.study_status(site.folder).tables[1].rows] == [1, 1, 1, 1]
    assert len(webexp.participant_table(site.folder)) == 1


def test_someone_who_was_turned_away_and_returns_has_one_record(make_study, open_site):
    site = open_site(make_study(people=1))
    site.now -= 3 * HOUR
    waiting = site.person("agrees-in-vain").enter().consent()
    site.person("drops-out").start().answer(3, seconds=10)
    assert site.person("returns").enter().state["stage"] == waiting.start().state["stage"] == "full"
    site.now += HOUR
    observer = site.person("returns").start().finish(seconds=15).state["observer"]
    assert observer is not None
    _, people, _, payments = (
        path.suffix == ".csv" and pd.read_csv(path) for path in webexp.export_study(site.folder)
    )
    status = webexp.study_status(site.folder)
    shown = {row[0]: row[5] for row in status.people.rows}
    assert sorted(shown.values()) == [0.5, 1.5] and shown[observer] == 1.5
    for table in (people, payments):
        assert table.set_index("observer")["minutes"].dropna().to_dict() == shown
    assert not people["flag_resumed"].any() and people["flag_unfinished"].tolist() == [0, 1, 0]
    assert status.tables[-1].rows == [["unfinished", 1, ""]]


@pytest.mark.parametrize("command", ["status", "backup", "check", "export", "serve", "init --overwrite"])
def test_a_missing_database_is_an_error(cli, two_people, command):
    webexp.simulate(two_people, 1)
    for path in two_people.glob("private/p*.sqlite*"):
        path.unlink()
    step, *options = command.split()
    refused = cli("experiment", step, two_people, *options)
    assert refused.code == 1 and "people.sqlite is missing" in refused.err
    assert not list(two_people.rglob("people*"))


def test_a_study_that_was_never_served_gets_no_database_from_looking(cli, make_study):
    folder = make_study()
    assert cli("experiment", "check", folder).code == cli("experiment", "status", folder).code == 0
    assert "not been served" in cli("experiment", "backup", folder).err and not list(folder.rglob("*.sqlite"))
