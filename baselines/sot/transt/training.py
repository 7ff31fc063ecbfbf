"""Training a TransT, its circuit or the circuit's control into a run folder."""

import os
from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Any, cast

from baselines.runs.folder import Run
from baselines.sot.protocol import Footage
from baselines.sot.transt.architecture import MODELS, without_circuit
from baselines.sot.transt.backbones import ResNet50
from baselines.sot.transt.checkpoint import load_checkpoint
from baselines.sot.transt.loading import Stored, find_weights
from baselines.sot.transt.network import TransT
from baselines.sot.transt.recipes import CONTROLS, RECIPES, Recipe
from baselines.sot.transt.sources import FreshScenes, Sequences, Source
from baselines.sot.transt.task import TransTTask
from baselines.training.loop import fit
from baselines.training.seeding import seeded
from baselines.training.session import Listener
from baselines.training.task import Budget
from pathtracker.support.checks import positive_number, whole_number
from pathtracker.support.errors import UserError
from pathtracker.support.files import PathLike

Videos = PathLike | Sequence[Footage]
"""A folder of sequences, or any videos."""


def train_transt(
    out: PathLike,
    model: str = "transt-small",
    *,
    start_from: PathLike | None = None,
    control: bool = False,
    data: Videos | Sequence[Videos] | None = None,
    val: Videos | None = None,
    photographs: PathLike | None = None,
    steps: int | None = None,
    minutes: float | None = None,
    lr: float | None = None,
    batch_size: int | None = None,
    micro_batch: int | None = None,
    seed: int = 0,
    device: str | None = None,
    overwrite: bool = False,
    tensorboard: bool = False,
    listener: Listener | None = None,
) -> Run:
    """Train on `data`, one set of videos or several, or else on fresh scenes. Repeat the call to resume.

    A model with `-int` trains only its circuit, beside the tracker in `start_from`, a run or a file.
    With `control`, that plain tracker itself trains on, on the circuit's clips.
    """
    recipe = _recipe(model, start_from, control)
    if lr is not None:
        recipe = replace(recipe, lr=positive_number("--lr", lr))
    if batch_size is not None:
        recipe = replace(recipe, batch_size=whole_number("--batch-size", batch_size, 1, 4096))
    whole_number("--seed", seed, 0, 2**63 - 1)
    budget = Budget.given_or(steps, minutes, Budget(recipe.steps))
    start = None if start_from is None else find_weights(start_from)
    if start and start.run and os.path.realpath(start.run.folder) == os.path.realpath(out):
        raise UserError(f"--from and --out are both {out}. Keep that run, and choose another --out.")
    source = _source(data, val, photographs, recipe, seed)
    task = TransTTask(source, MODELS[model], recipe)
    if micro_batch is not None:
        task.micro_batch = whole_number("--micro-batch", micro_batch, 1, 4096)
    settings = {
        "model": model,
        "architecture": asdict(MODELS[model]),
        "schedule": asdict(recipe),
        "control": control,
        "from": _described(start) if start else None,
        **source.described(),
    }
    return fit(
        _first_network(model, start, seed),
        task,
        out,
        budget,
        settings=settings,
        seed=seed,
        device=device,
        overwrite=overwrite,
        tensorboard=tensorboard,
        listener=listener,
    )


def _recipe(model: str, start_from: PathLike | None, control: bool) -> Recipe:
    if model not in MODELS:
        raise UserError(f"There is no model {model!r} to train; choose from {', '.join(MODELS)}.")
    plain = without_circuit(model)
    if control and model != plain:
        raise UserError(f"The control has no circuit. Train {plain} with --control.")
    if start_from is None and (control or model != plain):
        raise UserError(
            f"{'The control' if control else 'The circuit'} starts from a trained {plain}. "
            "Give its run, its shipped name or its file of weights as --from."
        )
    return CONTROLS[model] if control else RECIPES[model]


def _source(
    data: Videos | Sequence[Videos] | None,
    val: Videos | None,
    photographs: PathLike | None,
    recipe: Recipe,
    seed: int,
) -> Source:
    if data is None:
        if val is not None:
            raise UserError("--val goes with --data. Fresh scenes are validated on others like them.")
        return FreshScenes(recipe, seed, photographs)
    if photographs is not None:
        raise UserError("--photographs is for fresh scenes, so it does not go with --data.")
    is_one_set = isinstance(data, str | os.PathLike) or all(hasattr(each, "frame") for each in data)
    sets = cast(Sequence[Videos], [data] if is_one_set else data)
    return Sequences([_videos(each) for each in sets], None if val is None else _videos(val))


def _videos(videos: Videos) -> list[Footage]:
    from baselines.sot.finding import find_sequences

    return list(find_sequences(videos) if isinstance(videos, str | os.PathLike) else videos)


def _first_network(model: str, start: Stored | None, seed: int) -> TransT:
    with seeded(seed):
        network = TransT(MODELS[model])
    if start:
        load_checkpoint(network, start.file, new_circuit=network.size.circuit)
    elif isinstance(network.backbone, ResNet50):
        network.backbone.load_imagenet()
    if network.circuit:
        network.requires_grad_(False)
        network.circuit.requires_grad_(True)
    return network


def _described(start: Stored) -> dict[str, Any]:
    """With no path, since a run may be moved or shared."""
    step = start.run.best["step"] if start.run and start.run.best else None
    return {"fingerprint": start.fingerprint(), "step": step}
