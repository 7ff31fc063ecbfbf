"""The training loop, for any task."""

import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack, closing
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn

from baselines.runs.folder import Run, is_run, read_run
from baselines.runs.history import require_tensorboard
from baselines.runs.opening import own_files, refuse_other_run, reserve_for_training, start_or_resume
from baselines.training.devices import World, choose_device, hardware, joined_world
from baselines.training.interrupts import Interrupted, stop_requests
from baselines.training.learner import Learner
from baselines.training.prefetch import Prefetcher
from baselines.training.seeding import seed_all, seeded
from baselines.training.session import Listener, Session
from baselines.training.task import Budget, Draw, Task
from pathtracker.support.errors import UserError
from pathtracker.support.files import PathLike
from pathtracker.support.staging import staged

SECONDS_BETWEEN_SAVES = 60.0
LARGEST_SHARE_FOR_SAVING = 0.01


class DivergedAtOnce(UserError):
    """A run that was to replace another ended with no weights."""


def fit(
    model: nn.Module,
    task: Task,
    folder: PathLike,
    budget: Budget,
    *,
    settings: Mapping[str, Any],
    seed: int = 0,
    device: str | torch.device | None = None,
    overwrite: bool = False,
    tensorboard: bool = False,
    listener: Listener | None = None,
    on_start: Callable[[Run], None] | None = None,
) -> Run:
    """Train `model` on `task` in a run folder, resuming the run there if it has the same settings.

    `settings` are JSON values; the budget and the seed join them. `listener` hears each line of the
    metrics. `on_start` may add to the folder before the first step. A run that is over is returned as it
    is. Ctrl-C and SIGTERM save and raise `Interrupted`. To use the model, load `Run.best_weights()`.

    With `overwrite`, an earlier run stays as it is until the new one has weights that passed a validation.
    """
    folder, device = Path(folder), choose_device(device)
    settings = {**settings, **asdict(budget), "seed": seed}
    if tensorboard:
        require_tensorboard()
    with ExitStack() as stack:
        world = stack.enter_context(joined_world(device))
        stack.enter_context(seeded(seed))
        replacing = ExitStack()  # Closing it puts the new run in the earlier one's place.

        def open_run() -> Run:
            stack.enter_context(reserve_for_training(folder))
            refuse_other_run(folder, task.kind)
            place = folder
            if overwrite and is_run(folder):
                stage = stack.enter_context(replacing).enter_context(staged(folder))
                stage.outdated += own_files(folder)
                place = stage.path
            run = start_or_resume(place, task.kind, settings)
            if run.status == "unfinished":
                run.update(hardware=hardware(device), processes=world.size)
                if on_start:
                    on_start(run)
            return run

        run = world.from_leader(open_run)
        if run.status != "unfinished":
            return run
        _size_lazy_modules(model.to(device), task, seed, device)
        learner = Learner(model.train(), task, device, world)
        session = stack.enter_context(closing(Session(run, task, learner, world, tensorboard, listener)))

        def replace_earlier_run() -> None:
            if session.folder != folder:
                session.move(folder, replacing.close)

        # On a CPU the model needs the cores; a GPU needs several to keep up with it.
        threads = 1 if device.type == "cpu" else 4
        batches = stack.enter_context(closing(Prefetcher(task, seed, world, threads)))
        signal_number = _take_steps(task, learner, session, batches, budget, seed, world, replace_earlier_run)
        stopped = f"Stopped after step {session.state.step:,}"
        if session.folder != folder:  # An error here discards the new run.
            kept = f"before it had any weights, so the earlier run in {folder} is kept."
            if signal_number:
                raise Interrupted(f"{stopped}, {kept}", signal_number)
            raise DivergedAtOnce(f"The new run diverged {kept} Try a lower --lr.")
        run = world.from_leader(lambda: read_run(folder))
    if signal_number:
        command = "the command, without --overwrite," if overwrite else "the command"
        raise Interrupted(f"{stopped} and saved {folder}. Repeat {command} to resume.", signal_number)
    return run


def _size_lazy_modules(model: nn.Module, task: Task, seed: int, device: torch.device) -> None:
    """Lazy modules draw their weights in their first pass, which must be the same in every process."""
    if any(map(nn.parameter.is_lazy, model.parameters())):
        batch = task.batch(Draw(seed, 0, task.stage, slice(0, task.micro_batch)))
        with torch.no_grad():
            task.loss(model.train(), {name: tensor.to(device) for name, tensor in batch.items()})


def _take_steps(
    task: Task,
    learner: Learner,
    session: Session,
    batches: Prefetcher,
    budget: Budget,
    seed: int,
    world: World,
    on_weights: Callable[[], None],
) -> int:
    """Train until the run is over, or until a signal, whose number is returned."""
    state = session.state
    origin = time.monotonic() - state.seconds
    next_save = state.seconds + SECONDS_BETWEEN_SAVES
    progress = budget.progress(state.step, state.seconds)
    with stop_requests() as stop:
        while True:
            # Seeding each step leaves no random state to carry across a resume.
            seed_all(int(np.random.SeedSequence([seed, state.step, world.rank]).generate_state(1)[0]))
            factor = task.rate(state.step, progress) * state.rate_factor
            session.count_step(learner.step(batches.take(state.step), factor))

            state.seconds, signal_number, next_save = world.largest(
                [time.monotonic() - origin, stop.signal_number, next_save]
            )
            progress = budget.progress(state.step, state.seconds)
            validating = progress == 1 or task.validation_due(state.step - state.validated_at)
            if validating or state.step % task.review_every == 0:
                session.review(progress)
            if validating and not state.diverged:
                session.validate(progress)
                if session.best:
                    on_weights()
            if progress == 1 or state.diverged or session.out_of_patience():
                session.finish()
                # A signal that came too late to matter here must still stop a sweep.
                return int(signal_number or stop.signal_number)
            if signal_number or state.seconds >= next_save:
                began = time.monotonic()
                session.save()
                spent = time.monotonic() - began
                next_save = state.seconds + max(SECONDS_BETWEEN_SAVES, spent / LARGEST_SHARE_FOR_SAVING)
            if signal_number:
                return int(signal_number)
