import os
import signal
import subprocess
import sys
from dataclasses import dataclass, replace

import numpy as np
import pytest
import torch
from safetensors.torch import load_file

from baselines import read_run
from baselines.sot import follow
from baselines.sot.scenes import Scene, SceneSettings
from baselines.sot.transt.architecture import MODELS
from baselines.sot.transt.examples import draw_example, draw_frames
from baselines.sot.transt.recipes import CONTROLS, RECIPES
from baselines.sot.transt.sources import FreshScenes, Sequences
from baselines.sot.transt.task import TransTTask
from baselines.sot.transt.tracker import TransTTracker
from baselines.sot.transt.training import _first_network, train_transt
from baselines.training.interrupts import Interrupted
from baselines.training.task import Draw
from pathtracker.support.errors import UserError

pytestmark = pytest.mark.usefixtures("workplace", "no_curve")
QUICK = ("--steps", 2, "--batch-size", 1, "--device", "cpu")

# Forked after the imports, which take longer than the training. The loop's own tests use torchrun.
IN_TWO_PROCESSES = """
import os
from dataclasses import replace
from pathlib import Path
import torch._dynamo
import baselines.sot.scenes, baselines.training.session
from baselines.sot.transt.recipes import RECIPES
from baselines.sot.transt.training import train_transt

baselines.training.session.draw_curve = lambda *arguments: None
RECIPES.update({name: replace(recipe, validation_examples=1) for name, recipe in RECIPES.items()})
options = {"steps": 2, "batch_size": 2, "device": "cpu"}

def train(rank):
    os.environ.update(RANK=str(rank), WORLD_SIZE="2", LOCAL_WORLD_SIZE="2")
    torch.distributed.init_process_group("gloo", Path("store").absolute().as_uri(), world_size=2, rank=rank)
    train_transt("tracker", **options)
    train_transt("circuit", "transt-int-small", start_from="tracker", **options)

torch.multiprocessing.start_processes(train, nprocs=2, start_method="fork")
"""


@pytest.fixture(autouse=True)
def short_validation(monkeypatch):
    for table in (RECIPES, CONTROLS):
        for name, recipe in table.items():
            monkeypatch.setitem(table, name, replace(recipe, validation_examples=1))


@dataclass
class Square:
    """A white square that moves a pixel a frame, and is hidden in frames 20 to 39."""

    name: str = "square"
    shade: int = 0

    def __post_init__(self):
        self.boxes = np.array([(100.0 + t, 100, 24, 16) for t in range(150)])
        self.visible = np.arange(150) // 20 != 1

    def __len__(self):
        return 150

    def frame(self, t):
        assert self.visible[t]
        pixels = np.full((220, 380, 3), self.shade, np.uint8)
        pixels[100:116, 100 + t : 124 + t] = 255
        return pixels


def changed(before, after):
    first, second = load_file(before), load_file(after)
    return {name for name in second if name not in first or not torch.equal(first[name], second[name])}


@pytest.mark.parametrize("model", MODELS)
def test_an_examples_boxes_lie_on_its_target(model):
    recipe, checked = replace(RECIPES[model], stills=0), 0
    for seed in range(3):
        example = draw_example(np.random.default_rng(seed), Square(), MODELS[model], recipe)
        crops, boxes = [example["template"], *example["search"]], [example["template_box"], *example["boxes"]]
        for pixels, box in zip(crops, boxes, strict=True):
            if (abs(box[:2] - 0.5) + box[2:] / 2 < 0.5).all():
                rows, columns = np.nonzero(pixels[..., 0] > pixels.max() / 2)
                found = [columns.mean() + 0.5, rows.mean() + 0.5, np.ptp(columns) + 1, np.ptp(rows) + 1]
                np.testing.assert_allclose(found, box * len(pixels), atol=1.5)
                checked += 1
    assert checked > 3


def test_the_papers_clips_are_eight_visible_frames_near_the_template():
    video = Square()
    for seed in range(50):
        template, frames = draw_frames(np.random.default_rng(seed), video, RECIPES["transt-int"])
        assert len(set(frames)) == 8 and video.visible[frames].all() and abs(frames - template).max() <= 48
        assert frames.tolist() == sorted(frames, reverse=bool(frames.max() >= template))


@pytest.mark.parametrize("plain", CONTROLS)
def test_the_control_differs_from_the_circuit_in_its_rate_at_most(plain):
    circuit = RECIPES[plain.replace("transt", "transt-int")]
    assert replace(CONTROLS[plain], lr=circuit.lr) == circuit


def test_a_batch_is_the_same_however_it_is_shared():
    recipe = replace(RECIPES["transt-small"], batch_size=2)
    task = TransTTask(FreshScenes(recipe, 0), MODELS["transt-small"], recipe)
    whole, second = (task.batch(Draw(0, 5, 0, share)) for share in (slice(None), slice(1, 2)))
    torch.testing.assert_close({name: values[1:] for name, values in whole.items()}, second)


