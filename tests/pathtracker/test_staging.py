"""A folder gets all of a command's files or none, whatever stops the command."""

import errno
import os
import subprocess
import sys
from pathlib import Path

import pytest

from pathtracker import UserError
from pathtracker.support.locks import Busy
from pathtracker.support.staging import staged

OLD = {"a": "old", "inner/b": "old", "gone/c": "old", "inner/mine": "the user's"}
NEW = {"a": "new", "inner/b": "new", "fresh/d": "new", "inner/mine": "the user's"}
KILLED = """
import os, pathlib, sys
from pathtracker.support.staging import staged

renames, replace = iter(range(int(sys.argv[1]))), pathlib.Path.replace
pathlib.Path.replace = lambda *paths: os._exit(9) if next(renames, None) is None else replace(*paths)
with staged(".") as stage:
    for name in ("a", "inner/b", "fresh/d"):
        (stage.path / name).parent.mkdir(exist_ok=True)
        (stage.path / name).write_text("new")
    stage.outdated += map(pathlib.Path, ("a", "gone/c"))
"""


def fill(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)


def content(folder):
    return {
        path.relative_to(folder).as_posix(): path.read_text() for path in folder.rglob("*") if path.is_file()
    }


@pytest.mark.parametrize("renames", range(5))
def test_after_a_kill_at_any_moment_the_next_command_finds_all_or_nothing(tmp_path, renames):
    fill(tmp_path, OLD)
    code = subprocess.run([sys.executable, "-c", KILLED, str(renames)], cwd=tmp_path).returncode
    assert code == (0 if renames == 4 else 9)
    with staged(tmp_path):
        pass
    assert content(tmp_path) == (NEW if renames else OLD)
    assert not list(tmp_path.glob(".*")) and (tmp_path / "gone").exists() == (not renames)


def test_an_error_leaves_the_folder_as_it_was(tmp_path):
    fill(tmp_path, OLD)
    for folder in (tmp_path, tmp_path / "not" / "there"):
        with pytest.raises(OSError, match="full"), staged(folder) as stage:
            fill(stage.path, {"a": "new"})
            stage.outdated.append(folder / "gone/c")
            raise OSError("full")
    assert content(tmp_path) == OLD and not (tmp_path / "not").exists()


def test_a_folder_in_a_files_way_stops_it_before_anything_moves(tmp_path):
    fill(tmp_path, OLD)
    with pytest.raises(UserError, match="gone is in the way"), staged(tmp_path) as stage:
        fill(stage.path, {"a": "new", "gone": "new"})
    assert content(tmp_path) == OLD


def test_a_second_writer_is_refused_and_does_no_harm(tmp_path):
    with staged(tmp_path) as stage:
        fill(stage.path, {"a": "first"})
        with pytest.raises(Busy), staged(tmp_path):
            pass
    assert content(tmp_path) == {"a": "first"}


def test_a_read_only_folder_is_named_and_not_its_lock(tmp_path, monkeypatch):
    def read_only(lock):
        raise OSError(errno.EROFS, "Read-only file system", lock.lock_file)

    monkeypatch.setattr("filelock.FileLock.acquire", read_only)
    with pytest.raises(OSError, match="Read-only") as raised, staged(tmp_path):
        pass
    assert raised.value.filename == str(tmp_path)


def test_files_reach_an_inner_folder_that_links_to_another_disk(tmp_path, monkeypatch):
    def rename(path, target, within_a_disk=os.replace):
        if Path(target).parent == tmp_path / "inner":
            raise OSError(errno.EXDEV, "Invalid cross-device link")
        within_a_disk(path, target)

    fill(tmp_path, OLD)
    monkeypatch.setattr(os, "replace", rename)
    monkeypatch.setattr(os, "rename", rename)
    with staged(tmp_path) as stage:
        fill(stage.path, {"a": "new", "inner/b": "new", "fresh/d": "new"})
        stage.outdated.append(tmp_path / "gone/c")
    assert content(tmp_path) == NEW
