"""The SQLite file. A change is on disk before anyone hears that it was made."""

import json
import sqlite3
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, TypeVar

from pathtracker.support.errors import UserError
from webexp.study.schema import migrate

Result = TypeVar("Result")
_Job = tuple[Callable[[sqlite3.Connection], Any], Future[Any]]


def connect(path: Path) -> sqlite3.Connection:
    db = sqlite3.connect(path, timeout=20, isolation_level=None, check_same_thread=False)
    db.row_factory = sqlite3.Row
    try:
        # secure_delete overwrites what is removed, so that an erased person leaves no trace in free pages.
        db.executescript("PRAGMA synchronous = FULL; PRAGMA secure_delete = ON")
        db.execute("PRAGMA fullfsync = ON")  # On macOS a plain fsync leaves the data in the drive's cache.
        migrate(db, path)
        # Only now, or a migration that rebuilds a table would delete the rows that refer to it.
        db.execute("PRAGMA foreign_keys = ON")
    except sqlite3.DatabaseError as error:
        db.close()
        raise UserError(f"{path} cannot be opened: {error}.") from None
    except UserError:
        db.close()
        raise
    return db


@contextmanager
def snapshot(path: Path | None) -> Iterator[sqlite3.Connection]:
    """One consistent view, which does not hold up a running server. Without a file, it is of empty tables."""
    with closing(connect(path or Path(":memory:"))) as db:
        db.execute("BEGIN")
        yield db


def read_meta(db: sqlite3.Connection, key: str) -> Any:
    row = db.execute("SELECT value FROM meta WHERE key = ?", [key]).fetchone()
    return None if row is None else json.loads(row[0])


def write_meta(db: sqlite3.Connection, key: str, value: Any) -> None:
    db.execute("INSERT OR REPLACE INTO meta VALUES (?, ?)", [key, json.dumps(value)])


def insert(db: sqlite3.Connection, table: str, row: dict[str, Any], verb: str = "INSERT") -> int | None:
    """Add a row, and return its id. The table's and the columns' names never come from a user."""
    query = f"{verb} INTO {table} ({', '.join(row)}) VALUES ({', '.join('?' * len(row))})"
    return db.execute(query, [*row.values()]).lastrowid


class Store:
    """Runs functions against the database, one at a time and each all or nothing.

    Functions that arrive while the disk is busy share the next flush, so a slow disk adds
    one flush to each request's wait rather than one for every request ahead of it.
    """

    def __init__(self, path: Path, durable: bool = True) -> None:
        self.path, self._db = path, connect(path)
        if not durable:
            self._db.execute("PRAGMA synchronous = NORMAL")
        self._turn = threading.Condition()
        self._busy = False
        self._waiting: list[_Job] = []

    def close(self) -> None:
        with self._turn:
            self._turn.wait_for(lambda: not self._busy)
            self._db.close()

    def run(self, work: Callable[[sqlite3.Connection], Result]) -> Result:
        outcome: Future[Result] = Future()
        with self._turn:
            self._waiting.append((work, outcome))
            self._turn.wait_for(lambda: outcome.done() or not self._busy)
            if outcome.done():
                return outcome.result()
            batch, self._waiting, self._busy = self._waiting, [], True
        try:
            self._commit(batch)
        finally:
            with self._turn:
                self._busy = False
                self._turn.notify_all()
        return outcome.result()

    def _commit(self, batch: list[_Job]) -> None:
        try:
            self._db.execute("BEGIN IMMEDIATE")
            results = [self._attempt(work) for work, _ in batch]
            self._db.execute("COMMIT")
        except BaseException as failure:
            if isinstance(failure, sqlite3.OperationalError):  # Such as a full disk; SQLite names no file.
                failure.args = (f"Could not write {self.path}: {failure}",)
            for _, outcome in batch:
                outcome.set_exception(failure)
            self._db.rollback()
            raise
        for (_, outcome), (result, error) in zip(batch, results, strict=True):
            if error is None:
                outcome.set_result(result)
            else:
                outcome.set_exception(error)

    def _attempt(self, work: Callable[[sqlite3.Connection], Any]) -> tuple[Any, Exception | None]:
        self._db.execute("SAVEPOINT request")
        try:
            return work(self._db), None
        except Exception as error:
            if not self._db.in_transaction:  # a full disk undoes the whole batch
                raise
            self._db.execute("ROLLBACK TO request")
            return None, error
