"""Promotion and collapse, on accuracies that the test dictates. The figures are those of docs/int.md."""

import pytest
import torch

import baselines
from baselines.classification import task
from baselines.classification.curriculum import Curriculum
from baselines.runs.history import read_history
from baselines.training.task import Health
from pathtracker import Settings, write_splits

LAST = 5


def test_promotion_waits_for_the_running_accuracy_to_pass_80_percent():
    curriculum = Curriculum()
    # From 50%, each 200 videos halve the gap to 90%: 70%, 80%, 85%.
    curriculum.review(0.9, 200, 0.1, LAST)
    assert (curriculum.stage, curriculum.accuracy) == (0, pytest.approx(0.7))
    curriculum.review(0.9, 190, 0.1, LAST)
    assert curriculum.stage == 0
    curriculum.review(0.9, 20, 0.1, LAST)
    assert (curriculum.stage, curriculum.accuracy) == (1, 0.5)


def test_a_network_that_is_behind_is_promoted_at_70_percent():
    # Five stages share half the budget, so the first is due to end at a tenth.
    curriculum = Curriculum()
    curriculum.review(0.75, 100_000, 0.09, LAST)
    assert curriculum.stage == 0
    curriculum.review(0.75, 100_000, 0.11, LAST)
    assert curriculum.stage == 1
    curriculum.review(0.75, 100_000, 0.19, LAST)
    assert curriculum.stage == 1


def test_a_network_under_70_percent_goes_to_the_last_stage_at_half_the_budget():
    curriculum = Curriculum()
    curriculum.review(0.69, 100_000, 0.49, LAST)
    assert curriculum.stage == 0
    curriculum.review(0.69, 160, 0.5, LAST)
    assert curriculum.stage == LAST
    curriculum.review(1, 100_000, 0.6, LAST)
    assert curriculum.stage == LAST


@pytest.mark.parametrize(
    ("before", "after", "health"),
    [
        (0.95, 0.93, Health.SOUND),
        (0.95, 0.7, Health.UNSURE),
        (0.95, 0.6, Health.COLLAPSED),
        (0.65, 0.5, Health.UNSURE),
    ],
)
def test_only_a_fall_toward_chance_after_real_learning_is_a_collapse(before, after, health):
    curriculum = Curriculum(LAST)
    curriculum.review(before, 100_000, 0.6, LAST)
    assert curriculum.review(after, 100_000, 0.7, LAST) is health


def test_a_harder_stage_at_chance_is_no_collapse():
    curriculum = Curriculum()
    curriculum.review(1, 100_000, 0.1, LAST)
    assert curriculum.review(0.5, 100_000, 0.2, LAST) is Health.SOUND


def test_a_run_is_promoted_and_recovers_from_a_collapse_at_a_lower_rate(workplace, no_curve, monkeypatch):
    # Reviews come every ten steps of 32 videos: one promotes, two are sound, and the fourth has collapsed.
    accuracies, real = iter([1.0] * 30 + [0.45] * 10 + [1.0] * 110), task.loss_and_accuracy

    def dictated(logits, labels):
        return real(logits, labels)[0], torch.tensor(next(accuracies) if logits.requires_grad else 0.5)

    monkeypatch.setattr(task, "loss_and_accuracy", dictated)
    write_splits("data", Settings(2, 10), train=4, val=4, test=0)
    run = baselines.train("nets:tiny", "data", recipe="fast", steps=150, batch_size=32, lr=0.01, device="cpu")
    events = read_history(run.folder)
    turns = [(event["step"], event["event"]) for event in events if event["event"] in ("stage", "recovery")]
    assert turns == [(10, "stage"), (40, "recovery")]
    assert run.record["seen"] == {"fresh balanced-1d-8f": 320, "fresh balanced-2d-10f": 4480}
    rates = {event["step"]: event["rate"] for event in events if event["event"] == "train"}
    assert (rates[40], rates[50]) == pytest.approx((0.01, 0.007))
