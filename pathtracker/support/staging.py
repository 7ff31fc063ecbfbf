"""Writing several files into a folder, all or nothing.

The files are written in a hidden folder. Once all are complete, a list of the earlier files to remove is
stored beside them, and from then on only renames are left. So after a kill the next command either finds
that list and completes the move, or finds none and discards the files.
"""

import errno
import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from pathtracker.support.errors import UserError
from pathtracker.support.files import PathLike, written_aside
from pathtracker.support.locks import locked

_HIDDEN, _LOCK = ".pathtracker.partial", ".pathtracker.lock"
_NEW, _TO_REMOVE = "new", "remove.json"


@dataclass
class Stage:
    """Where a command writes, in place of the folder itself."""

    path: Path
    """A file here replaces the folder's file of the same relative name. The folder's other files stay."""
    outdated: list[Path] = field(default_factory=list)
    """Add the folder's earlier results that must not remain beside the new ones."""


@contextmanager
def staged(folder: PathLike) -> Iterator[Stage]:
    """Lock `folder` and yield a stage for it. Check for earlier results inside the block, under the lock."""
    folder = Path(folder)
    if folder.is_file():
        raise UserError(f"{folder} is a file; give a folder.")
    with locked(folder / _LOCK, f"Another command is writing in {folder}. Wait for it, or choose another."):
        _settle(folder)
        stage = Stage(folder / _HIDDEN / _NEW)
        try:
            stage.path.mkdir(parents=True)
            yield stage
            _refuse_clashes(stage.path, folder)
            names = [path.relative_to(folder) for path in stage.outdated]
            unreplaced = [name.as_posix() for name in names if not (stage.path / name).exists()]
            with written_aside(folder / _HIDDEN / _TO_REMOVE) as partial:
                partial.write_text(json.dumps(unreplaced), encoding="utf-8")
            _settle(folder)
        except (OSError, UserError) as error:
            _name_the_real_place(error, stage.path, folder)
            raise
        finally:
            _settle(folder)  # After an error it discards the files; after Ctrl-C amid the move it goes on.


def _name_the_real_place(error: OSError | UserError, hidden: Path, folder: Path) -> None:
    """A message should name the file that the user asked for, and not its hidden stand-in."""
    if isinstance(error, UserError):
        error.args = (str(error).replace(str(hidden), str(folder)),)
    elif error.filename is not None:
        error.filename = str(error.filename).replace(str(hidden), str(folder))
    elif error.strerror and str(hidden) in error.strerror:
        error.strerror = error.strerror.replace(str(hidden), str(folder))
    elif error.strerror:
        error.filename = str(folder)


def _refuse_clashes(new: Path, folder: Path) -> None:
    """A rename that cannot work must show before the first one is made."""
    for path in new.iterdir():
        target = folder / path.name
        if target.exists() and target.is_dir() != path.is_dir():
            raise UserError(f"{target} is in the way. Move it, or choose another folder.")
        if target.is_dir():
            _refuse_clashes(path, target)


def _settle(folder: Path) -> None:
    """Move complete files in, and discard incomplete ones."""
    hidden = folder / _HIDDEN
    if (hidden / _TO_REMOVE).exists():
        for name in json.loads((hidden / _TO_REMOVE).read_bytes()):
            _remove(folder, Path(name))
        _move(hidden / _NEW, folder)
        (hidden / _TO_REMOVE).unlink()
    if hidden.exists():
        shutil.rmtree(hidden)


def _remove(folder: Path, name: Path) -> None:
    """Remove a file, and the folders that this leaves empty."""
    if name.is_absolute() or ".." in name.parts:  # The list may have come with someone else's folder.
        return
    (folder / name).unlink(missing_ok=True)
    with suppress(OSError):
        for parent in name.parents[:-1]:
            (folder / parent).rmdir()


def _move(new: Path, folder: Path) -> None:
    # Folders first, so that a file which describes them, such as study.toml, appears last.
    for path in sorted(new.iterdir(), key=Path.is_file):
        if (folder / path.name).is_dir():
            _move(path, folder / path.name)
        else:
            _rename(path, folder / path.name)


def _rename(path: Path, target: Path) -> None:
    try:
        path.replace(target)
    except OSError as error:
        if error.errno != errno.EXDEV:
            raise
        shutil.move(path, target)  # A folder on the way links to another disk, so it must be copied.
