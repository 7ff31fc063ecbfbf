"""Sweeps on SLURM: the real submitit, with stand-ins for the cluster's commands."""

import os
from pathlib import Path
from types import SimpleNamespace

import pytest

import baselines
from baselines.sweeps import collect, read_sweep, run_sweep
from baselines.sweeps.slurm import executor_for
from pathtracker import UserError

pytestmark = pytest.mark.usefixtures("workplace", "no_curve")

GRID = """
models = ["nets:tiny", "sort"]
steps = 4
batch_size = 4
data = { train = { distractors = 2, frames = 8 } }
videos = { train = 16, val = 4, test = 4 }
"""

# Stand-ins that run an array's tasks through the very script that submitit writes.
SBATCH = """#!/bin/bash
cp "$1" submitted.sh
echo >> submissions
last=$(sed -n 's/^#SBATCH --array=0-\\([0-9]*\\).*/\\1/p' "$1")
(
    for task in $(seq 0 "$last"); do
        export SLURM_JOB_ID=7$task SLURM_ARRAY_JOB_ID=7 SLURM_ARRAY_TASK_ID=$task
        bash submitted.sh
        if [ -e requeue ]; then mv requeue requeued; bash submitted.sh; fi
    done
    echo -e "JobID|State|NodeList\\n7_[0-$last]|COMPLETED|" > states
) > cluster.log 2>&1 &
echo "Submitted batch job 7"
"""
SRUN = """#!/bin/bash
exec "${@:6}"
"""
SUBMIT_ONLY = "#!/bin/bash\necho 'Submitted batch job 7'\n"

# SLURM's signals on pre-emption: SIGTERM first, and submitit's own a little later.
PRE_EMPTED = """
import os, signal
from baselines.training.task import Task

def rate(task, step, progress):
    if not os.path.exists("requeued") and step in (1, 2):
        signal.raise_signal(signal.SIGTERM if step == 1 else signal.SIGUSR2)
    with open("steps", "a") as file:
        print(step, file=file)
    return 1.0

if "SLURM_JOB_ID" in os.environ:
    Task.rate = rate
"""


def sweep_of(text=GRID):
    Path("grid.toml").write_text(text)
    return read_sweep("grid.toml")


@pytest.fixture
def cluster(workplace, monkeypatch):
    import submitit

    def install(**scripts):
        for name, text in scripts.items():
            (workplace / "bin" / name).write_text(text)
            (workplace / "bin" / name).chmod(0o755)

    (workplace / "bin").mkdir()
    monkeypatch.setenv("PATH", f"{workplace / 'bin'}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    monkeypatch.setattr("baselines.sweeps.slurm.SECONDS_BETWEEN_LOOKS", 0.2)
    install(sbatch=SBATCH, srun=SRUN, sacct="#!/bin/bash\ncat states 2> /dev/null || true\n")
    yield install
    submitit.SlurmJob.watcher.clear()


def test_an_array_of_the_jobs_that_are_left_runs_and_survives_pre_emption(cluster):
    cluster(scontrol='#!/bin/bash\necho "$@" > requeue\n')
    Path("nets.py").write_text(Path("nets.py").read_text() + PRE_EMPTED)
    sweep = sweep_of(GRID + '[slurm]\npartition = "gpu"\ntime = "12:00:00"')
    assert run_sweep(sweep, device="cpu") == {} and collect(sweep).left == 0
    assert Path("requeued").read_text() == "requeue 7_1\n"
    assert Path("steps").read_text().split() == ["0", "1", "2", "3"]  # None was lost.
    assert baselines.read_run(sweep.jobs[1].folder).status == "finished"
    script = Path("submitted.sh").read_text()
    assert all(f"#SBATCH --{line}" in script for line in ("partition=gpu", "time=720", "gpus-per-node=1"))
    run_sweep(sweep)
    assert Path("submissions").read_text() == "\n"


@pytest.mark.parametrize(
    ("line", "present", "absent"),
    [
        ('mem_per_cpu = "4G"', "--mem-per-cpu=4G", "--mem="),
        ('additional_parameters = { mem-per-gpu = "9G" }', "--mem-per-gpu=9G", "--mem="),
        ('gres = "gpu:a100:1"', "--gres=gpu:a100:1", "--gpus-per-node"),
        ("gpus_per_task = 1\ncpus_per_gpu = 4", "--mem=32G", "--cpus-per-task"),
        ("gpus_per_node = 0", "--time=1440\n", "--gpus"),
        ("time = 90", "--time=90\n", "=1440"),
        ('time = "90:30"', "--time=91\n", "=1440"),
        ("time = 01:30:00", "--time=90\n", "=1440"),
        ('time = "2-12"', "--time=3600\n", "=1440"),
        ('time = "1-00:30"', "--time=1470\n", "=1440"),
    ],
)
def test_defaults_give_way_and_times_become_minutes(cluster, line, present, absent):
    cluster(sbatch=SUBMIT_ONLY + 'cp "$1" submitted.sh\n')
    executor_for(sweep_of(f"{GRID}[slurm]\n{line}")).submit(print)
    script = Path("submitted.sh").read_text()
    assert present in script and absent not in script


@pytest.mark.parametrize("line", ['partitoin = "gpu"', 'time = "12h"', "time = 0"])
def test_mistakes_in_the_table_are_named_before_any_work(cluster, line):
    with pytest.raises(UserError, match=line.split()[0]):
        run_sweep(sweep_of(f"{GRID}[slurm]\n{line}"))
    assert not Path("sweeps/grid/data").exists()


@pytest.mark.parametrize("last", ["CANCELLED by 1000", "PREEMPTED"])
def test_a_job_is_waited_for_until_it_has_ended(cluster, monkeypatch, last):
    states = ["CONFIGURING", "SUSPENDED", "PREEMPTED", "REQUEUED", "STOPPED", last]
    cluster(sbatch=SUBMIT_ONLY, squeue="#!/bin/bash\ncat queue\n")

    def next_state(*arguments):
        state = states.pop(0) if states else last
        Path("states").write_text(f"JobID|State|NodeList\n7|{state}|\n")
        Path("queue").write_text("7" if states else "")

    next_state()
    monkeypatch.setattr("baselines.sweeps.slurm.time", SimpleNamespace(sleep=next_state))
    monkeypatch.setattr("baselines.sweeps.slurm.SECONDS_BETWEEN_QUESTIONS", 0)
    monkeypatch.setattr("submitit.Job._results_timeout_s", 0)
    left_when_reported = []

    def say(line):
        if "to go" in line:
            left_when_reported.append(len(states))

    failures = run_sweep(sweep_of(GRID.replace(', "sort"', "")), slurm=True, say=say)
    assert left_when_reported == [0] and "did not finish" in str(failures)


@pytest.mark.parametrize("state", ["PENDING", "SUSPENDED", "REQUEUE_HOLD"])
def test_jobs_that_are_still_queued_are_not_submitted_again(cluster, state):
    queued = f"#!/bin/bash\necho 'JobID|State|NodeList'\necho '7_[0-1]|{state}|'\n"
    cluster(sbatch="#!/bin/bash\necho >> submissions\necho 'Submitted batch job 7'\n", sacct=queued)

    def stop_waiting(line):
        if "in the queue" in line:
            raise KeyboardInterrupt(line)

    for submitted in (2, 0):
        with pytest.raises(KeyboardInterrupt, match=f"Submitted {submitted} jobs; 2 are in the queue"):
            run_sweep(sweep_of(), slurm=True, say=stop_waiting)
    assert Path("submissions").read_text() == "\n"
