"""A sweep's jobs as a SLURM array, through submitit."""

import shlex
import shutil
import sys
import time
from collections.abc import Callable
from typing import Any

from baselines.sweeps.folder import sweep_record, update_record
from baselines.sweeps.jobs import is_done, run_job
from baselines.sweeps.plan import Job, Sweep
from pathtracker.support.errors import UserError
from pathtracker.support.locks import Busy

try:
    import submitit
    from submitit.core.utils import FailedJobError, FailedSubmissionError, UncompletedJobError
except ImportError:
    raise UserError("Running on SLURM needs submitit: pip install 'pathtracker[slurm]'.") from None

DEFAULTS = {"job_name": "pathtracker", "time": 24 * 60, "gpus_per_node": 1, "cpus_per_task": 8, "mem": "32G"}
MOST_REQUEUES = 100
SECONDS_BETWEEN_LOOKS = 2.0
_WAITING = ("PENDING", "RUNNING", "REQUEUED", "CONFIGURING", "SUSPENDED", "PREEMPTED")


class _Requeued(submitit.helpers.Checkpointable):
    """A job that submitit queues again at its time limit, when it resumes from its last checkpoint."""

    def __call__(self, job: Job, device: str | None) -> str | None:
        """Why the job failed, if it did."""
        try:
            run_job(job, device)
        except Busy:
            return None
        except UserError as error:
            return str(error)
        return None


def executor_for(sweep: Sweep) -> submitit.SlurmExecutor:
    """An executor with the sweep's `[slurm]` table, which is checked before any work is done."""
    if not shutil.which("sbatch"):
        raise UserError("There is no sbatch here. Start the sweep on a cluster's login node, or pass --here.")
    # -P keeps the working folder from hiding our packages.
    python = f"{shlex.quote(sys.executable)} -P"
    executor = submitit.SlurmExecutor(sweep.folder / "slurm", max_num_timeout=MOST_REQUEUES, python=python)
    parameters = DEFAULTS | (sweep.config.slurm or {})
    if "gres" in parameters or not parameters["gpus_per_node"]:
        del parameters["gpus_per_node"]
    try:
        executor.update_parameters(**parameters)
    except (ValueError, TypeError) as error:
        raise UserError(f"[slurm]: {' '.join(str(error).split())}") from error
    return executor


def run_on_slurm(
    sweep: Sweep, executor: submitit.SlurmExecutor, device: str | None, say: Callable[[str], None]
) -> dict[str, str]:
    """Submit the jobs that are neither done nor queued, and wait. They go on if the waiting is stopped."""
    left = [job for job in sweep.jobs if not is_done(job)]
    ids = sweep_record(sweep).get("slurm_jobs", {})
    earlier: dict[str, submitit.Job[Any]] = {
        job.name: submitit.SlurmJob(executor.folder, ids[job.name]) for job in left if job.name in ids
    }
    queued = {name: handle for name, handle in earlier.items() if handle.state in _WAITING}
    if new := [job for job in left if job.name not in queued]:
        try:
            handles = executor.map_array(_Requeued(), new, [device] * len(new))
        except (FailedJobError, FailedSubmissionError) as error:
            raise UserError(f"SLURM did not take the jobs: {str(error).strip()}") from error
        queued |= {job.name: handle for job, handle in zip(new, handles, strict=True)}
        update_record(sweep, slurm_jobs={name: handle.job_id for name, handle in queued.items()})
    say(f"Submitted {len(new)} jobs; {len(queued)} are in the queue. Ctrl-C stops the waiting, not the jobs.")
    failures = {}
    while queued:
        for name in [name for name, handle in queued.items() if handle.done()]:
            if failure := _failure(queued.pop(name)):
                failures[name] = failure
            say(f"{name}: {failure or 'done'} ({len(queued)} to go)")
        time.sleep(SECONDS_BETWEEN_LOOKS if queued else 0)
    return failures


def _failure(handle: submitit.Job[Any]) -> str | None:
    try:
        return handle.result()
    except (FailedJobError, UncompletedJobError):
        return f"SLURM job {handle.job_id} did not finish; see {handle.paths.stderr}"
