"""The InT beside TransT: it follows the target from frame to frame, and steers where attention looks."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import layer_norm, softplus

from baselines.models.cell import Weights
from baselines.models.int_circuit import InTCell
from baselines.models.recurrent_ops import NORM_EPS, Layout, convolve
from baselines.sot.transt.architecture import STRIDE, Architecture


class TrackerCell(InTCell):
    """The InT's cell, with the three changes that its authors made for TransT, and their first weights."""

    def __init__(self, channels: int, kernel: int) -> None:
        super().__init__(channels, kernel)
        self.activation = softplus  # On maps this small, torch's own is the faster.
        for first, second in ((self.Wa, self.Ua), (self.Wg, self.Ug), (self.Wh, self.Uh)):
            # A gate is one orthogonal matrix over both of its inputs, with one bias.
            first.weight.data, second.weight.data = (
                half.clone() for half in nn.init.orthogonal_(torch.empty(channels, 2 * channels)).chunk(2, 1)
            )
            del second.bias
            second.register_buffer("bias", torch.zeros(channels), persistent=False)
        self.Wh.bias.data = -nn.init.uniform_(self.Wg.bias, 1, 7).data
        for gain in (self.alpha, self.mu, self.kappa, self.gamma):
            nn.init.uniform_(gain, 0, 0.1)

    def own_weights(self) -> Weights:
        """For `step` on plain maps."""
        return self.weights(torch.eye(self.channels, device=self.alpha.device), Layout(1, 1, 1))

    def _surround(self, w: Weights, name: str, x: Tensor) -> Tensor:
        """sp(W ∗ norm(x)), with one norm over all channels."""
        x = layer_norm(x, x.shape[1:], eps=NORM_EPS)
        return softplus(convolve(torch.addcmul(w[f"{name} shift"], x, w[f"{name} scale"]), w[name]))

    def _suppression(self, surround: Tensor, gain: Tensor) -> Tensor:
        return surround * gain

    def _gating_inhibition(self, before: Tensor, after: Tensor, attention: Tensor) -> Tensor:
        return attention * after


class Memory(NamedTuple):
    """All that one frame leaves for the next. The last two maps exist once a frame has been seen."""

    weights: tuple[Weights, Weights]  # the two cells', worked out once for a video
    excitation: Tensor
    inhibition: Tensor
    top_down_inhibition: Tensor | None = None
    feedback: Tensor | None = None


def _convolved(conv: nn.Conv2d, x: Tensor) -> Tensor:
    return conv(x.permute(0, 3, 1, 2)).permute(0, 2, 3, 1)


class Circuit(nn.Module):
    """Each frame goes through `bottom_up`, `modulation`, the tracker's fusion and `top_down`."""

    def __init__(self, size: Architecture, features: int) -> None:
        super().__init__()
        channels, width = size.circuit_channels, size.width
        self.first_excitation, self.first_inhibition = nn.Linear(1, channels), nn.Linear(1, channels)
        self.project = nn.Linear(features, channels)
        self.cell = TrackerCell(channels, size.circuit_kernel)
        self.decode = nn.ModuleList(nn.Linear(inputs, width) for inputs in (channels, width, width))
        self.gate = nn.Conv2d(channels**2 + 1, width, 3, padding=1)
        self.encode = nn.Conv2d(width, channels, 3, padding=1)
        self.first_top_down_inhibition = nn.Linear(channels, channels)
        self.top_down_cell = TrackerCell(channels, 1)
        self.box_map, self.box = nn.Linear(channels, 1), nn.Linear(size.grid**2, 4)
        if size.anchored:  # A short training must not begin by undoing random steering.
            for parameter in self.decode[-1].parameters():
                nn.init.zeros_(parameter)

    def start(self, mask: Tensor) -> Memory:
        """`mask` (B, H, W) is 1 on the target's pixels in the first search crop."""
        mask = mask[:, ::STRIDE, ::STRIDE, None]
        weights = self.cell.own_weights(), self.top_down_cell.own_weights()
        return Memory(
            weights, softplus(self.first_excitation(mask)), softplus(self.first_inhibition(1 - mask))
        )

    def bottom_up(self, memory: Memory, features: Tensor) -> Memory:
        """Take in the backbone's features of a search crop."""
        drive = softplus(self.project(features))
        i, e = self.cell.step(memory.weights[0], drive, (memory.inhibition, memory.excitation))
        return memory._replace(excitation=e, inhibition=i)

    def modulation(self, memory: Memory) -> Tensor | None:
        """(B, tokens, width), gated by how the excitation agrees with the tracker's last frame."""
        e, f = memory.excitation, memory.feedback
        if f is None:
            return None
        m = self.decode[2](softplus(self.decode[1](softplus(self.decode[0](e)))))
        products = (f[..., :, None] * e[..., None, :]).flatten(-2)
        entropy = -(f * (f + 1e-4).log()).sum(-1, keepdim=True)
        return (m * _convolved(self.gate, torch.cat([products, entropy], -1)).sigmoid()).flatten(1, 2)

    def top_down(self, memory: Memory, query: Tensor) -> Memory:
        """Take in the tracker's last queries, (B, tokens, width)."""
        f = softplus(_convolved(self.encode, query.unflatten(1, memory.excitation.shape[1:3])))
        i = memory.top_down_inhibition
        if i is None:
            i = softplus(self.first_top_down_inhibition(f))
        i, e = self.top_down_cell.step(memory.weights[1], memory.excitation, (i, f))
        return memory._replace(excitation=e, top_down_inhibition=i, feedback=f)

    def own_box(self, memory: Memory) -> Tensor:
        """(B, 4), read from the excitation alone. Only the loss uses it."""
        return self.box(softplus(self.box_map(memory.excitation)).flatten(1)).sigmoid()
