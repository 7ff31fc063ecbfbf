"""Training a network on PathTracker videos: from a name and options to a task for the loop."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

import torch
from torch import nn

from baselines.classification.data import fresh_split, refuse_test_videos
from baselines.classification.fast_recipe import FastRecipe
from baselines.classification.mixtures import TrainingData, open_data
from baselines.classification.networks import build_network
from baselines.classification.options import Options, is_user_model
from baselines.classification.paper_recipe import PaperRecipe
from baselines.classification.signature import network_changes, signature_of
from baselines.classification.speed import speed_up
from baselines.classification.task import Choices, Classification, Setup
from baselines.classification.user_models import takes_any_length
from baselines.models.registry import sized_name
from baselines.runs.folder import RESUME, Run
from baselines.runs.opening import refuse_resuming, run_to_resume
from baselines.runs.seen import joint_fingerprint, record_data
from baselines.training.devices import choose_device
from baselines.training.loop import fit
from baselines.training.seeding import seeded
from baselines.training.session import Listener
from pathtracker.support.checks import whole_number
from pathtracker.support.errors import UserError
from pathtracker.support.files import PathLike


def choose(options: Options, training_videos: int, device: torch.device) -> Choices:
    """The rate, batch size and budget of a run: the user's, or else the recipe's."""
    recipe = PaperRecipe if options.recipe == "paper" else FastRecipe
    return recipe.choose(options, training_videos, device)


def build_task(
    options: Options, model: nn.Module, data: TrainingData, device: torch.device, earlier: Run | None = None
) -> Classification:
    """The recipe that `options` names. `earlier` is the run that it takes up, if any."""
    plain_ladder = earlier is not None and earlier.record.get("versions", {}).get("pathtracker") == "0.1.0"
    setup = Setup(options, choose(options, data.training_videos, device), data, device, plain_ladder)
    if options.recipe == "paper" and len(data.lengths) == 1:
        return PaperRecipe(setup)
    any_length = not is_user_model(options.model) or takes_any_length(model, data.frames, device)
    if not any_length and len(data.lengths) > 1:
        lengths = " and ".join(map(str, data.lengths))
        raise UserError(f"{options.model} takes videos of one length only, and these have {lengths} frames.")
    return PaperRecipe(setup) if options.recipe == "paper" else FastRecipe(setup, any_length)


def train(
    model: str,
    data: PathLike | Sequence[PathLike],
    out: PathLike | None = None,
    *,
    channels: int | None = None,
    kernel: int | None = None,
    recipe: str | None = None,
    steps: int | None = None,
    minutes: float | None = None,
    lr: float | None = None,
    batch_size: int | None = None,
    seed: int = 0,
    device: str | torch.device | None = None,
    micro_batch: int | None = None,
    compile: bool | None = None,
    float32: bool = False,
    tensorboard: bool = False,
    overwrite: bool = False,
    listener: Listener | None = None,
) -> Run:
    """Train a built-in network or `mymodule:factory` on `data`, or resume the same call's run in `out`.

    `data` is a dataset, a suite's name, or a list of these for a mixture. The other arguments are the
    options of `pathtracker train`. `listener` hears each line of the metrics.
    """
    options = Options(sized_name(model, channels, kernel), recipe, steps, minutes, lr, batch_size, seed)
    model = options.model
    device = choose_device(device)
    with open_data(data) as opened, seeded(options.seed):
        datasets = {
            "training": [part.training.dataset for part in opened.parts],
            "validation": [part.validation.dataset for part in opened.parts],
        }
        frames = opened.frames
        folder = Path("runs", options.run_name(opened.name)) if out is None else Path(out)
        earlier = run_to_resume(folder, Classification.kind, overwrite)
        if earlier is None:  # A run that has begun on these videos may finish.
            for dataset in (*datasets["training"], *datasets["validation"]):
                refuse_test_videos(dataset)
        about_network = {}
        if is_user_model(model):
            about_network["network"] = signature_of(model, frames, device)
            if earlier and (earlier.settings["model"], earlier.settings["frames"]) == (model, frames):
                refuse_resuming(folder, network_changes(earlier, about_network["network"]))
        has_weights = earlier and (earlier.status != "unfinished" or (folder / RESUME).exists())
        network = build_network(model, frames, device, pretrained=not has_weights, seed=options.seed)
        parameters = sum(p.numel() for p in network.parameters() if p.requires_grad)
        if not parameters:
            raise UserError(f"{model} has no parameters to train. `pathtracker evaluate` can score it as is.")

        task = build_task(options, network, opened, device, earlier)
        budget = task.setup.choices.budget
        if micro_batch is not None:
            task.micro_batch = whole_number("micro batch", micro_batch, 1, 16384)
        speed = speed_up(network, task, budget, compile, float32, built_in=not is_user_model(model))
        settings = {
            "model": model,
            "parameters": parameters,
            "frames": frames,
            "recipe": options.recipe,
            "lr": task.setup.choices.rate,
            "batch_size": task.setup.choices.batch_size,
            "data": {use: joint_fingerprint(files) for use, files in datasets.items()},
            "stages": [stage.name for stage in task.stages],
        }

        def describe(run: Run) -> None:
            streams = dict.fromkeys(source.settings for source in task.fresh_sources())
            fresh = [{"generator": stream.stored(), "split": fresh_split(seed)} for stream in streams]
            record_data(run, opened.name, datasets, fresh)
            validation_videos = sum(map(len, task.validation))
            run.update(options=asdict(options), validation_videos=validation_videos, **speed, **about_network)

        with torch.backends.cudnn.flags(enabled=True, benchmark=True):
            return fit(
                network,
                task,
                folder,
                budget,
                settings=settings,
                seed=options.seed,
                device=device,
                overwrite=overwrite,
                tensorboard=tensorboard,
                listener=listener,
                on_start=describe,
            )
