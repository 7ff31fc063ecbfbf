import cv2
import numpy as np
import pytest
import torch
from torchvision.models import resnet18

from baselines.models.feedforward import hub_weights
from baselines.sot import follow
from baselines.sot.perturbations import Perturbation
from baselines.sot.scenes import Scene, SceneSettings
from baselines.sot.transt import backbones
from baselines.sot.transt.crops import Window, crop, mean_colour, window_around
from baselines.sot.transt.priors import Density
from baselines.sot.transt.tracker import TransTTracker
from pathtracker.support.errors import UserError

FRAME = cv2.GaussianBlur(np.random.default_rng(0).integers(256, size=(90, 120, 3), dtype=np.uint8), (0, 0), 1)


def scene(number, frames=5):
    return Scene(SceneSettings(160, 120, frames, split="test"), 0, number)


@pytest.fixture(scope="module")
def tracker(random_weights):
    return TransTTracker("transt-int-small", weights=random_weights["transt-int-small"], device="cpu")


def test_the_window_is_the_papers():
    assert window_around(np.array([10.0, 20, 30, 30]), 2) == (-5, 5, 60, 60)
    assert window_around(np.array([100.5, 80, 40, 20]), 4) == (60, 30, 120, 120)


@pytest.mark.parametrize("corner", [(10, 5), (-30, -7), (100, 60), (-400, 20), (20, 300)])
@pytest.mark.parametrize("side", [41, 200])
def test_a_crop_is_opencvs_of_the_padded_frame(corner, side):
    fill = mean_colour(FRAME)
    assert fill.tolist() == FRAME.mean((0, 1)).astype(int).tolist()
    padded = cv2.copyMakeBorder(FRAME, *[500] * 4, cv2.BORDER_CONSTANT, value=fill.tolist())
    theirs = cv2.resize(padded[500 + corner[1] :, 500 + corner[0] :][:side, :side], (64, 64))
    assert np.abs(crop(FRAME, Window(*corner, side, side), 64, fill, False) - theirs.astype(int)).max() <= 1


def test_a_large_smooth_crop_keeps_its_target_in_place():
    frame, box = np.zeros((1500, 2000, 3), np.uint8), np.array([1301.0, 407, 600, 450])
    frame[407:857, 1301:1901] = 255
    window = window_around(box, 3)
    rows, columns = np.nonzero(crop(frame, window, 96, np.zeros(3, np.uint8), True)[..., 0] > 127)
    found = [columns.mean() + 0.5, rows.mean() + 0.5, np.ptp(columns) + 1, np.ptp(rows) + 1]
    np.testing.assert_allclose(found, 96 * window.fractions(box), atol=1)


@torch.no_grad()
def test_the_folded_backbone_is_torchvisions_and_is_never_stored():
    theirs, ours = resnet18().eval(), backbones.FrozenResNet18()
    theirs.load_state_dict(hub_weights(backbones.RESNET18))
    pixels = torch.randn(2, 3, 32, 32)
    stages = torch.nn.Sequential(*list(theirs.children())[:5], theirs.layer2[0])
    torch.testing.assert_close(ours.blocks(ours.stem(pixels)), stages(pixels), atol=1e-3, rtol=1e-4)
    assert not ours.state_dict()


def test_another_backbone_under_the_same_name_is_refused(monkeypatch):
    monkeypatch.setattr(backbones, "hub_weights", lambda name: resnet18().state_dict())
    with pytest.raises(UserError, match="other weights"):
        backbones._resnet18_weights.__wrapped__()


def test_a_density_is_the_mean_of_gaussian_kernels():
    torch.manual_seed(0)
    template, search = torch.rand(1, 6, 3), torch.rand(1, 5, 3)
    kernels = (-2 * torch.cdist(search, template) ** 2).exp()
    means = torch.stack([kernels[..., :2].mean(-1), kernels[..., 2:].mean(-1)], -1)
    density = Density(template, torch.tensor([[1.0, 1, 0, 0, 0, 0]]), 2)
    torch.testing.assert_close(density(search), (means + 1e-4).log() / 2 + 3)


