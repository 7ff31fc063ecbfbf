"""What takes real processes: torchrun, and being killed."""

import os
import signal
import subprocess
import sys

import pytest
import torch
from safetensors.torch import load_file

import baselines
from baselines.runs.weights import load_tensors

pytestmark = pytest.mark.usefixtures("workplace", "no_curve")
ONE_THREAD = os.environ | {"OMP_NUM_THREADS": "1"}

KILLED_WHILE_SAVING = """
import os, pathlib, signal, sys
import baselines.training.loop, baselines.training.session

baselines.training.loop.SECONDS_BETWEEN_SAVES = 0
baselines.training.loop.LARGEST_SHARE_FOR_SAVING = 1e9
baselines.training.session.draw_curve = lambda *arguments: None
write, saves = pathlib.Path.write_bytes, []

def half_of_the_fifth(path, data):
    if "resume" in path.name:
        saves.append(path)
    write(path, data[: len(data) // 2] if len(saves) == 5 else data)
    if len(saves) == 5:
        os.kill(os.getpid(), signal.SIGKILL)

pathlib.Path.write_bytes = half_of_the_fifth
baselines.train("nets:tiny", sys.argv[1], "killed", steps=12, batch_size=8, device="cpu")
"""

STOPPED_THEN_RESUMED = """
import os, signal, sys
import baselines
from baselines.training.interrupts import Interrupted

def train(**more):
    # Batches of 7 in pieces of 3 leave the two processes with unequal shares and numbers of pieces.
    options = {"steps": 9, "batch_size": 7, "micro_batch": 3, "device": "cpu"}
    baselines.train("nets:plain", sys.argv[1], "shared", **options, **more)

train(seed=1)
try:
    train(overwrite=True, listener=lambda event: signal.raise_signal(signal.SIGTERM))
except Interrupted as stop:
    print(os.environ["RANK"], stop)
train()
"""


def last(folder):
    return load_file(f"{folder}/last.safetensors")


def test_kill_9_during_a_save_loses_no_earlier_checkpoint(small_data, workplace):
    killed = subprocess.run([sys.executable, "-c", KILLED_WHILE_SAVING, small_data], env=ONE_THREAD)
    assert killed.returncode == -signal.SIGKILL and list(workplace.glob("killed/.resume*.partial"))
    assert load_tensors("killed/resume.safetensors")[1]["state"]["step"] == 4
    for name in ("killed", "whole"):
        baselines.train("nets:tiny", small_data, name, steps=12, batch_size=8, device="cpu")
    assert not list(workplace.glob("killed/.*.partial"))
    torch.testing.assert_close(last("killed"), last("whole"))


def test_two_processes_stop_resume_and_learn_as_one_does(small_data, workplace):
    (workplace / "both.py").write_text(STOPPED_THEN_RESUMED)
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", "2"]
    local = ["--rdzv-backend", "c10d", "--rdzv-endpoint", "127.0.0.1:0", "--local-addr", "127.0.0.1"]
    command = [*torchrun, *local, "both.py", small_data]
    done = subprocess.run(command, env=ONE_THREAD, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("Stopped after step 7 ") == 2
    shared = baselines.read_run("shared")
    alone = baselines.train("nets:plain", small_data, "alone", steps=9, batch_size=7, device="cpu")
    assert (shared.status, shared.record["processes"]) == ("finished", 2)
    assert shared.record["seen"] == alone.record["seen"]
    torch.testing.assert_close(last("shared"), last("alone"), atol=1e-5, rtol=0)


def test_kill_9_while_replacing_a_run_leaves_it_whole_and_the_retry_works(small_data, workplace):
    options = {"batch_size": 8, "device": "cpu"}
    before = baselines.train("nets:tiny", small_data, "killed", steps=1, **options).record
    script = KILLED_WHILE_SAVING.replace("steps=12, batch_size=8", "steps=12, overwrite=True, batch_size=2")
    assert subprocess.run([sys.executable, "-c", script, small_data], env=ONE_THREAD).returncode < 0
    assert baselines.read_run("killed").record == before and last("killed")
    assert baselines.train("nets:tiny", small_data, "killed", steps=2, overwrite=True, **options).best
    assert not list(workplace.glob("killed/.*"))
