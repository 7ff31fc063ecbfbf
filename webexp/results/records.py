"""Reading answers back, with their flags and exclusions. SQL does the work, so the server stays quick."""

import json
import time
from collections.abc import Iterator
from contextlib import contextmanager
from sqlite3 import Connection, Cursor
from typing import Any, get_args

from webexp.study.config import Exclusion, PersonFlag, TrialFlag
from webexp.study.database import snapshot
from webexp.study.folder import Audience, Study
from webexp.study.lock import stored_settings

TRIAL_FLAGS: tuple[str, ...] = get_args(TrialFlag)
PERSON_FLAGS: tuple[str, ...] = get_args(PersonFlag)

_NOMINAL_MS = "1000.0 * frames / :frame_rate"
_FLAG_SQL = {
    "hidden": "a.hidden",
    "unfocused": "a.unfocused",
    "seen_twice": "a.showings > 1 OR a.plays > 1 OR a.seen_before",
    # The server's own clock catches an answer that came before the video could have ended.
    "too_fast": f"a.rt_ms < :min_rt_ms OR a.elapsed_ms < 0.9 * {_NOMINAL_MS}",
    "bad_timing": "a.dropped_frames > :max_dropped_frames "
    f"OR abs(a.duration_ms - {_NOMINAL_MS}) > 1000.0 / :frame_rate + 1",
    "automation": "a.scripted OR p.automation",
    "resumed": "a.resumed",
    "late": "a.late",
    "reused": "t.reused",
    "restored": "a.restored",
}
_TRIALS = f"""
    SELECT p.observer, v.stimulus, v.label, a.response, a.response = v.label AS correct, a.rt_ms,
        f.condition, f.source, f.design, f.distractors, f.frames, f.speed,
        f.targets, f.occluders, f.appearance, v.crossings, v.encounters, f.arranged_encounters, v.scene,
        :frame_rate AS frame_rate, t.phase, a.position, p.group_name AS "group",
        a.confidence, nullif(:confidence_levels, 0) AS confidence_levels, a.confidence_rt_ms,
        CASE WHEN t.ladder IS NULL THEN '' ELSE :staircase END AS staircase,
        CASE WHEN a.response != p.swapped_keys THEN :yes_key ELSE :no_key END AS "key",
        a.duration_ms, a.duration_ms - {_NOMINAL_MS} AS error_ms,
        a.dropped_frames, a.refresh_hz, a.size_px, a.received AS answered_at, a.participant,
        {", ".join(f"({_FLAG_SQL[flag]}) AS flag_{flag}" for flag in TRIAL_FLAGS)}
    FROM answers a
    JOIN trials t USING (participant, position)
    JOIN participants p ON p.id = a.participant
    JOIN videos v ON v.id = t.video
    JOIN files f ON f.file = v.file
"""
_TOTALS = f"""
    SELECT participant, count(*) AS answers, sum(phase = 'test') AS test_trials,
        avg(CASE phase WHEN 'test' THEN correct END) AS accuracy,
        avg(CASE phase WHEN 'practice' THEN correct END) AS practice_accuracy,
        avg(CASE phase WHEN 'catch' THEN correct END) AS catch_accuracy,
        avg(CASE phase WHEN 'test' THEN rt_ms END) AS mean_rt_ms,
        sum(dropped_frames) AS dropped_frames, max(abs(error_ms)) AS worst_duration_error_ms,
        {", ".join(f"sum(flag_{flag}) AS trials_{flag}" for flag in TRIAL_FLAGS)}
    FROM ({_TRIALS}) GROUP BY participant
"""


