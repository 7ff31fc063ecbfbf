import pytest
import torch

from baselines.runs.weights import save_tensors
from baselines.sot.transt.architecture import MODELS
from baselines.sot.transt.network import TransT


@pytest.fixture(scope="session")
def random_weights(tmp_path_factory):
    """A file for each small model, whose circuit steers strongly from the start."""
    files = {}
    for name in ("transt-small", "transt-int-small"):
        torch.manual_seed(0)
        network, files[name] = TransT(MODELS[name]), tmp_path_factory.mktemp("weights") / "w.safetensors"
        if network.circuit:
            torch.nn.init.normal_(network.circuit.decode[-1].weight)
        save_tensors(files[name], network.state_dict(), {})
    return files
