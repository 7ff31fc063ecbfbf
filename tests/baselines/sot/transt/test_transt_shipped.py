import json

import pytest

from baselines import sot
from baselines.runs.shipped import shipped_runs
from baselines.sot.scenes import Scene, SceneSettings

pytestmark = pytest.mark.parametrize("name", shipped_runs("transt"))


def auc(name, videos):
    tracker = sot.TransTTracker(name, device="cpu")
    boxes = [sot.follow(tracker, video) for video in videos]
    return sot.score_boxes(videos, {name: boxes}).table["AUC"].iloc[-1]


def test_it_follows_a_lone_object_on_held_out_photographs(name):
    settings = SceneSettings(frames=15, distractors=0, occluders=0, speed=3, split="test")
    assert auc(name, [Scene(settings, 0, number) for number in range(3)]) > 65


def test_it_beats_csrt_on_real_footage(name, reference_data):
    csrt = json.loads((reference_data / "vot15_bag/expected.json").read_text())["results"]["boxes.txt"]
    assert auc(name, sot.find_sequences(reference_data / "vot15_bag")) > 100 * csrt["success_auc"] + 30
