import numpy as np
import pytest
import torch
from int_reference import reference_state
from torch.nn import functional as F

import pathtracker
from baselines.classification.logits import as_input
from baselines.models import build_model
from baselines.models.convgru import ConvGRU
from baselines.models.int_circuit import InT, InTCell
from baselines.models.recurrent_ops import Layout, convolve, normalise, project


def clips(count=3, frames=8):
    return as_input(torch.from_numpy(pathtracker.generate(pathtracker.Settings(5, frames), count).videos))


def shaken(model):
    """Away from the initial values, at which several terms vanish."""
    with torch.no_grad():
        for parameter in model.parameters():
            parameter += 0.2 * torch.randn_like(parameter)
    return model


def error(got, expected):
    return float((got - expected).detach().norm() / expected.detach().norm())


def state_and_gradients(model, state):
    maps = torch.stack(state)
    cell = [value for name, value in model.named_parameters() if not name.startswith("readout")]
    weights = torch.randn(maps.shape, generator=torch.Generator().manual_seed(1)).to(maps.device)
    return maps, torch.cat([g.flatten() for g in torch.autograd.grad((maps * weights).sum(), cell)])


def errors_against_the_equations(model, videos, norm="video"):
    state = reference_state(dict(model.named_parameters()), videos, norm)
    expected = state_and_gradients(model, [maps.permute(0, 2, 3, 1) for maps in state])
    return list(map(error, state_and_gradients(model, model.final_state(videos)), expected))


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def test_matches_the_authors_model(reference_data):
    arrays = {name: torch.from_numpy(a) for name, a in np.load(reference_data / "int-reference.npz").items()}
    model = InT(8, 5, readout="paper", norm="batch")
    ours = model.state_dict()
    model.load_state_dict({n: arrays[n.removeprefix("readout.")].view_as(v) for n, v in ours.items()})
    videos = as_input(arrays["videos"])
    with torch.no_grad():
        for maps, name in zip(model.final_state(videos), ("final_i", "final_e"), strict=True):
            torch.testing.assert_close(maps.permute(0, 3, 1, 2), arrays[name].float(), atol=2e-5, rtol=1e-4)
        torch.testing.assert_close(model(videos), arrays["logit"].float().flatten(), atol=1e-5, rtol=1e-5)


def test_the_papers_size():
    assert sum(p.numel() for p in InT(readout="paper").parameters()) == pytest.approx(107_000, rel=0.005)


@pytest.mark.parametrize("norm", ["video", "batch"])
@pytest.mark.parametrize("grey", [False, True])
def test_states_and_gradients_follow_the_equations(norm, grey):
    videos = clips() * 0.7 + 0.1 * torch.rand(3, 3, 8, 32, 32) if grey else clips()
    assert max(errors_against_the_equations(shaken(InT(8, 5, norm=norm)), videos, norm)) < 1e-4


def test_the_compiled_cell_follows_the_equations_in_training_and_in_scoring():
    model, videos = shaken(InT(8, 3)), clips()
    with torch.no_grad():
        plain = model(videos)
    model.accelerate(torch.float32)
    assert max(errors_against_the_equations(model, videos)) < 1e-4
    with torch.no_grad():
        torch.testing.assert_close(model.eval()(videos), plain, atol=1e-4, rtol=0)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_cuda_graphs_follow_the_equations_on_new_videos_and_weights():
    model = InT().cuda()
    model.accelerate(torch.float32)
    for frames in (8, 10, 8):
        videos = clips(8, frames)[torch.randperm(8)].cuda()
        assert max(errors_against_the_equations(shaken(model), videos)) < 3e-2


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize("name", ["int", "convgru"])
def test_cuda_at_its_default_precision_stays_near_float32_on_a_mixture_of_shapes(name):
    model = build_model(name, 8).cuda()
    batches = [clips(8, frames).cuda() for frames in (8, 10, 12, 8)]
    expected = [state_and_gradients(model, model.final_state(videos)) for videos in batches]
    model.accelerate(shapes=3)
    for videos, plain in zip(batches, expected, strict=True):
        assert max(map(error, state_and_gradients(model, model.final_state(videos)), plain)) < 0.2


def test_with_no_compiler_it_warns_and_trains():
    model = shaken(InT(4, 3))
    model.accelerate(torch.float32)
    with (
        torch._inductor.config.patch({"cpp.cxx": ("no-such-compiler",), "force_disable_caches": True}),
        pytest.warns(UserWarning, match="without compilation"),
    ):
        assert max(errors_against_the_equations(model, clips(2))) < 1e-4


