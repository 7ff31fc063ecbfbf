"""Erasing someone who withdraws, from every file of the study that may hold them."""

import hmac
import json
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from pathtracker.formats.tables import read_csv, write_csv
from pathtracker.support.errors import UserError
from pathtracker.support.files import PathLike, written_aside
from pathtracker.support.staging import staged
from webexp.results.backups import sole_upkeep
from webexp.results.export import FILES, export_study
from webexp.results.records import has_answers
from webexp.results.traces import files_that_name, peoples_databases
from webexp.study.assignment import release
from webexp.study.database import connect
from webexp.study.folder import Study

READERS_SECONDS = 5
"""How long to wait for other programs to finish reading."""


@dataclass
class Erased:
    observer: str = ""
    answers: int = 0
    files: list[Path] = field(default_factory=list)
    still_in: list[Path] = field(default_factory=list)
    """The user's own files in the study's folder that name them, such as a report. These are left alone."""


class _Failures(dict[Path, str]):
    @contextmanager
    def noted(self, path: Path) -> Iterator[None]:
        """One bad file must not keep a person in the others."""
        try:
            yield
        except (UserError, sqlite3.DatabaseError, OSError) as error:
            self.setdefault(path, str(error) if str(path) in str(error) else f"{path}: {error}")


def erase(folder: PathLike, person: str) -> Erased:
    """Remove a person, named by recruiter's id or by observer, from the database, its backups and its export.

    Their place is freed. The videos that they were shown still count as used. If a file may still hold them,
    the others are done all the same, and a UserError names it. Calling this again finishes the job.
    """
    study, failures, name = Study.load(folder), _Failures(), person.strip()
    with sole_upkeep(study):
        live = study.database("people")
        with failures.noted(live):
            study.stored_answers("people")
        databases = peoples_databases(live)
        id_, observers = _identify(study, databases, name, failures)
        note = _note_of_erasure(study, id_)
        observers += json.loads(note.read_bytes()) if note.exists() else []
        if not observers:
            unread = "".join(f"\nThis could not be searched: {reason}" for reason in failures.values())
            raise UserError(
                f"{study.folder} has no participant {person!r}. Give a recruiter's id or an observer.{unread}"
            )
        with written_aside(note) as partial:
            partial.write_text(json.dumps(list(dict.fromkeys(observers))))
        erased = Erased(observers[0])
        for path in databases:
            with failures.noted(path):
                _erase_from(path, id_, observers, erased)
        for leftover in live.parent.glob("backups/.people-*.partial*"):  # From a backup that was killed.
            leftover.unlink()
        _erase_from_export(study, observers, erased, failures)
        with failures.noted(study.folder):
            for path in files_that_name(study.folder, observers):
                if not path.is_relative_to(live.parent):
                    erased.still_in.append(path)
                elif path != note:
                    failures.setdefault(path, f"{path} is no database that can be changed.")
        if failures:
            done = ", ".join(str(path) for path in erased.files if path not in failures)
            raise UserError(
                f"{erased.observer} is not fully erased{f', but is gone from {done}' if done else ''}. "
                "These may still hold them:\n"
                + "".join(f"  {reason}\n" for reason in failures.values())
                + "Close what reads them, or delete a copy that cannot be changed, and run this again."
            )
        note.unlink()
    return erased


def _note_of_erasure(study: Study, name: str) -> Path:
    """Holds their pseudonyms until the job is done, so that a second try knows an id that is already gone."""
    for note in study.private_folder().glob("erasing-*.json"):
        if name in json.loads(note.read_bytes()):
            return note
    digest = hmac.digest(study.key("dashboard").encode(), name.removeprefix("'").encode(), "sha256")
    return study.private_folder() / f"erasing-{digest.hex()[:16]}.json"


def _identify(study: Study, databases: list[Path], name: str, failures: _Failures) -> tuple[str, list[str]]:
    """A person's recruiter's id and pseudonyms. They have two if they began again after a restore."""
    known: list[tuple[str, str]] = []
    for path in databases:
        with failures.noted(path), closing(connect(path)) as db:
            known += map(tuple, db.execute("SELECT recruiter_id, observer FROM participants"))
    if (payments := study.folder / "export" / "recruiter-ids.csv").exists():
        with failures.noted(payments):
            stored = {observer for _, observer in known}
            table = read_csv(payments, ["observer", "recruiter_id"])
            pairs = zip(table["recruiter_id"], table["observer"], strict=True)
            known += [(id_.removeprefix("'"), observer) for id_, observer in pairs if observer not in stored]
    # recruiter-ids.csv puts an apostrophe before an id that a spreadsheet would alter.
    for wanted in [*(id_ for id_, observer in known if observer == name), name, name.removeprefix("'")]:
        if observers := [observer for id_, observer in known if id_ == wanted]:
            return wanted, list(dict.fromkeys(observers))
    return name, []


def _erase_from(path: Path, id_: str, observers: list[str], erased: Erased) -> None:
    with closing(connect(path)) as db:
        db.execute("BEGIN IMMEDIATE")
        query = (
            "SELECT * FROM participants "
            "WHERE recruiter_id = ? OR observer IN (SELECT value FROM json_each(?))"
        )
        for person in db.execute(query, [id_, json.dumps(observers)]).fetchall():
            if person["status"] != "timed_out":
                release(db, person["id"])
            answers = db.execute("DELETE FROM answers WHERE participant = ?", [person["id"]]).rowcount
            db.execute("DELETE FROM participants WHERE id = ?", [person["id"]])
            erased.answers = max(erased.answers, answers)
            erased.files.append(path)
        db.execute("COMMIT")
        # Also where no row was found, as an earlier try may have got no further than this.
        db.execute("VACUUM")  # It drops stale copies of rows that moved between pages.
        _empty_the_log(db)


def _empty_the_log(db: sqlite3.Connection) -> None:
    """The log holds older pages while anyone reads. Participants wait during a try, so each is short."""
    db.execute("PRAGMA busy_timeout = 50")
    deadline = time.monotonic() + READERS_SECONDS
    while db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()["busy"]:
        if time.monotonic() > deadline:
            raise UserError("another program is reading it, so its log (-wal) cannot be emptied.")
        time.sleep(0.2)


def _erase_from_export(study: Study, observers: list[str], erased: Erased, failures: _Failures) -> None:
    if (study.folder / "export").is_dir():
        with failures.noted(study.folder / "export"), staged(study.folder / "export"):
            pass  # This clears what a killed export has left, and fails while one is being written.
    paths = [path for name in FILES["human"] if (path := study.folder / "export" / name).exists()]
    erased.files += paths
    # First their rows go, which needs no database.
    for path in (path for path in paths if path.suffix == ".csv"):
        with failures.noted(path):
            table, mode = read_csv(path, ["observer"]), path.stat().st_mode
            write_csv(table[~table["observer"].isin(observers)], path)
            path.chmod(mode)
    if paths and not failures.keys() & {study.database("people"), *paths}:
        with failures.noted(study.folder / "export"):
            for path in paths:  # The methods' counts have changed too.
                path.unlink()
            if has_answers(study, "people"):
                export_study(study.folder, overwrite=True)