def test_the_tracker_then_the_circuit_and_its_control_train_and_are_shared(cli):
    first = cli("sot", "train", *QUICK, "--out", "tracker")
    assert first.code == 0 and "sot train transt-int-small --from tracker" in first.out
    assert cli("sot", "train", "transt-int-small", "--from", "tracker", *QUICK, "--out", "int").code == 0
    assert cli("sot", "train", "--control", "--from", "tracker", *QUICK, "--out", "control").code == 0
    start = "tracker/best.safetensors"
    assert {name.split(".")[0] for name in changed(start, "int/best.safetensors")} == {"circuit"}
    assert changed(start, "control/best.safetensors") == load_file(start).keys()
    circuit, control = read_run("int"), read_run("control")
    assert circuit.record["seen"] == control.record["seen"] == {"clips": 2}
    assert circuit.settings["from"] == control.settings["from"]

    assert "sot track shared" in cli("share", "int", "--out", "shared", "--float32").out
    video = Scene(SceneSettings(frames=4), 0, 0)
    np.testing.assert_array_equal(*(follow(TransTTracker(run), video) for run in ("int", "shared")))


@pytest.mark.parametrize("model", ["transt-small", "transt-int-small"])
def test_a_resumed_run_equals_an_unbroken_one(model, random_weights, monkeypatch):
    monkeypatch.setattr(TransTTask, "review_every", 1)
    options = {"start_from": random_weights["transt-small"], "steps": 3, "batch_size": 1, "device": "cpu"}
    train_transt("whole", model, **options)
    with pytest.raises(Interrupted):
        train_transt("broken", model, **options, listener=lambda event: signal.raise_signal(signal.SIGTERM))
    train_transt("broken", model, **options)
    torch.testing.assert_close(*(load_file(f"{run}/last.safetensors") for run in ("whole", "broken")))


def test_two_processes_train_the_tracker_and_then_the_circuit(workplace):
    (workplace / "both.py").write_text(IN_TWO_PROCESSES)
    one_thread = os.environ | {"OMP_NUM_THREADS": "1"}
    done = subprocess.run([sys.executable, "both.py"], env=one_thread, capture_output=True, timeout=600)
    assert done.returncode == 0, done.stderr.decode()
    for run in map(read_run, ("tracker", "circuit")):
        assert (run.status, run.record["processes"]) == ("finished", 2)
    assert load_file("circuit/best.safetensors")["circuit.decode.2.weight"].any()


@pytest.mark.parametrize("model", ["transt", "transt-int"])
def test_the_papers_recipe_reaches_every_weight_that_should_learn(model, monkeypatch):
    # At the paper's depth, but narrow and on tiny crops.
    size = replace(MODELS[model], template_pixels=16, search_pixels=24, width=16, feedforward=16)
    monkeypatch.setitem(MODELS, model, replace(size, circuit_channels=4))
    monkeypatch.setattr("baselines.sot.transt.backbones.ResNet50.load_imagenet", lambda self: None)
    network, recipe = _first_network(model, None, 0), replace(RECIPES[model], batch_size=1)
    task = TransTTask(Sequences([[Square()]], [Square(shade=1)]), MODELS[model], recipe)
    task.loss(network, task.batch(Draw(0, 0, 0, slice(None))))[0].backward()
    for name, parameter in network.named_parameters():
        assert (parameter.grad is not None) == (model == "transt" or name.startswith("circuit.")), name
    rest, backbone = task.optimizer(network).param_groups
    assert (rest["lr"], backbone["lr"], rest["weight_decay"]) == pytest.approx((1e-4, 1e-5, 1e-4))
    assert len(backbone["params"]) == sum(p.requires_grad for p in network.backbone.parameters())
    assert (task.rate(0, 0.49), task.rate(0, 0.5)) == (1, 0.1)


def test_folders_are_trained_on_and_never_resumed_as_other_data(cli):
    for seed in (1, 2):
        arguments = ("--sequences", 2, "--frames", 4, "--seed", seed, "--out", f"set{seed}")
        assert cli("sot", "generate", *arguments).code == 0
    assert cli("sot", "train", "--data", "set1", "--data", "set2", *QUICK, "--out", "run").code == 0
    sequences = read_run("run").settings["sequences"]
    assert (sequences["training"], sequences["validation"]) == ([1, 1], 2)
    assert "other settings" in cli("sot", "train", "--data", "set1", *QUICK, "--out", "run").err


def test_any_list_of_footage_is_trained_on():
    run = train_transt("run", data=[Square(), Square(shade=9)], steps=1, batch_size=1, device="cpu")
    assert (run.status, run.settings["sequences"]["training"]) == ("finished", [1])


def test_a_video_under_two_names_is_never_both_trained_and_validated_on():
    videos = [Square("jogging-1"), Square("other", shade=9), Square("jogging-2")]
    source, rng = Sequences([videos]), np.random.default_rng(0)
    assert source.validation(0).name == "jogging-2"
    assert {source.training(rng, step, 0).name for step in range(20)} == {"other"}
    with pytest.raises(UserError, match="jogging-1 is trained on"):
        Sequences([videos[:2]], videos[2:])
    with pytest.raises(UserError, match="too few videos"):
        Sequences([videos[:1]])
    videos[0].boxes[1:] = np.nan
    with pytest.raises(UserError, match="test set"):
        Sequences([videos[:1]])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["transt-large"], "no model"),
        (["transt-int-small"], "--from"),
        (["--control"], "--from"),
        (["transt-int-small", "--control"], "no circuit"),
        (["--from", "nowhere"], "neither"),
        (["--val", "."], "--val goes with --data"),
        (["--lr", "0"], "--lr"),
        (["--batch-size", "0"], "--batch-size"),
    ],
)
def test_a_mistake_is_one_message_and_writes_nothing(cli, workplace, arguments, message):
    result = cli("sot", "train", *arguments, "--out", "run")
    assert result.code and message in result.err and not (workplace / "run").exists()
