"""The InT circuit of Linsley et al. (2021): excitatory and inhibitory maps under recurrent attention."""

import torch
from torch import Tensor, nn

from baselines.models.recurrent import RecurrentNetwork, State, Weights
from baselines.models.recurrent_ops import convolve, normalise, project

LESIONS = ("attention", "inhibition", "softplus", "alpha", "mu", "kappa", "gamma")
NORM_EPS = 1e-3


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


class InT(RecurrentNetwork):
    """The circuit, at the paper's size by default. Parameters carry the names in its equations.

    `norm="video"` normalises each video by itself. `norm="batch"` is the authors' choice, under which a
    video's answer depends on the others in its batch. A lesion leaves its term, and its parameters, out.
    """

    alpha: Tensor
    mu: Tensor
    kappa: Tensor
    gamma: Tensor

    def __init__(
        self,
        channels: int = 32,
        kernel: int = 7,
        readout: str = "goal",
        lesion: str | None = None,
        norm: str = "video",
    ) -> None:
        super().__init__(channels, maps=2, readout=readout)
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

    def weights(self, basis: Tensor) -> Weights:
        w = {"z": basis, "Wg": self.Wg.weight @ basis, "Ug": self.Ug.weight, "g": self.Wg.bias + self.Ug.bias}
        w |= {"Wh": self.Wh.weight, "Uh": self.Uh.weight, "h": self.Wh.bias + self.Uh.bias}
        w |= {"Wie": self.kernel(self.Wie), "scale2": self.BN2.weight, "shift2": self.BN2.bias}
        w |= {"kappa": self.kappa, "gamma": self.gamma}
        if self.attends:
            w |= {"Wa": self.Wa.weight @ basis, "Ua": self.Ua.weight, "a": self.Wa.bias + self.Ua.bias}
        if self.inhibits:
            w |= {"Wei": self.kernel(self.Wei), "scale1": self.BN1.weight, "shift1": self.BN1.bias}
            w |= {"alpha": self.alpha, "mu": self.mu}
        return w

    def attention(self, w: Weights, code: Tensor, e: Tensor) -> Tensor:
        if not self.attends:
            return torch.ones_like(e)
        return torch.sigmoid(project(code, w["Wa"], code.dtype) + project(e, w["Ua"], code.dtype) + w["a"])

    def step(self, w: Weights, code: Tensor, state: State) -> State:
        sp, dtype = self.activation, code.dtype

        def times(name: str, x: Tensor) -> Tensor:
            return project(x, w[name], dtype)

        def surround(name: str, x: Tensor) -> Tensor:
            return normalise(convolve(x, w[name], dtype), not self.videos_are_independent, NORM_EPS)

        i, e = state
        z = times("z", code)
        attended = (self.attention(w, code, e) * e).to(dtype)
        g = torch.sigmoid(times("Wg", code) + times("Ug", i) + w["g"])
        h = torch.sigmoid(times("Wh", i) + times("Uh", attended) + w["h"])
        if self.inhibits:
            m = surround("Wei", attended) * w["scale1"] + w["shift1"]
            z = z - sp(m * (w["alpha"] * i + w["mu"]))
        i = (i + g * (sp(z) - i)).to(dtype)
        n = surround("Wie", i) * w["scale2"] + w["shift2"]
        e = (e + h * (sp(n * (w["kappa"] * i + w["gamma"])) - e)).to(dtype)
        return i, e

    @torch.no_grad()
    def trace(self, videos: Tensor) -> dict[str, Tensor]:
        """Attention, excitation and inhibition in every frame, as channel means (batch, frames, H, W)."""
        w, codes = self.encode(videos, videos.dtype)
        state = self.initial_state(codes)
        frames = []
        for code in codes:
            attention = self.attention(w, code, state[1])
            state = self.step(w, code, state)
            frames.append(torch.stack([attention, state[1], state[0]]).mean(dim=-1))
        return dict(zip(("attention", "excitation", "inhibition"), torch.stack(frames, dim=2), strict=True))
