"""Running the jobs that a sweep has left."""

import gc
import os
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from baselines.sweeps.folder import prepare
from baselines.sweeps.jobs import is_done, run_job
from baselines.sweeps.plan import Sweep
from pathtracker.support.errors import UserError
from pathtracker.support.locks import Busy

Watch = Callable[[str], AbstractContextManager[Any]]
"""Given a job's name, a context that yields a listener for its metrics."""


def run_sweep(
    sweep: Sweep,
    *,
    slurm: bool | None = None,
    device: str | None = None,
    overwrite: bool = False,
    say: Callable[[str], None] = lambda line: None,
    watch: Watch = lambda name: nullcontext(),
) -> dict[str, str]:
    """Do every job that is not done, here or on SLURM. Returns why each job that failed did, by name.

    One job's failure does not stop the others. `slurm` defaults to whether the file has a `[slurm]` table.
    """
    if os.environ.get("WORLD_SIZE", "1") != "1":
        raise UserError(
            "A sweep does not run under torchrun. Start it once for each GPU, with --device cuda:N."
        )
    if slurm is None:
        slurm = sweep.config.slurm is not None
    if slurm:
        from baselines.sweeps.slurm import executor_for, run_on_slurm

        executor = executor_for(sweep)
        return run_on_slurm(sweep, executor, device, say, to_replace=prepare(sweep, overwrite, say))
    if device is not None:
        from baselines.training.devices import choose_device

        choose_device(device)
    to_replace = prepare(sweep, overwrite, say)
    failures = {}
    for number, job in enumerate(sweep.jobs, 1):
        if is_done(job) and job.name not in to_replace:
            continue
        say(f"[{number}/{len(sweep.jobs)}] {job.name}")
        try:
            with watch(job.name) as listener:
                run_job(job, device, listener, job.name in to_replace)
        except Busy:
            say("Another process has that one.")
        except UserError as error:
            failures[job.name] = str(error)
            say(f"Failed: {error}")
        gc.collect()  # A compiled network holds its GPU memory in a reference cycle.
    return failures
