"""A recurrent cell by itself: from a map of features and its state to its next state."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from baselines.models.recurrent_ops import Layout, softplus

State = tuple[Tensor, ...]
"""Maps of shape (batch, height, width, channels)."""
Weights = dict[str, Tensor]


class Cell(nn.Module):
    """Subclasses write `weights` and `step`.

    A cell gets its input z as a `code` and a `basis`, with z = basis · code, and folds the basis into its
    input weights. That saves much work where z takes few values. Otherwise the code is z itself.
    """

    def __init__(self, channels: int, maps: int) -> None:
        super().__init__()
        self.channels, self.maps = channels, maps
        self.activation: Callable[[Tensor], Tensor] = softplus
        self.videos_are_independent = True

    def weights(self, basis: Tensor, layout: Layout) -> Weights:
        """The parameters in the form that `step` uses, worked out once for all frames."""
        raise NotImplementedError

    def step(self, w: Weights, code: Tensor, state: State) -> State:
        """The state after one frame. Products are taken, and the state is kept, in the type of `code`."""
        raise NotImplementedError

    def advance(self, z: Tensor, state: State | None = None) -> State:
        """The state after one frame of features z, (batch, height, width, channels). It starts at zero."""
        basis = torch.eye(self.channels, dtype=z.dtype, device=z.device)
        if state is None:
            state = tuple(torch.zeros_like(z) for _ in range(self.maps))
        return self.step(self.weights(basis, Layout(len(z), 1, 1)), z, state)
