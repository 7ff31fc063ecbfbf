"""The loop on a toy regression, where the right answer is known."""

import json
import math
import os
import random
import signal

import numpy as np
import pytest
import torch
from safetensors.torch import load_file
from torch import nn

from baselines.runs import folder as runs
from baselines.runs.history import read_history
from baselines.runs.opening import reserve_for_training
from baselines.training.interrupts import Interrupted
from baselines.training.loop import fit
from baselines.training.task import Budget, Draw, Health, Task
from pathtracker.support.errors import UserError

TRUTH = torch.tensor([1.0, -2.0, 0.5])


class Line(Task):
    metric = "closeness"
    review_every = 4

    def __init__(self, signal_at=None, poison_at=(), **attributes):
        self.signal_at, self.poison_at = signal_at, poison_at
        vars(self).update(attributes)

    def batch_size(self, stage):
        return 10

    def batch(self, draw):
        x = torch.from_numpy(draw.rng().normal(size=(10, 3))).float()[draw.share]
        return {"x": x, "y": x @ TRUTH * (math.nan if draw.step in self.poison_at else 1)}

    def loss(self, model, batch):
        return (model(batch["x"])[:, 0] - batch["y"]).square().mean(), {}

    def optimizer(self, model):
        return torch.optim.Adam(model.parameters(), 0.1)

    def rate(self, step, progress):
        if self.signal_at and step == self.signal_at[0]:
            os.kill(os.getpid(), self.signal_at[1])
        return 1 - progress

    def review(self, means, steps, progress):
        self.stage += means["loss"] < 2
        return Health.SOUND

    def validate(self, model):
        return {"closeness": -(model(torch.eye(3))[:, 0] - TRUTH).abs().max()}

    def validation_due(self, steps_since):
        return steps_since >= 10


def network(dropout=0.0):
    torch.manual_seed(0)
    return nn.Sequential(nn.Dropout(dropout), nn.Linear(3, 1))


def train(folder, task=None, model=None, steps=30, **options):
    options = {"settings": {"toy": 1}, "device": "cpu"} | options
    return fit(model or network(), task or Line(), folder, Budget(steps=steps), **options)


def weights(run, name=runs.LAST):
    return {key: value.tolist() for key, value in load_file(run.folder / name).items()}


def events(run, kind):
    return [event for event in read_history(run.folder) if event["event"] == kind]


def test_a_run_learns_and_leaves_its_record(tmp_path):
    run = train(tmp_path, steps=150)
    assert weights(run, runs.BEST)["1.weight"][0] == pytest.approx(TRUTH.tolist(), abs=0.02)
    assert (run.status, run.record["step"], run.record["seen"]) == ("finished", 150, {"examples": 1500})
    assert run.best["closeness"] == max(event["closeness"] for event in events(run, "validation"))
    assert run.record["versions"]["torch"].split("+")[0] == torch.__version__.split("+")[0]
    names = {path.name for path in tmp_path.glob("[!.]*")}
    assert names == {"run.json", "metrics.jsonl", "curve.png", "best.safetensors", "last.safetensors"}


@pytest.mark.parametrize("micro_batch", [None, 3])
def test_steps_equal_a_plain_torch_loop(tmp_path, no_curve, micro_batch):
    class Plain(Line):
        def optimizer(self, model):
            return torch.optim.SGD(model.parameters(), 0.1, momentum=0.5)

        def review(self, means, steps, progress):
            return Health.SOUND

    task, model = Plain(micro_batch=micro_batch, clip_norm=3.0), network()
    optimizer = task.optimizer(model)
    for step in range(12):
        optimizer.zero_grad()
        task.loss(model, task.batch(Draw(0, step, 0, slice(None))))[0].backward()
        nn.utils.clip_grad_norm_(model.parameters(), 3.0)
        optimizer.param_groups[0]["lr"] = 0.1 * (1 - step / 12)
        optimizer.step()
    learned = weights(train(tmp_path, task, steps=12))["1.weight"][0]
    assert learned == pytest.approx(model[1].weight[0].tolist(), abs=1e-5)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_resumed_run_equals_an_unbroken_one(tmp_path, no_curve, number):
    options = {"recovers": True, "poison_at": {14}}
    whole = train(tmp_path / "whole", Line(**options), network(0.2))
    for step in (4, 12, 14, 20):
        with pytest.raises(Interrupted, match=f"after step {step + 1} ") as stop:
            train(tmp_path / "broken", Line((step, number), **options), network(0.2))
        assert stop.value.exit_code == 128 + number
    broken = train(tmp_path / "broken", Line(**options), network(0.2))
    assert weights(broken) == weights(whole)
    assert weights(broken, runs.BEST) == weights(whole, runs.BEST)
    timeless = [[event | {"seconds": 0} for event in read_history(run.folder)] for run in (whole, broken)]
    assert timeless[0] == timeless[1]
    assert events(whole, "stage") and events(whole, "recovery")


