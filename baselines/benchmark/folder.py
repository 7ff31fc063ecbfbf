"""A benchmark's folder: which suite it holds, who has taken it, and their answers so far."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd
import xxhash

from baselines.benchmark.videos import track_files
from pathtracker.formats.records import read_record, write_record
from pathtracker.formats.trials import read_trials
from pathtracker.stimuli.suites import Suite, find_suite
from pathtracker.support.errors import UserError
from pathtracker.support.files import PathLike
from pathtracker.support.locks import locked
from pathtracker.support.wording import listed

RECORD, SCORES, TRIALS, PAGE = "benchmark.json", "scores.csv", "trials.csv", "report.html"
VIDEOS, PROGRESS = "videos", "progress"
FORMAT_VERSION = 1


class Folder:
    def __init__(self, path: Path, suite: Suite, videos: int, observers: dict[str, dict[str, Any]]) -> None:
        self.path, self.suite, self.videos = path, suite, videos
        self.observers = observers
        """By name, in the order of their arrival: `identity`, and the tracks that each `declined`."""

    def save(self) -> None:
        record = {"suite": self.suite.name, "videos": self.videos, "observers": self.observers}
        write_record(self.path / RECORD, {"format_version": FORMAT_VERSION, **record})

    def _home(self, name: str) -> Path:
        # An observer's name is the user's text, and need not be a legal name for a folder.
        return self.path / PROGRESS / xxhash.xxh3_64_hexdigest(name.encode())

    def table_of(self, name: str, track: str) -> Path:
        """It exists once the observer has finished the track."""
        return self._home(name) / f"{track}.csv"

    def notes_of(self, name: str, track: str) -> Path:
        """The answers to a track that is under way."""
        return self._home(name) / f"{track}.json"

    def tracks_left(self, name: str) -> list[str]:
        return [track for track in self.suite.tracks if not self.table_of(name, track).exists()]

    def has_answers(self, name: str) -> bool:
        if name not in self.observers:
            return False
        taken = [track for track in self.suite.tracks if track not in self.observers[name]["declined"]]
        return any(self.table_of(name, one).exists() or self.notes_of(name, one).exists() for one in taken)

    def refuse_another(self, name: str, identity: str) -> None:
        """Answers of two models must never add up to one score."""
        if self.has_answers(name) and not self.knows(name, identity):
            raise UserError(
                f"{self.path} holds answers of {name}, and its weights, code or settings have changed since. "
                "Give this one another --name to compare the two, or pass --overwrite to replace them. If "
                "the change cannot affect those answers, pass --same-model once to keep them and go on."
            )

    def knows(self, name: str, identity: str) -> bool:
        return name in self.observers and self.observers[name]["identity"] == identity

    def enrol(self, name: str, identity: str, keep_answers: bool) -> None:
        """Add an observer, or take it back. It is offered again the tracks that it declined."""
        if keep_answers and name in self.observers:
            for track in self.observers[name]["declined"]:
                self.table_of(name, track).unlink(missing_ok=True)
        elif self._home(name).exists():
            shutil.rmtree(self._home(name))
        self.observers[name] = {"identity": identity, "declined": {}}
        self.save()

    def decline(self, name: str, track: str, reason: str) -> None:
        self.observers[name]["declined"][track] = reason
        self.save()

    def trials_of(self, name: str) -> pd.DataFrame:
        tables = [read_trials(self.table_of(name, track)) for track in self.suite.tracks]
        # The name is set again because a table does not keep every text to the letter.
        return pd.concat(tables, ignore_index=True).assign(observer=name)

    def empty(self) -> None:
        """Remove all that was written here, apart from the record."""
        if (self.path / PROGRESS).exists():
            shutil.rmtree(self.path / PROGRESS)
        for path in track_files(self.suite, self.path / VIDEOS).values():
            path.unlink(missing_ok=True)
        for name in (SCORES, TRIALS, PAGE):
            (self.path / name).unlink(missing_ok=True)


@contextmanager
def open_folder(out: PathLike, suite: Suite, videos: int, overwrite: bool) -> Iterator[Folder]:
    """Lock a folder for `videos` of each track of a suite, with the answers that it already holds."""
    path = Path(out)
    if path.is_file():
        raise UserError(f"{path} is a file; give a folder.")
    with locked(path / ".pathtracker.lock", f"Another command is writing in {path}. Wait for it to end."):
        folder = Folder(path, suite, videos, {})
        if not (path / RECORD).exists():
            _refuse_other_files(path)
        else:
            earlier = read_folder(path)
            if (earlier.suite, earlier.videos) == (suite, videos):
                folder = earlier
            else:
                _refuse_to_discard(earlier, overwrite)
                earlier.empty()
        folder.save()
        yield folder


def read_folder(path: Path) -> Folder:
    record = read_record(path / RECORD, FORMAT_VERSION, {"suite": str, "videos": int, "observers": dict})
    return Folder(path, find_suite(record["suite"]), record["videos"], record["observers"])


def _refuse_other_files(path: Path) -> None:
    for name in (SCORES, TRIALS, PAGE, VIDEOS, PROGRESS):
        if (path / name).exists():
            raise UserError(
                f"{path} holds {name} and is not a benchmark's folder, so it is never replaced. "
                "Choose another."
            )


def _refuse_to_discard(earlier: Folder, overwrite: bool) -> None:
    names = [name for name in earlier.observers if earlier.has_answers(name)]
    if names and not overwrite:
        raise UserError(
            f"{earlier.path} holds the answers of {listed(names)} to {earlier.videos:,} videos of each track "
            f"of {earlier.suite.name}. Give the same --suite and --videos to add to them, choose another "
            "folder, or pass --overwrite to discard them."
        )
