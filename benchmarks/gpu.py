"""Everything that needs a GPU, the most pressing first.

1. The tests that need one, and the InT's speed and errors on each of its paths.
2. Four networks on the benchmark's mixture, and their rows in its leaderboard.
3. The networks of docs/results.md that have no answers yet: 64 frames and pretrained ones first.

One call stops by itself within 9 minutes. The same call then resumes, until it says that all is done.
Weights stay in WORK/runs; the answers go to baselines/benchmark/answers and benchmarks/answers.
"""

import argparse
import fnmatch
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import torch
from answer_records import DISTRACTORS, LENGTHS, RECORDS, conditions, record

import baselines
import pathtracker
from baselines.benchmark import run_benchmark, stored
from baselines.models import MODELS
from baselines.sweeps import read_sweep
from baselines.trackers import TRACKERS
from baselines.training.interrupts import Interrupted

ROOT = Path(__file__).parents[1]
SUITE = "tracking-1"
CHECKS = {
    "tests": ["-m", "pytest", ROOT / "tests/baselines/models", "-k", "cuda"],
    "speed": [ROOT / "benchmarks/int_speed.py"],
}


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

    @property
    def answers(self) -> Path:
        return RECORDS / f"{self.name}.json"

    def run(self, work: Path) -> None:
        data = work / "data" / self.name
        if not (data / "train.h5").exists():
            settings = conditions(self.design, self.frames)[1]
            # The fast recipe trains on fresh videos; the training split only names their condition.
            pathtracker.write_splits(data, settings, train=2000, test=0, overwrite=True)
        run = baselines.train(self.model, data, work / "runs" / self.name, **self.options)
        lengths = self.tested_lengths or [self.frames]
        record(
            run, [each for frames in lengths for each in conditions(self.design, frames)], work, self.answers
        )


@dataclass(frozen=True)
class MixtureJob:
    """Train on the benchmark's conditions, and take the benchmark."""

    model: str
    options: dict

    @property
    def name(self) -> str:
        return f"{self.model}-{SUITE}"

    @property
    def answers(self) -> Path:
        return stored.FOLDER / SUITE / f"{self.name}.json"

    def run(self, work: Path) -> None:
        run = baselines.train(self.model, SUITE, work / "runs" / self.name, **self.options)
        (entry,) = run_benchmark(run.folder, work / "benchmark" / self.name, suite=SUITE).entries
        stored.store(entry)


def results_jobs() -> list[Job]:
    """The paper's networks on both designs and lengths. `int` is trained at 64 frames and tested at both."""
    options = {"convgru": {"steps": 1200, "batch_size": 32}}
    papers = [model for model in read_sweep("paper").config.models if model not in TRACKERS]
    jobs = [Job("int", design, 64, {"minutes": 3}, LENGTHS) for design in DISTRACTORS]
    for model, design, frames in product(["convgru", *papers], DISTRACTORS, LENGTHS):
        jobs.append(Job(model, design, frames, options.get(model, EQUAL_BUDGET)))
    return sorted(jobs, key=lambda job: (-job.frames, not MODELS[job.model].pretraining))


EQUAL_BUDGET = {"recipe": "fast", "steps": 3000, "batch_size": 64}
MIXTURE_BUDGET = {"recipe": "fast", "minutes": 15, "batch_size": 32}
JOBS = [
    *(MixtureJob(model, MIXTURE_BUDGET) for model in ("int", "convgru", "r3d", "timesformer")),
    *results_jobs(),
]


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
    parser.add_argument("names", nargs="*", default=["*"], help="tests, speed, or jobs such as 'int-*'")
    parser.add_argument("--work", type=Path, default=Path("runs/results"))
    parser.add_argument("--together", type=int, default=1, help="jobs that share the GPU")
    parser.add_argument("--seconds", type=float, default=510, help="after which this call stops")
    parser.add_argument("--list", action="store_true", help="only list what is left, in order")
    parser.add_argument("--worker", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    work, deadline = arguments.work, time.monotonic() + arguments.seconds

    def chosen(name: str) -> bool:
        return any(fnmatch.fnmatch(name, pattern) for pattern in arguments.names)

    jobs = [job for job in JOBS if chosen(job.name)]
    if arguments.worker:
        try:
            jobs[0].run(work)
        except Interrupted:
            sys.exit(1)
        return

    checks = [name for name in CHECKS if chosen(name) and not (work / f"{name}.passed").exists()]
    jobs = [job for job in jobs if not job.answers.exists()]
    if arguments.list:
        print("\n".join([*checks, *(job.name for job in jobs)]))
        return
    if not torch.cuda.is_available():
        raise SystemExit("There is no CUDA device here. --list shows what is left for one.")
    work.mkdir(parents=True, exist_ok=True)
    for name in checks:
        if not until(deadline, *CHECKS[name]):
            raise SystemExit(f"The step '{name}' failed or ran out of time, so nothing was trained.")
        (work / f"{name}.passed").touch()

    def attempt(job: Job | MixtureJob) -> bool:
        return until(deadline, __file__, job.name, "--worker", "--work", work)

    with ThreadPoolExecutor(arguments.together) as pool:
        left = [job.name for job, done in zip(jobs, pool.map(attempt, jobs), strict=True) if not done]
    if left:
        print(f"{len(left)} jobs are left, from {left[0]} on. Run this again.")
    else:
        print("All done. Next: python benchmarks/results.py, and python benchmarks/leaderboard.py")


if __name__ == "__main__":
    main()
