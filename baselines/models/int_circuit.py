"""The InT circuit of Linsley et al. (2021): excitatory and inhibitory maps under recurrent attention."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from baselines.models.cell import Cell, State, Weights
from baselines.models.recurrent import RecurrentNetwork, has_fused_size
from baselines.models.recurrent_ops import Layout, convolve, normalise, project

LESIONS = ("attention", "inhibition", "softplus", "alpha", "mu", "kappa", "gamma")


def _gate(channels: int, bias: float) -> nn.Linear:
    layer = nn.Linear(channels, channels)
    nn.init.orthogonal_(layer.weight)
    nn.init.constant_(layer.bias, bias)
    return layer


def _kernel(channels: int, size: int) -> nn.Parameter:
    return nn.Parameter(nn.init.orthogonal_(torch.empty(channels, channels, size, size)))


class _Affine(nn.Module):
    """A norm's scale and shift."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.full((channels,), 0.1))
        self.bias = nn.Parameter(torch.zeros(channels))


class InTCell(Cell):
    """The circuit alone, for any features: `i, e = cell.advance(z, (i, e))`.

    Parameters carry the names in its equations.

    `norm="video"` normalises each video by itself. `norm="batch"` is the authors' choice, under which a
    video's answer depends on the others in its batch. A lesion leaves its term, and its parameters, out.
    """

    alpha: Tensor
    mu: Tensor
    kappa: Tensor
    gamma: Tensor

    def __init__(
        self, channels: int = 32, kernel: int = 7, lesion: str | None = None, norm: str = "video", **rest: str
    ) -> None:
        super().__init__(channels, maps=2, **rest)  # In an `InT`, the rest goes on to `RecurrentNetwork`.
        if lesion not in (None, *LESIONS):
            raise ValueError(f"lesion must be one of {', '.join(LESIONS)}, not {lesion!r}")
        if norm not in ("video", "batch"):
            raise ValueError(f"norm must be video or batch, not {norm!r}")
        self.attends, self.inhibits = lesion != "attention", lesion != "inhibition"
        self.videos_are_independent = norm == "video"
        if lesion == "softplus":
            self.activation = torch.tanh

        if self.attends:
            self.Wa, self.Ua = _gate(channels, 1), _gate(channels, 1)
        self.Wg, self.Ug = _gate(channels, -1), _gate(channels, -1)
        self.Wh, self.Uh = _gate(channels, -1), _gate(channels, -1)
        if self.inhibits:
            self.Wei, self.BN1 = _kernel(channels, kernel), _Affine(channels)
        self.Wie, self.BN2 = _kernel(channels, kernel), _Affine(channels)
        for name, start in (("alpha", 1.0), ("mu", 0.0), ("kappa", 1.0), ("gamma", 0.0)):
            if name == lesion or (name in ("alpha", "mu") and not self.inhibits):
                self.register_buffer(name, torch.zeros(channels), persistent=False)
            else:
                self.register_parameter(name, nn.Parameter(torch.full((channels,), start)))

    def weights(self, basis: Tensor, layout: Layout) -> Weights:
        matrices = {"z": basis, "Wg": self.Wg.weight @ basis, "Ug": self.Ug.weight}
        matrices |= {"Wh": self.Wh.weight, "Uh": self.Uh.weight}
        vectors = {"g": self.Wg.bias + self.Ug.bias, "h": self.Wh.bias + self.Uh.bias}
        vectors |= {
            "Wie scale": self.BN2.weight,
            "Wie shift": self.BN2.bias,
            "κ": self.kappa,
            "γ": self.gamma,
        }
        kernels = {"Wie": self.Wie}
        if self.attends:
            matrices |= {"Wa": self.Wa.weight @ basis, "Ua": self.Ua.weight}
            vectors |= {"a": self.Wa.bias + self.Ua.bias}
        if self.inhibits:
            vectors |= {
                "Wei scale": self.BN1.weight,
                "Wei shift": self.BN1.bias,
                "α": self.alpha,
                "μ": self.mu,
            }
            kernels |= {"Wei": self.Wei}
        return (
            {name: layout.matrix(value) for name, value in matrices.items()}
            | {name: layout.vector(value) for name, value in vectors.items()}
            | {name: layout.kernel(value) for name, value in kernels.items()}
        )

    def attention(self, w: Weights, code: Tensor, e: Tensor) -> Tensor:
        if not self.attends:
            return torch.ones_like(e)
        return torch.sigmoid(project(code, w["Wa"]) + project(e, w["Ua"]) + w["a"])

    def _surround(self, w: Weights, name: str, x: Tensor) -> Tensor:
        """BN(W ∗ x)"""
        scale, shift = w[f"{name} scale"], w[f"{name} shift"]
        return normalise(convolve(x, w[name]), scale, shift, self.channels, not self.videos_are_independent)

    def _suppression(self, surround: Tensor, gain: Tensor) -> Tensor:
        """What inhibition takes from the input."""
        return self.activation(surround * gain)

    def _gating_inhibition(self, before: Tensor, after: Tensor, attention: Tensor) -> Tensor:
        """The inhibition that the excitation's gate reads: that from before this frame."""
        return before

    def step(self, w: Weights, code: Tensor, state: State) -> State:
        sp, (i, e) = self.activation, state
        z = project(code, w["z"])
        attention = self.attention(w, code, e)
        attended = (attention * e).type_as(e)
        g = torch.sigmoid(project(code, w["Wg"]) + project(i, w["Ug"]) + w["g"])
        if self.inhibits:
            z = z - self._suppression(self._surround(w, "Wei", attended), w["α"] * i + w["μ"])
        before, i = i, (i + g * (sp(z) - i)).type_as(i)
        gating = self._gating_inhibition(before, i, attention)
        h = torch.sigmoid(project(gating, w["Wh"]) + project(attended, w["Uh"]) + w["h"])
        n = self._surround(w, "Wie", i)
        e = (e + h * (sp(n * (w["κ"] * i + w["γ"])) - e)).type_as(e)
        return i, e


