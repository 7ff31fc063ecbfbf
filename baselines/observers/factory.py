"""`mymodule:factory` without weights: a plain object, an `Observer`, or a network that loads its own."""

import inspect
import sys
from contextlib import AbstractContextManager, nullcontext, suppress
from typing import Any

import numpy as np

from baselines.observers.fingerprint import fingerprint
from baselines.observers.plain import PlainObserver
from baselines.observers.protocol import Observer, Shown
from baselines.observers.user_code import answers_itself, can_answer, find_factory, is_network, users_code
from pathtracker.formats.dataset import Dataset
from pathtracker.stimuli.settings import Settings
from pathtracker.support.errors import UserError
from pathtracker.support.progress import Advance


def as_observer(model: Any, name: str) -> Observer:
    """An object that answers, as an observer. It gets `name` unless it has its own."""
    if not answers_itself(model):
        from baselines.sot.observer import as_box_observer

        return as_box_observer(model, name)
    if not isinstance(model, Observer):
        return PlainObserver(model, name)
    if not hasattr(model, "name"):
        model.name = name
    return model


def from_factory(name: str, device: str | None) -> Observer:
    """Only calling the factory tells which kind of model it makes."""
    with _seeded():
        factory = find_factory(name)
    if can_answer(factory):
        return as_observer(factory, name)
    if _can_take(factory, Settings().frames):
        return ForEachLength(name, device)
    with users_code(f"{name}() failed"):
        model = factory()
    if is_network(model) and not can_answer(model):
        raise UserError(f"{name} builds a network, so it must take one argument: the number of frames.")
    _require_answering(model, name)
    return as_observer(model, name)


class ForEachLength(Observer):
    """What `factory(frames)` makes. Only the latest model is kept, as one may fill a GPU."""

    def __init__(self, factory: str, device: str | None) -> None:
        self.name = self._factory = factory
        self._device = device
        self._latest: dict[int, Observer] = {}
        self._network: Observer | None = None
        self._identity: str | None = None
        # For its name. If it takes only other lengths, it says so when it is asked for one.
        with suppress(UserError):
            self.name = self._made_for(Settings().frames).name

    def check(self, dataset: Dataset) -> None:
        self._made_for(dataset.frames).check(dataset)

    def prepare(self, dataset: Dataset, advance: Advance) -> Observer:
        return self._made_for(dataset.frames).prepare(dataset, advance)

    def answer(self, shown: Shown) -> np.ndarray:
        return self._made_for(shown.videos.shape[1]).answer(shown)

    def columns(self, dataset: Dataset) -> dict[str, Any]:
        return self._made_for(dataset.frames).columns(dataset)

    def identity(self) -> str:
        if self._identity is None:
            self._latest.clear()  # Answering may have changed it.
            made = None
            with suppress(UserError), _seeded():
                made = self._call(Settings().frames)
            self._identity = fingerprint(find_factory(self._factory), made)
        return self._identity

    def _call(self, frames: int) -> Any:
        with users_code(f"{self._factory}({frames}) failed", "The factory gets the number of frames."):
            return find_factory(self._factory)(frames)

    def _made_for(self, frames: int) -> Observer:
        if self._network is None and frames not in self._latest:
            self._latest.clear()
            model = self._call(frames)
            if is_network(model) and not can_answer(model):
                from baselines.classification.observer import Network

                self._network = Network(self._factory, None, self._device)
            else:
                _require_answering(model, self._factory)
                self._latest[frames] = as_observer(model, self.name)
        return self._network or self._latest[frames]


def _can_take(factory: Any, frames: int) -> bool:
    """A class whose arguments all have defaults is asked for those, unless the first is named `frames`."""
    try:
        signature = inspect.signature(factory)
        first = next(iter(signature.bind(frames).arguments))
    except (TypeError, ValueError):
        return False
    answers = hasattr(factory, "answer") or hasattr(factory, "track")
    answers |= hasattr(factory, "start") and hasattr(factory, "update")
    optional = signature.parameters[first].default is not inspect.Parameter.empty
    return first == "frames" or not (answers and optional)


def _require_answering(model: object, name: str) -> None:
    if not can_answer(model):
        raise UserError(
            f"{name} returned a {type(model).__name__}; it must return a torch.nn.Module, or an object with "
            "a method answer(videos) or track(video, starts)."
        )


def _seeded() -> AbstractContextManager[None]:
    """A module runs only once in a process, so a network's must be imported as training imports it."""
    if "torch" not in sys.modules:
        return nullcontext()
    from baselines.training.seeding import seeded

    return seeded(0)
