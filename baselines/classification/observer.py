"""Trained networks as observers: in float32, and with scores that do not depend on the batch."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn

from baselines.classification.logits import Logits, videos_at_once
from baselines.classification.networks import build_network
from baselines.classification.options import is_user_model
from baselines.models.recurrent import RecurrentNetwork
from baselines.observers.fingerprint import fingerprint
from baselines.observers.protocol import CannotAnswer, Observer, Shown
from baselines.observers.trained import TrainedObserver
from baselines.observers.user_code import find_factory
from baselines.runs.folder import BEST, LAST, Run, is_run, read_run
from baselines.runs.weights import load_weights
from baselines.training.devices import choose_device
from baselines.training.seeding import seeded
from pathtracker.formats.dataset import Dataset
from pathtracker.stimuli.render import Pixels
from pathtracker.support.errors import UserError

TOLERANCE = 2e-5
"""How far a score may move with the batch around it: well inside the 1e-4 that tables promise."""
FRAMES_WORTH_COMPILING = 50_000
USUAL_LENGTHS = (64, 32, 128, 16)


class Network(Observer):
    """A network by its name, with the weights in a file or else those that it is built with."""

    def __init__(self, model: str, weights: Path | None, device: str | None, seed: int | None = None) -> None:
        self.name = f"{model}-{weights.stem}" if weights else model
        self.model, self._weights, self._device = model, weights, choose_device(device)
        self._seed = seed
        self._built: dict[int, nn.Module] = {}
        self._logits: dict[int, Logits] = {}  # By the videos' length.

    def check(self, dataset: Dataset, built_for: int | None = None) -> None:
        """Build the network for these videos, or for `built_for` frames, and try it on a few."""
        frames = built_for or dataset.frames
        try:
            network = self.build(frames)
        except UserError as error:
            if self._takes_other_length(frames):
                raise CannotAnswer(str(error)) from error
            raise
        if isinstance(network, RecurrentNetwork) and len(dataset) * dataset.frames > FRAMES_WORTH_COMPILING:
            network.accelerate()
        at_once = videos_at_once(dataset.frames, self._device)
        logits = self._logits.setdefault(dataset.frames, Logits(network, self._device, at_once))
        if is_user_model(self.model) and _depends_on_batch(logits, self.model, dataset.read(slice(8))):
            logits.at_once = 1

    def answer(self, shown: Shown) -> np.ndarray:
        scores = _probabilities(self._logits[shown.videos.shape[1]], shown.videos)
        if np.isnan(scores).any():
            raise UserError(f"{self.model}'s scores are NaN. Check its weights for non-finite values.")
        return scores

    def columns(self, dataset: Dataset) -> dict[str, Any]:
        return {"model": self.model}

    def identity(self) -> str:
        with seeded(0):
            code = find_factory(self.model) if is_user_model(self.model) else None
        return fingerprint(self.model, code, self._weights, self._seed)

    def _takes_other_length(self, frames: int) -> bool:
        """If so, it fails on the length alone, and neither its code nor its weights are wrong."""
        for other in (*self._built, *USUAL_LENGTHS):
            with suppress(UserError):
                if other != frames and self.build(other) is not None:
                    return True
        return False

    def build(self, frames: int) -> nn.Module:
        """The network with its weights, in eval mode."""
        if frames not in self._built:
            network = build_network(self.model, frames, self._device, seed=self._seed)
            if self._weights is not None:
                load_weights(network, self._weights)
            elif _differ(network, build_network(self.model, frames, self._device)):
                raise UserError(
                    f"{self.model} starts with random weights. Pass the trained ones as --weights FILE."
                )
            self._built[frames] = network.eval()
        return self._built[frames]


class RunNetwork(TrainedObserver):
    """The network of a run of `train`. A user's is imported only if they name it, as `model`."""

    def __init__(self, run: Run, device: str | None, model: str | None = None, last: bool = False) -> None:
        super().__init__(run)
        if not {"model", "frames"} <= run.settings.keys():
            raise UserError(f"{run.folder} is a {run.kind} run, not one of `pathtracker train`.")
        trained = run.settings["model"]
        if model is None and is_user_model(trained):
            raise UserError(
                f"{run.folder} was trained with {trained}, and a run folder never causes an import. If you "
                f"trust that module, name it: pathtracker evaluate {trained} DATA --weights {run.folder}"
            )
        model = model or trained
        # Lesions share their parameters' names, so the weights alone would load into the wrong network.
        if model != trained and not (is_user_model(model) and is_user_model(trained)):
            raise UserError(f"{run.folder} holds the weights of {trained}, not of {model}.")
        if last:
            self.name += "-last"
            self.weights = "last"
        file = run.folder / LAST if last else run.best_weights()
        self._network = Network(model, file, device, run.settings["seed"])

    def check(self, dataset: Dataset) -> None:
        super().check(dataset)
        trained_frames = self.run.settings["frames"]
        # A built-in network must have the shape of its weights, and then takes any length. A user's factory
        # is called with the length of the videos to be scored.
        built_for = dataset.frames if is_user_model(self._network.model) else trained_frames
        try:
            self._network.build(built_for)
        except UserError as error:
            if built_for == trained_frames:
                raise
            lengths = f"It was trained on {trained_frames} frames, and {dataset.path} has {dataset.frames}."
            self._network.build(trained_frames)  # If that fails too, the length is not the cause.
            raise CannotAnswer(f"{error} {lengths}") from error
        self._network.check(dataset, built_for)

    def identity(self) -> str:
        return self._network.identity()

    def answer(self, shown: Shown) -> np.ndarray:
        return self._network.answer(shown)


def named_network(model: str, weights: Path | None, device: str | None) -> Observer:
    """`weights` is a run's folder, one of a run's files, or any other file of weights."""
    if weights is not None and weights.is_dir():
        return RunNetwork(read_run(weights), device, model)
    # Other tools write a run.json too; ours sits beside weights under our own names.
    if weights is not None and weights.name in (BEST, LAST) and is_run(weights.parent):
        return RunNetwork(read_run(weights.parent), device, model, last=weights.name == LAST)
    return Network(model, weights, device)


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
