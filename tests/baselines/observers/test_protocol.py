"""An observer is one class, and a run says its own kind."""

import json

import numpy as np
import pytest

import baselines
from baselines import mot
from baselines.observers import Observer, answering, registry
from pathtracker import Settings, UserError, generate, read_trials, write_dataset

pytestmark = pytest.mark.usefixtures("workplace", "no_curve")


class GoalIsLow(Observer):
    """Takes 10 frames at most, and has no opinion where the start marker is on the left."""

    name = "goal-is-low"

    def __init__(self):
        self.ids = []

    def check(self, dataset):
        if dataset.frames > 10:
            raise UserError("Too long.")

    def answer(self, shown):
        self.ids += shown.ids.tolist()
        return np.where(shown.start[:, 1] < 16, np.nan, shown.goal[:, 0] >= 16)


def test_an_observer_gets_ids_and_markers_and_may_leave_videos_unanswered(cli, small_data, monkeypatch):
    observer, truth = GoalIsLow(), generate(Settings(2, 10), 20)
    monkeypatch.setitem(registry.UNTRAINED, observer.name, observer)
    monkeypatch.setattr(answering, "FRAMES_PER_READ", 70)
    result = cli("evaluate", observer.name, small_data)
    table, skipped = read_trials("goal-is-low.csv"), truth.start[:, 1] < 16
    assert observer.ids == truth.ids.tolist()
    assert 1 < skipped.sum() < 20 and table["correct"].isna().tolist() == skipped.tolist()
    right = ((truth.goal[:, 0] >= 16) == truth.labels)[~skipped]
    assert f"{right.mean():.1%}" in result.out and f"{skipped.sum()} videos unanswered" in result.out


def test_a_refusal_comes_before_any_video_is_shown(small_data):
    observer = GoalIsLow()
    with pytest.raises(UserError, match="Too long"):
        baselines.evaluate(observer, [small_data, write_dataset("long.h5", Settings(2, 11), 2)])
    assert observer.ids == []


def test_an_observer_may_get_ready_for_each_dataset(small_data):
    class Preparing(GoalIsLow):
        def videos_to_prepare(self, dataset):
            return 60

        def prepare(self, dataset, advance):
            advance(1)
            return ready

    unready, ready, shares = Preparing(), GoalIsLow(), []
    baselines.evaluate(unready, small_data, advance=shares.append)
    assert unready.ids == [] and len(ready.ids) == 20
    assert shares == pytest.approx([0.75, 0.25])


def test_one_answer_for_many_videos_is_refused(small_data, monkeypatch):
    monkeypatch.setattr(GoalIsLow, "answer", lambda self, shown: 0.5)
    with pytest.raises(UserError, match=r"shape \(\) to 20 videos"):
        baselines.evaluate(GoalIsLow(), small_data)


def test_a_run_is_known_by_its_kind_and_not_by_its_models_name(workplace, small_data):
    (workplace / "nets.py").rename(workplace / "mo3tr_nets.py")
    run = baselines.train("mo3tr_nets:tiny", small_data, "run", steps=1, batch_size=2, device="cpu")
    assert json.loads((run.folder / "run.json").read_text())["kind"] == "classification"
    with pytest.raises(UserError, match="not of `pathtracker mot train`"):
        mot.load_mo3tr("run")
    run.update(kind="segmentation")
    with pytest.raises(UserError, match="a segmentation run, which cannot answer"):
        baselines.evaluate("run", small_data)
