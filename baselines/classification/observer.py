"""Trained networks as scorers: in float32, and with scores that do not depend on the batch."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import numpy as np
import torch
from torch import nn

from baselines.classification.logits import Logits, videos_at_once
from baselines.classification.networks import build_network
from baselines.classification.options import is_user_model
from baselines.models.recurrent import RecurrentNetwork
from baselines.observers.registry import Scorer, find_run
from baselines.runs.folder import Run, read_run
from baselines.runs.weights import load_weights
from baselines.training.devices import choose_device
from pathtracker.formats.dataset import Dataset
from pathtracker.stimuli.render import Pixels
from pathtracker.support.errors import UserError
from pathtracker.support.files import PathLike

TOLERANCE = 2e-5
"""How far a score may move with the batch around it: well inside the 1e-4 that tables promise."""
FRAMES_WORTH_COMPILING = 50_000


def load_run(run: PathLike, device: str | torch.device | None = "cpu", model: str | None = None) -> nn.Module:
    """The best weights of a run folder or shipped name, as a network in eval mode.

    A user's network is imported only if `model` names it, as `mymodule:factory`.
    """
    found = find_run(run) or read_run(run)
    trained = str(found.settings.get("model"))
    if is_user_model(trained) and model is None:
        raise UserError(f"{run} needs your network {trained}, and a run folder never causes an import.")
    network = build_network(model or trained, found.settings.get("frames", 0), choose_device(device))
    load_weights(network, found.best_weights())
    return network.eval()


def network_scorers(
    name: str, weights: Path | None, run: Run | None, device_name: str | None
) -> Callable[[Dataset], Scorer]:
    """Gives the scorer for a dataset, building the network once for each length that needs its own."""
    device = choose_device(device_name)

    @cache
    def network(frames: int) -> nn.Module:
        model = build_network(name, frames, device)
        if weights is not None:
            load_weights(model, weights)
        elif _differ(model, build_network(name, frames, device)):
            raise UserError(f"{name} starts with random weights. Pass the trained ones as --weights FILE.")
        return model.eval()

    def scorer_for(dataset: Dataset) -> Scorer:
        # Ours keep the shape that they were trained with. A user's factory is told the truth.
        frames = run.settings["frames"] if run and not is_user_model(name) else dataset.frames
        try:
            model = network(frames)
        except UserError as error:
            if run and run.settings["frames"] != frames:
                trained = (
                    f"It was trained on {run.settings['frames']} frames, and {dataset.path} has {frames}."
                )
                raise UserError(f"{error} {trained}") from error
            raise
        if isinstance(model, RecurrentNetwork) and len(dataset) * dataset.frames > FRAMES_WORTH_COMPILING:
            model.accelerate()
        logits = Logits(model, device, videos_at_once(dataset.frames, device))
        if is_user_model(name) and _depends_on_batch(logits, name, dataset.read(slice(8))):
            logits.at_once = 1
        return lambda videos: _probabilities(logits, videos)

    return scorer_for


def _differ(one: nn.Module, other: nn.Module) -> bool:
    pairs = zip(one.state_dict().values(), other.state_dict().values(), strict=True)
    return not all(torch.equal(first, second) for first, second in pairs)


@contextmanager
def _true_float32() -> Iterator[None]:
    """cuDNN's default keeps 10 bits, and rounds differently from one batch size to the next."""
    with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
        yield


def _probabilities(logits: Logits, videos: Pixels) -> np.ndarray:
    with _true_float32():
        # In float64, so that a logit just above 0 stays above one half and large ones stay apart.
        return logits(videos).cpu().double().sigmoid().numpy()


def _depends_on_batch(logits: Logits, name: str, videos: Pixels) -> bool:
    together = _probabilities(logits, videos)
    if np.abs(together - _probabilities(logits, videos)).max() > TOLERANCE:
        raise UserError(
            f"{name} gives the same videos different scores each time. In eval mode it must use no dropout "
            "or noise, and keep no state between calls."
        )
    alone = np.concatenate([_probabilities(logits, video[None]) for video in videos])
    return bool(np.abs(together - alone).max() > TOLERANCE)
