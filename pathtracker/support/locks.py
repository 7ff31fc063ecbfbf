"""Keeping two commands from writing one output at once."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from pathtracker.support.errors import UserError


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
    try:
        yield
    finally:
        with suppress(OSError):  # Windows cannot remove an open file; there, releasing removes it.
            lock_file.unlink()
        lock.release()
        with suppress(OSError):  # A folder with results in it stays.
            for folder in new_folders:
                folder.rmdir()
