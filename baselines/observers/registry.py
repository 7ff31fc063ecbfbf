"""From what the user named to something that scores videos. Trackers need no torch."""

from collections.abc import Callable
from dataclasses import dataclass, field
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import numpy as np

from baselines.classification.options import is_user_model
from baselines.models import MODELS
from baselines.runs.folder import BEST, LAST, RECORD, Run, is_run, read_run
from baselines.runs.shipped import shipped_runs
from baselines.trackers import TRACKERS
from pathtracker.formats.dataset import Dataset
from pathtracker.stimuli.render import Pixels
from pathtracker.support.errors import UserError
from pathtracker.support.files import PathLike

Scorer = Callable[[Pixels], np.ndarray]
"""From videos (N, T, 32, 32, 3) to each one's probability of "yes"."""


@dataclass(frozen=True)
class Observer:
    """A model that is ready to be evaluated."""

    name: str
    scorer_for: Callable[[Dataset], Scorer]
    columns: dict[str, Any] = field(default_factory=dict)
    run: Run | None = None
    """Its record, which says what it was trained on."""


def find_run(name: PathLike) -> Run | None:
    """The run in a folder, or else the shipped one of that name."""
    if is_run(name):
        return read_run(name)
    shipped = shipped_runs().get(str(name))
    return read_run(shipped) if shipped else None


def find_observer(model: PathLike, weights: PathLike | None = None, device: str | None = None) -> Observer:
    """A run, shipped weights, a tracker, or a network's name together with its `weights`."""
    name = str(model)
    if weights is not None:
        if name not in MODELS and (is_run(name) or not is_user_model(name)):
            raise UserError(
                f"--weights goes with a network's name or mymodule:factory, and {name} is neither."
            )
        return _with_weights(name, Path(weights), device)
    if run := find_run(name):
        return _of_run(run, device)
    if name in TRACKERS:
        return Observer(name, lambda dataset: TRACKERS[name], {"model": name})
    if is_user_model(name) and not Path(name).exists():
        return Observer(name, _network(name, None, None, device), {"model": name})
    raise UserError(_not_found(name))


def _not_found(name: str) -> str:
    ready = [*shipped_runs(), *TRACKERS]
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
    return f"{name} is not a run folder, a tracker or a network.{f' Did you mean {near[0]}?' if near else ''}"


def _network(
    name: str, weights: Path | None, run: Run | None, device: str | None
) -> Callable[[Dataset], Scorer]:
    from baselines.classification.observer import network_scorers

    return network_scorers(name, weights, run, device)


def _columns(run: Run) -> dict[str, Any]:
    training = run.record.get("data", {}).get("training", {})
    known = {name: run.settings.get(name) for name in ("model", "seed", "recipe", "lr")}
    return known | {"trained_on": training.get("condition")}


def _of_run(run: Run, device: str | None) -> Observer:
    model = str(run.settings.get("model"))
    if is_user_model(model):
        raise UserError(
            f"{run.folder} was trained with {model}, and a run folder never causes an import. If you trust "
            f"that module, name it: pathtracker evaluate {model} DATA --weights {run.folder}"
        )
    if not model.startswith("mo3tr"):
        return Observer(run.name, _network(model, run.best_weights(), run, device), _columns(run), run)
    from baselines.mot.observer import load_scorer
    from baselines.training.devices import choose_device

    scorer = load_scorer(run.folder, choose_device(device))
    return Observer(run.name, lambda dataset: scorer, _columns(run), run)


def _with_weights(model: str, weights: Path, device: str | None) -> Observer:
    if weights.is_dir():
        weights = read_run(weights).best_weights()
    # Other tools write a run.json too; ours sits beside weights under our own names.
    if not (weights.name in (BEST, LAST) and is_run(weights.parent)):
        name = f"{model}-{weights.stem}"
        return Observer(name, _network(model, weights, None, device), {"model": model})
    run = read_run(weights.parent)
    trained = str(run.settings.get("model"))
    # Lesions share their parameters' names, so the weights alone would load into the wrong network.
    if model != trained and not (is_user_model(model) and is_user_model(trained)):
        raise UserError(f"{weights} holds the weights of {trained}, not of {model}.")
    name = run.name if weights.name == BEST else f"{run.name}-last"
    return Observer(name, _network(model, weights, run, device), _columns(run), run)
