"""The paper's size against its authors' code, on weights and images that both sides make by one rule."""

import csv
import math
import sys
import zlib
from collections import OrderedDict
from contextlib import ExitStack
from dataclasses import replace
from itertools import product
from types import ModuleType

import numpy as np
import pytest
import torch

from baselines.detection.layers import Attention
from baselines.sot.transt.architecture import MODELS
from baselines.sot.transt.checkpoint import PICKLED_CLASSES, load_checkpoint, read_checkpoint, translated
from baselines.sot.transt.fusion import Fusion
from baselines.sot.transt.losses import cells_inside, tracker_losses
from baselines.sot.transt.network import Guess, TransT
from baselines.sot.transt.tracker import TransTTracker
from baselines.training.seeding import seeded
from pathtracker.support.errors import UserError


def uniform(name, shape):
    return np.random.RandomState(zlib.crc32(name.encode())).uniform(-1, 1, shape)


def parameter(name, shape):
    u = uniform(name, shape)
    if len(shape) == 1:
        return 1 + 0.2 * u if name.endswith(("weight", "running_var")) else 0.1 * u
    n = math.prod(shape[1:])
    if n > 1:
        u -= u.mean(tuple(range(1, len(shape))), keepdims=True)
    gain = 2 if "in_proj" in name or "rnn_decode" in name else 0.25 if "out_proj" in name else 1
    return u * gain * math.sqrt(3 / n)


