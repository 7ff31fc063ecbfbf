"""The steps up to a place in the study: arriving, consenting, and having one's device checked.

A recruiter's id is stored only with consent, or for someone who is turned away and may be owed a payment.
"""

import secrets
from sqlite3 import Connection, Row
from typing import Any

from webexp.server.protocol import Experiment, State, update
from webexp.study import assignment, recruiters
from webexp.study.database import insert
from webexp.study.lock import stored_settings
from webexp.study.messages import Consent, Device, Entry, Identity, Refusal
from webexp.study.schedule import why_unsuitable


def enter(experiment: Experiment, db: Connection, entry: Entry) -> State:
    """Issue a token. An id that is already known continues where that person is."""
    known = _find(db, entry)
    query = "SELECT token, participant FROM tokens WHERE visit = ?1 AND coalesce(participant, ?2) IS ?2"
    token, owner = db.execute(query, [entry.visit, known and known["id"]]).fetchone() or (None, None)
    if token is None:
        token = secrets.token_urlsafe(24)
        insert(db, "tokens", {"token": token, "visit": entry.visit})
    if owner is None and (known or experiment.state(db, token)["stage"] == "full"):
        _attach(experiment, db, token, entry)
    return {"token": token} | experiment.state(db, token)


def consent(experiment: Experiment, db: Connection, token: str, consent: Consent) -> State:
    person = experiment.person(db, token)
    if consent.agreed:
        _agree(experiment, db, token, consent)
    elif person["consented"] is not None:
        raise Refusal(409, "conflict", "Consent was already given. To withdraw, contact the researcher.")
    else:
        _update_visit(db, token, participant=None, stopped="declined")
        # They may have been turned away earlier. With a place on offer, their id is no longer needed.
        db.execute("DELETE FROM participants WHERE id = ?", [person["id"]])
    return experiment.state(db, token)


def touch_only(experiment: Experiment, db: Connection, token: str) -> State:
    """A phone or a tablet, which the page recognises before it asks for consent."""
    _update_visit(db, token, stopped="touch")
    return experiment.state(db, token)


def retry(experiment: Experiment, db: Connection, token: str) -> State:
    _update_visit(db, token, stopped=None)
    return experiment.state(db, token)


def device(experiment: Experiment, db: Connection, token: str, device: Device) -> State:
    """Check this browser's device. The first that will do takes the person's place."""
    person = experiment.person(db, token)
    if person["consented"] is None:
        raise Refusal(409, "out_of_order", "Consent comes before the device check.")
    if device.design not in ("", experiment.design):
        raise Refusal(409, "outdated", "The study has changed since this page was loaded. Reload it.")
    fault = why_unsuitable(experiment.config, device)
    if person["started"] is None:
        update(
            db,
            person["id"],
            status="incompatible" if fault else "consented",
            device=device.model_dump_json(exclude={"design", "screen_fits"}),
            automation=device.automation,
        )
        _update_visit(db, token, stopped=fault)
        if not fault and experiment.state(db, token)["stage"] == "device":
            _take_place(experiment, db, token, person)
    elif not person["checked"] and person["finished"] is None:
        _update_visit(db, token, stopped=fault, checked=not fault)
        if not fault:
            update(db, person["id"], resumed=True, automation=person["automation"] or device.automation)
    return experiment.state(db, token)


def _agree(experiment: Experiment, db: Connection, token: str, consent: Consent) -> None:
    if not db.execute("SELECT 1 FROM texts WHERE version = ?", [consent.texts]).fetchone():
        raise Refusal(409, "outdated", "The consent form on this page is not known here. Reload it.")
    if experiment.person(db, token)["id"] is None:
        _attach(experiment, db, token, consent)
    _update_visit(db, token, stopped=None)
    person = experiment.person(db, token)
    if person["consented"] is None:
        update(db, person["id"], status="consented", consented=experiment.clock(), texts=consent.texts)


def _take_place(experiment: Experiment, db: Connection, token: str, person: Row) -> None:
    config, now = experiment.config, experiment.clock()
    if stored_settings(db, config) != experiment.locked_settings:
        raise Refusal(503, "stale", "study.toml has changed. The server must be restarted.")
    if experiment.real and assignment.open_group(db, config, quotas=True) is None:
        # Prolific sends more than the quota when someone has left. Their group and videos go to the newcomer.
        assignment.expire(db, now - assignment.SILENT_SECONDS, most=1)
    group = assignment.open_group(db, config, quotas=False)
    assert group is not None
    assignment.assign(db, config, group, person["id"])
    if config.response.counterbalance:
        assignment.counterbalance(db, group, person["id"])
    update(db, person["id"], status="active", group_name=group.name, started=now, last_seen=now)
    db.execute(
        "UPDATE tokens SET checked = token = ?1, resumed = token != ?1 WHERE participant = ?2",
        [token, person["id"]],
    )


def _find(db: Connection, identity: Identity) -> Row | None:
    if not recruiters.is_usable_id(id_ := identity.id.strip()):
        raise Refusal(
            400, "no_id", "The link has no participant id. Open it from the site that recruited you."
        )
    return db.execute("SELECT id, started FROM participants WHERE recruiter_id = ?", [id_]).fetchone()


def _attach(experiment: Experiment, db: Connection, token: str, identity: Identity) -> None:
    """Tie a visit to the person with this id, who is stored now if they are new."""
    if known := _find(db, identity):
        _update_visit(db, token, participant=known["id"], resumed=known["started"] is not None, stopped=None)
        return
    id_, now = identity.id.strip(), experiment.clock()
    pseudonym = f"{'p' if experiment.real else 'preview'}-{secrets.token_hex(5)}"
    row = {
        "observer": id_ if experiment.audience == "simulated" else pseudonym,
        "recruiter_id": id_,
        "recruiter_study": identity.study,
        "recruiter_session": identity.session,
        "entered": now,
        "last_seen": now,
    }
    _update_visit(db, token, participant=insert(db, "participants", row))


def _update_visit(db: Connection, token: str, **values: Any) -> None:
    columns = ", ".join(f"{name} = ?" for name in values)
    db.execute(f"UPDATE tokens SET {columns} WHERE token = ?", [*values.values(), token])