@pytest.mark.parametrize(
    ("lesion", "fixed"),
    [
        *[(name, {name: 0}) for name in ("alpha", "mu", "kappa", "gamma")],
        ("attention", {"Wa.weight": 0, "Ua.weight": 0, "Wa.bias": 50, "Ua.bias": 50}),
        ("inhibition", {"Wei": 0, "BN1.weight": 0, "BN1.bias": -100, "alpha": 0, "mu": 1}),
    ],
)
def test_a_lesion_is_the_whole_circuit_with_that_term_held(lesion, fixed):
    lesioned, whole = shaken(InT(8, 3, lesion=lesion)), InT(8, 3).state_dict()
    learned = dict(lesioned.named_parameters())
    assert set(whole) - set(learned) == set(fixed)
    constants = {name: torch.full_like(whole[name], value) for name, value in fixed.items()}
    expected = reference_state(learned | constants, clips())[1].permute(0, 2, 3, 1)
    assert error(lesioned.final_state(clips())[1], expected) < 1e-5


def test_the_tanh_lesion_replaces_every_softplus(monkeypatch):
    model = shaken(InT(8, 3, lesion="softplus"))
    monkeypatch.setattr(F, "softplus", torch.tanh)
    assert max(errors_against_the_equations(model, clips())) < 1e-4


def test_convgru_is_the_textbook_cell():
    model, videos = shaken(ConvGRU(6, 3)), clips()
    h = torch.zeros(3, 6, 32, 32)
    for x in videos.unbind(dim=2):
        z = F.softplus(F.conv2d(x, model.P.weight[..., None, None], model.P.bias))
        r, u = (
            F.conv2d(torch.cat([z, h], 1), model.kernels[g], model.biases[g], padding=1).sigmoid()
            for g in "ru"
        )
        candidate = F.conv2d(
            torch.cat([z, r * h], 1), model.kernels["c"], model.biases["c"], padding=1
        ).tanh()
        h = (1 - u) * h + u * candidate
    assert error(model.final_state(videos)[0], h.permute(0, 2, 3, 1)) < 1e-4


@pytest.mark.parametrize(("pixels", "size"), [(2, 7), (4, 7), (8, 3), (4, 1)])
def test_wide_maps_change_no_result(pixels, size):
    layout, x = Layout(2, pixels, pixels), torch.randn(2, 5, 16, 16) + 30
    kernel, matrix, scale, shift = torch.randn(3, 5, size, size), torch.randn(3, 5), *torch.randn(2, 5)
    wide = x.permute(0, 2, 3, 1).reshape(2, 16, 16 // pixels, -1)
    for got, expected in (
        (convolve(wide, layout.kernel(kernel)), F.conv2d(x, kernel, padding="same")),
        (project(wide, layout.matrix(matrix)), F.conv2d(x, matrix[..., None, None])),
        (
            normalise(wide, layout.vector(scale), layout.vector(shift), 5, across_batch=False),
            F.instance_norm(x.double(), weight=scale.double(), bias=shift.double(), eps=1e-3).float(),
        ),
    ):
        assert error(got.reshape(2, 16, 16, -1), expected.permute(0, 2, 3, 1)) < 1e-5


def test_a_trace_ends_in_the_final_state():
    model, videos = shaken(InT(8, 3)), clips()
    trace = model.trace(videos)
    assert trace["attention"].shape == (3, 8, 32, 32)
    assert error(trace["excitation"][:, -1], model.final_state(videos)[1].mean(dim=-1)) < 1e-5


def test_the_cell_alone_follows_the_equations_on_any_features():
    torch.manual_seed(0)
    cell, input_layer, videos = InTCell(4, 3), torch.nn.Linear(3, 4), torch.rand(2, 3, 5, 9, 14)
    state = None
    for frame in videos.permute(2, 0, 3, 4, 1):
        state = cell.advance(torch.nn.functional.softplus(input_layer(frame)), state)
    assert not any(name.startswith(("P.", "readout.")) for name in cell.state_dict())
    expected = reference_state(cell.state_dict() | input_layer.state_dict(prefix="P."), videos)
    for ours, theirs in zip(state, expected, strict=True):
        torch.testing.assert_close(ours.permute(0, 3, 1, 2), theirs, atol=1e-5, rtol=1e-4)
