"""One sitting of a run: what the loop does between steps, and the state that carries over to the next."""

import math
from collections.abc import Callable
from copy import deepcopy
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from baselines.runs.entries import require_entries
from baselines.runs.folder import BEST, LAST, RESUME, Run
from baselines.runs.history import History, draw_curve
from baselines.runs.weights import load_tensors, save_tensors
from baselines.training.checkpoint import State, read_checkpoint, write_checkpoint
from baselines.training.devices import World
from baselines.training.learner import Learner
from baselines.training.task import Health, Task

Listener = Callable[[dict[str, Any]], None]

MOST_FAILED_RECOVERIES = 6


class Session:
    """Reviews, validates and saves. Every process keeps the same state, and the first one writes it."""

    def __init__(
        self,
        run: Run,
        task: Task,
        learner: Learner,
        world: World,
        tensorboard: bool,
        listener: Listener | None,
    ) -> None:
        self._run, self._task, self._learner, self._world = run, task, learner, world
        self._tensorboard, self._listener = tensorboard, listener
        self._on_device: list[dict[str, Tensor]] = []
        self._sound: dict[str, Tensor] = {}
        self.state = State()
        if (run.folder / RESUME).exists():
            self.state, self._sound = read_checkpoint(run.folder / RESUME, task, learner)
        else:
            self._keep_as_sound()
        self.best = None
        if (run.folder / BEST).exists():
            # The file's own note, since a kill can leave it newer than the checkpoint.
            self.best = load_tensors(run.folder / BEST)[1]
            require_entries(run.folder / BEST, self.best, ["step", task.metric, *(run.best or {})])
        self._history = None
        if world.leads:
            self._history = History(run.folder, self.state.history_bytes, self.state.step, tensorboard)

    @property
    def folder(self) -> Path:
        """Where the run's files are now."""
        return self._run.folder

    def move(self, folder: Path, move_files: Callable[[], None]) -> None:
        """Go on in `folder`, to which `move_files` takes the run's files."""
        self._run = Run(folder, self._run.record)
        if self._history:
            self._history.close()  # Windows cannot move an open file.
            move_files()
            self._history = History(folder, self._history.size, self.state.step, self._tensorboard)

    def count_step(self, means: dict[str, Tensor]) -> None:
        """Take note of a step, without waiting for its result."""
        self._on_device.append(means)
        name = self._task.source_name(self.state.step)
        self.state.step += 1
        self.state.seen[name] = self.state.seen.get(name, 0) + self._task.batch_size(self._task.stage)

    def review(self, progress: float) -> None:
        """Log the steps since the last review, let the task judge them, and recover if they went wrong."""
        self._fetch_means()
        steps, self.state.unreviewed = self.state.unreviewed, []
        if not steps:
            return
        values = {name: [step[name] for step in steps if name in step] for name in steps[-1]}
        means = {name: sum(series) / len(series) for name, series in values.items()}
        stage = self._task.stage
        self._log("train", progress, rate=self._learner.rate, **means)
        if not math.isfinite(means["loss"] + means["gradient_norm"]):
            self._recover("non-finite loss", progress)
            return
        health = self._task.review(means, len(steps), progress)
        if health is Health.COLLAPSED:
            self._recover("collapse", progress)
        elif health is Health.SOUND:
            self.state.failures_in_a_row = 0
            self._keep_as_sound()
        if self._task.stage != stage:
            self._log("stage", progress)

    def validate(self, progress: float) -> None:
        """Score the weights, and keep them if they are the best so far."""
        model = self._learner.model

        def score() -> dict[str, float]:
            with torch.no_grad():
                return {name: float(value) for name, value in self._task.validate(model.eval()).items()}

        scores = self._world.from_leader(score)
        model.train()
        self.state.validated_at = self.state.step
        self._log("validation", progress, **scores)
        finite = all(math.isfinite(scores.get(name, 0.0)) for name in (self._task.metric, "loss"))
        if finite and (self.best is None or self._merit(scores) > self._merit(self.best)):
            self.best = {"step": self.state.step, **scores}
            if self._world.leads:
                save_tensors(self._run.folder / BEST, model.state_dict(), self.best)
                self._run.update(**self._summary())

    def out_of_patience(self) -> bool:
        """Whether validation has gone without improvement for as long as the task allows."""
        patience = self._task.patience
        return bool(patience and self.best and self.state.validated_at - self.best["step"] >= patience)

    def save(self) -> None:
        """Write the one file that a resume reads, and bring the rest of the folder up to date."""
        self._fetch_means()
        if self._history:
            self.state.history_bytes = self._history.size
            write_checkpoint(self.folder / RESUME, self._task, self._learner, self.state, self._sound)
            self._publish("unfinished")

    def finish(self) -> None:
        """Mark the run as over. Its optimiser state is no longer needed."""
        if self._world.leads:
            self._publish("diverged" if self.state.diverged or self.best is None else "finished")
            (self._run.folder / RESUME).unlink(missing_ok=True)

    def close(self) -> None:
        """Let go of the metrics file."""
        if self._history:
            self._history.close()

    def _publish(self, status: str) -> None:
        save_tensors(self._run.folder / LAST, self._learner.model.state_dict(), {"step": self.state.step})
        draw_curve(self._run.folder, self._task.metric)
        self._run.update(status=status, **self._summary())

    def _summary(self) -> dict[str, Any]:
        state = self.state
        counts = {"step": state.step, "seconds": round(state.seconds, 3), "recoveries": state.recoveries}
        return {**counts, "seen": state.seen, "best": self.best, "micro_batch": self._task.micro_batch}

    def _merit(self, scores: dict[str, float]) -> tuple[float, float]:
        return scores[self._task.metric], -scores.get("loss", 0.0)

    def _fetch_means(self) -> None:
        """Bring the steps' means from the device in one transfer."""
        if self._on_device:
            stacked = torch.stack([value for step in self._on_device for value in step.values()])
            values = iter(self._world.total(stacked.cpu()).tolist())
            self.state.unreviewed += [{name: next(values) for name in step} for step in self._on_device]
            self._on_device = []

    def _keep_as_sound(self) -> None:
        if self._task.recovers:
            self._sound = {name: tensor.clone() for name, tensor in self._learner.tensors().items()}
            self.state.sound_task = deepcopy(self._task.state())

    def _recover(self, cause: str, progress: float) -> None:
        state = self.state
        state.failures_in_a_row += 1
        state.diverged = not self._task.recovers or state.failures_in_a_row > MOST_FAILED_RECOVERIES
        self._log("divergence" if state.diverged else "recovery", progress, cause=cause)
        if not state.diverged:
            self._learner.restore(self._sound)
            self._task.restore(deepcopy(state.sound_task))
            state.rate_factor *= self._task.rate_after_recovery
            state.recoveries += 1

    def _log(self, kind: str, progress: float, **values: Any) -> None:
        if self._history:
            state = self.state
            event = {
                "event": kind,
                "step": state.step,
                "seconds": round(state.seconds, 3),
                "progress": progress,
            }
            event |= {"examples": sum(state.seen.values()), "stage": self._task.stage_name(self._task.stage)}
            self._history.add(event | values)
            if self._listener:
                self._listener(event | values)
