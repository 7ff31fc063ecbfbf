"""Where a participant is in the study. The steps that move them on are in `admission` and `answering`.

entered → consented → active → finished, with turned_away, incompatible and timed_out as side exits.
Every step may be repeated, and changes nothing the second time.
"""

import json
import secrets
import time
from collections.abc import Callable
from sqlite3 import Connection, Row
from typing import Any

from webexp.study import assignment, recruiters
from webexp.study.config import Group
from webexp.study.database import Store, read_meta, write_meta
from webexp.study.folder import SERVED, Audience
from webexp.study.lock import adopt_settings
from webexp.study.messages import Refusal
from webexp.study.schedule import Schedule
from webexp.study.stimuli import Stimuli
from webexp.study.texts import checksum

State = dict[str, Any]
UNDER_WAY = ("active", "timed_out")
PREVIEW_CODE = "PREVIEW"


class Experiment:
    """One audience's run of a study. What takes a connection is called through `store.run`."""

    def __init__(self, stimuli: Stimuli, audience: Audience, clock: Callable[[], float] = time.time) -> None:
        self.stimuli, self.audience, self.clock = stimuli, audience, clock
        self.study, self.config = stimuli.study, stimuli.study.config
        self.real = audience == "people"
        self.schedule = Schedule(self.config)
        self.groups = {group.name: group for group in self.config.groups}
        self.locked_settings = stimuli.locked_settings()
        self.design = checksum(json.dumps(self.config.locked_settings()).encode())
        self.texts_version, self._texts = self.study.texts.stored()
        path = self.study.stored_answers(audience) or self.study.database(audience)
        self.store = Store(path, durable=self.real)
        try:
            self.store.run(self._prepare)
            self.mark = self.store.run(_mark)
            if self.real:
                path.with_name(SERVED).touch()
        except BaseException:
            self.store.close()
            raise

    def _prepare(self, db: Connection) -> None:
        adopt_settings(db, self.stimuli, lock=self.real)
        # Stored before anyone reads them, as a page may outlive the server that sent it.
        db.execute("INSERT OR IGNORE INTO texts VALUES (?, ?)", [self.texts_version, self._texts])
        if read_meta(db, "is_backup"):
            db.execute("UPDATE participants SET restored = 1 WHERE status IN (?, ?)", UNDER_WAY)
            db.execute("DELETE FROM meta WHERE key = 'is_backup'")

    def state(self, db: Connection, token: str) -> State:
        """What the browser should show next. It holds no label, no video id and no test answer."""
        person = self.person(db, token)
        always = {"position": person["position"] or 0, "swapped_keys": bool(person["swapped_keys"])}
        return always | self._stage(db, person)

    def _stage(self, db: Connection, person: Row) -> State:
        if person["finished"] is not None:
            return self._question(db, person, "after") or self._finished(db, person)
        if person["stopped"]:
            return self._stopped(person)
        if person["started"] is None:
            return self._waiting(db, person)
        if not person["checked"]:
            return {"stage": "device"}
        if person["position"] == 0 and (question := self._question(db, person, "before")):
            return question
        trial = self.schedule.describe(person["position"])
        if trial["before"] in ("practice_again", "test") and self.config.practice.trials:
            trial["score"] = self.practice_score(db, person)
        return {"stage": "trial", "trial": trial}

    def _waiting(self, db: Connection, person: Row) -> State:
        if self.real and not recruiters.is_ready(self.config.recruitment):
            return {"stage": "closed"}
        if self.open_group(db) is None:
            if person["id"] is not None:
                update(db, person["id"], status="turned_away")
            return {"stage": "full"}
        return {"stage": "consent" if person["consented"] is None else "device"}

    def _stopped(self, person: Row) -> State:
        stage = "declined" if person["stopped"] == "declined" else "incompatible"
        state = {"stage": stage, "reason": person["stopped"]}
        # Someone who has begun should go back to their computer, and not hand in the study.
        return state if person["started"] else state | self._way_out(stage, person)

    def _question(self, db: Connection, person: Row, when: str) -> State | None:
        names = [question.name for question in self.config.questions if question.when == when]
        for done, name in enumerate(names):
            query = "SELECT 1 FROM replies WHERE participant = ? AND question = ?"
            if not db.execute(query, [person["id"], name]).fetchone():
                return {"stage": "question", "question": name, "done": done, "total": len(names)}
        return None

    def _finished(self, db: Connection, person: Row) -> State:
        state: State = {"stage": "finished", "observer": None} | self._way_out("finished", person)
        if not person["by_id_alone"]:  # An id can be guessed, and these would lead to published answers.
            state["observer"] = person["observer"]
            if self.config.test.show_score:
                state["score"] = _score(db, person, self.schedule.first_test, self.schedule.end)
        return state

    def _way_out(self, stage: str, person: Row) -> State:
        code = recruiters.codes(self.config.recruitment).get(stage)
        if not self.real:  # A preview's link is passed around, and must not earn a payment.
            return {"code": code and PREVIEW_CODE, "return_url": None}
        url = recruiters.return_url(self.config.recruitment, stage, person["recruiter_id"] or "")
        return {"code": code, "return_url": url}

    def practice_score(self, db: Connection, person: Row) -> int:
        """The right answers in their latest round."""
        query = "SELECT max(position) + 1 FROM answers WHERE participant = ? AND position < ?"
        (end,) = db.execute(query, [person["id"], self.schedule.first_test]).fetchone()
        return _score(db, person, end - self.config.practice.trials, end)

    def open_group(self, db: Connection) -> Group | None:
        assignment.expire(db, self.idle_since())
        # Prolific counts the places itself, and sends a replacement as soon as someone returns the study.
        has_quotas = self.real and self.config.recruitment.platform != "prolific"
        return assignment.open_group(db, self.config, has_quotas)

    def idle_since(self) -> float:
        return self.clock() - 60 * self.config.recruitment.timeout_minutes

    @staticmethod
    def person(db: Connection, token: str) -> Row:
        """The visit with its participant, whose columns are all None while it has none."""
        person = db.execute(
            "SELECT participants.*, tokens.resumed AS by_id_alone, checked, stopped "
            "FROM tokens LEFT JOIN participants ON id = participant WHERE token = ?",
            [token],
        ).fetchone()
        if person is None:
            raise Refusal(401, "unknown_token", "This session is not known. Open the study's link again.")
        return person


def update(db: Connection, participant: int, **values: Any) -> None:
    columns = ", ".join(f"{name} = ?" for name in values)
    db.execute(f"UPDATE participants SET {columns} WHERE id = ?", [*values.values(), participant])


def _mark(db: Connection) -> str:
    """Tells this study from others that a browser has met at the same address, as a lab's computer does."""
    if read_meta(db, "mark") is None:
        # Where 0.1.0 admitted people, their browsers have kept their sessions under no mark.
        has_people = db.execute("SELECT 1 FROM participants").fetchone()
        write_meta(db, "mark", "" if has_people else secrets.token_hex(4))
    return read_meta(db, "mark")


def _score(db: Connection, person: Row, first: int, end: int) -> int:
    return db.execute(
        "SELECT count(*) FROM answers JOIN trials USING (participant, position) "
        "WHERE participant = ? AND position >= ? AND position < ? AND response = label",
        [person["id"], first, end],
    ).fetchone()[0]
