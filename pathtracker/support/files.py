"""Writing files so that a crash never leaves half of one, and results are never replaced by accident."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pathtracker.support.errors import UserError

PathLike = str | os.PathLike[str]


def refuse_overwrite(path: PathLike, overwrite: bool) -> None:
    """Stop if `path` is a file, or a folder with something visible in it, unless `overwrite` is set."""
    path = Path(path)
    taken = any(path.glob("[!.]*")) if path.is_dir() else path.exists()
    if taken and not overwrite:
        raise UserError(f"{path} already exists. Choose another place, or pass --overwrite to replace it.")


@contextmanager
def written_aside(path: PathLike) -> Iterator[Path]:
    """Yield a hidden name beside `path`; on success flush that file to disk and rename it to `path`.

    The name ends in `.partial`, so a writer that picks its format by suffix must be told the format.
    """
    path = Path(path)
    if path.is_dir():
        raise UserError(f"{path} is a folder; give a file name.")
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{secrets.token_hex(4)}.partial")
    try:
        yield partial
        with partial.open("rb+") as file:
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
