"""A model and its optimiser: one step of learning, and the state that a checkpoint needs."""

from collections.abc import Mapping
from contextlib import nullcontext
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

from baselines.training.devices import World, to_device
from baselines.training.task import Batch, Task
from pathtracker.support.errors import UserError


class _Objective(nn.Module):
    """The task's loss as one forward pass, so that DDP also serves tasks that call the model many times."""

    def __init__(self, model: nn.Module, task: Task) -> None:
        super().__init__()
        self.model, self.task = model, task

    def forward(self, batch: Batch) -> tuple[Tensor, dict[str, Tensor]]:
        loss, others = self.task.loss(self.model, batch)
        return loss, {name: value.detach() for name, value in others.items()}


class Learner:
    """Takes optimiser steps on a task, over all processes, without ever waiting for the device."""

    def __init__(self, model: nn.Module, task: Task, device: torch.device, world: World) -> None:
        self.model, self._task, self._device, self._world = model.to(device), task, device, world
        self._optimizer = task.optimizer(model)
        self._peaks = [group["lr"] for group in self._optimizer.param_groups]
        self._parameters = [p for group in self._optimizer.param_groups for p in group["params"]]
        self._objective: nn.Module = _Objective(model, task)
        if world.size > 1:
            # A lesion or a stage may leave parameters without a gradient.
            self._objective = DistributedDataParallel(self._objective, find_unused_parameters=True)

    def step(self, batch: Batch, factor: float) -> dict[str, Tensor]:
        """Learn from this process's part of a batch, at `factor` times the peak rates.

        Returns scalars on the device, whose sums over the processes are the step's means.
        """
        batch = {name: to_device(tensor, self._device) for name, tensor in batch.items()}
        means = self._gradients_that_fit(batch)
        norm = nn.utils.get_total_norm([p.grad for p in self._parameters if p.grad is not None])
        if self._task.clip_norm is not None:
            nn.utils.clip_grads_with_norm_(self._parameters, self._task.clip_norm, norm)
        for group, peak in zip(self._optimizer.param_groups, self._peaks, strict=True):
            group["lr"] = peak * factor
        self._optimizer.step()
        return means | {"gradient_norm": norm / self._world.size}

    @property
    def rate(self) -> float:
        """The first group's rate in the latest step."""
        return float(self._optimizer.param_groups[0]["lr"])

    def _gradients_that_fit(self, batch: Batch) -> dict[str, Tensor]:
        count = len(next(iter(batch.values())))
        while True:
            piece = min(self._task.micro_batch or count, count)
            try:
                return self._gradients(batch, -(-count // piece))
            except torch.OutOfMemoryError as error:
                # One of several processes cannot start a step again on its own.
                if piece == 1 or self._world.size > 1:
                    advice = "Try a smaller --micro-batch." if piece > 1 else "Use a larger one."
                    raise UserError(f"The device ran out of memory with {piece} at once. {advice}") from error
            self._task.micro_batch = -(-piece // 2)

    def _gradients(self, batch: Batch, pieces: int) -> dict[str, Tensor]:
        self._optimizer.zero_grad()
        whole = self._task.batch_size(self._task.stage)
        means: dict[str, Tensor] = {}
        splits = zip(*(tensor.tensor_split(pieces) for tensor in batch.values()), strict=True)
        for number, tensors in enumerate(splits, 1):
            weight = len(tensors[0]) / whole
            with self._local_gradients() if number < pieces else nullcontext():
                loss, others = self._objective(dict(zip(batch, tensors, strict=True)))
                # DDP averages over the processes, and these weights already sum to one over them.
                (loss * (weight * self._world.size)).backward()
            for name, value in {"loss": loss.detach(), **others}.items():
                means[name] = value.float() * weight + means.get(name, 0.0)
        return means

    def _local_gradients(self) -> Any:
        shared = self._objective
        return shared.no_sync() if isinstance(shared, DistributedDataParallel) else nullcontext()

    def tensors(self) -> dict[str, Tensor]:
        """The live weights and optimiser state under flat names."""
        tensors = {f"model/{name}": value for name, value in self.model.state_dict().items()}
        for index, state in self._optimizer.state_dict()["state"].items():
            tensors |= {f"optimizer/{index}/{name}": v for name, v in state.items() if v is not None}
        return tensors

    def restore(self, tensors: Mapping[str, Tensor]) -> None:
        """Take up copies of `tensors`."""
        self.model.load_state_dict(without_prefix("model/", tensors))
        states: dict[int, dict[str, Tensor]] = {}
        for key, value in without_prefix("optimizer/", tensors).items():
            index, name = key.split("/")
            parameter = self._parameters[int(index)]
            # Fused optimisers need each moment laid out in memory as its parameter is.
            like = parameter if value.shape == parameter.shape and name != "step" else value
            states.setdefault(int(index), {})[name] = torch.empty_like(like).copy_(value)
        self._optimizer.load_state_dict(self._optimizer.state_dict() | {"state": states})


def without_prefix(prefix: str, tensors: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """The tensors whose names start with `prefix`, named without it."""
    return {name.removeprefix(prefix): value for name, value in tensors.items() if name.startswith(prefix)}
