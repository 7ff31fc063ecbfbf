"""How a study is going, as the tables that both the command and the dashboard show."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

from pathtracker.support.files import PathLike
from webexp.results.records import PERSON_FLAGS, TRIAL_FLAGS, Records, read_records
from webexp.study.folder import Audience, Study

People = list[dict[str, Any]]


@dataclass(frozen=True)
class Table:
    title: str
    header: list[str]
    rows: list[list[object]]


@dataclass(frozen=True)
class Status:
    finished: int
    quota: int
    active: int
    answers: int
    tables: list[Table]
    people: Table


def study_status(study: Study | PathLike, audience: Audience = "people") -> Status:
    study = study if isinstance(study, Study) else Study.load(study)
    with read_records(study, audience) as records:
        everyone = records.participants()
        people = [person for person in everyone if person["started"] is not None]
        statuses = Counter(person["status"] for person in everyone)
        answers = _total(people, "answers")
        tables = [
            _groups(records, people, audience),
            Table("Did not start", ["Reason", "People"], _not_started(statuses)),
            _accuracy(records, people),
            _timing(people, answers),
            _flags(people),
        ]
    quota = sum(group.people for group in study.config.groups)
    shown = [table for table in tables if table.rows]
    return Status(statuses["finished"], quota, statuses["active"], answers, shown, _people(people))


def _total(people: People, column: str) -> int:
    return sum(person[column] or 0 for person in people)


def _percent(share: float | None) -> str:
    return "" if share is None else f"{share:.1%}"


def _groups(records: Records, people: People, audience: Audience) -> Table:
    once = records.settings["test.viewers_per_video"] == 1 and audience == "people"
    header = ["Group", "Quota", "Finished", "Of them excluded", "Under way", "Timed out"]
    if once:
        header.append("Unused videos for")
    rows: list[list[object]] = []
    for group in records.config.groups:
        own = [person for person in people if person["group_name"] == group.name]
        count = Counter(person["status"] for person in own)
        excluded = sum(person["status"] == "finished" and bool(person["excluded"]) for person in own)
        rows.append(
            [group.name, group.people, count["finished"], excluded, count["active"], count["timed_out"]]
        )
        if once:
            rows[-1].append(_videos_left(records, group.test))
    return Table("Progress", header, rows)


def _videos_left(records: Records, files: list[str]) -> str:
    cells = records.db.execute("SELECT file, sum(uses = 0) FROM videos GROUP BY file, label").fetchall()
    unused = [count for file, count in cells if file in files]
    return f"{min(unused) * len(unused) // records.settings['test.trials']} people" if unused else ""


def _not_started(statuses: Counter[str]) -> list[list[object]]:
    reasons = {
        "entered": "Opened the link only",
        "declined": "Did not consent",
        "consented": "Consented, but has no place yet",
        "incompatible": "Device not suitable",
    }
    return [[reason, statuses[status]] for status, reason in reasons.items() if statuses[status]]


def _accuracy(records: Records, people: People) -> Table:
    conditions = records.conditions(left_out=[person["id"] for person in people if person["excluded"]])
    rows = [[row["condition"], row["trials"], _percent(row["accuracy"])] for row in conditions]
    return Table("Accuracy, after exclusions", ["Condition", "Trials", "Correct"], rows)


def _timing(people: People, answers: int) -> Table:
    rows: list[list[object]] = []
    if answers:
        worst = max(person["worst_duration_error_ms"] or 0 for person in people)
        rows = [
            ["Trials with good timing", _percent(1 - _total(people, "trials_bad_timing") / answers)],
            ["Dropped frames", _total(people, "dropped_frames")],
            ["Largest error in a video's duration", f"{worst:.0f} ms"],
        ]
    return Table("Timing", ["Measure", "Value"], rows)


def _flags(people: People) -> Table:
    rows: list[list[object]] = []
    for flag in dict.fromkeys(PERSON_FLAGS + TRIAL_FLAGS):
        persons = sum(flag in person["flags"] for person in people)
        trials = _total(people, f"trials_{flag}") if flag in TRIAL_FLAGS else 0
        if persons or trials:
            rows.append([flag, persons or "", trials or ""])
    return Table("Flags", ["Flag", "People", "Trials"], rows)


def _people(people: People) -> Table:
    header = ["Observer", "Group", "Status", "Test trials", "Correct", "Minutes", "Flags"]
    rows = [
        [
            person["observer"],
            person["group_name"],
            person["status"].replace("_", " "),
            person["test_trials"] or 0,
            _percent(person["accuracy"]),
            f"{(person['last_seen'] - person['started']) / 60:.1f}",
            ", ".join(flag for flag in person["flags"] if flag != "unfinished"),
        ]
        for person in reversed(people)
    ]
    return Table("Participants, newest first", header, rows)