class InT(InTCell, RecurrentNetwork):
    """The circuit between an input layer for RGB videos and a read-out, at the paper's size by default.

    It inherits the cell instead of holding one, so that stored weights have the names in the equations.
    """

    def __init__(
        self,
        channels: int = 32,
        kernel: int = 7,
        readout: str = "goal",
        lesion: str | None = None,
        norm: str = "video",
    ) -> None:
        super().__init__(channels, kernel, lesion, norm, readout=readout)
        # A subclass may have another `step`, which the fused loop would ignore.
        self.fuses = type(self) is InT and has_fused_size(channels, kernel) and norm == "video"

    def fused_state(self, numbers: NDArray[np.uint8], z: Tensor) -> State:
        from baselines.models.fused.int_circuit import loop
        from baselines.models.fused.winograd import point_matrices

        w = self.weights(z.T, Layout(1, 1, 1))
        one, zero = torch.ones(self.channels), torch.zeros(self.channels)
        # The loop has no lesions of its own: a term is held at the value that takes it out.
        if not self.attends:
            w |= {"Wa": torch.zeros_like(w["Wg"]), "Ua": torch.zeros_like(w["Ug"]), "a": 50 * one}
        if not self.inhibits:
            w |= {
                "Wei": torch.zeros_like(w["Wie"]),
                "Wei scale": zero,
                "Wei shift": -50 * one,
                "α": zero,
                "μ": one,
            }
        vectors = ("Wei scale", "Wei shift", "Wie scale", "Wie shift", "α", "μ", "κ", "γ", "h")
        weights = (
            torch.stack([z, w["Wa"].T + w["a"].flatten(), w["Wg"].T + w["g"].flatten()], dim=1),
            torch.stack([w[name].T for name in ("Ua", "Ug", "Wh", "Uh")]),
            torch.stack([point_matrices(w[name]) for name in ("Wei", "Wie")]),
            torch.stack([w[name].flatten() for name in vectors]),
        )
        return loop(use_tanh=self.activation is torch.tanh).last_state(numbers, weights)

    @torch.no_grad()
    def trace(self, videos: Tensor) -> dict[str, Tensor]:
        """Attention, excitation and inhibition in every frame, as channel means (batch, frames, H, W)."""
        w, codes = self.encode(videos, Layout(len(videos), 1, 1))
        state = self.initial_state(codes, 1)
        frames = []
        for code in codes:
            attention = self.attention(w, code, state[1])
            state = self.step(w, code, state)
            frames.append(torch.stack([attention, state[1], state[0]]).mean(dim=-1))
        return dict(zip(("attention", "excitation", "inhibition"), torch.stack(frames, dim=2), strict=True))
