"""A sweep's folder: its stamp, its generated data, and runs that no longer match the sweep's file."""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from baselines.sweeps.config import FORMAT_VERSION
from baselines.sweeps.jobs import changed_jobs
from baselines.sweeps.plan import Sweep
from pathtracker.formats.dataset import Dataset
from pathtracker.formats.records import read_record, write_record
from pathtracker.formats.writer import write_dataset
from pathtracker.support.errors import UserError
from pathtracker.support.locks import Busy, locked

RECORD = "sweep.json"
LOCK = ".sweep.lock"
SECONDS_BETWEEN_TRIES = 0.5


@contextmanager
def taking_turns(sweep: Sweep) -> Iterator[None]:
    """Wait until no other process writes the sweep's shared files. Several may run one sweep."""
    sweep_record(sweep)  # Refuses a folder that is not a sweep's.
    with ExitStack() as stack:
        while True:
            try:
                stack.enter_context(locked(sweep.folder / LOCK, "It is another process's turn."))
                break
            except Busy:
                time.sleep(SECONDS_BETWEEN_TRIES)
        yield


def sweep_record(sweep: Sweep) -> dict[str, Any]:
    """What sweep.json holds; nothing for a sweep that has not started."""
    path = sweep.folder / RECORD
    if not path.is_file():
        # Another process may write the record at this very moment.
        if sweep.folder.is_file() or (any(sweep.folder.glob("[!.]*")) and not path.is_file()):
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
        if _holds_others(sweep, path):
            raise UserError(f"{path} does not hold the {wanted.count:,} videos asked for. {advice}")
    if changed := changed_jobs(sweep.jobs):
        name, found = next(iter(changed.items()))
        raise UserError(
            f"{sweep.folder / 'runs' / name} was trained with other settings: {'; '.join(found)}. {advice}"
        )


def _holds_others(sweep: Sweep, path: Path) -> bool:
    if not path.is_file():
        return False
    wanted = sweep.generated[path]
    with Dataset(path) as dataset:
        return (len(dataset), dataset.settings, dataset.split) != (
            wanted.count,
            wanted.settings,
            wanted.split,
        )


def prepare(sweep: Sweep, overwrite: bool, say: Callable[[str], None]) -> set[str]:
    """Generate what is missing or, with `overwrite`, changed. Returns the names of the runs to replace."""
    with taking_turns(sweep):
        update_record(sweep)
        for path, wanted in sweep.generated.items():
            if not path.is_file() or (overwrite and _holds_others(sweep, path)):
                write_dataset(path, wanted.settings, wanted.count, wanted.split, overwrite=True)
                say(f"Generated {wanted.count:,} {wanted.split} videos of {wanted.settings.condition}")
        if not overwrite:
            refuse_changes(sweep)
        update_record(sweep, config=sweep.config.model_dump(exclude_none=True))
        return set(changed_jobs(sweep.jobs)) if overwrite else set()