@pytest.mark.parametrize("perturbation", [None, "gaussian-random"])
def test_two_videos_in_a_row_are_independent(tracker, perturbation, monkeypatch):
    monkeypatch.setattr(tracker, "perturbation", perturbation and Perturbation(perturbation))
    alone = follow(tracker, scene(0))
    follow(tracker, scene(1))
    np.testing.assert_array_equal(follow(tracker, scene(0)), alone)


def test_the_circuit_steers_from_the_second_search_frame_on(tracker, random_weights):
    steered = follow(tracker, scene(0))
    plain = follow(
        TransTTracker("transt-small", weights=random_weights["transt-small"], device="cpu"), scene(0)
    )
    np.testing.assert_array_equal(steered[:2], plain[:2])
    assert not np.allclose(steered[2], plain[2])


def test_only_search_crops_are_perturbed(tracker, monkeypatch):
    crops, see, clean = [], tracker.network.see, tracker.identity()
    monkeypatch.setattr(tracker.network, "see", lambda pixels: crops.append(pixels) or see(pixels))
    follow(tracker, scene(0, frames=2))
    monkeypatch.setattr(tracker, "perturbation", Perturbation("invert"))
    follow(tracker, scene(0, frames=2))
    torch.testing.assert_close(crops[2:], [crops[0], 1 - crops[1]])
    assert tracker.identity() != clean


@pytest.mark.parametrize("box", [(0, 0, 120, 90), (-5, -5, 8, 8), (50, 40, 0.5, 0.5), (110, 0, 30, 1)])
def test_any_first_box_gives_boxes_centred_in_the_frame(tracker, box):
    tracker.start(FRAME, box)
    for frame in (FRAME, np.zeros_like(FRAME), FRAME[::-1]):
        left, top, width, height = tracker.update(frame)
        assert 0 <= round(left + width / 2) <= 120 and 0 <= round(top + height / 2) <= 90
        assert 10 <= width <= 120 and 10 <= height <= 90


@pytest.mark.parametrize(
    ("frame", "box", "message"),
    [
        (FRAME, (1, 2, 0, 4), "sides above 0"),
        (FRAME, (1, 2, np.nan, 4), "sides above 0"),
        (FRAME, (1, 2, 1e6, 4), "far larger"),
        (FRAME / 255, (1, 2, 3, 4), "uint8"),
        (FRAME[..., 0], (1, 2, 3, 4), "uint8"),
    ],
)
def test_a_bad_start_is_refused_and_leaves_no_earlier_video_behind(tracker, frame, box, message):
    tracker.start(FRAME, (1, 2, 3, 4))
    with pytest.raises(UserError, match=message):
        tracker.start(frame, box)
    with pytest.raises(UserError, match="Call start"):
        tracker.update(FRAME)


@pytest.mark.parametrize(
    ("source", "weights", "message"),
    [
        ("transt", None, "comes with no trained weights.*transt.pth: as --weights"),
        ("transt-int", None, "comes with no trained weights.*sot train`: as --weights"),
        ("transt-small", "transt-int-small", "with the circuit.*or give the weights"),
        ("transt-int-small", "transt-small", "without the circuit"),
        ("int-small", None, "not of `pathtracker sot train`"),
        ("nowhere", None, "neither a run's folder"),
        ("nowhere", "transt-small", "--weights goes with"),
    ],
)
def test_weights_that_do_not_fit_are_named(random_weights, source, weights, message):
    with pytest.raises(UserError, match=message):
        TransTTracker(source, weights=random_weights.get(weights))


def test_a_file_of_another_network_is_refused(tmp_path):
    torch.save(torch.nn.Linear(2, 2).state_dict(), tmp_path / "other.pt")
    with pytest.raises(UserError, match="not those of this size of TransT"):
        TransTTracker("transt-small", weights=tmp_path / "other.pt")
