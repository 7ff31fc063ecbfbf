"""CSRT, SAM 2, users' trackers, finding them by name, and all of them as observers."""

import os
import runpy
import sys
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch

import baselines
from baselines.runs.shipped import shipped_runs
from baselines.sot import find_sequences, follow, read_boxes
from baselines.sot.following import frames_of, steps
from baselines.sot.geometry import overlap
from baselines.sot.opencv import cv2
from baselines.sot.registry import find_tracker
from baselines.sot.scenes import Scene, SceneSettings
from pathtracker import Settings, write_dataset
from pathtracker.support.errors import UserError

needs_csrt = pytest.mark.skipif(
    not hasattr(cv2, "TrackerCSRT") and not os.environ.get("CI"),  # There these tests fail instead.
    reason="another OpenCV wheel has overwritten the contrib one",
)
SCENE = Scene(SceneSettings(96, 64, 7), 0, 1)
MINE = '''
import numpy as np


class Still:
    def __init__(self, shift=0):
        self.shift = shift

    def start(self, frame, box):
        self.box = box + (self.shift, 0, 0, 0)

    def update(self, frame):
        return self.box


class ByColour:
    """Where every dot has a colour of its own, it cannot go wrong."""

    name = "by-colour"

    def start(self, frame, box):
        assert frame.shape == (256, 256, 3) and tuple(box[2:]) == (16, 16)
        assert not (frame[..., 1] < 128)[frame.max(2) > 127].any(), "a marker shows"
        self.colour = frame[int(box[1] + 8), int(box[0] + 8)].copy()

    def update(self, frame):
        rows, columns = np.nonzero((frame[::8, ::8] == self.colour).all(2))
        return (8 * columns[0], 8 * rows[0], 8, 8) if len(rows) else None


class Broken(Still):
    def update(self, frame):
        return 1 / 0


def astray():
    return Still(1000)


def nothing():
    return 3
'''


@pytest.fixture
def mine(workplace):
    (workplace / "mine.py").write_text(MINE)
    yield
    sys.modules.pop("mine", None)


@needs_csrt
def test_csrt_gives_the_reference_boxes(reference_data):
    (bag,) = find_sequences(reference_data / "vot15_bag")
    tracker = find_tracker("CSRT")
    follow(tracker, SCENE)  # which must leave no trace
    boxes = [step.box for step in islice(steps(tracker, frames_of(bag), bag.boxes[0], "bag"), 6)]
    np.testing.assert_allclose(boxes, read_boxes(bag.folder / "boxes.txt")[:6], atol=1)


@needs_csrt
@pytest.mark.parametrize("box", [(40, 30, 0.4, 0.4), (-10, -10, 20, 20), (90, 60, 30, 30), (0, 0, 96, 64)])
def test_csrt_takes_tiny_boxes_and_those_over_the_edge(box):
    _, step = steps(find_tracker("csrt"), [SCENE.frame(0)] * 2, np.array(box, float), "a still")
    assert overlap(step.box[None], np.array([box], float)) > 0


def test_an_opencv_without_csrt_is_explained(monkeypatch):
    monkeypatch.delattr(cv2, "TrackerCSRT", raising=False)
    with pytest.raises(UserError, match="--force-reinstall --no-deps opencv-contrib-python-headless"):
        find_tracker("csrt")


def test_an_opencv_that_does_not_load_gets_a_remedy_that_works(monkeypatch):
    """As on a server, where the wheel that trackeval brings finds no libGL."""
    monkeypatch.setitem(sys.modules, "cv2", None)
    with pytest.raises(UserError, match="--force-reinstall"):
        runpy.run_path(sys.modules["baselines.sot.opencv"].__file__)


def save_tiny_sam2(folder):
    """The real classes with random weights, 64 pixels and a memory of three frames."""
    import transformers as hf

    backbone = {
        "model_type": "sam2_hiera_det_model",
        "hidden_size": 8,
        "embed_dim_per_stage": [8, 16, 32, 64],
        "num_attention_heads_per_stage": [1, 1, 1, 1],
        "blocks_per_stage": [1, 1, 1, 1],
        "image_size": [64, 64],
    }
    config = hf.Sam2VideoConfig(
        vision_config={
            "backbone_config": backbone,
            "backbone_channel_list": [64, 32, 16, 8],
            "backbone_feature_sizes": [[16, 16], [8, 8], [4, 4]],
        },
        prompt_encoder_config={"image_size": 64},
        mask_decoder_config={"mlp_dim": 8},
        image_size=64,
        memory_attention_rope_feat_sizes=[4, 4],
        memory_attention_num_layers=1,
        num_maskmem=2,
        max_object_pointers_in_encoder=3,
    )
    torch.manual_seed(0)
    model = hf.Sam2VideoModel(config)
    torch.nn.init.constant_(model.mask_decoder.pred_obj_score_head.proj_out.bias, 5)  # It sees an object.
    model.save_pretrained(folder)
    size = {"height": 64, "width": 64}
    processors = hf.Sam2ImageProcessor(size=size), hf.Sam2VideoVideoProcessor(size=size)
    hf.Sam2VideoProcessor(*processors).save_pretrained(folder)


