"""Everything in docs/results.md that needs a GPU: time the InT, then train and evaluate each network.

One call stops by itself within 9 minutes. The same call then resumes, until it says that all is done.
Weights stay in WORK/runs; the answers go to benchmarks/answers, from which results.py makes the table.
"""

import argparse
import fnmatch
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from answer_records import DISTRACTORS, RECORDS, conditions, record

import baselines
import pathtracker
from baselines.training.interrupts import Interrupted


@dataclass(frozen=True)
class Job:
    """Train on the middle distractor count, as the paper does, and test on all three."""

    model: str
    design: str
    frames: int
    options: dict
    tested_lengths: tuple[int, ...] = ()

    @property
    def name(self) -> str:
        return f"{self.model}-{self.design}-{self.frames}f"


EQUAL_BUDGET = {"recipe": "fast", "steps": 3000, "batch_size": 64}
JOBS = [
    *(Job("int", design, 64, {"minutes": 3}, (32, 64)) for design in DISTRACTORS),
    *(Job("convgru", design, 32, {"steps": 1200, "batch_size": 32}) for design in DISTRACTORS),
    *(
        Job(model, design, frames, EQUAL_BUDGET)
        for frames in (32, 64)
        for model in ("r3d", "timesformer")
        for design in DISTRACTORS
    ),
]


def work_on(job: Job, work: Path) -> None:
    data = work / "data" / job.name
    if not (data / "train.h5").exists():
        settings = conditions(job.design, job.frames)[1]
        # The fast recipe trains on fresh videos; the training split only names their condition.
        pathtracker.write_splits(data, settings, train=2000, test=0, overwrite=True)
    run = baselines.train(job.model, data, work / "runs" / job.name, **job.options)
    tested_on = [c for frames in job.tested_lengths or [job.frames] for c in conditions(job.design, frames)]
    record(run, tested_on, work, work / "answers" / f"{job.name}.json")


def until(deadline: float, *arguments: object) -> bool:
    """Run a script, and say whether it finished. At the deadline a training run saves and stops."""
    if time.monotonic() >= deadline:
        return False
    process = subprocess.Popen([sys.executable, *map(str, arguments)])
    try:
        return process.wait(deadline - time.monotonic()) == 0
    except subprocess.TimeoutExpired:
        process.terminate()
        process.wait()
        return False


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=["*"], help="speed, or jobs such as 'int-*'")
    parser.add_argument("--work", type=Path, default=Path("runs/results"))
    parser.add_argument("--together", type=int, default=1, help="jobs that share the GPU")
    parser.add_argument("--seconds", type=float, default=510, help="after which this call stops")
    parser.add_argument("--worker", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    work, deadline = arguments.work, time.monotonic() + arguments.seconds

    def chosen(name: str) -> bool:
        return any(fnmatch.fnmatch(name, pattern) for pattern in arguments.names)

    jobs = [job for job in JOBS if chosen(job.name)]
    if arguments.worker:
        try:
            work_on(jobs[0], work)
        except Interrupted:
            sys.exit(1)
        return

    def attempt(job: Job) -> bool:
        answers = work / "answers" / f"{job.name}.json"
        if not (answers.exists() or until(deadline, __file__, job.name, "--worker", "--work", work)):
            return False
        RECORDS.mkdir(exist_ok=True)
        (RECORDS / answers.name).write_bytes(answers.read_bytes())
        return True

    work.mkdir(parents=True, exist_ok=True)
    timed = work / "timed"
    if chosen("speed") and not timed.exists() and until(deadline, Path(__file__).with_name("int_speed.py")):
        timed.touch()
    with ThreadPoolExecutor(arguments.together) as pool:
        left = [job.name for job, done in zip(jobs, pool.map(attempt, jobs), strict=True) if not done]
    print(
        f"Run this again for: {', '.join(left)}" if left else "All done. Next: python benchmarks/results.py"
    )


if __name__ == "__main__":
    main()
