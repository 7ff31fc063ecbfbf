"""SOAP (Vyas et al. 2024, arXiv 2409.11321): Adam in the eigenbasis of each weight's gradient statistics.

A recurrent cell's weights are small, so the rotations cost little, and its gradients are so badly
conditioned that they save most of the videos that Adam needs.
"""

from collections.abc import Callable, Iterable
from typing import Any

import torch
from torch import Tensor

REFRESH_STEPS = 10
_EPS = 1e-8


def _axes(tensor: Tensor) -> Tensor:
    """A kernel as (out, in, taps). A matrix or a vector stays as it is."""
    return tensor.flatten(2) if tensor.dim() > 2 else tensor


def _rotate(tensor: Tensor, bases: list[Tensor]) -> Tensor:
    """Contract each axis in turn with its basis; the axes come back in their first order."""
    for basis in bases:
        tensor = torch.tensordot(tensor, basis, dims=([0], [0]))
    return tensor


class Soap(torch.optim.Optimizer):
    """Weight decay is decoupled, and like the rotation it leaves vectors alone: they get plain Adam."""

    def __init__(
        self, parameters: Iterable[Tensor], lr: float, betas: tuple[float, float], weight_decay: float = 0.0
    ) -> None:
        super().__init__(parameters, {"lr": lr, "betas": betas, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self, closure: Callable[[], float] | None = None) -> Any:
        if closure is not None:
            raise ValueError("Soap takes no closure.")
        for group in self.param_groups:
            for parameter in group["params"]:
                if parameter.grad is not None:
                    self._update(parameter, _axes(parameter.grad), group)

    def _update(self, parameter: Tensor, gradient: Tensor, group: dict[str, Any]) -> None:
        state, (first, second) = self.state[parameter], group["betas"]
        axes = range(gradient.dim() if gradient.dim() > 1 and min(gradient.shape[:2]) > 1 else 0)
        if not state:
            state["step"] = torch.zeros((), dtype=torch.float64)
            state["mean"], state["square"] = torch.zeros_like(gradient), torch.zeros_like(gradient)
            for axis in axes:
                state[f"covariance{axis}"] = gradient.new_zeros(gradient.shape[axis], gradient.shape[axis])
        state["step"] = state["step"].cpu() + 1
        step = int(state["step"])

        for axis in axes:
            rows = gradient.movedim(axis, 0).flatten(1)
            covariance = state[f"covariance{axis}"].addmm_(rows, rows.T, beta=second, alpha=1 - second)
            if step % REFRESH_STEPS == 1:
                # A non-finite gradient must reach the weights, where the loop looks for it, not raise here.
                vectors = torch.linalg.eigh(covariance.cpu().double().nan_to_num(0, 0, 0)).eigenvectors
                state[f"basis{axis}"] = vectors.contiguous().to(gradient)
        bases = [state[f"basis{axis}"] for axis in axes]

        rotated = _rotate(gradient, bases)
        state["mean"].lerp_(gradient, 1 - first)
        state["square"].lerp_(rotated * rotated, 1 - second)
        correction = (1 - second**step) ** 0.5
        direction = _rotate(state["mean"], bases) / state["square"].sqrt().add_(_EPS * correction)
        direction = _rotate(direction, [basis.T for basis in bases]).reshape(parameter.shape)
        if bases:
            parameter.mul_(1 - group["lr"] * group["weight_decay"])
        parameter.sub_(direction, alpha=group["lr"] * correction / (1 - first**step))
