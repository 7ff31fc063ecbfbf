import sys
from urllib.error import URLError

import pytest
import torch
from torchvision import models

from baselines.models import build_model
from baselines.models.resnets import RESNET_18
from pathtracker.support.errors import UserError

FAMILIES = ["r3d", "mc3", "r2plus1d"]


@pytest.mark.parametrize(
    ("name", "millions"),
    [("r3d", 33.2), ("mc3", 11.5), ("r2plus1d", 31.3), ("r3d-no-stride", 2.1), ("i3d", 12.3)],
)
def test_sizes_are_the_published_ones(name, millions):
    with torch.device("meta"):
        model = build_model(name, 64)
    assert round(sum(p.numel() for p in model.parameters()) / 1e6, 1) == millions


def test_no_stride_keeps_every_frame_and_pixel():
    layers = build_model("r3d-no-stride", 3).body[:-3]
    assert layers(torch.rand(1, 3, 3, 32, 32)).shape == (1, 128, 3, 32, 32)


@pytest.mark.parametrize("family", FAMILIES)
@torch.no_grad()
def test_inflated_layers_compute_resnet_18_on_a_still_video(family, hub):
    still = models.resnet18().eval()
    still.load_state_dict(hub(RESNET_18))
    body = build_model(f"{family}-imagenet", 8).body.eval()
    picture = torch.randn(1, 3, 32, 32, generator=torch.Generator().manual_seed(0))
    stem = torch.nn.Sequential(still.conv1, still.bn1, still.relu)
    stages = [(getattr(still, f"layer{k}"), getattr(body, f"layer{k}")) for k in (1, 2, 3, 4)]
    for flat, inflated in [(stem, body.stem), *stages]:
        # The middle of 17 frames is out of reach of the zero padding in time.
        video = inflated(picture[:, :, None].expand(-1, -1, 17, -1, -1))
        picture = flat(picture)
        assert picture.abs().max() > 0.1
        torch.testing.assert_close(video[:, :, video.shape[2] // 2], picture, atol=1e-3, rtol=1e-3)


@pytest.mark.parametrize("family", FAMILIES)
@torch.no_grad()
def test_kinetics_weights_and_colours_are_used(family, monkeypatch):
    """A stand-in for the download: torchvision's own 400-class network, with random weights."""
    published = models.get_model(f"{family}_18").eval()
    asked = []

    def download(url, **options):
        asked.append((url, options["weights_only"], options["check_hash"]))
        return published.state_dict()

    monkeypatch.setattr("torchvision.models._api.load_state_dict_from_url", download)
    model = build_model(f"{family}-kinetics", 2).eval()
    weights = models.get_model_weights(f"{family}_18").KINETICS400_V1
    assert asked == [(weights.url, True, True)]
    published.fc = model.body.fc
    videos = torch.rand(1, 3, 2, 32, 32)
    normalised = weights.transforms(crop_size=(32, 32), resize_size=(32, 32))(videos.transpose(1, 2))
    torch.testing.assert_close(model(videos), published(normalised)[:, 0], atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize(
    ("name", "client", "advice"),
    [
        ("mc3-kinetics", "torchvision.models._api.load_state_dict_from_url", "checkpoints"),
        ("mc3-imagenet", "huggingface_hub.hf_hub_download", "HF_HOME"),
    ],
)
def test_a_failed_download_is_one_message(name, client, advice, monkeypatch):
    def offline(*arguments, **options):
        raise URLError("no route")

    monkeypatch.setattr(client, offline)
    with pytest.raises(UserError, match=f"(?s)Could not get the pretrained weights.*no route.*{advice}"):
        build_model(name, 8)
    build_model(name, 8, pretrained=False)


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "huggingface_hub", None)
    with pytest.raises(UserError, match=r"pathtracker\[pretrained\]"):
        build_model("mc3-imagenet", 8)
