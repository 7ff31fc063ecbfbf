"""The database's tables, as the migrations that lead to them. Its version is the number that it has had.

To change a table, add the next numbered file to `migrations/`. A released file is never edited.
"""

import sqlite3
from collections.abc import Iterator
from pathlib import Path

from pathtracker.support.checks import refuse_newer_format

# A copy made on a Mac can have a ._ file beside each.
MIGRATIONS = sorted(Path(__file__).with_name("migrations").glob("[0-9]*.sql"))


def migrate(db: sqlite3.Connection, path: Path) -> None:
    """Bring a new or an older database up to date, all or nothing."""
    version = _version(db)
    refuse_newer_format(path, version, len(MIGRATIONS))
    if version == len(MIGRATIONS):
        return
    db.execute("PRAGMA journal_mode = WAL")
    with db:
        db.execute("BEGIN IMMEDIATE")
        # Asked again, as another process may have migrated it while this one waited for its turn.
        for migration in MIGRATIONS[_version(db) :]:
            for statement in _statements(migration.read_text(encoding="utf-8")):
                db.execute(statement)
        db.execute(f"PRAGMA user_version = {len(MIGRATIONS)}")


def _version(db: sqlite3.Connection) -> int:
    return db.execute("PRAGMA user_version").fetchone()[0]


def _statements(script: str) -> Iterator[str]:
    """One at a time, because `executescript` would end the transaction."""
    statement = ""
    for line in script.splitlines(keepends=True):
        statement += line
        if sqlite3.complete_statement(statement):
            yield statement
            statement = ""
    yield statement
