"""From what a user named to an observer. torch is imported only for those that need it."""

from collections.abc import Mapping
from difflib import get_close_matches
from pathlib import Path
from pkgutil import resolve_name

from baselines.classification.options import is_user_model
from baselines.models import MODELS
from baselines.observers.protocol import Observer
from baselines.runs.folder import RECORD, is_run
from baselines.runs.shipped import find_run, shipped_runs
from baselines.shortcuts.registry import SHORTCUTS
from baselines.trackers import TRACKERS
from pathtracker.support.errors import UserError
from pathtracker.support.files import PathLike

UNTRAINED: Mapping[str, Observer] = {**TRACKERS, **SHORTCUTS}
"""The observers that need no run, by name."""

OF_RUNS = {
    "classification": "baselines.classification.observer:RunNetwork",
    "mo3tr": "baselines.mot.observer:Mo3trObserver",
}
"""For each kind of run that can answer, its observer's class, which takes the run and a device's name."""


def find_observer(model: PathLike, weights: PathLike | None = None, device: str | None = None) -> Observer:
    """A run, shipped weights, an observer that needs no run, or a network's name and its `weights`."""
    name = str(model)
    if weights is not None:
        if name not in MODELS and (is_run(name) or not is_user_model(name)):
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
    if is_user_model(name) and not Path(name).exists():
        return _network(name, None, device)
    raise UserError(_not_found(name))


def _network(name: str, weights: Path | None, device: str | None) -> Observer:
    from baselines.classification.observer import named_network

    return named_network(name, weights, device)


def _not_found(name: str) -> str:
    ready = [*shipped_runs(), *UNTRAINED]
    if name in MODELS:
        return (
            f"{name} comes with no trained weights. Run `pathtracker train {name} --data DATA` and evaluate "
            f"the run's folder, or pass --weights. Ready to use: {', '.join(ready)}."
        )
    if Path(name).is_file():
        return f"{name} is a file. Name a run's folder, or name the network and pass the file as --weights."
    if Path(name).is_dir():
        return f"{name} is not a run folder: it has no {RECORD}."
    near = get_close_matches(name.lower(), [*ready, *MODELS, *map(str, Path(name).parent.glob("*/"))], 1)
    hint = f" Did you mean {near[0]}?" if near else ""
    return f"{name} is not a run folder, a tracker, a shortcut or a network.{hint}"
