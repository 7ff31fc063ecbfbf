"""Looking after people's data: backing it up, and erasing someone who withdraws."""

import sqlite3
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from pathtracker.support.errors import UserError
from pathtracker.support.files import PathLike, written_aside
from webexp.results.records import has_answers
from webexp.study.assignment import release
from webexp.study.database import connect
from webexp.study.folder import Study

KEEP = 48


@dataclass(frozen=True)
class Erased:
    observer: str
    answers: int
    files: list[Path]


def back_up(folder: PathLike, keep: int = KEEP) -> Path:
    """Copy people's database, also while it is in use, and drop all but the newest `keep` copies."""
    study = Study.load(folder)
    if not study.database("people").exists():
        raise UserError(f"{study.folder} has not been served yet, so there is nothing to back up.")
    path = study.private_folder() / "backups" / f"people-{datetime.now(UTC):%Y%m%d-%H%M%S}.sqlite"
    with (
        written_aside(path) as partial,
        closing(connect(study.database("people"))) as live,
        closing(sqlite3.connect(partial)) as copy,
    ):
        try:
            live.backup(copy)
        except sqlite3.OperationalError as error:
            raise UserError(f"Could not write {path}: {error}. The earlier backups are kept.") from error
    for old in _backups(study)[: -max(keep, 1)]:
        old.unlink()
    return path


def erase(folder: PathLike, person: str) -> Erased:
    """Remove a person, named by recruiter's id or by observer, from the database, its backups and its export.

    Their place is freed. The videos that they were shown still count as used.
    """
    study = Study.load(folder)
    found = {
        path: removed
        for path in [study.database("people"), *_backups(study)]
        if (removed := _erase_from(path, person.strip()))
    }
    if not found:
        raise UserError(
            f"{study.folder} has no participant {person!r}. Give a recruiter's id or an observer."
        )
    observer, answers = next(iter(found.values()))
    return Erased(observer, answers, [*found, *_renew_export(study)])


def _backups(study: Study) -> list[Path]:
    return sorted(study.private_folder().glob("backups/people-*.sqlite"))


def _erase_from(path: Path, name: str) -> tuple[str, int] | None:
    with closing(connect(path)) as db:
        db.execute("BEGIN IMMEDIATE")
        query = "SELECT * FROM participants WHERE ?1 IN (recruiter_id, observer) ORDER BY observer = ?1 DESC"
        if (person := db.execute(query, [name]).fetchone()) is None:
            return None
        if person["status"] != "timed_out":
            release(db, person["id"])
        answers = db.execute("DELETE FROM answers WHERE participant = ?", [person["id"]]).rowcount
        db.execute("DELETE FROM participants WHERE id = ?", [person["id"]])
        db.execute("COMMIT")
        # Rebuilding drops stale copies of rows that moved between pages; the log holds older pages too.
        db.executescript("VACUUM; PRAGMA wal_checkpoint(TRUNCATE)")
        return person["observer"], answers


def _renew_export(study: Study) -> list[Path]:
    from webexp.results.export import FILES, export_study  # pandas, which a backup does not need

    stale = [path for name in FILES["human"] if (path := study.folder / "export" / name).exists()]
    for path in stale:
        path.unlink()
    if stale and has_answers(study, "people"):
        export_study(study.folder, overwrite=True)
    return stale
