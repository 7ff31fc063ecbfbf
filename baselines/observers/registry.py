"""From what a user named to an observer. torch is imported only for those that need it."""

import os
from collections.abc import Mapping
from difflib import get_close_matches
from importlib.util import find_spec
from pathlib import Path
from pkgutil import resolve_name

from baselines.classification.options import is_user_model
from baselines.models.registry import MODELS, is_built_in
from baselines.observers.answers_table import SUFFIXES, AnswersTable
from baselines.observers.factory import as_observer, from_factory
from baselines.observers.protocol import Observer
from baselines.observers.user_code import can_answer
from baselines.runs.folder import RECORD, is_run
from baselines.runs.shipped import find_run, shipped_runs
from baselines.shortcuts.registry import SHORTCUTS
from baselines.sot.registry import TRACKERS as BOX_TRACKERS
from baselines.trackers import TRACKERS
from pathtracker.support.errors import UserError
from pathtracker.support.files import PathLike

UNTRAINED: Mapping[str, Observer] = {**TRACKERS, **SHORTCUTS}
"""The observers that need no run, by name."""

VLM_PREFIX = "vlm:"

OF_RUNS = {
    "classification": "baselines.classification.observer:RunNetwork",
    "mo3tr": "baselines.mot.observer:Mo3trObserver",
    "transt": "baselines.sot.observer:RunObserver",
}
"""For each kind of run that can answer, its observer's class, which takes the run and a device's name."""


def find_observer(model: object, weights: PathLike | None = None, device: str | None = None) -> Observer:
    """`model` is an `Observer`, an object with `answer` or `track`, or a name or path.

    That names a run, shipped weights, a tracker, a shortcut, a table of answers, `mymodule:factory`, or a
    network with its `weights`.
    """
    if not isinstance(model, str | os.PathLike):
        return _of_object(model, weights)
    name = str(model)
    if name in BOX_TRACKERS and not (find_run(name) and weights is None):
        from baselines.sot.observer import named_observer

        return named_observer(name, weights, device)
    if weights is not None:
        if not is_built_in(name) and (is_run(name) or not is_user_model(name)):
            raise UserError(
                f"--weights goes with a network's name or mymodule:factory, and {name} is neither."
            )
        return _network(name, Path(weights), device)
    if run := find_run(name):
        if run.kind not in OF_RUNS:
            raise UserError(f"{run.folder} is a {run.kind} run, which cannot answer PathTracker videos.")
        return resolve_name(OF_RUNS[run.kind])(run, device)
    if name in UNTRAINED:
        return UNTRAINED[name]
    # A user's own vlm.py comes first.
    if name.startswith(VLM_PREFIX) and not (find_spec("vlm") or Path("vlm.py").exists()):
        raise UserError(
            f"{name} needs its endpoint, such as --endpoint http://localhost:8000/v1. In Python, pass "
            "baselines.observers.VideoLanguageModel(model, endpoint)."
        )
    if is_user_model(name) and not Path(name).exists():
        return from_factory(name, device)
    if Path(name).is_file() and Path(name).suffix.lower() in SUFFIXES:
        return AnswersTable(Path(name))
    raise UserError(_not_found(name))


def _of_object(model: object, weights: PathLike | None) -> Observer:
    if isinstance(model, type):
        raise UserError(f"{model.__name__} is a class. Pass an object of it: {model.__name__}().")
    if not can_answer(model):
        raise UserError(
            f"A {type(model).__name__} cannot answer. Give an object with a method answer(videos) or "
            "track(video, starts), or name a network as mymodule:factory."
        )
    if weights is not None and not isinstance(model, Observer):
        raise UserError("`weights` goes with a network's name. An object must load its own.")
    return as_observer(model, type(model).__name__)


def _network(name: str, weights: Path, device: str | None) -> Observer:
    from baselines.classification.observer import named_network

    return named_network(name, weights, device)


def _not_found(name: str) -> str:
    ready = [*shipped_runs(), *UNTRAINED]
    if is_built_in(name):
        return (
            f"{name} comes with no trained weights. Run `pathtracker train {name} --data DATA` and evaluate "
            f"the run's folder, or pass --weights. Ready to use: {', '.join(ready)}."
        )
    if Path(name).is_file():
        return (
            f"{name} is a file. Name a run's folder, or name the network and pass the file as --weights. "
            "A table of answers must be saved as .csv."
        )
    if Path(name).suffix.lower() in SUFFIXES:
        return f"{name} does not exist."
    if Path(name).is_dir():
        return f"{name} is not a run folder: it has no {RECORD}."
    near = get_close_matches(
        name.lower(), [*ready, *MODELS, *BOX_TRACKERS, *map(str, Path(name).parent.glob("*/"))], 1
    )
    hint = f" Did you mean {near[0]}?" if near else ""
    return f"{name} is not a run folder, a tracker, a shortcut or a network.{hint}"