def test_sam2_forgets_only_what_it_never_reads(tmp_path, monkeypatch):
    save_tiny_sam2(tmp_path)
    tracker = find_tracker("sam2", weights=tmp_path, device="cpu")

    def run():
        boxes = follow(tracker, SCENE)
        kept = tracker._session.output_dict_per_obj[0]["non_cond_frame_outputs"]
        return boxes, kept[6]["pred_masks"], len(kept) + len(tracker._session.processed_frames)

    boxes, mask, kept = run()
    monkeypatch.setattr(tracker, "_forget", lambda: None)
    all_boxes, all_mask, all_kept = run()
    assert (kept, all_kept) == (3, 13) and mask.std() > 0
    assert torch.equal(mask, all_mask) and np.array_equal(boxes, all_boxes)

    monkeypatch.setattr(tracker, "_mask", lambda frame: np.pad(np.ones((2, 3), bool), ((5, 1), (7, 1))))
    assert tracker.update(SCENE.frame(0)).tolist() == [7, 5, 3, 2]
    monkeypatch.setattr(tracker, "_mask", lambda frame: np.zeros((9, 9), bool))
    assert tracker.update(SCENE.frame(0)) is None
    (tmp_path / "model.safetensors").unlink()
    with pytest.raises(UserError, match="Could not load SAM 2"):
        find_tracker("sam2", weights=tmp_path)


def test_a_users_tracker(mine):
    tracker = find_tracker("mine:Still")
    before = tracker.identity()
    np.testing.assert_array_equal(follow(tracker, SCENE), SCENE.boxes[[0] * 7])
    assert tracker.name == "mine:Still" and find_tracker("mine:ByColour").name == "by-colour"
    assert tracker.identity() == before != find_tracker("mine:astray").identity()
    with pytest.raises(UserError, match=r"ZeroDivisionError.*mine.py, line \d+"):
        follow(find_tracker("mine:Broken", perturbation="stripe"), SCENE)


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("transt-smal", {}, "Did you mean transt-small"),
        (".", {}, "not a run folder"),
        ("mine.py", {}, "is a file"),
        ("mine:nothing", {}, r"start\(frame, box\)"),
        ("csrt", {"weights": "mine.py"}, "--weights goes with"),
    ],
)
def test_mistaken_names(mine, name, options, message):
    with pytest.raises(UserError, match=message):
        find_tracker(name, **options)


@pytest.mark.parametrize("targets", [1, 2])
def test_a_tracker_that_keeps_its_dot_is_always_right(mine, targets):
    settings = Settings(design="reversible", frames=32, distractors=8, appearance="distinct", targets=targets)
    data = write_dataset("data.h5", settings, 12)
    table = baselines.evaluate("mine:ByColour", data)
    assert table["correct"].all() and set(table["score"]) == {0, 1}
    assert set(table["observer"]) == {"by-colour"}
    assert not baselines.evaluate("mine:Still", data)["score"].any()


@needs_csrt
def test_built_in_trackers_answer_by_name_and_as_objects(cli, tmp_path):
    data = write_dataset(tmp_path / "data.h5", Settings(distractors=1, frames=10), 2)
    result = cli("evaluate", "csrt", data, "--out", tmp_path / "trials.csv")
    assert result.code == 0 and "20 enlarged frames" in result.out
    table = pd.read_csv(tmp_path / "trials.csv")
    assert set(table["observer"]) == {"csrt"} and set(table["trained_on"]) == {"nothing"}
    assert table["score"].tolist() == baselines.evaluate(find_tracker("csrt"), data)["score"].tolist()


@pytest.mark.parametrize("name", [name for name in shipped_runs() if name.startswith("transt")])
def test_shipped_transts_answer_as_runs(name, tmp_path):
    table = baselines.evaluate(name, write_dataset(tmp_path / "data.h5", Settings(1, 10), 2))
    assert set(table["observer"]) == {name} and set(table["trained_on"]) == {"generated scenes"}
    assert table["score"].isin([0, 1]).all()


def test_a_tracker_takes_the_benchmark(mine, cli):
    result = cli("benchmark", "mine:Still", "--videos", 2, "--out", "out")
    assert result.code == 0, result.err
    assert set(pd.read_csv("out/scores.csv")["accuracy"]) == {0.5}


def test_the_claims_table_on_trackers_with_known_scores_and_its_resuming(mine):
    main = runpy.run_path(str(Path(__file__).parents[3] / "benchmarks/sot_claim.py"))["main"]
    arguments = ["mine:astray", "mine:Still", "--scenes", "2", "--frames", "2"]
    main(arguments)
    table = pd.read_csv("claim/claim.csv").set_index("condition")
    assert len(table) == 10 and table.loc["all perturbations", "scenes"] == 2
    np.testing.assert_allclose(table["baseline_AUC"], 100 * 20 / 21 / 2, atol=0.01)  # the first frame alone
    np.testing.assert_allclose(table["AUC"], table["never_moving_AUC"])
    assert ((table["low"] <= table["difference"]) & (table["difference"] > 20)).all()

    lost, *kept = sorted(Path("claim/boxes").rglob("*.npy"))
    times = [path.stat().st_mtime_ns for path in kept]
    lost.unlink()
    main(arguments)
    assert lost.exists() and times == [path.stat().st_mtime_ns for path in kept]
    pd.testing.assert_frame_equal(table, pd.read_csv("claim/claim.csv").set_index("condition"))
