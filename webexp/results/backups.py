"""Dated copies of people's database."""

import sqlite3
from contextlib import AbstractContextManager, closing
from datetime import UTC, datetime
from pathlib import Path

from pathtracker.support.errors import UserError
from pathtracker.support.files import PathLike, written_aside
from pathtracker.support.locks import locked
from webexp.study.database import connect, write_meta
from webexp.study.folder import Study

KEEP = 48


def back_up(folder: PathLike, keep: int = KEEP) -> Path:
    """Copy people's database, also while it is in use, and drop all but the newest `keep` copies."""
    study = Study.load(folder)
    if (source := study.stored_answers("people")) is None:
        raise UserError(f"{study.folder} has not been served yet, so there is nothing to back up.")
    path = study.private_folder() / "backups" / f"people-{datetime.now(UTC):%Y%m%d-%H%M%S}.sqlite"
    with (
        sole_upkeep(study),
        written_aside(path) as partial,
        closing(connect(source)) as live,
        closing(sqlite3.connect(partial, isolation_level=None)) as copy,
    ):
        try:
            live.backup(copy)
            write_meta(copy, "is_backup", True)  # A server that starts from it flags those under way.
        except sqlite3.OperationalError as error:
            raise UserError(f"Could not write {path}: {error}. The earlier backups are kept.") from error
    for old in sorted(path.parent.glob("people-*.sqlite"))[: -max(keep, 1)]:
        old.unlink()
    return path


def sole_upkeep(study: Study) -> AbstractContextManager[None]:
    """A backup that ran during an erasure could keep the erased person."""
    message = f"Another command is backing up or erasing in {study.folder}. Try again in a moment."
    return locked(study.private_folder() / ".upkeep.lock", message)
