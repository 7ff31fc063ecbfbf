"""Training a MO3TR into a run folder, and loading one back."""

import math
from dataclasses import asdict, fields, replace
from pathlib import Path
from typing import Any

import torch
import xxhash

from baselines.mot.mo3tr.architecture import SIZES, Architecture
from baselines.mot.mo3tr.clips import Folders, FreshScenes, Source
from baselines.mot.mo3tr.detr import load_detr
from baselines.mot.mo3tr.held_out import split_sequences
from baselines.mot.mo3tr.network import MO3TR
from baselines.mot.mo3tr.schedules import SCHEDULES
from baselines.mot.mo3tr.task import TrackingTask
from baselines.mot.scenes import SceneSettings
from baselines.runs.entries import require_entries
from baselines.runs.folder import RECORD, Run, read_run
from baselines.runs.opening import run_to_resume
from baselines.runs.shipped import find_run
from baselines.runs.weights import load_weights
from baselines.training.devices import choose_device
from baselines.training.loop import fit
from baselines.training.seeding import seeded
from baselines.training.session import Listener
from baselines.training.task import Budget
from pathtracker.support.checks import only_given
from pathtracker.support.errors import UserError
from pathtracker.support.files import PathLike


def train_mo3tr(
    out: PathLike,
    size: str = "small",
    *,
    data: PathLike | None = None,
    val: PathLike | None = None,
    piq: bool | None = None,
    image_size: int | None = None,
    pretrained: bool = True,
    steps: int | None = None,
    minutes: float | None = None,
    lr: float | None = None,
    batch_size: int | None = None,
    seed: int = 0,
    device: str | None = None,
    overwrite: bool = False,
    tensorboard: bool = False,
    listener: Listener | None = None,
) -> Run:
    """Train both stages on the sequences in `data`, or on fresh default scenes. Repeat the call to resume.

    Options that are None take the size's own value.
    """
    if size not in SIZES:
        raise UserError(f"There is no size {size!r}; choose {' or '.join(SIZES)}.")
    for name, value, least in (
        ("lr", lr, 1e-12),
        ("batch-size", batch_size, 1),
        ("image-size", image_size, 32),
        ("seed", seed, 0),
    ):
        if value is not None and not least <= value < math.inf:
            raise UserError(f"--{name} must be at least {least}, not {value}.")
    schedule = replace(SCHEDULES[size], **only_given(lr=lr, batch_size=batch_size))
    if batch_size:
        ratio = SCHEDULES[size].detection_batch_size // SCHEDULES[size].batch_size
        schedule = replace(schedule, detection_batch_size=ratio * batch_size)
    budget = Budget.given_or(steps, minutes, Budget(schedule.steps))

    architecture = replace(SIZES[size], **only_given(piq=piq, image_size=image_size))
    earlier = run_to_resume(Path(out), TrackingTask.kind, overwrite)
    source: Source
    if data is not None:
        source, described = _folders(data, val, architecture.image_size, earlier)
    elif val is not None or image_size is not None:
        raise UserError("--val and --image-size go with --data. Fresh scenes have their own.")
    else:
        scenes = SceneSettings()
        source, described = FreshScenes(scenes), {"scenes": asdict(scenes)}
        architecture = replace(architecture, image_size=min(scenes.width, scenes.height))
    architecture = replace(architecture, object_size=source.object_size)

    with seeded(seed):
        network = MO3TR(architecture)
    if pretrained := pretrained and architecture.backbone == "resnet50":
        load_detr(network)
    settings = {
        "model": f"mo3tr-{size}",
        "architecture": asdict(architecture),
        "schedule": asdict(schedule),
        "pretrained": pretrained,
        **described,
    }
    return fit(
        network,
        TrackingTask(source, schedule),
        out,
        budget,
        settings=settings,
        seed=seed,
        device=device,
        overwrite=overwrite,
        tensorboard=tensorboard,
        listener=listener,
    )


def load_mo3tr(folder: PathLike, device: str | torch.device | None = None) -> MO3TR:
    """The best weights of a run, or the shipped ones of that name, ready to track."""
    run = find_run(folder) or read_run(folder)
    if run.kind != TrackingTask.kind:
        raise UserError(f"{folder} is a run of {run.settings.get('model')}, not of `pathtracker mot train`.")
    names = [f"settings.architecture.{entry.name}" for entry in fields(Architecture)]
    require_entries(run.folder / RECORD, run.record, names)
    network = MO3TR(Architecture(**run.settings["architecture"]))
    load_weights(network, run.best_weights())
    return network.to(choose_device(device)).eval()


def _folders(
    data: PathLike, val: PathLike | None, image_size: int, earlier: Run | None
) -> tuple[Folders, dict[str, Any]]:
    training, validation = split_sequences(
        data, val, earlier.settings.get("sequences", {}) if earlier else {}
    )
    source = Folders(training, validation, image_size)
    # So that a run is never resumed on other sequences of the same names.
    digest = xxhash.xxh3_64(b"".join(truth.boxes.tobytes() for truth in source.truth.values())).hexdigest()
    names = {"training": [s.name for s in training], "validation": [s.name for s in validation]}
    return source, {"sequences": {**names, "fingerprint": digest}}
