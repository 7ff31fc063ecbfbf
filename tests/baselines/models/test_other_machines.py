"""What a GPU needs of the recurrent networks, as far as stand-ins can show it, and torch's private parts."""

import re
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch
from torch._inductor.exc import GPUTooOldForTriton, TritonMissing

import baselines
from baselines.classification.data import FixedVideos, open_splits
from baselines.classification.logits import Logits, as_input
from baselines.models import build_model, colours, compiling
from baselines.training.task import Draw
from pathtracker import Settings, Videos, generate, write_videos

PIXELS = torch.from_numpy(generate(Settings(2, 8), 2).videos)


@pytest.mark.parametrize(
    "error", [TritonMissing(None), GPUTooOldForTriton(SimpleNamespace(name="Card", major=6, minor=1), None)]
)
def test_without_triton_a_network_warns_and_gives_the_same_logits(monkeypatch, error):
    def compiled(*arguments):
        raise error

    model = build_model("int-small-8ch", 8)  # A size with no fused loop.
    expected = model(as_input(PIXELS))
    monkeypatch.setattr(torch, "compile", lambda *function, **options: compiled)
    model.accelerate(torch.float32)
    with pytest.warns(UserWarning, match="without compilation.*riton"):
        torch.testing.assert_close(model(as_input(PIXELS)), expected)


@pytest.mark.parametrize("name", ["int-small", "convgru-paper-readout"])
@pytest.mark.parametrize("pure", [True, False])
def test_a_forward_pass_never_reads_a_value_from_the_device(name, pure):
    """A meta tensor has no values, so whatever would wait for a GPU raises."""
    model = build_model(name, 2).to("meta")
    assert model(as_input(PIXELS[:, :2].to("meta"), pure)).shape == (2,)


def test_only_pure_videos_are_vouched_for_on_their_way_to_a_device(tmp_path):
    grey = PIXELS.clone()
    grey[1, 3, 0, 0, 1] = 254
    for pixels, pure in ((PIXELS, True), (grey, False)):
        marks = []
        score = Logits(
            lambda x, marks=marks: marks.append(colours.known_pure(x)) or x, torch.device("meta"), 2
        )
        score(pixels.numpy())
        path = write_videos(tmp_path / f"{pure}.h5", [Videos.from_pixels(pixels.numpy(), [0, 1])], {})
        batches = [FixedVideos(split).batch(Draw(0, 0, 0, slice(None)), 1) for split in open_splits(path)]
        assert marks == [pure] and any("mixed_colours" in batch for batch in batches) != pure
    assert not colours.known_pure(as_input(PIXELS.to("meta"), pure=True) - 0.5)


def test_torch_still_has_the_private_parts_that_are_used():
    from torch._dynamo.exc import BackendCompilerFailed

    assert compiling.CELL_OPTIONS.keys() <= set(torch._inductor.list_options())
    assert issubclass(BackendCompilerFailed, compiling.compiler_failure())
    with compiling.compiling_cells(on_gpu=True):
        assert torch._functorch.config.aggressive_recomputation
        assert torch._dynamo.config.recompile_limit == 256
    capabilities = torch.cpu.get_capabilities()
    assert "avx512_bf16" in capabilities or capabilities["architecture"] != "x86_64"


def test_no_other_module_uses_torchs_private_parts():
    sources = Path(baselines.__file__).parent.rglob("*.py")
    private = re.compile(r"torch(\.\w+)*\._[a-z]")
    assert [path.name for path in sources if private.search(path.read_text("utf-8"))] == ["compiling.py"]
