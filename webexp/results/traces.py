"""Finding the files in a study's folder that may hold a person, whatever they have been named."""

import mmap
import os
from collections.abc import Collection, Iterator
from pathlib import Path

_SQLITE = b"SQLite format 3\0"


def peoples_databases(live: Path) -> list[Path]:
    """The live database first, then its backups and any copy that was set aside, as before a restore."""
    found = [
        path
        for path in live.parent.rglob("people*")
        if path.is_file() and path.stat().st_size and (path.suffix == ".sqlite" or _is_renamed_database(path))
    ]
    return sorted(found, key=lambda path: (path != live, path))


def files_that_name(folder: Path, observers: Collection[str]) -> Iterator[Path]:
    """Those that hold one of these pseudonyms as plain text, such as a report or an earlier export."""
    for path in sorted(folder.rglob("*")):
        is_searched = path.suffix not in (".h5", ".lock") and not _may_be_in_use(path)
        if is_searched and path.is_file() and path.stat().st_size and os.access(path, os.R_OK):
            with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
                if any(content.find(observer.encode()) >= 0 for observer in observers):
                    yield path


def _may_be_in_use(path: Path) -> bool:
    """Closing such a file would release SQLite's locks on it, if a server runs in this process."""
    names = ("people.sqlite", "preview.sqlite", "simulated.sqlite")
    return path.parent.name == "private" and path.name.removesuffix("-wal").removesuffix("-shm") in names


def _is_renamed_database(path: Path) -> bool:
    if _may_be_in_use(path):
        return False
    with path.open("rb") as file:
        return file.read(len(_SQLITE)) == _SQLITE