def image(name, side):
    """A crop in 0-1, or rather what would be one: the rule gives it after normalisation."""
    blocks = uniform(name, (3, side // 16, side // 16)).repeat(16, 1).repeat(16, 2)
    normalised = (2 * blocks + uniform(f"{name}.fine", (3, side, side))).transpose(1, 2, 0)
    return torch.tensor(normalised * [0.229, 0.224, 0.225] + [0.485, 0.456, 0.406])[None].float()


def cut(values):
    """Our tokens or map, as the reference stores it."""
    side = math.isqrt(values.numel() // values.shape[-1])
    return values.reshape(side, side, -1).permute(2, 0, 1)[:, ::4, ::4]


def close(ours, theirs):
    np.testing.assert_allclose(ours, theirs, atol=1e-3, rtol=0)


@pytest.fixture(scope="module")
def listed(reference_data):
    with (reference_data / "transt/parameters.csv").open() as file:
        rows = list(csv.DictReader(file))
    return [row | {"shape": tuple(int(n) for n in row["shape"].split("x") if n != "scalar")} for row in rows]


@pytest.fixture(scope="module")
def reference(reference_data):
    return np.load(reference_data / "transt/reference.npz")


@pytest.fixture(scope="module")
def their_weights(listed):
    shapes = {row["name"]: row["shape"] for row in listed}
    return {
        name: torch.tensor(parameter(name, shape)).float() if shape else torch.tensor(0)
        for name, shape in shapes.items()
    }


def save_as_the_authors(net, path, zipped=True):
    """A stand-in for transt.pth, with objects of the classes that the authors' trainer pickles."""
    objects = []
    with pytest.MonkeyPatch.context() as patch:
        for module, name in (f"ltr.admin.{each}".rsplit(".", 1) for each in PICKLED_CLASSES):
            for package in {"ltr", "ltr.admin", module} - sys.modules.keys():
                patch.setitem(sys.modules, package, ModuleType(package))
            setattr(sys.modules[module], name, type(name, (), {"__module__": module}))
            objects.append(getattr(sys.modules[module], name)())
        constructor, settings, environment, meter, value = objects
        constructor.__dict__.update(fun_name="transt_resnet50", args=(settings,), kwds={})
        settings.__dict__.update(env=environment, device=torch.device("cpu"), hidden_dim=256)
        saved = {"epoch": 1, "net": net, "net_info": None, "constructor": constructor, "settings": settings}
        saved["stats"] = OrderedDict(train=OrderedDict(Loss=meter, iou=value))
        torch.save(saved, path, _use_new_zipfile_serialization=zipped)


@pytest.fixture(scope="module")
def tracker(their_weights, tmp_path_factory):
    path = tmp_path_factory.mktemp("official") / "transt.pth"
    save_as_the_authors({k: v for k, v in their_weights.items() if not k.startswith("circuit_")}, path)
    return TransTTracker("transt", weights=path, device="cpu")


@pytest.fixture(scope="module")
@torch.no_grad()
def seen(tracker):
    """The template, and the map of each search crop. Both networks have the weights that make them."""
    searches = [tracker.network.see(image(f"search{t}", 256)) for t in range(3)]
    return tracker.network.template(image("template", 128), None), searches


@pytest.mark.parametrize("name", ["transt", "transt-int"])
def test_every_parameter_that_the_authors_use_has_its_place(listed, their_weights, name):
    rows = [row for row in listed if row["network"] == name]
    ours = translated({row["name"]: their_weights[row["name"]] for row in rows})
    with torch.device("meta"):
        network = TransT(MODELS[name])
    assert {key: value.squeeze().shape for key, value in ours.items()} == {
        key: value.squeeze().shape for key, value in network.state_dict().items()
    }
    unused = sum(math.prod(row["shape"]) for row in rows if row["used"] == "no" and row["shape"])
    published = {"transt": 23_016_006, "transt-int": 23_016_006 + 2_681_317}[name]
    assert sum(p.numel() for p in network.parameters()) == published - unused


@torch.no_grad()
def test_transt_gives_the_authors_outputs_and_losses(tracker, seen, reference):
    network, (template, searches), fused = tracker.network, seen, []
    with ExitStack() as hooks:
        for first, *_ in (network.fusion.template_layers, network.fusion.search_layers):
            hook = first.final_layer_norm.register_forward_hook(lambda *call: fused.append(call[-1]))
            hooks.enter_context(hook)
        guess, _ = network(template, searches[0])
    close(cut(searches[0]), reference["backbone"])
    close(cut(fused[0]), reference["fusion_template"])
    close(cut(fused[1]), reference["fusion_search"])
    close(cut(network.fusion.search_grid.codes), reference["position"])
    close(guess.logits[0], reference["logits"])
    close(guess.boxes[0], reference["boxes"])
    losses = tracker_losses(guess, torch.tensor([[0.58, 0.49, 0.32, 0.25]]), 32)
    entropy, l1, giou = reference["losses"]
    close([losses["class_loss"], losses["box_loss"]], [8.334 * entropy, 5 * l1 + 2 * giou])


@torch.no_grad()
def test_the_circuit_gives_the_authors_states_and_outputs(their_weights, seen, reference, tmp_path):
    torch.save({"net": their_weights}, tmp_path / "int.pth")
    network = TransT(MODELS["transt-int"]).eval()
    load_checkpoint(network, tmp_path / "int.pth")
    modulations = []
    network.fusion.register_forward_pre_hook(lambda _, inputs: modulations.append(inputs[2]))
    mask = torch.zeros(1, 256, 256)
    mask[:, 93:157, 107:190] = 1
    (template, searches), memory = seen, network.circuit.start(mask)
    for t, search in enumerate(searches):
        guess, memory = network(template, search, memory)
        ours = {
            "excitation": cut(memory.excitation),
            "inhibition": cut(memory.inhibition),
            "td_inhibition": cut(memory.top_down_inhibition),
            "feedback": cut(memory.feedback),
            "modulation": cut(modulations[t]) if t else np.zeros((256, 8, 8)),
            "aux_boxes": network.circuit.own_box(memory)[0],
            "logits": guess.logits[0],
            "boxes": guess.boxes[0],
        }
        for name, values in ours.items():
            close(values, reference[f"int_{name}"][t])
    assert modulations[0] is None


def test_the_papers_size_moves_its_box_by_the_authors_rule(tracker, monkeypatch):
    logits, boxes = torch.zeros(1, 1024, 2), torch.full((1, 1024, 4), 0.9)
    # The corner's certainty loses to a likely token near the middle.
    logits[0, 0, 0], logits[0, 16 * 32 + 17, 0] = 20, 1
    boxes[0, 16 * 32 + 17] = torch.tensor([0.625, 0.25, 0.5, 0.03125])
    monkeypatch.setattr(tracker.network, "see", lambda crops: torch.zeros(1, 16, 16, 1024))
    monkeypatch.setattr(tracker.network, "forward", lambda *inputs: (Guess(logits, boxes), None))
    frame = np.zeros((200, 300, 3), np.uint8)
    tracker.start(frame, [100.5, 80, 40, 20])
    side = math.ceil(math.sqrt(130 * 110))
    x, y = 120.5 + side / 8, 90 - side / 4
    np.testing.assert_allclose(tracker.update(frame), [x - side / 4, y - 5, side / 2, 10])


def test_a_checkpoint_from_a_gpu_and_a_torch_before_zip_files_is_read(tmp_path, monkeypatch):
    monkeypatch.setattr(torch.serialization, "location_tag", lambda storage: "cuda:0")
    save_as_the_authors({"input_proj.bias": torch.arange(3.0)}, tmp_path / "old.pth", zipped=False)
    assert b"cuda:0" in (tmp_path / "old.pth").read_bytes()
    assert read_checkpoint(tmp_path / "old.pth")["input_projection.bias"].tolist() == [0, 1, 2]


@torch.no_grad()
def test_attention_drops_its_weights_in_training_as_pytorchs_does():
    fusion = Fusion(replace(MODELS["transt"], width=16, feedforward=16, fusion_layers=1))
    attentions = [module for module in fusion.modules() if isinstance(module, Attention)]
    theirs, x = torch.nn.MultiheadAttention(16, 8, 0.1, batch_first=True), torch.randn(1, 9, 16)
    weights = translated({f"attention.{name}": value for name, value in theirs.state_dict().items()})
    assert len(attentions) == 5
    for ours, training in product(attentions, (True, False)):
        ours.load_state_dict({name.removeprefix("attention."): value for name, value in weights.items()})
        with seeded(0):
            expected = theirs.train(training)(x, x, x, need_weights=False)[0]
        with seeded(0):
            torch.testing.assert_close(ours.train(training)(x, x, x), expected)


def test_a_checkpoint_runs_no_code(tmp_path):
    class Writes:
        def __reduce__(self):
            return open, (str(tmp_path / "written"), "w")

    torch.save({"net": {}, "constructor": Writes()}, tmp_path / "other.pth")
    with pytest.raises(UserError, match="code is never unpickled"):
        read_checkpoint(tmp_path / "other.pth")
    assert not (tmp_path / "written").exists()


def test_a_box_beyond_the_crop_or_between_tokens_still_has_a_positive():
    boxes = torch.tensor(
        [[0.5, 0.5, 0.5, 0.3], [0.0, 0.5, 0.5, 0.3], [0.3, 0.3, 0.01, 0.01], [1, 1, 0.1, 0.1]]
    )
    cells = [each.nonzero().tolist() for each in cells_inside(boxes, 4)]
    assert cells == [[[2, 1], [2, 2]], [[2, 0]], [[2, 2]], [[3, 3]]]
