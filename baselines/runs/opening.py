"""Opening a folder to train in: only the same settings resume a run, and only its own kind replaces it."""

import json
import platform
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

from baselines.runs.folder import (
    FILES,
    FORMAT_VERSION,
    LOCK,
    RECORD,
    TENSORBOARD,
    Run,
    is_run,
    kind_of,
    read_run,
)
from pathtracker.support.errors import UserError
from pathtracker.support.locks import locked
from pathtracker.support.staging import staged
from pathtracker.version import __version__


@contextmanager
def reserve_for_training(folder: Path) -> Iterator[None]:
    """Keep other processes from training in `folder`, and clear up after one that was killed there."""
    if folder.is_file():
        raise UserError(f"{folder} is a file; a run needs a folder.")
    with locked(folder / LOCK, f"Another process is training in {folder}."):
        with staged(folder):  # Completes or discards an earlier replacement.
            if not is_run(folder) and any(folder.glob("[!.]*")):
                raise UserError(f"{folder} holds files that are not a run. Choose a new or empty folder.")
        for name in FILES:
            for leftover in folder.glob(f".{name}.*.partial"):
                leftover.unlink()
        yield


def refuse_other_run(folder: Path, kind: str) -> None:
    """Stop if the folder's run.json is another program's, or that of a run of another kind."""
    if is_run(folder) and (found := kind_of(folder)) != kind:
        raise UserError(
            f"{folder / RECORD} is that of a {found} run, which a {kind} run never replaces. "
            "Choose another folder."
        )


def own_files(folder: Path) -> list[Path]:
    """What training wrote in a run's folder. The user may have added more."""
    return [*(folder / name for name in FILES), *folder.glob(f"{TENSORBOARD}/events.out.tfevents.*")]


def differences(before: Any, now: Any, name: str = "") -> list[str]:
    """Each setting that changed, in words."""
    if not (isinstance(before, dict) and isinstance(now, dict)):
        return [] if before == now else [f"{name} was {json.dumps(before)}, now {json.dumps(now)}"]
    found = []
    for key in before | now:
        full_name = f"{name} {key}".strip()
        if key not in before and now[key] is not None:
            found.append(f"its {RECORD} has no {full_name}")
        else:
            found += differences(before.get(key), now.get(key), full_name)
    return found


def refuse_resuming(folder: Path, changes: list[str]) -> None:
    """Stop if there are any `changes` between the run in `folder` and the one that is asked for."""
    if changes:
        raise UserError(
            f"{folder} holds a run with other settings: {'; '.join(changes[:4])}. "
            "Choose another --out, or pass --overwrite to start again."
        )


def start_or_resume(folder: Path, kind: str, settings: Mapping[str, Any]) -> Run:
    """The run in a reserved folder if it has these settings, or a new one if there is none."""
    settings = json.loads(json.dumps(settings))
    if is_run(folder):
        run = read_run(folder)
        refuse_resuming(folder, differences(run.settings, settings))
        return run
    versions = {"pathtracker": __version__, "python": platform.python_version()}
    versions |= {name: version(name) for name in ("torch", "torchvision", "numpy")}
    run = Run(folder, {})
    run.update(
        format_version=FORMAT_VERSION, kind=kind, status="unfinished", settings=settings, versions=versions
    )
    return run


def run_to_resume(folder: Path, kind: str, overwrite: bool) -> Run | None:
    """The run that training in `folder` would take up, if there is one."""
    refuse_other_run(folder, kind)
    return read_run(folder) if is_run(folder) and not overwrite else None
