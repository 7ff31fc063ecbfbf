"""A convolutional GRU between the InT's input layer and its read-out."""

import torch
from torch import Tensor, nn

from baselines.models.recurrent import RecurrentNetwork, State, Weights
from baselines.models.recurrent_ops import convolve


class ConvGRU(RecurrentNetwork):
    """r, u = σ(W ∗ z + U ∗ h);  h' = (1 − u)·h + u·tanh(Wc ∗ z + Uc ∗ (r·h))."""

    def __init__(self, channels: int = 64, kernel: int = 7, readout: str = "goal") -> None:
        super().__init__(channels, maps=1, readout=readout)
        # Orthogonal over the input and the state together, as one convolution of [z, h] would start.
        gates = torch.cat(
            [nn.init.orthogonal_(torch.empty(channels, 2 * channels, kernel, kernel)) for _ in "ruc"]
        )
        self.W = nn.Parameter(gates[:, :channels].clone())
        self.U = nn.Parameter(gates[: 2 * channels, channels:].clone())
        self.Uc = nn.Parameter(gates[2 * channels :, channels:].clone())
        self.bias = nn.Parameter(torch.zeros(3 * channels))

    def weights(self, basis: Tensor) -> Weights:
        folded = torch.einsum("ochw,cf->ofhw", self.W, basis)
        return {
            "W": self.kernel(folded),
            "U": self.kernel(self.U),
            "Uc": self.kernel(self.Uc),
            "bias": self.bias,
        }

    def step(self, w: Weights, code: Tensor, state: State) -> State:
        (h,), dtype = state, code.dtype
        drive = convolve(code, w["W"], dtype) + w["bias"]
        to_gates, to_candidate = drive.split([2 * self.channels, self.channels], dim=-1)
        r, u = torch.sigmoid(to_gates + convolve(h, w["U"], dtype)).chunk(2, dim=-1)
        candidate = torch.tanh(to_candidate + convolve(r * h, w["Uc"], dtype))
        return ((h + u * (candidate - h)).to(dtype),)
