"""From a network's name to the network, whether built in or a user's."""

import torch
from torch import nn

from baselines.classification.options import is_user_model
from baselines.classification.user_models import build_user_model, probe
from baselines.models import build_model


def build_network(name: str, frames: int, device: torch.device, pretrained: bool = False) -> nn.Module:
    """A built-in network or a user's, on `device`. A user's has been tried on a few videos."""
    if not is_user_model(name):
        return build_model(name, frames, pretrained).to(device)
    model = build_user_model(name, frames).to(device)
    probe(model, name, frames, device)
    return model
