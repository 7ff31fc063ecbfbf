"""A run's folder: its record, and the rule that only the same settings may resume it."""

import json
import platform
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

from pathtracker.formats.records import read_record, write_record
from pathtracker.support.errors import UserError
from pathtracker.support.files import PathLike
from pathtracker.support.locks import locked
from pathtracker.version import __version__

FORMAT_VERSION = 1
RECORD = "run.json"
METRICS = "metrics.jsonl"
CURVE = "curve.png"
BEST = "best.safetensors"
LAST = "last.safetensors"
RESUME = "resume.safetensors"
IDS = "ids.safetensors"
TENSORBOARD = "tensorboard"
LOCK = ".lock"


@dataclass(frozen=True)
class Run:
    """A run folder, and what its run.json held when it was read."""

    folder: Path
    record: dict[str, Any]

    @property
    def name(self) -> str:
        """The folder's name, which is the run's observer in trial tables."""
        return self.folder.resolve().name

    @property
    def settings(self) -> dict[str, Any]:
        """Everything that decides the result. A resume must repeat it."""
        return self.record["settings"]

    @property
    def kind(self) -> str:
        """The `kind` of the task that made it."""
        return self.record["kind"]

    @property
    def status(self) -> str:
        """One of "unfinished", "finished" and "diverged"."""
        return self.record["status"]

    @property
    def best(self) -> dict[str, float] | None:
        """The step and validation scores of the best weights, once there are any."""
        return self.record.get("best")

    def best_weights(self) -> Path:
        """The file of the weights that did best on validation."""
        if not (self.folder / BEST).is_file():
            reason = {
                "unfinished": "it has not reached its first validation. Repeat its command to resume it",
                "diverged": "its loss became non-finite before any validation. Train with a lower --lr",
            }.get(self.status, f"{BEST} is missing")
            raise UserError(f"The run {self.folder} has no weights: {reason}.")
        return self.folder / BEST

    def require_best(self) -> dict[str, float]:
        """`best` of a run that has ended, or a message on what to try if it diverged."""
        if self.status != "diverged" and self.best:
            return self.best
        kept = f"Its best weights, from step {self.best['step']:,}, are kept. " if self.best else ""
        lower = f"an --lr below {self.settings['lr']:g}" if "lr" in self.settings else "a lower --lr"
        raise UserError(
            f"The run in {self.folder} diverged by step {self.record['step']:,}: its loss became non-finite "
            f"or it kept collapsing. {kept}Try {lower}."
        )

    def update(self, **entries: Any) -> None:
        """Change entries of the record, here and on disk."""
        self.record.update(entries)
        write_record(self.folder / RECORD, self.record)


def is_run(folder: PathLike) -> bool:
    """Whether `folder` holds a run."""
    return (Path(folder) / RECORD).is_file()


def read_run(folder: PathLike) -> Run:
    """Read a run's record. Nothing is imported or unpickled."""
    path = Path(folder) / RECORD
    if not path.is_file():
        raise UserError(f"{folder} is not a run folder: it has no {RECORD}.")
    record = read_record(path, FORMAT_VERSION, {"settings": dict, "status": str})
    record.setdefault("kind", _kind_by_settings(record["settings"]))
    return Run(Path(folder), record)


def _kind_by_settings(settings: dict[str, Any]) -> str:
    """Version 0.1.0 stored no kind. Each of its two tasks has settings that the other lacks."""
    if {"architecture", "schedule"} <= settings.keys():
        return "mo3tr"
    return "classification" if {"recipe", "stages"} <= settings.keys() else "custom"


def differences(before: Any, now: Any, name: str = "") -> list[str]:
    """Each setting that changed, in words."""
    if isinstance(before, dict) and isinstance(now, dict):
        keys = {**before, **now}
        return [
            d for key in keys for d in differences(before.get(key), now.get(key), f"{name} {key}".strip())
        ]
    return [] if before == now else [f"{name} was {json.dumps(before)}, now {json.dumps(now)}"]


@contextmanager
def reserve_for_training(folder: Path) -> Iterator[None]:
    """Keep other processes from training in `folder`."""
    if folder.is_file():
        raise UserError(f"{folder} is a file; a run needs a folder.")
    if not is_run(folder) and any(folder.glob("[!.]*")):
        raise UserError(f"{folder} holds files that are not a run. Choose a new or empty folder.")
    with locked(folder / LOCK, f"Another process is training in {folder}."):
        yield


def clear(folder: Path) -> None:
    """Remove a run's own files, and its record last: no old weights may sit beside a new record."""
    for events in folder.glob(f"{TENSORBOARD}/events.out.tfevents.*"):
        events.unlink()
    for name in (RESUME, BEST, LAST, IDS, METRICS, CURVE, RECORD):
        (folder / name).unlink(missing_ok=True)


def start_or_resume(folder: Path, kind: str, settings: Mapping[str, Any], overwrite: bool) -> Run:
    """The run in a reserved folder if it has these settings, or a new one."""
    settings = json.loads(json.dumps(settings))
    for leftover in folder.glob(".*.partial"):
        leftover.unlink()
    if is_run(folder) and not overwrite:
        run = read_run(folder)
        if changes := differences(run.settings, settings):
            raise UserError(
                f"{folder} holds a run with other settings: {'; '.join(changes[:4])}. "
                "Choose another --out, or pass --overwrite to start again."
            )
        return run
    clear(folder)
    versions = {"pathtracker": __version__, "python": platform.python_version()}
    versions |= {name: version(name) for name in ("torch", "torchvision", "numpy")}
    run = Run(folder, {})
    run.update(
        format_version=FORMAT_VERSION, kind=kind, status="unfinished", settings=settings, versions=versions
    )
    return run
