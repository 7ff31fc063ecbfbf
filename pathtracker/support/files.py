"""Writing files so that a crash never leaves half of one, and results are never replaced by accident."""

import errno
import glob
import os
import secrets
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from pathtracker.support.errors import UserError
from pathtracker.support.locks import locked

PathLike = str | os.PathLike[str]


def refuse_overwrite(path: PathLike, overwrite: bool) -> None:
    """Stop if `path` is a file, or a folder with something visible in it, unless `overwrite` is set."""
    path = Path(path)
    taken = any(path.glob("[!.]*")) if path.is_dir() else path.exists()
    if taken and not overwrite:
        raise UserError(f"{path} already exists. Choose another place, or pass --overwrite to replace it.")


def refuse_other_kind(path: Path, kind: str, is_of_kind: Callable[[Path], bool]) -> None:
    """Stop if `path` holds anything but `kind`, such as "a dataset". Overwriting keeps a file's kind."""
    if path.is_dir():
        raise UserError(f"{path} is a folder; give a file name.")
    if path.exists() and path.stat().st_size and not is_of_kind(path):
        raise UserError(f"{path} exists and is not {kind}, so it is never replaced. Choose another name.")


def locked_file(path: Path) -> AbstractContextManager[None]:
    """Keep other commands from writing `path`."""
    return locked(path.with_name(f".{path.name}.lock"), f"Another command is writing {path}.")


@contextmanager
def reserved(
    path: PathLike, overwrite: bool, kind: str, is_of_kind: Callable[[Path], bool]
) -> Iterator[None]:
    """Claim the right to write one file. Enter it before the work, so that a refusal comes at once."""
    path = Path(path)
    refuse_other_kind(path, kind, is_of_kind)
    with locked_file(path):
        refuse_overwrite(path, overwrite)
        for leftover in path.parent.glob(f".{glob.escape(path.name)}.{'?' * 8}.partial"):  # From a kill.
            leftover.unlink()
        yield


@contextmanager
def _naming_the_file(path: Path) -> Iterator[None]:
    """Add `path` to the error of a full disk, which names no file."""
    try:
        yield
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise OSError(error.errno, f"Could not write {path}: {os.strerror(error.errno)}") from error
        raise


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
        with _naming_the_file(path):
            yield partial
            with partial.open("rb+") as file:
                os.fsync(file.fileno())
            partial.replace(path)
    except UserError as error:
        error.args = (str(error).replace(partial.name, path.name),)  # The user never sees the hidden name.
        raise
    finally:
        partial.unlink(missing_ok=True)
