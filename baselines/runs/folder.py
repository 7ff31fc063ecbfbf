"""A run's folder: its files, and its record."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from baselines.runs.entries import check_record
from pathtracker.formats.records import read_record, write_record
from pathtracker.support.errors import UserError
from pathtracker.support.files import PathLike

FORMAT_VERSION = 1
RECORD = "run.json"
METRICS = "metrics.jsonl"
CURVE = "curve.png"
BEST = "best.safetensors"
LAST = "last.safetensors"
RESUME = "resume.safetensors"
IDS = "ids.safetensors"
FILES = (RECORD, METRICS, CURVE, BEST, LAST, RESUME, IDS)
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
    record = _read(folder)
    check_record(Path(folder) / RECORD, record)
    return Run(Path(folder), record)


def kind_of(folder: PathLike) -> str:
    """The kind of a run, even of one whose record has lost other entries."""
    return _read(folder)["kind"]


def _read(folder: PathLike) -> dict[str, Any]:
    path = Path(folder) / RECORD
    if not path.is_file():
        raise UserError(f"{folder} is not a run folder: it has no {RECORD}.")
    record = read_record(path, FORMAT_VERSION, {"settings": dict, "status": str})
    record.setdefault("kind", _kind_by_entries(record))
    return record


def _kind_by_entries(record: dict[str, Any]) -> str:
    """Version 0.1.0 stored no kind. Each of its two tasks has entries that the other lacks."""
    settings = record["settings"]
    if {"architecture", "schedule"} <= settings.keys() or str(settings.get("model")).startswith("mo3tr-"):
        return "mo3tr"
    if {"recipe", "stages"} <= settings.keys() or "validation_videos" in record:
        return "classification"
    return "custom"
