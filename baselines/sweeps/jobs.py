"""One job of a sweep: train, then score on the test sets. The same call runs here and on a cluster."""

import json
from dataclasses import asdict
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

import xxhash

from baselines.classification.options import is_user_model
from baselines.runs.folder import Run, differences, is_run, read_run
from baselines.sweeps.plan import Job
from pathtracker.formats.dataset import Dataset, resolve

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
    return read_run(job.folder) if is_run(job.folder) else None


def changes(job: Job) -> list[str]:
    """How the job differs from the run that is in its folder."""
    run = run_of(job)
    if not (run and job.options and "options" in run.record):
        return []
    found = differences(run.record["options"], asdict(job.options))
    validation = job.data.path / "val.h5"
    training = resolve(job.data.path, "train")[0]
    now = {"training": training, "validation": validation if validation.is_file() else training}
    return found + [f"its {use} videos" for use in now if run.settings["data"][use] != _fingerprint(now[use])]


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


def run_job(job: Job, device: str | None = None, listener: "Listener | None" = None) -> None:
    """Start or resume the job, and see it to its end."""
    from baselines.observers.evaluation import evaluate
    from pathtracker.formats.trials import write_trials

    if job.options is None:
        table = evaluate(job.model, job.data.tests)
    else:
        run = run_of(job)
        if run is None or run.status == "unfinished":
            from baselines.classification.training import train

            run = train(
                data=job.data.path, out=job.folder, device=device, listener=listener, **asdict(job.options)
            )
        if run.best is None:
            return
        model, weights = (job.model, job.folder) if is_user_model(job.model) else (job.folder, None)
        table = evaluate(model, job.data.tests, weights=weights, device=device)
    write_trials(table, scores_file(job), overwrite=True)