def test_minutes_add_up_across_resumes(tmp_path, no_curve, monkeypatch):
    clock = [0.0]

    class Slow(Line):
        def loss(self, model, batch):
            clock[0] += 10
            return super().loss(model, batch)

    monkeypatch.setattr("baselines.training.loop.time.monotonic", lambda: clock[0])
    with pytest.raises(Interrupted):
        fit(network(), Slow((4, signal.SIGTERM)), tmp_path, Budget(minutes=2), settings={}, device="cpu")
    clock[0] += 10_000
    run = fit(network(), Slow(), tmp_path, Budget(minutes=2), settings={}, device="cpu")
    assert (run.record["step"], run.record["seconds"]) == (12, 120)


def test_a_non_finite_loss_ends_the_run_and_keeps_the_best(tmp_path, no_curve):
    run = train(tmp_path, Line(poison_at={17}))
    assert (run.status, run.record["step"], run.best["step"]) == ("diverged", 20, 10)
    assert all(map(math.isfinite, weights(run, runs.BEST)["1.weight"][0]))
    assert "NaN" not in (tmp_path / runs.METRICS).read_text()


def test_recovery_gives_up_when_it_never_helps(tmp_path, no_curve):
    run = train(tmp_path, Line(poison_at=range(999), recovers=True), steps=999)
    assert run.status == "diverged" and run.record["step"] < 50


def test_a_collapse_goes_back_with_a_lower_rate(tmp_path, no_curve):
    seen = []

    class Collapsing(Line):
        def review(self, means, steps, progress):
            return Health.COLLAPSED if progress == 8 / 30 else Health.SOUND

        def loss(self, model, batch):
            seen.append(model[1].weight.tolist())
            return super().loss(model, batch)

    run = train(tmp_path, Collapsing(recovers=True))
    assert seen[8] == seen[4] != seen[7]
    assert events(run, "train")[2]["rate"] == pytest.approx(0.1 * (1 - 9 / 30) / 2)


def test_worse_weights_never_replace_the_best_and_patience_ends_the_run(tmp_path, no_curve):
    scores = iter([0.6, 0.9, math.nan, 0.5, 0.89])
    task = Line(patience=30, validate=lambda model: {"closeness": next(scores)})
    run = train(tmp_path, task, steps=500)
    assert (run.status, run.record["step"], run.best) == ("finished", 50, {"step": 20, "closeness": 0.9})
    assert weights(run, runs.BEST) != weights(run)


def test_running_out_of_memory_splits_the_batch(tmp_path, no_curve):
    class Cramped(Line):
        def loss(self, model, batch):
            if len(batch["x"]) > 4:
                raise torch.OutOfMemoryError
            return super().loss(model, batch)

    split, whole = train(tmp_path / "split", Cramped()), train(tmp_path / "whole")
    assert split.record["micro_batch"] == 3
    assert weights(split)["1.weight"][0] == pytest.approx(weights(whole)["1.weight"][0], abs=1e-4)


def test_changed_settings_are_refused_and_a_finished_run_is_left_alone(tmp_path, no_curve):
    first = weights(train(tmp_path))
    with pytest.raises(UserError, match="steps was 30, now 31.*--overwrite"):
        train(tmp_path, steps=31)
    assert weights(train(tmp_path, Line(poison_at={0}))) == first
    (tmp_path / "notes.txt").write_text("mine")
    assert train(tmp_path, steps=5, overwrite=True).record["step"] == 5
    assert (tmp_path / "notes.txt").read_text() == "mine"


def test_other_folders_and_busy_runs_are_refused(tmp_path):
    with reserve_for_training(tmp_path), pytest.raises(UserError, match="Another process"):
        train(tmp_path)
    (tmp_path / "thesis.tex").touch()
    with pytest.raises(UserError, match="not a run"):
        train(tmp_path, overwrite=True)


@pytest.mark.parametrize(
    ("text", "message"), [(json.dumps({"format_version": 2}), "Upgrade"), ("{", "damaged"), ("[]", "damaged")]
)
def test_newer_and_damaged_records_are_refused(tmp_path, text, message):
    (tmp_path / "run.json").write_text(text)
    with pytest.raises(UserError, match=message):
        runs.read_run(tmp_path)


def test_tensorboard_gets_the_same_numbers(tmp_path, no_curve):
    from tensorboard.backend.event_processing import event_accumulator as reader

    run = train(tmp_path, tensorboard=True)
    logged = reader.EventAccumulator(str(tmp_path / "tensorboard")).Reload().Scalars("train/loss")
    assert [point.value for point in logged] == pytest.approx([e["loss"] for e in events(run, "train")])


def test_a_task_that_draws_on_global_generators_resumes_exactly_and_never_repeats(tmp_path, no_curve):
    drawn = []

    class Careless(Line):
        def batch(self, draw):
            x = torch.randn(10, 3) + random.random() + np.random.rand()  # noqa: NPY002
            drawn.append(float(x[0, 0]))
            return {"x": x, "y": x @ TRUTH}

    def lazy():
        return nn.Sequential(nn.Dropout(0.1), nn.LazyLinear(1))

    whole = train(tmp_path / "whole", Careless(recovers=True), lazy())
    assert len(set(drawn)) == len(drawn)
    with pytest.raises(Interrupted):
        train(tmp_path / "broken", Careless((12, signal.SIGTERM), recovers=True), lazy())
    assert weights(train(tmp_path / "broken", Careless(recovers=True), lazy())) == weights(whole)
