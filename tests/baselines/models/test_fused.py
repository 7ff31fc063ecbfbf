"""The fused loops against torch's own operations, in float64 where the order of sums could matter."""

from copy import deepcopy

import numpy as np
import pytest
import torch
from torch.nn import functional as F

from baselines.classification.logits import as_input
from baselines.models import build_model
from baselines.models.convgru import ConvGRU
from baselines.models.fused.winograd import convolve, point_matrices
from baselines.models.int_circuit import LESIONS, InT
from pathtracker import Settings, generate


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def clips(count=2):
    """With grey bars, many colours, and a dot in each corner."""
    videos = generate(Settings(5, 8, occluders=2, appearance="swapped"), count).videos
    videos[:, ::2, ::31, ::31] = (0, 255, 0)
    return as_input(torch.from_numpy(videos))


def logits_and_gradients(model, videos):
    logits = model(videos)
    loss = (logits * torch.arange(1, len(logits) + 1)).sum()
    return [logits.detach(), *torch.autograd.grad(loss, list(model.parameters()))]


def test_a_convolution_is_torchs():
    x, kernel, out = torch.randn(16, 32, 32), torch.randn(48, 16, 3, 3), np.empty((34, 34, 48), np.float32)
    padded = F.pad(x, (1, 1, 1, 1)).permute(1, 2, 0).contiguous()
    convolve(padded.numpy(), point_matrices(kernel).contiguous().numpy(), out)
    assert out[1:-1, 1:-1] == pytest.approx(F.conv2d(x, kernel, padding=1).permute(1, 2, 0).numpy(), abs=1e-3)


NETWORKS = {
    "convgru-small": lambda: build_model("convgru-small", 8),
    "convgru, 16 channels, the paper's read-out": lambda: ConvGRU(16, 3, "paper"),
    "int-small": lambda: build_model("int-small", 8),
    "int, 32 channels": lambda: InT(32, 3),
    **{lesion: lambda lesion=lesion: InT(16, 3, lesion=lesion) for lesion in LESIONS},
}


@pytest.mark.parametrize("name", NETWORKS)
def test_logits_and_every_gradient_are_those_of_the_plain_cell(name, monkeypatch):
    model, videos = NETWORKS[name](), clips()
    with torch.no_grad():
        for parameter in model.parameters():
            parameter += 0.05 * torch.randn_like(parameter)
    expected = logits_and_gradients(deepcopy(model).double(), videos.double())
    monkeypatch.setattr(model, "step", None)
    found = logits_and_gradients(model, videos)
    for ours, theirs in zip(found, expected, strict=True):
        assert (ours - theirs).norm() <= 1e-3 * theirs.norm()
    with torch.no_grad():
        torch.testing.assert_close(model(videos), found[0])


@pytest.mark.parametrize("name", ["int-small", "convgru-small"])
def test_threads_change_nothing(name):
    model, videos, threads = build_model(name, 8), clips(3), torch.get_num_threads()
    results = []
    try:
        for count in (1, 3):
            torch.set_num_threads(count)
            results.append(logits_and_gradients(model, videos))
    finally:
        torch.set_num_threads(threads)
    torch.testing.assert_close(*results)


@pytest.mark.parametrize("name", ["int-small", "convgru-small"])
def test_other_videos_take_the_plain_cell(name):
    model = build_model(name, 8)
    noisy, wide, traced = torch.rand(1, 3, 2, 32, 32), torch.zeros(1, 3, 2, 32, 40), clips(1).requires_grad_()
    for videos in (noisy, wide, traced):
        assert torch.equal(model(videos), model.readout(model.final_state(videos), videos))
    assert torch.autograd.grad(model(traced).sum(), traced)[0].abs().sum() > 0


@pytest.mark.parametrize(("name", "weight"), [("int-small", "Ua.weight"), ("convgru-small", "kernels.r")])
def test_a_nan_reaches_the_logits(name, weight):
    model = build_model(name, 8)
    with torch.no_grad():
        model.get_parameter(weight).view(-1)[-1] = torch.nan
        assert model(clips()).isnan().all()


@pytest.mark.parametrize("network", [InT, ConvGRU])
def test_a_subclass_keeps_its_own_step(network):
    class Still(network):
        def step(self, w, code, state):
            return state

    first, second = Still(16, 3)(clips())
    assert first == second
