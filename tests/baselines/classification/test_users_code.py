"""Networks as people write them: drawing on global generators, lazy, and edited between runs."""

import json
import random
import signal
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import load_file

import baselines
from baselines.sweeps import collect, read_sweep, run_sweep
from baselines.training.interrupts import Interrupted
from pathtracker import UserError, generate, open_dataset

# ruff: noqa: NPY002
pytestmark = pytest.mark.usefixtures("workplace", "no_curve")

CARELESS = """
import random
import numpy as np
import torch
from torch import nn

torch.manual_seed(42)
GAIN = 1 + random.random() + np.random.rand()


class Net(nn.Module):
    def __init__(self, frames):
        super().__init__()
        self.order = np.random.permutation(1024)  # Not among its weights.
        self.scale = random.uniform(1, 2)
        self.hidden, self.out, self.extra = nn.LazyLinear(4), nn.Linear(4, 1), nn.LazyLinear(1)

    def forward(self, videos):
        x = videos.mean((1, 2)).flatten(1)[:, self.order] * self.scale * GAIN
        if not self.training:
            return self.out(self.hidden(x))
        x = x + random.gauss(0, 0.1) + torch.tensor(np.random.normal(0, 0.1, x.shape)).float()
        return self.out(self.hidden(x)) + self.extra(x)
"""

PLAIN = """
import torch
from torch import nn
from torch.nn import functional as F


class Net(nn.Module):
    def __init__(self, frames):
        super().__init__()
        self.hidden, self.out = nn.Linear(1024, 4), nn.Linear(4, 1)
        nn.init.normal_(self.out.weight, std=0.1)

    def forward(self, videos):
        x = torch.relu(self.hidden(videos.mean((1, 2)).flatten(1)))
        return self.out(F.dropout(x, 0.1, self.training))
"""
WIDER = ("4), nn.Linear(4,", "8), nn.Linear(8,")
CHANGES = [WIDER, ("relu", "tanh"), ("x, 0.1", "x, 0.5"), ("std=0.1", "std=1.0"), ("mean", "amax")]


@pytest.fixture
def module(monkeypatch):
    """Write mine.py, to be imported anew as by a new command."""
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def write(text):
        Path("mine.py").write_text(text)
        sys.modules.pop("mine", None)

    yield write
    sys.modules.pop("mine", None)


def train(data, out, **options):
    return baselines.train("mine:Net", data, out, steps=14, batch_size=4, device="cpu", **options)


def weights(run):
    return {name: value.tolist() for name, value in load_file(run.folder / "last.safetensors").items()}


def stop(event):
    signal.raise_signal(signal.SIGTERM)


def test_the_same_seed_gives_the_same_run_also_across_a_resume(module, small_data):
    module(CARELESS)
    first = weights(train(small_data, "first"))
    assert weights(train(small_data, "imported-already")) == first
    with pytest.raises(Interrupted):
        train(small_data, "resumed", listener=stop)
    module(CARELESS)
    random.random(), np.random.rand(), torch.rand(1)
    assert weights(train(small_data, "resumed")) == first
    module(CARELESS)
    other = weights(train(small_data, "other", seed=1, lr=1e-9))
    assert other["out.weight"][0] != pytest.approx(first["out.weight"][0], abs=0.02)


def test_a_run_is_scored_with_what_its_factory_drew_in_training(module, small_data):
    module(CARELESS)
    run = train(small_data, "run", seed=3, lr=0.03)
    with open_dataset(small_data, "val") as dataset:
        videos = generate(dataset.settings, len(dataset), "val")
    network = baselines.load_run("run", model="mine:Net")
    logits = network(torch.from_numpy(videos.videos).permute(0, 4, 1, 2, 3) / 255)
    loss = torch.nn.functional.binary_cross_entropy_with_logits(logits, torch.tensor(videos.labels).float())
    assert loss.item() == pytest.approx(run.best["loss"], abs=1e-5)
    with open_dataset(small_data) as dataset:
        scores = network(torch.from_numpy(dataset.read()).permute(0, 4, 1, 2, 3) / 255).sigmoid().tolist()
    assert baselines.evaluate("mine:Net", small_data, weights="run")["score"].tolist() == pytest.approx(
        scores
    )


def test_training_leaves_the_callers_generators_as_they_were(module, small_data):
    def draws(between):
        random.seed(1), np.random.seed(1), torch.manual_seed(1)
        between()
        return random.random(), np.random.rand(), torch.rand(1).item()

    module(CARELESS)
    assert draws(lambda: train(small_data, "run")) == draws(lambda: None)


def test_a_changed_network_is_not_resumed_but_a_comment_changes_nothing(module, small_data):
    module(PLAIN)
    with pytest.raises(Interrupted):
        train(small_data, "run", listener=stop)
    for old, new in CHANGES:
        module(PLAIN.replace(old, new))
        with pytest.raises(UserError, match="other settings: mine:Net"):
            train(small_data, "run")
    module(f"# Mine.\n{PLAIN}\n\ndef another(frames):\n    return Net(frames)\n")
    assert train(small_data, "run").status == "finished"


def test_a_network_with_a_generator_of_its_own_still_resumes(module, small_data):
    module("import numpy\n" + PLAIN.replace("std=0.1", "std=numpy.random.default_rng().random()"))
    with pytest.raises(Interrupted):
        train(small_data, "run", listener=stop)
    assert train(small_data, "run").status == "finished"


@pytest.mark.parametrize("as_first_released", [False, True])
def test_a_sweep_does_not_mix_runs_of_a_network_that_changed(module, small_data, as_first_released):
    def sweep(seeds):
        Path("s.toml").write_text(f"models='mine:Net'\nsteps=1\nseeds={seeds}\ndata='{small_data}'")
        return read_sweep("s.toml")

    module(PLAIN)
    run_sweep(sweep([0]), device="cpu")
    if as_first_released:
        path = sweep([0]).jobs[0].folder / "run.json"
        path.write_text(json.dumps({k: v for k, v in json.loads(path.read_text()).items() if k != "network"}))
        module(PLAIN.replace(*WIDER))
    else:
        module(PLAIN.replace("relu", "tanh"))
    for use in (run_sweep, collect):
        with pytest.raises(UserError, match="mine:Net .*--overwrite"):
            use(sweep([0, 1]))
    assert run_sweep(sweep([0, 1]), device="cpu", overwrite=True) == {}
    first, second = (baselines.read_run(job.folder).record["network"] for job in sweep([0, 1]).jobs)
    assert first == second and collect(sweep([0, 1])).left == 0
