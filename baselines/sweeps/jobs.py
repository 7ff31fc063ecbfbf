"""One job of a sweep: train, then score on the test sets. The same call runs here and on a cluster."""

import json
from collections.abc import Iterable
from dataclasses import asdict
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import xxhash

from baselines.classification.options import Options, is_user_model
from baselines.runs.folder import Run, is_run, read_run
from baselines.runs.opening import differences, own_files, refuse_other_run, reserve_for_training
from baselines.sweeps.plan import Job
from pathtracker.formats.dataset import Dataset, resolve
from pathtracker.support.errors import UserError

if TYPE_CHECKING:
    from baselines.training.session import Listener


@lru_cache(maxsize=256)
def _fingerprint_at(path: Path, modified: int) -> str:
    with Dataset(path) as dataset:
        return dataset.fingerprint


def _fingerprint(path: Path) -> str | None:
    return _fingerprint_at(path, path.stat().st_mtime_ns) if path.is_file() else None


def run_of(job: Job) -> Run | None:
    """The job's run, once it has started."""
    refuse_other_run(job.folder, "classification")
    return read_run(job.folder) if is_run(job.folder) else None


def changed_jobs(jobs: Iterable[Job]) -> dict[str, list[str]]:
    """How each job differs from the run that is in its folder, by name, for the jobs that do."""
    signatures: dict[tuple[str, int], dict[str, Any] | None] = {}
    changed = {}
    for job in jobs:
        run = run_of(job)
        if not (run and job.options and "options" in run.record):
            continue
        found = differences(run.record["options"], asdict(job.options)) + _changed_videos(job, run)
        if not found and is_user_model(job.model):
            from baselines.classification.signature import network_changes

            network = (job.model, job.data.frames)
            if network not in signatures:
                signatures[network] = _signature(*network)
            if signature := signatures[network]:
                found = network_changes(run, signature)
        if found:
            changed[job.name] = found
    return changed


def _signature(model: str, frames: int) -> dict[str, Any] | None:
    """None if the network cannot be built here. Its runs can still be plotted, and none can join them."""
    from baselines.classification.signature import signature_of
    from baselines.training.devices import choose_device

    # The GPUs may be another process's, so only a network that needs one gets one.
    for device in ("cpu", None):
        try:
            return signature_of(model, frames, choose_device(device))
        except UserError:
            continue
    return None


def _changed_videos(job: Job, run: Run) -> list[str]:
    validation = job.data.path / "val.h5"
    training = resolve(job.data.path, "train")[0]
    now = {"training": training, "validation": validation if validation.is_file() else training}
    then = run.record["data"]
    return [f"its {use} videos" for use in now if then[use]["fingerprint"] != _fingerprint(now[use])]


def scores_file(job: Job) -> Path:
    """Named after the weights and the test videos, so that the scores of other ones are never taken."""
    run = run_of(job)
    basis = [run and [run.settings, run.best], [_fingerprint(path) for path in job.data.tests]]
    return job.folder / f"trials-{xxhash.xxh3_64_hexdigest(json.dumps(basis).encode())[:12]}.csv"


def is_done(job: Job) -> bool:
    """Whether the job has nothing left to do. A run that diverged at once has no weights to score."""
    run = run_of(job)
    if job.options and (run is None or run.status == "unfinished"):
        return False
    return bool(run and run.best is None) or scores_file(job).is_file()


def run_job(
    job: Job, device: str | None = None, listener: "Listener | None" = None, overwrite: bool = False
) -> None:
    """Start or resume the job, and see it to its end. With `overwrite`, a changed run is trained anew."""
    from baselines.observers.evaluation import evaluate
    from pathtracker.formats.trials import write_trials

    if job.options is None:
        table = evaluate(job.model, job.data.tests)
    else:
        run = run_of(job)
        replace = overwrite and bool(changed_jobs([job]))
        if run is None or run.status == "unfinished" or replace:
            run = _train(job, job.options, device, listener, replace)
        if run.best is None:
            return
        model, weights = (job.model, job.folder) if is_user_model(job.model) else (job.folder, None)
        table = evaluate(model, job.data.tests, weights=weights, device=device)
    write_trials(table, scores_file(job), overwrite=True)


def _train(job: Job, options: Options, device: str | None, listener: "Listener | None", replace: bool) -> Run:
    from baselines.classification.training import train
    from baselines.training.loop import DivergedAtOnce

    arguments: dict[str, Any] = {
        "data": job.data.path,
        "out": job.folder,
        "device": device,
        "listener": listener,
    }
    try:
        run = train(**arguments, **asdict(options), overwrite=replace)
    except DivergedAtOnce:  # In a grid of rates that is a result, and no mistake.
        with reserve_for_training(job.folder):
            for path in [*_scores_in(job.folder), *reversed(own_files(job.folder))]:  # Its record goes last.
                path.unlink(missing_ok=True)
        run = train(**arguments, **asdict(options))
    for earlier_scores in _scores_in(job.folder):
        earlier_scores.unlink()
    return run


def _scores_in(folder: Path) -> list[Path]:
    return list(folder.glob(f"trials-{'[0-9a-f]' * 12}.csv"))
