import subprocess
import sys

import numpy as np
import pytest
import torch
from torch.nn.functional import binary_cross_entropy_with_logits

from baselines.classification.logits import as_input
from baselines.models import MODELS, build_model
from baselines.runs.weights import load_weights, save_tensors
from baselines.trackers import TRACKERS
from pathtracker.stimuli.generator import generate
from pathtracker.stimuli.settings import Settings
from pathtracker.support.errors import UserError

FRAMES = 2


@pytest.fixture(scope="module")
def few():
    made = generate(Settings(distractors=30, frames=8), 4)
    corners = (made.goal - 4).clip(0, 24)
    crops = [video[:, r : r + 8, c : c + 8] for video, (r, c) in zip(made.videos, corners, strict=True)]
    videos, near_goal = (as_input(torch.tensor(np.stack(pixels))) for pixels in (made.videos, crops))
    return videos, near_goal, torch.tensor(made.labels).float()


def fit(model, spec, videos, labels):
    """Train until every positive video scores clearly above every negative. Returns whether that happened."""
    optimizer = torch.optim.Adam(
        model.parameters(), 3e-3 if spec.recurrent else 1e-5 if spec.pretraining else 3e-4, fused=True
    )
    for step in range(200):
        logits = model(videos)
        assert logits.shape == labels.shape
        if step and logits[labels == 1].min() - logits[labels == 0].max() > 0.4:
            return True
        optimizer.zero_grad()
        binary_cross_entropy_with_logits(logits, labels).backward()
        if not step:
            learning = [(name, p.grad) for name, p in model.named_parameters() if p.requires_grad]
            assert [name for name, grad in learning if grad is None or not grad.isfinite().all()] == []
        optimizer.step()
    return False


@pytest.mark.parametrize("name", MODELS)
def test_learns_saves_loads_and_ignores_its_batch(name, few, tmp_path):
    longer, near_goal, labels = few
    videos = longer[:, :, [0, -1]]
    torch.manual_seed(0)
    model = build_model(name, FRAMES, pretrained=False)
    # The recurrent networks need more steps, and take frames of any size.
    assert fit(model, MODELS[name], near_goal[:, :, [0, -1]] if MODELS[name].recurrent else videos, labels)

    path = tmp_path / "weights.safetensors"
    save_tensors(path, model.state_dict(), {})
    loaded = build_model(name, FRAMES, pretrained=False)
    load_weights(loaded, path)
    path.unlink()
    with torch.no_grad():
        together = model.eval()(videos)
        assert together.dtype == torch.float32 and len(together.unique()) > 1
        assert torch.equal(loaded.eval()(videos), together)
        alone = torch.cat([model(video[None]) for video in videos])
        torch.testing.assert_close(alone, together, atol=1e-4, rtol=0)
        assert model(longer[:1, :, :5]).isfinite().all()


def test_an_unknown_name_gets_the_nearest_ones():
    with pytest.raises(UserError, match="Did you mean r3d"):
        build_model("R3D", 8)


def test_the_command_lists_everything_without_loading_it():
    script = (
        "import atexit, sys; from pathtracker.cli import main;"
        "atexit.register(lambda: print('loaded:', {'torch', 'numba'} & set(sys.modules))); main(['models'])"
    )
    lines = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert {*MODELS, *TRACKERS} <= {line.split()[0] for line in lines.splitlines() if line}
    assert "loaded: set()" in lines
