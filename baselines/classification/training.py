"""Training a network on PathTracker videos: from a name and options to a task for the loop."""

from dataclasses import asdict
from pathlib import Path

import torch
from torch import nn

from baselines.classification import fast_recipe
from baselines.classification.data import Split, fresh_split, open_splits
from baselines.classification.fast_task import FastRecipe
from baselines.classification.options import Options, is_user_model
from baselines.classification.speed import speed_up
from baselines.classification.task import PAPER_BATCH_SIZE, Classification, PaperRecipe, Setup
from baselines.classification.user_models import build_user_model, probe, takes_any_length
from baselines.models import MODELS, build_model
from baselines.runs.folder import LAST, RESUME, Run
from baselines.runs.seen import record_data
from baselines.training.devices import choose_device
from baselines.training.loop import fit
from baselines.training.session import Listener
from baselines.training.task import Budget
from pathtracker.support.checks import whole_number
from pathtracker.support.errors import UserError
from pathtracker.support.files import PathLike


def build_network(name: str, frames: int, device: torch.device, pretrained: bool = False) -> nn.Module:
    """A built-in network or a user's, on `device`. A user's has been tried on a few videos."""
    if not is_user_model(name):
        return build_model(name, frames, pretrained).to(device)
    model = build_user_model(name, frames).to(device)
    probe(model, name, frames, device)
    return model


def build_task(
    options: Options, model: nn.Module, training: Split, validation: Split, device: torch.device
) -> Classification:
    """The recipe that `options` names, with its defaults filled in."""
    if options.recipe == "paper":
        size = options.batch_size or min(PAPER_BATCH_SIZE, len(training))
        return PaperRecipe(Setup(training, validation, device, options.lr or options.paper_rate, size))
    rate = options.lr or fast_recipe.peak_rate(options.model, options.recurrent, options.paper_rate)
    setup = Setup(
        training, validation, device, rate, options.batch_size or fast_recipe.batch_size(device.type)
    )
    spec = MODELS.get(options.model)
    any_length = spec.any_length if spec else takes_any_length(model, training.dataset.frames, device)
    return FastRecipe(setup, options.recurrent, any_length)


def budget_of(options: Options, task: Classification) -> Budget:
    """The budget that was asked for, or the recipe's own."""
    return (
        Budget(options.steps, options.minutes) if options.steps or options.minutes else task.default_budget()
    )


def train(
    model: str,
    data: PathLike,
    out: PathLike | None = None,
    *,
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

    The arguments are the options of `pathtracker train`. `listener` hears each line of the metrics.
    """
    options = Options(model, recipe, steps, minutes, lr, batch_size, seed)
    device = choose_device(device)
    training, validation = open_splits(data)
    with training.dataset, validation.dataset:
        datasets = {"training": training.dataset, "validation": validation.dataset}
        frames = training.dataset.frames
        folder = Path("runs", options.run_name(training.dataset.condition)) if out is None else Path(out)
        has_weights = any((folder / name).exists() for name in (RESUME, LAST)) and not overwrite
        torch.manual_seed(options.seed)
        network = build_network(model, frames, device, pretrained=not has_weights)
        parameters = sum(p.numel() for p in network.parameters() if p.requires_grad)
        if not parameters:
            raise UserError(f"{model} has no parameters to train. `pathtracker evaluate` can score it as is.")

        task = build_task(options, network, training, validation, device)
        budget = budget_of(options, task)
        if micro_batch is not None:
            task.micro_batch = whole_number("micro batch", micro_batch, 1, 16384)
        speed = speed_up(network, task, budget, compile, float32, built_in=model in MODELS)
        settings = {
            "model": model,
            "parameters": parameters,
            "frames": frames,
            "recipe": options.recipe,
            "lr": task.setup.rate,
            "batch_size": task.setup.batch_size,
            "data": {use: dataset.fingerprint for use, dataset in datasets.items()},
            "stages": [source.name for source in task.sources],
        }

        def describe(run: Run) -> None:
            streams = [source.settings for source in task.fresh_sources()]
            record_data(
                run, datasets, [{"generator": s.stored(), "split": fresh_split(seed)} for s in streams]
            )
            run.update(options=asdict(options), validation_videos=len(task.validation), **speed)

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
