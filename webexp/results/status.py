"""How a study is going, as the tables that both the command and the dashboard show."""

from collections import Counter
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from pathtracker.support.files import PathLike
from pathtracker.support.wording import counted
from webexp.results.records import PERSON_FLAGS, TRIAL_FLAGS, Records, read_records
from webexp.study.assignment import fresh_videos_for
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
    turned_away: Table
    """With the recruiter's ids, so it is never on the dashboard."""
    notes: list[str]


def study_status(study: Study | PathLike, audience: Audience = "people") -> Status:
    study = study if isinstance(study, Study) else Study.load(study)
    with read_records(study, audience) as records:
        everyone = records.participants()
        people = [person for person in everyone if person["started"] is not None]
        statuses = Counter(person["status"] for person in everyone)
        answers = _total(people, "answers")
        tables = [
            _groups(records, people, audience),
            Table("Did not start", ["Reason", "Count"], _not_started(statuses, records)),
            _accuracy(records, people),
            _timing(people, answers),
            _flags(people),
        ]
        notes = video_shortages(records) if audience == "people" else []
    quota = sum(group.people for group in study.config.groups)
    shown = [table for table in tables if table.rows]
    finished, active = statuses["finished"], statuses["active"]
    return Status(finished, quota, active, answers, shown, _people(people), _turned_away(everyone), notes)


def video_shortages(records: Records) -> list[str]:
    """A warning for each group that cannot fill with videos that nobody has seen."""
    notes = []
    for group in records.config.groups:
        query = "SELECT count(*) FROM participants WHERE group_name = ? AND status IN ('active', 'finished')"
        wanted = group.people - records.db.execute(query, [group.name]).fetchone()[0]
        if (fresh := fresh_videos_for(records.db, records.config, group)) is not None and fresh < wanted:
            notes.append(
                f"Group {group.name} has {counted(wanted, 'place')} left, and unused videos for {fresh}. "
                "The others will get videos that drop-outs saw, flagged `reused`. For fresh ones, run "
                f"`pathtracker experiment add-videos STUDY --people {wanted - fresh}` and restart the server."
            )
    return notes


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
            fresh = fresh_videos_for(records.db, records.config, group)
            rows[-1].append("" if fresh is None else counted(fresh, "person", "people"))
    return Table("Progress", header, rows)


def _not_started(statuses: Counter[str], records: Records) -> list[list[object]]:
    """Before consent, a browser is counted, as nothing says whose it is."""
    visits = records.visits_without_consent()
    counts = {
        "Opened the link only": statuses["entered"] + visits.get(None, 0),
        "Came on a phone or tablet": visits.get("touch", 0),
        "Did not consent": statuses["declined"] + visits.get("declined", 0),
        "Consented, but has no place yet": statuses["consented"],
        "Device not suitable": statuses["incompatible"],
        "Turned away, as the study was full": statuses["turned_away"],
    }
    return [[reason, count] for reason, count in counts.items() if count]


def _turned_away(everyone: People) -> Table:
    rows: list[list[object]] = [
        [person["recruiter_id"], f"{datetime.fromtimestamp(person['entered'], UTC):%Y-%m-%d %H:%M}"]
        for person in everyone
        if person["status"] == "turned_away"
    ]
    return Table("Turned away", ["Recruiter's id", "First came (UTC)"], rows)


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
            person["minutes"],
            ", ".join(person["flags"]),
        ]
        for person in reversed(people)
    ]
    return Table("Participants, newest first", header, rows)
