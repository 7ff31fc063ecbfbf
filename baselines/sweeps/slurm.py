"""A sweep's jobs as a SLURM array, through submitit."""

import shlex
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Collection
from typing import Any

from baselines.sweeps.folder import sweep_record, taking_turns, update_record
from baselines.sweeps.jobs import is_done, run_job
from baselines.sweeps.plan import Job, Sweep
from baselines.sweeps.slurm_parameters import parameters_from
from baselines.training.interrupts import Interrupted
from pathtracker.support.errors import UserError
from pathtracker.support.locks import Busy

try:
    import submitit
    from submitit.core.utils import FailedJobError, FailedSubmissionError, UncompletedJobError
    from submitit.slurm.slurm import SlurmInfoWatcher
except ImportError:
    raise UserError("Running on SLURM needs submitit: pip install 'pathtracker[slurm]'.") from None

MOST_REQUEUES = 100
SECONDS_BETWEEN_LOOKS = 2.0
SECONDS_BETWEEN_QUESTIONS = 600  # At most, to SLURM's accounting. A job's own result shows sooner.
_ENDED = ("COMPLETED", "FAILED", "CANCELLED", "TIMEOUT", "OUT_OF_MEMORY", "BOOT_FAIL", "DEADLINE", "REVOKED")
_ENDED_UNLESS_REQUEUED = ("PREEMPTED", "NODE_FAIL")


class _Watcher(SlurmInfoWatcher):
    """submitit's own takes any state that it does not know, such as SUSPENDED, for the end of the job."""

    def is_done(self, job_id: str, mode: str = "standard") -> bool:
        state = self.get_state(job_id, mode).upper()  # Such as "CANCELLED by 1000".
        if state.startswith(_ENDED_UNLESS_REQUEUED):
            if mode == "cache" or not shutil.which("squeue"):  # A cached end is never looked at again.
                return False
            queue = subprocess.run(["squeue", "--noheader", "--jobs", job_id], capture_output=True, text=True)
            return not queue.stdout.strip() and (queue.returncode == 0 or "Invalid job id" in queue.stderr)
        return state.startswith(_ENDED)


class _Requeued(submitit.helpers.Checkpointable):
    """A job that is queued again at its time limit or on pre-emption, and resumes from its checkpoint."""

    def __call__(self, job: Job, device: str | None, overwrite: bool = False) -> str | None:
        """Why the job failed, if it did."""
        while True:
            try:
                run_job(job, device, overwrite=overwrite)
                return None
            except Busy:
                return None
            except UserError as error:
                return str(error)
            except Interrupted as stop:
                # Pre-emption starts with SIGTERM, on which the run has saved. A job that ended now would
                # count as failed, so it goes on until submitit's signal queues it again or SLURM kills it.
                if stop.signal_number != signal.SIGTERM:
                    raise


def executor_for(sweep: Sweep) -> submitit.SlurmExecutor:
    """An executor with the sweep's `[slurm]` table, which is checked before any work is done."""
    if not shutil.which("sbatch"):
        raise UserError("There is no sbatch here. Start the sweep on a cluster's login node, or pass --here.")
    # -P keeps the working folder from hiding our packages.
    python = f"{shlex.quote(sys.executable)} -P"
    executor = submitit.SlurmExecutor(sweep.folder / "slurm", max_num_timeout=MOST_REQUEUES, python=python)
    parameters = parameters_from(sweep.config.slurm or {})
    try:
        executor.update_parameters(**parameters)
    except (ValueError, TypeError) as error:
        raise UserError(f"[slurm]: {' '.join(str(error).split())}") from error
    return executor


def run_on_slurm(
    sweep: Sweep,
    executor: submitit.SlurmExecutor,
    device: str | None,
    say: Callable[[str], None],
    to_replace: Collection[str] = (),
) -> dict[str, str]:
    """Submit the jobs that are neither done nor queued, and wait. They go on if the waiting is stopped."""
    watcher = _Watcher(delay_s=SECONDS_BETWEEN_QUESTIONS)

    def watched(handle: submitit.Job[Any]) -> submitit.Job[Any]:
        handle.watcher = watcher
        watcher.register_job(handle.job_id)
        return handle

    with taking_turns(sweep):
        left = [job for job in sweep.jobs if job.name in to_replace or not is_done(job)]
        ids = sweep_record(sweep).get("slurm_jobs", {})
        earlier = {
            job.name: watched(submitit.SlurmJob(executor.folder, ids[job.name]))
            for job in left
            if job.name in ids
        }
        queued = {
            name: handle
            for name, handle in earlier.items()
            if handle.state != "UNKNOWN" and not handle.done()
        }
        if new := [job for job in left if job.name not in queued]:
            replacing = [job.name in to_replace for job in new]
            try:
                handles = executor.map_array(_Requeued(), new, [device] * len(new), replacing)
            except (FailedJobError, FailedSubmissionError) as error:
                raise UserError(f"SLURM did not take the jobs: {str(error).strip()}") from error
            queued |= {job.name: watched(handle) for job, handle in zip(new, handles, strict=True)}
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
