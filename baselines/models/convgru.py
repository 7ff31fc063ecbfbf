"""A convolutional GRU between the InT's input layer and its read-out."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from baselines.models.cell import State, Weights
from baselines.models.recurrent import RecurrentNetwork, has_fused_size
from baselines.models.recurrent_ops import Layout, convolve


class ConvGRU(RecurrentNetwork):
    """r = σ(Wr ∗ z + Ur ∗ h);  u = σ(Wu ∗ z + Uu ∗ h);  h' = (1 − u)·h + u·tanh(Wc ∗ z + Uc ∗ (r·h))."""

    def __init__(self, channels: int = 64, kernel: int = 7, readout: str = "goal") -> None:
        super().__init__(channels, maps=1, readout=readout)
        self.kernels, self.biases = nn.ParameterDict(), nn.ParameterDict()
        for gate in "ruc":  # Each kernel is [W, U], acting on [z, h].
            self.kernels[gate] = nn.init.orthogonal_(torch.empty(channels, 2 * channels, kernel, kernel))
            self.biases[gate] = torch.zeros(channels)
        # A subclass may have another `step`, which the fused loop would ignore.
        self.fuses = type(self) is ConvGRU and has_fused_size(channels, kernel)

    def weights(self, basis: Tensor, layout: Layout) -> Weights:
        w = {}
        for gate, kernel in self.kernels.items():
            on_input, on_state = kernel.chunk(2, dim=1)
            w[f"W{gate}"] = layout.kernel(torch.einsum("ochw,cf->ofhw", on_input, basis))
            w[f"U{gate}"] = layout.kernel(on_state)
            w[gate] = layout.vector(self.biases[gate])
        return w

    def step(self, w: Weights, code: Tensor, state: State) -> State:
        def drive(gate: str, x: Tensor) -> Tensor:
            return convolve(code, w[f"W{gate}"]) + convolve(x, w[f"U{gate}"]) + w[gate]

        (h,) = state
        r, u = torch.sigmoid(drive("r", h)), torch.sigmoid(drive("u", h))
        candidate = torch.tanh(drive("c", (r * h).type_as(h)))
        return ((h + u * (candidate - h)).type_as(h),)

    def fused_state(self, numbers: NDArray[np.uint8], z: Tensor) -> State:
        from baselines.models.fused.convgru import LOOP, gate_weights

        kernels, biases = self.kernels, self.biases
        gates = gate_weights(
            torch.cat([kernels["r"], kernels["u"]]), torch.cat([biases["r"], biases["u"]]), z
        )
        return LOOP.last_state(numbers, [*gates, *gate_weights(kernels["c"], biases["c"], z)])
