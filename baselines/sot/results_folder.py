"""The folder that `sot track` writes: what it holds, what may be replaced, and where a run goes on.

A run can take days, so each file is kept as soon as it is whole. A run that replaces earlier results works in
a hidden folder instead, and moves in when it is complete.
"""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from pathtracker.formats.records import read_record, write_record
from pathtracker.support.errors import UserError
from pathtracker.support.locks import locked
from pathtracker.support.staging import staged
from pathtracker.support.wording import listed

FORMAT_VERSION = 1
RECORD = "tracking.json"
_REPLACEMENT, _LOCK = ".tracking.partial", ".tracking.lock"


def boxes_file(sequence: str) -> str:
    return f"{sequence}.txt"


def times_file(sequence: str) -> str:
    return f"times/{sequence}_time.txt"  # where the got10k toolkit looks


@dataclass(frozen=True)
class MadeBy:
    identity: str = ""  # the tracker's, with all else that decides its boxes
    words: str = field(default="", compare=False)  # the same for people: its name and options


@dataclass
class ResultsFolder:
    path: Path
    tracker: MadeBy
    files: dict[str, str] = field(default_factory=dict)
    """Each file that this command writes here, with the fingerprint of the clip that it comes from."""

    @classmethod
    def read(cls, path: Path) -> "ResultsFolder":
        if not (path / RECORD).is_file():
            return cls(path, MadeBy())
        record = read_record(path / RECORD, FORMAT_VERSION, {"tracker": str, "identity": str, "files": dict})
        return cls(path, MadeBy(record["identity"], record["tracker"]), record["files"])

    def save(self) -> None:
        made_by = {"tracker": self.tracker.words, "identity": self.tracker.identity}
        write_record(self.path / RECORD, {"format_version": FORMAT_VERSION, **made_by, "files": self.files})

    def has(self, name: str) -> bool:
        return name in self.files and (self.path / name).is_file()

    def present(self) -> dict[str, str]:
        return {name: source for name, source in self.files.items() if self.has(name)}

    @contextmanager
    def writing(self, names: list[str], source: str) -> Iterator[None]:
        """Note files as ours before they appear, so that a kill leaves none that the record does not know."""
        for name in names:
            (self.path / name).unlink(missing_ok=True)
        self.files |= dict.fromkeys(names, source)
        self.save()
        try:
            yield
        except BaseException:
            self.files = self.present()
            self.save()
            if not self.files:  # Leave nothing behind a mistake.
                (self.path / RECORD).unlink()
                for folder in (self.path / "times", self.path):
                    with suppress(OSError):
                        folder.rmdir()
            raise


@contextmanager
def claimed(out: Path, tracker: MadeBy, wanted: dict[str, str], overwrite: bool) -> Iterator[ResultsFolder]:
    """Yield the folder to work in. Those of the `wanted` files that it has already are up to date."""
    if out.is_file():
        raise UserError(f"{out} is a file; give a folder.")
    with locked(out / _LOCK, f"Another command is writing in {out}. Wait for it, or choose another."):
        with staged(out):  # This completes a move that was killed.
            earlier = ResultsFolder.read(out)
        held = earlier.present()
        outdated = _outdated(earlier, tracker, wanted, overwrite)
        work = ResultsFolder(out, tracker, held)
        if outdated:
            work = ResultsFolder.read(out / _REPLACEMENT)
            if work.tracker != tracker or not work.present().items() <= wanted.items():
                shutil.rmtree(work.path, ignore_errors=True)
                work = ResultsFolder(work.path, tracker)
        for leftover in _leftovers(work):
            leftover.unlink()
        yield work
        if outdated:
            _move_in(work, out, {name: held[name] for name in held.keys() - outdated}, outdated)


def _outdated(earlier: ResultsFolder, tracker: MadeBy, wanted: dict[str, str], overwrite: bool) -> set[str]:
    """The earlier files that this run replaces, or would contradict. Stop unless they may go."""
    out, held = earlier.path, earlier.present()
    for name in wanted:
        if name not in held and os.path.lexists(out / name):
            raise UserError(
                f"{out / name} is not from `sot track`, so it is never replaced. Choose another --out."
            )
    mine = {name for name in held if name in wanted or boxes_file(name.removesuffix(".mp4")) in wanted}
    zips = {name for name in held if name.endswith(".zip")}
    is_other = bool(held) and earlier.tracker != tracker
    if is_other and (rest := sorted(name for name in held.keys() - mine - zips if "/" not in name)):
        raise UserError(
            f"{out} holds results of another tracker or other options ({earlier.tracker.words}), which this "
            f"would not replace: {listed(rest, 3)}. Choose another --out, so that the two do not mix."
        )
    if overwrite and is_other:
        return set(held)
    if overwrite and mine:
        return mine | zips
    changed = [name for name in mine - zips if name in wanted and held[name] != wanted[name]]
    if is_other:
        problem = f"{out} holds results of another tracker or other options ({earlier.tracker.words})."
    elif changed:
        problem = f"{out / min(changed, key=len)} already exists, and is of other frames or another box."
    elif wanted.items() <= held.items():
        problem = f"{out / next(iter(wanted))} already exists."
    else:
        return set()
    raise UserError(f"{problem} Choose another place, or pass --overwrite to replace it.")


def _move_in(work: ResultsFolder, out: Path, kept: dict[str, str], outdated: set[str]) -> None:
    new = work.present()
    with staged(out) as stage:
        for name in new:
            (stage.path / name).parent.mkdir(exist_ok=True)
            shutil.copyfile(work.path / name, stage.path / name)  # Not moved: a stage may be discarded.
        ResultsFolder(stage.path, work.tracker, kept | new).save()
        stage.outdated += [out / name for name in outdated]
    shutil.rmtree(work.path)


def _leftovers(work: ResultsFolder) -> list[Path]:
    """What a killed run was writing."""
    partials = [*work.path.glob(".*.*.partial"), *work.path.glob("times/.*.*.partial")]
    ours = {Path(name).name for name in ResultsFolder.read(work.path).files}
    return [path for path in partials if path.name[1:].rsplit(".", 2)[0] in ours]