class Records:
    """One consistent view of an audience's data, under the settings with which it was collected."""

    def __init__(self, db: Connection, study: Study) -> None:
        self.db, self.config, self.folder = db, study.config, study.folder
        self.settings = stored_settings(db, study.config) or study.config.locked_settings()
        self._values = study.config.exclusion.model_dump(exclude={"participants", "trials"})
        self._values |= self.section("playback") | self.section("response")
        self._values["staircase"] = self.settings["staircase.factor"]

    def section(self, name: str) -> dict[str, Any]:
        """A table of study.toml, as it was when the answers were given."""
        prefix = f"{name}."
        return {
            key.removeprefix(prefix): value for key, value in self.settings.items() if key.startswith(prefix)
        }

    def replies(self) -> dict[str, dict[int, Any]]:
        """For each question, the replies by participant. A choice is given in its words."""
        choices = {question["name"]: question["choices"] for question in self.settings["questions"]}
        replies: dict[str, dict[int, Any]] = {name: {} for name in choices}
        for participant, name, stored in self.db.execute("SELECT participant, question, value FROM replies"):
            if (value := json.loads(stored)) is not None:
                replies[name][participant] = choices[name][value] if choices[name] else value
        return replies

    def visits_without_consent(self) -> dict[str | None, int]:
        """How many browsers came no further, by why they stopped. Nothing else is known of them."""
        query = "SELECT stopped, count(*) FROM tokens WHERE participant IS NULL GROUP BY stopped"
        return dict(self.db.execute(query).fetchall())

    def trials(self) -> Cursor:
        return self.db.execute(f"{_TRIALS} ORDER BY a.participant, a.position", self._values)

    def conditions(self, left_out: list[int]) -> list[dict[str, Any]]:
        """Test accuracy by condition, over all but the participants `left_out`."""
        kept = "".join(f" AND NOT flag_{flag}" for flag in self.config.exclusion.trials)
        query = f"""
            SELECT condition, count(*) AS trials, avg(correct) AS accuracy FROM ({_TRIALS})
            WHERE phase = 'test' AND participant NOT IN (SELECT value FROM json_each(:left_out)){kept}
            GROUP BY condition ORDER BY design, frames, distractors, speed, condition
        """
        return [
            dict(row) for row in self.db.execute(query, self._values | {"left_out": json.dumps(left_out)})
        ]

    def participants(self) -> list[dict[str, Any]]:
        """Everyone whose id is stored, with their totals, `minutes`, `flags` and why they are `excluded`.

        The status, the dashboard and every exported file take these from here.
        """
        query = f"SELECT * FROM participants LEFT JOIN ({_TOTALS}) ON participant = id ORDER BY id"
        people = [dict(row) for row in self.db.execute(query, self._values)]
        idle_since = time.time() - 60 * self.config.recruitment.timeout_minutes
        rules = self.config.exclusion
        for person in people:
            if person["status"] == "active" and person["last_seen"] < idle_since:
                # The server stores this only when it needs their place for someone else.
                person["status"] = "timed_out"
            has_started = person["started"] is not None
            person["minutes"] = (
                round((person["last_seen"] - person["started"]) / 60, 1) if has_started else None
            )
            person["flags"] = _flags(person, rules)
            person["excluded"] = ", ".join(flag for flag in person["flags"] if flag in rules.participants)
        return people


@contextmanager
def read_records(study: Study, audience: Audience) -> Iterator[Records]:
    with snapshot(study.stored_answers(audience)) as db:
        yield Records(db, study)


def has_answers(study: Study, audience: Audience) -> bool:
    with snapshot(study.stored_answers(audience)) as db:
        return db.execute("SELECT 1 FROM answers").fetchone() is not None


def _flags(person: dict[str, Any], rules: Exclusion) -> list[str]:
    def below(name: str, limit: float) -> bool:
        return person[name] is not None and person[name] < limit

    raised = {
        "unfinished": person["started"] is not None and person["finished"] is None,
        "failed_catch": below("catch_accuracy", rules.min_catch_accuracy),
        "low_accuracy": below("accuracy", rules.min_accuracy),
        "too_fast": person["answers"] and person["trials_too_fast"] / person["answers"] > rules.max_too_fast,
        "automation": person["automation"] or person["trials_automation"],
    }
    return [flag for flag in PERSON_FLAGS if raised.get(flag, person.get(flag))]
