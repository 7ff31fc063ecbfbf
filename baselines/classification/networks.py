"""From a network's name to the network, whether built in or a user's."""

from contextlib import nullcontext

import torch
from torch import nn

from baselines.classification.options import is_user_model
from baselines.classification.task import Classification
from baselines.classification.user_models import build_user_model, probe
from baselines.models import build_model
from baselines.runs.folder import read_run
from baselines.runs.shipped import find_run
from baselines.runs.weights import load_weights
from baselines.training.devices import choose_device
from baselines.training.seeding import seeded
from pathtracker.support.errors import UserError
from pathtracker.support.files import PathLike


def build_network(
    name: str, frames: int, device: torch.device, pretrained: bool = False, seed: int | None = None
) -> nn.Module:
    """A built-in network or a user's, on `device`. A user's has been tried on a few videos.

    A run's network needs the run's `seed` also to load its weights: a user's may draw more than it saves.
    """
    with nullcontext() if seed is None else seeded(seed):
        if not is_user_model(name):
            return build_model(name, frames, pretrained).to(device)
        model = build_user_model(name, frames).to(device)
        probe(model, name, frames, device)
        return model


def load_run(run: PathLike, device: str | torch.device | None = "cpu", model: str | None = None) -> nn.Module:
    """The best weights of a run folder or shipped name, as a network in eval mode.

    A user's network is imported only if `model` names it, as `mymodule:factory`.
    """
    found = find_run(run) or read_run(run)
    if found.kind != Classification.kind:
        raise UserError(f"{run} is a {found.kind} run, not one of `pathtracker train`.")
    trained = found.settings["model"]
    if is_user_model(trained) and model is None:
        raise UserError(f"{run} needs your network {trained}, and a run folder never causes an import.")
    frames, seed = found.settings["frames"], found.settings["seed"]
    network = build_network(model or trained, frames, choose_device(device), seed=seed)
    load_weights(network, found.best_weights())
    return network.eval()
