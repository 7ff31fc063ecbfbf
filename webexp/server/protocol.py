"""A participant's way through the study. Every step may be repeated, and changes nothing the second time.

entered → consented → active → finished, with declined, incompatible and timed_out as side exits.
"""

import hashlib
import json
import secrets
import time
from collections.abc import Callable
from sqlite3 import Connection, Row
from typing import Any

from webexp.study import assignment, recruiters
from webexp.study.config import Group
from webexp.study.database import Store
from webexp.study.folder import Audience
from webexp.study.lock import adopt_settings, stored_settings
from webexp.study.messages import Answer, Consent, Device, Entry, Refusal, Showing
from webexp.study.schedule import Schedule, is_suitable
from webexp.study.stimuli import Stimuli

State = dict[str, Any]
_UNDER_WAY = ("active", "timed_out")


class Experiment:
    """One audience's run of a study. The steps take a connection, and are called through `store.run`."""

    def __init__(self, stimuli: Stimuli, audience: Audience, clock: Callable[[], float] = time.time) -> None:
        self.stimuli, self.audience, self.clock = stimuli, audience, clock
        self.study, self.config = stimuli.study, stimuli.study.config
        self.real = audience == "people"
        self.schedule = Schedule(self.config)
        self._groups = {group.name: group for group in self.config.groups}
        self._locked_settings = stimuli.locked_settings()
        self._texts = json.dumps(self.study.texts)
        self.store = Store(self.study.database(audience), durable=self.real)
        try:
            self.store.run(lambda db: adopt_settings(db, stimuli, lock=self.real))
        except BaseException:
            self.store.close()
            raise

    def enter(self, db: Connection, entry: Entry) -> State:
        """Issue a token. An id that is already known continues where that person is, flagged."""
        id_ = entry.id.strip()
        if not recruiters.is_usable_id(id_):
            raise Refusal(
                400, "no_id", "The link has no participant id. Open it from the site that recruited you."
            )
        now = self.clock()
        known = db.execute("SELECT id, status FROM participants WHERE recruiter_id = ?", [id_]).fetchone()
        if known:
            participant = known["id"]
        else:
            participant = db.execute(
                "INSERT INTO participants (observer, recruiter_id, recruiter_study, recruiter_session, "
                "entered, last_seen) VALUES (?, ?, ?, ?, ?, ?)",
                [self._pseudonym(id_), id_, entry.study, entry.session, now, now],
            ).lastrowid
        db.execute(
            "INSERT OR IGNORE INTO tokens VALUES (?, ?, ?, ?)",
            [secrets.token_urlsafe(24), entry.visit, participant, known is not None],
        )
        token, resumed = db.execute(
            "SELECT token, resumed FROM tokens WHERE participant = ? AND visit = ?",
            [participant, entry.visit],
        ).fetchone()
        if resumed and known["status"] != "finished":
            self._update(db, participant, resumed=True)
        return {"token": token} | self.state(db, token)

    def state(self, db: Connection, token: str) -> State:
        """What the browser should show next. It holds no label, no video id and no answer."""
        person = self._person(db, token)
        status = person["status"]
        if status in _UNDER_WAY:
            return {"stage": "trial", "trial": self.schedule.describe(person["position"])}
        if status in ("entered", "consented"):
            if self._open_group(db) is None:
                return {"stage": "full"}
            return {"stage": "consent" if status == "entered" else "device"}
        settings = self.config.recruitment
        return {
            "stage": status,
            # An id can be guessed, and the pseudonym would lead from it to published answers.
            "observer": None if person["by_id_alone"] else person["observer"],
            "code": recruiters.codes(settings).get(status),
            "return_url": recruiters.return_url(settings, status, person["recruiter_id"]),
        }

    def consent(self, db: Connection, token: str, consent: Consent) -> State:
        person = self._person(db, token)
        if person["status"] in ("entered", "declined"):
            if consent.agreed:
                version = hashlib.sha256(self._texts.encode()).hexdigest()[:10]
                db.execute("INSERT OR IGNORE INTO texts VALUES (?, ?)", [f"t{version}", self._texts])
                self._update(
                    db, person["id"], status="consented", consented=self.clock(), texts=f"t{version}"
                )
            else:
                self._update(db, person["id"], status="declined")
        elif not consent.agreed:
            raise Refusal(409, "conflict", "Consent was already given. To withdraw, contact the researcher.")
        return self.state(db, token)

    def device(self, db: Connection, token: str, device: Device) -> State:
        """Record the device and, if it will do, take a place."""
        person = self._person(db, token)
        if person["consented"] is None:
            raise Refusal(409, "out_of_order", "Consent comes before the device check.")
        if person["started"] is None:
            suitable = is_suitable(self.config, device)
            self._update(
                db,
                person["id"],
                status="consented" if suitable else "incompatible",
                device=device.model_dump_json(),
                automation=device.automation,
            )
            if suitable and (group := self._open_group(db)):
                if stored_settings(db, self.config) != self._locked_settings:
                    raise Refusal(503, "stale", "study.toml has changed. The server must be restarted.")
                assignment.assign(db, self.config, group, person["id"])
                now = self.clock()
                self._update(
                    db, person["id"], status="active", group_name=group.name, started=now, last_seen=now
                )
        return self.state(db, token)

    def example(self, db: Connection, token: str) -> tuple[str, int] | None:
        person = self._person(db, token)
        if person["started"] is None:
            raise Refusal(409, "out_of_order", "The example comes after the device check.")
        return self.stimuli.example(self._groups[person["group_name"]])

    def show(self, db: Connection, token: str, showing: Showing) -> tuple[str, int]:
        """Note that the current video goes out, and return its file and row."""
        person = self._person(db, token)
        self._require_current(person, showing.position)
        self._keep_place(db, person)
        key = [person["id"], showing.position]
        db.execute(
            "INSERT OR IGNORE INTO showings VALUES (?, ?, ?, ?)", [*key, showing.showing, self.clock()]
        )
        file, row = db.execute(
            "SELECT videos.file, row FROM trials JOIN videos ON videos.id = video "
            "WHERE participant = ? AND position = ?",
            key,
        ).fetchone()
        return file, row

    def answer(self, db: Connection, token: str, answer: Answer) -> State:
        person = self._person(db, token)
        key, values = [person["id"], answer.position], answer.model_dump()
        if answer.position < person["position"]:
            stored = db.execute(
                "SELECT * FROM answers WHERE participant = ? AND position = ?", key
            ).fetchone()
            if stored is None or any(stored[name] != value for name, value in values.items()):
                raise Refusal(409, "conflict", "This trial already has another answer.")
        else:
            self._require_current(person, answer.position)
            self._record(db, person, answer)
        state = self.state(db, token)
        if answer.position < self.schedule.first_test:
            query = "SELECT label FROM trials WHERE participant = ? AND position = ?"
            state["practice_label"] = db.execute(query, key).fetchone()[0]
        return state

    def _record(self, db: Connection, person: Row, answer: Answer) -> None:
        query = "SELECT showing, sent FROM showings WHERE participant = ? AND position = ?"
        sent = dict(db.execute(query, [person["id"], answer.position]).fetchall())
        if answer.showing not in sent:
            raise Refusal(409, "out_of_order", "This video has not been shown.")
        late, now = self._keep_place(db, person), self.clock()
        row = answer.model_dump() | {
            "participant": person["id"],
            "showings": len(sent),
            "elapsed_ms": 1000 * (now - sent[answer.showing]),
            "resumed": person["by_id_alone"],
            "late": late,
            "received": now,
        }
        db.execute(
            f"INSERT INTO answers ({', '.join(row)}) VALUES ({', '.join('?' * len(row))})", [*row.values()]
        )
        position = answer.position + 1
        progress: dict[str, Any] = {"position": position}
        if self.schedule.ends_practice_round(position):
            if (
                self._correct_since(db, person, position - self.config.practice.trials)
                >= self.config.practice.min_correct
            ):
                progress["position"] = self.schedule.first_test
            elif position == self.schedule.first_test:
                progress["failed_practice"] = True
        if position == self.schedule.end:
            progress |= {"status": "finished", "finished": now}
        self._update(db, person["id"], **progress)

    def _correct_since(self, db: Connection, person: Row, position: int) -> int:
        return db.execute(
            "SELECT count(*) FROM answers JOIN trials USING (participant, position) "
            "WHERE participant = ? AND position >= ? AND response = label",
            [person["id"], position],
        ).fetchone()[0]

    def _keep_place(self, db: Connection, person: Row) -> bool:
        """Note that a person is still here. Returns whether they have ever come back after a time-out."""
        if person["status"] == "timed_out":
            assignment.restore(db, self.config, self._groups[person["group_name"]], person["id"])
        late = person["late"] or person["status"] == "timed_out" or person["last_seen"] < self._idle_since()
        self._update(db, person["id"], status="active", late=late, last_seen=self.clock())
        return late

    def _open_group(self, db: Connection) -> Group | None:
        assignment.expire(db, self._idle_since())
        return assignment.open_group(db, self.config, quotas=self.real)

    def _idle_since(self) -> float:
        return self.clock() - 60 * self.config.recruitment.timeout_minutes

    def _pseudonym(self, id_: str) -> str:
        if self.audience == "simulated":
            return id_
        return f"{'p' if self.real else 'preview'}-{secrets.token_hex(5)}"

    @staticmethod
    def _person(db: Connection, token: str) -> Row:
        person = db.execute(
            "SELECT participants.*, tokens.resumed AS by_id_alone "
            "FROM tokens JOIN participants ON id = participant WHERE token = ?",
            [token],
        ).fetchone()
        if person is None:
            raise Refusal(401, "unknown_token", "This session is not known. Open the study's link again.")
        return person

    @staticmethod
    def _require_current(person: Row, position: int) -> None:
        if person["status"] not in _UNDER_WAY or position != person["position"]:
            raise Refusal(409, "out_of_order", "That is not the current trial.")

    @staticmethod
    def _update(db: Connection, participant: int, **values: Any) -> None:
        columns = ", ".join(f"{name} = ?" for name in values)
        db.execute(f"UPDATE participants SET {columns} WHERE id = ?", [*values.values(), participant])
