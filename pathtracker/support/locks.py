"""Keeping two commands from writing one output at once."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from pathtracker.support.errors import UserError

CANNOT_LOCK = (errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP, 524)  # The last is Linux's own "not supported".


class Busy(UserError):
    """Another process is writing the same output."""


@contextmanager
def locked(lock_file: Path, refusal: str) -> Iterator[None]:
    """Hold a lock, or raise `Busy` with `refusal`. The lock ends with the process, however that ends.

    Folders that were made only to hold the lock are removed again.
    """
    from filelock import FileLock, Timeout

    new_folders = [folder for folder in lock_file.parents if not folder.exists()]
    lock_file.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(lock_file, timeout=0)
    try:
        lock.acquire()
    except Timeout:
        raise Busy(refusal) from None
    except OSError as error:
        # Some network file systems have no locks. Working unguarded there is better than not working.
        if error.errno not in CANNOT_LOCK:
            error.filename = str(
                lock_file.parent
            )  # Such as a read-only folder. The lock's name says nothing.
            raise
    try:
        yield
    finally:
        with suppress(OSError):  # Windows cannot remove an open file; there, releasing removes it.
            lock_file.unlink()
        lock.release()
        with suppress(OSError):  # A folder with results in it stays.
            for folder in new_folders:
                folder.rmdir()
