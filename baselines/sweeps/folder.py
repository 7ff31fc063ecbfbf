"""A sweep's folder: its stamp, its generated data, and runs that no longer match the sweep's file."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from baselines.runs.folder import clear, reserve_for_training
from baselines.sweeps.config import FORMAT_VERSION
from baselines.sweeps.jobs import changes
from baselines.sweeps.plan import Sweep
from pathtracker.formats.dataset import Dataset
from pathtracker.formats.records import read_record, write_record
from pathtracker.formats.writer import write_dataset
from pathtracker.support.errors import UserError

RECORD = "sweep.json"


def sweep_record(sweep: Sweep) -> dict[str, Any]:
    """What sweep.json holds; nothing for a sweep that has not started."""
    path = sweep.folder / RECORD
    if not path.is_file():
        if sweep.folder.is_file() or any(sweep.folder.glob("[!.]*")):
            raise UserError(f"{sweep.folder} holds files that are not a sweep. Choose another --out.")
        return {}
    return read_record(path, FORMAT_VERSION, required={})


def update_record(sweep: Sweep, **entries: Any) -> None:
    """Change entries of sweep.json."""
    write_record(sweep.folder / RECORD, sweep_record(sweep) | {"format_version": FORMAT_VERSION} | entries)


def refuse_changes(sweep: Sweep) -> None:
    """Stop if the folder holds data or runs that the sweep's file would now make differently."""
    advice = "Choose another --out, or pass --overwrite to make again whatever has changed."
    for path, wanted in sweep.generated.items():
        if _resized(sweep, path):
            raise UserError(f"{path} does not hold the {wanted.count:,} videos asked for. {advice}")
    for job in sweep.jobs:
        if found := changes(job):
            raise UserError(f"{job.folder} was trained with other settings: {'; '.join(found)}. {advice}")


def _resized(sweep: Sweep, path: Path) -> bool:
    if not path.is_file():
        return False
    with Dataset(path) as dataset:
        return len(dataset) != sweep.generated[path].count


def prepare(sweep: Sweep, overwrite: bool, say: Callable[[str], None]) -> None:
    """Generate what is missing. With `overwrite`, data and runs that have changed start again."""
    update_record(sweep)
    for path, wanted in sweep.generated.items():
        if not path.is_file() or (overwrite and _resized(sweep, path)):
            write_dataset(path, wanted.settings, wanted.count, wanted.split, overwrite=True)
            say(f"Generated {wanted.count:,} {wanted.split} videos of {wanted.settings.condition}")
    for job in sweep.jobs:
        if overwrite and changes(job):
            with reserve_for_training(job.folder):
                clear(job.folder)
            for scores in job.folder.glob("trials-*.csv"):
                scores.unlink()
    refuse_changes(sweep)
    update_record(sweep, config=sweep.config.model_dump(exclude_none=True))
