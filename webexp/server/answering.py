"""The steps of someone who has a place: fetching a video, answering it, and replying to a question."""

import json
from sqlite3 import Connection, Row
from typing import Any

from webexp.server.protocol import UNDER_WAY, Experiment, State, update
from webexp.study import assignment, staircase
from webexp.study.database import insert
from webexp.study.messages import Answer, Refusal, Reply, Showing

Place = tuple[str, int]
"""A video's file and row."""


def example(experiment: Experiment, db: Connection, token: str) -> Place | None:
    person = experiment.person(db, token)
    if person["started"] is None:
        raise Refusal(409, "out_of_order", "The example comes after the device check.")
    return experiment.stimuli.example(experiment.groups[person["group_name"]])


def show(experiment: Experiment, db: Connection, token: str, showing: Showing) -> Place:
    """Note that the current video goes out."""
    person = experiment.person(db, token)
    _require_current(person, showing.position)
    # A restored backup may lack replies that the page has sent, and later they would never be asked for.
    if showing.position == 0 and experiment.state(db, token)["stage"] == "question":
        raise Refusal(409, "out_of_order", "The questions come before the videos.")
    _keep_place(experiment, db, person)
    key = [person["id"], showing.position]
    db.execute(
        "INSERT OR IGNORE INTO showings VALUES (?, ?, ?, ?)", [*key, showing.showing, experiment.clock()]
    )
    if (video := _video(db, *key)) is None:
        staircase.choose_video(db, experiment.config, experiment.groups[person["group_name"]], *key)
        video = _video(db, *key)
    return video["file"], video["row"]


def answer(experiment: Experiment, db: Connection, token: str, answer: Answer) -> tuple[State, Place | None]:
    """The next state and, for a practice trial, its video."""
    person = experiment.person(db, token)
    key = [person["id"], answer.position]
    if answer.position < (person["position"] or 0):
        stored = db.execute("SELECT * FROM answers WHERE participant = ? AND position = ?", key).fetchone()
        if stored is None or any(stored[name] != value for name, value in answer):
            raise Refusal(409, "conflict", "This trial already has another answer.")
    else:
        _require_current(person, answer.position)
        _record(experiment, db, person, answer)
    state = experiment.state(db, token)
    if answer.position >= experiment.schedule.first_test:
        return state, None
    video = _video(db, *key)
    return state | {"practice_label": video["label"]}, (video["file"], video["row"])


def reply(experiment: Experiment, db: Connection, token: str, reply: Reply) -> State:
    person, value = experiment.person(db, token), json.dumps(reply.value)
    query = "SELECT value FROM replies WHERE participant = ? AND question = ?"
    if stored := db.execute(query, [person["id"], reply.question]).fetchone():
        if stored["value"] != value:
            raise Refusal(409, "conflict", "This question already has another answer.")
        return experiment.state(db, token)
    if experiment.state(db, token).get("question") != reply.question:
        raise Refusal(409, "out_of_order", "That is not the current question.")
    (question,) = (each for each in experiment.config.questions if each.name == reply.question)
    if not question.accepts(reply.value):
        raise Refusal(400, "malformed", f"value: It does not fit the question {question.name}.")
    now = experiment.clock()
    insert(
        db,
        "replies",
        {"participant": person["id"], "question": question.name, "value": value, "received": now},
    )
    if person["finished"] is None:
        _keep_place(experiment, db, person)
    elif person["last_seen"] >= experiment.idle_since():  # Coming back for the code adds no minutes.
        update(db, person["id"], last_seen=now)
    return experiment.state(db, token)


def _video(db: Connection, participant: int, position: int) -> Any:
    return db.execute(
        "SELECT videos.file, row, videos.label FROM trials JOIN videos ON videos.id = video "
        "WHERE participant = ? AND position = ?",
        [participant, position],
    ).fetchone()


def _record(experiment: Experiment, db: Connection, person: Row, answer: Answer) -> None:
    levels = experiment.config.response.confidence_levels
    if answer.confidence not in (range(1, levels + 1) if levels else [None]):
        raise Refusal(400, "malformed", f"confidence: This study's scale has {levels} levels.")
    query = "SELECT showing, sent FROM showings WHERE participant = ? AND position = ?"
    sent = dict(db.execute(query, [person["id"], answer.position]).fetchall())
    if answer.showing not in sent:
        raise Refusal(409, "out_of_order", "This video has not been shown.")
    late, now = _keep_place(experiment, db, person), experiment.clock()
    seen_by_server = {
        "participant": person["id"],
        "showings": len(sent),
        "elapsed_ms": 1000 * (now - sent[answer.showing]),
        "resumed": person["by_id_alone"],
        "restored": person["restored"],
        "late": late,
        "received": now,
    }
    insert(db, "answers", answer.model_dump() | seen_by_server)
    schedule, position = experiment.schedule, answer.position + 1
    progress: dict[str, Any] = {"position": position}
    if schedule.ends_practice_round(position):
        if experiment.practice_score(db, person) >= experiment.config.practice.min_correct:
            progress["position"] = schedule.first_test
        elif position == schedule.first_test:
            progress["failed_practice"] = True
    if position == schedule.end:
        progress |= {"status": "finished", "finished": now}
    update(db, person["id"], **progress)


def _keep_place(experiment: Experiment, db: Connection, person: Row) -> bool:
    """Note that a person is still here. Returns whether they have ever come back after a time-out."""
    if person["status"] == "timed_out":
        assignment.restore(db, experiment.config, experiment.groups[person["group_name"]], person["id"])
    late = person["late"] or person["last_seen"] < experiment.idle_since()
    update(db, person["id"], status="active", late=late, last_seen=experiment.clock())
    return late


def _require_current(person: Row, position: int) -> None:
    if person["status"] not in UNDER_WAY or not person["checked"] or position != person["position"]:
        raise Refusal(409, "out_of_order", "That is not the current trial.")
