"""What the training loop needs to know about a problem: its batches, its loss and how to validate it."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from pathtracker.support.checks import positive_number, whole_number
from pathtracker.support.errors import UserError

Batch = dict[str, Tensor]
"""Tensors whose first axis is the example, so that the loop can split a batch that does not fit."""


@dataclass(frozen=True)
class Budget:
    """How long to train: a number of steps, or minutes of training time summed over resumes."""

    steps: int | None = None
    minutes: float | None = None

    def __post_init__(self) -> None:
        if (self.steps is None) == (self.minutes is None):
            raise UserError("Give either --steps or --minutes, not both.")
        if self.steps is None:
            positive_number("minutes", self.minutes)
        else:
            whole_number("steps", self.steps, 1, 10**9)

    @classmethod
    def given_or(cls, steps: int | None, minutes: float | None, default: "Budget") -> "Budget":
        """The budget that a user asked for, if any."""
        return default if steps is None and minutes is None else cls(steps, minutes)

    def progress(self, step: int, seconds: float) -> float:
        """The fraction used, from 0 to 1."""
        used = seconds / (60 * self.minutes) if self.minutes else step / (self.steps or 1)
        return min(used, 1.0)


@dataclass(frozen=True)
class Draw:
    """Everything that a batch may depend on. That is what makes a resumed run equal an unbroken one."""

    seed: int
    step: int
    stage: int
    share: slice
    """Which examples of the step's batch this process takes; all of them unless there are several."""

    def rng(self) -> np.random.Generator:
        """The step's random numbers, the same in every process."""
        return np.random.default_rng([self.seed, self.step, self.stage])


class Health(Enum):
    """A task's verdict on the latest steps."""

    SOUND = auto()
    """A point worth going back to."""
    UNSURE = auto()
    COLLAPSED = auto()
    """Go back to the last sound point, with a lower rate."""


class Task(ABC):
    """A problem to train on. Subclasses write the abstract methods and override the rest as needed."""

    kind = "custom"
    """Stored in run.json, where it tells what can be done with the weights."""
    metric = "accuracy"
    """The entry of `validate` that chooses the best weights; higher is better."""
    stage = 0
    """Part of every `Draw`. Change it in `review` to change what the batches hold."""
    clip_norm: float | None = None
    review_every = 10
    """Steps between reviews, the only times at which the loop waits for the device."""
    patience: int | None = None
    """Stop at a validation this many steps after the best one."""
    recovers = False
    """After a non-finite loss or a collapse, go back to the last sound point instead of stopping."""
    rate_after_recovery = 0.5
    micro_batch: int | None = None
    """The most examples to pass through the model at once; gradients are accumulated over the pieces."""
    batches_ahead = False
    """Make batches ahead of time, in several threads. `batch` may then use no global random generator."""

    @abstractmethod
    def batch_size(self, stage: int) -> int:
        """Examples in one step, over all processes."""

    @abstractmethod
    def batch(self, draw: Draw) -> Batch:
        """The examples `draw.share` of a step, on the CPU."""

    @abstractmethod
    def loss(self, model: nn.Module, batch: Batch) -> tuple[Tensor, dict[str, Tensor]]:
        """The mean loss of a batch on the device, and other means to log. Must not wait for the device."""

    @abstractmethod
    def optimizer(self, model: nn.Module) -> torch.optim.Optimizer:
        """An optimiser whose groups have their peak rates. The model is already on its device."""

    @abstractmethod
    def validate(self, model: nn.Module) -> dict[str, float]:
        """Scores on validation data. Runs in the first process, in eval mode and without gradients."""

    @abstractmethod
    def validation_due(self, steps_since: int) -> bool:
        """Whether to validate now, `steps_since` the last time. The end of a run is always validated."""

    def rate(self, step: int, progress: float) -> float:
        """The factor on every group's peak rate."""
        return 1.0

    def review(self, means: dict[str, float], steps: int, progress: float) -> Health:
        """Take in the finite means of the latest `steps` steps, which are the same in every process."""
        return Health.SOUND

    def source_name(self, step: int) -> str:
        """The name under which the run counts this step's examples."""
        return self.stage_name(self.stage)

    def stage_name(self, stage: int) -> str:
        """What the run's records call a stage."""
        return "examples"

    def state(self) -> dict[str, Any]:
        """Whatever `review` changes, as JSON values."""
        return {"stage": self.stage}

    def restore(self, state: dict[str, Any]) -> None:
        """Take up a `state`."""
        for name, value in state.items():
            setattr(self, name, value)
