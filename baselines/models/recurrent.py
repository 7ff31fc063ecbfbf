"""What the recurrent networks share: the input layer, the loop over frames, and making that loop fast."""

import math
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field

import torch
from torch import Tensor, nn
from torch._dynamo.exc import BackendCompilerFailed

from baselines.models.cuda_graph import Graphed
from baselines.models.readouts import GoalReadout, PaperReadout
from baselines.models.recurrent_ops import Layout, softplus

State = tuple[Tensor, ...]
Weights = dict[str, Tensor]
Step = Callable[[Weights, Tensor, State], State]

_FULL_WIDTH = {"cuda": 128, "cpu": 32}  # Channels that keep the device's units busy.
_CACHED_VALUES = 1 << 17  # Per map: when scoring on a CPU, this few videos at a time stay in the cache.
_COMPILER_OPTIONS: dict[str, str | int | bool] = {
    "layout_optimization": False,  # It would take channels-last maps for channels-first, and transpose them.
    "cpp.enable_tiling_heuristics": False,  # They leave loops that mix two float types unvectorised.
    "cpp.enable_floating_point_contract_flag": "fast",
}


@dataclass
class _Acceleration:
    step: Step
    dtype: torch.dtype | None
    graphs: dict[tuple[int, ...], Graphed] = field(default_factory=dict)


class RecurrentNetwork(nn.Module):
    """A cell run over the frames of (batch, 3, frames, height, width) videos, giving one logit each.

    The input layer z = sp(P x) reaches a cell only through linear maps. PathTracker has so few colours
    that z is computed once for each, as the columns of `basis`; a frame is then a one-hot `code`, with
    z = basis · code, and the cell folds `basis` into its input weights. For any other video the code is z
    itself and the basis is the identity.
    """

    def __init__(self, channels: int, maps: int, readout: str) -> None:
        super().__init__()
        if readout not in ("goal", "paper"):
            raise ValueError(f"readout must be goal or paper, not {readout!r}")
        self.channels, self.maps = channels, maps
        self.activation: Callable[[Tensor], Tensor] = softplus
        self.videos_are_independent = True
        self.P = nn.Linear(3, channels)
        if readout == "goal":
            nn.init.normal_(self.P.weight, std=2)  # Colours start far apart, which speeds up learning.
        self.readout = GoalReadout(maps * channels) if readout == "goal" else PaperReadout(channels)
        self._acceleration: _Acceleration | None = None

    def weights(self, basis: Tensor, layout: Layout) -> Weights:
        """The parameters in the form that `step` uses, worked out once for all frames."""
        raise NotImplementedError

    def step(self, w: Weights, code: Tensor, state: State) -> State:
        """The state after one frame. Products are taken, and the state is kept, in the type of `code`."""
        raise NotImplementedError

    def accelerate(self, dtype: torch.dtype | None = None) -> None:
        """Train from now on with a compiled cell, in bfloat16 where the device has it, and in CUDA graphs.

        Evaluation mode stays plain float32. Compiling takes some tens of seconds for each batch size.
        """
        step = torch.compile(self.step, fullgraph=True, dynamic=False, options=_COMPILER_OPTIONS)
        self._acceleration = _Acceleration(step, dtype)

    @property
    def _accelerated(self) -> _Acceleration | None:
        return self._acceleration if self.training and torch.is_grad_enabled() else None

    def forward(self, videos: Tensor) -> Tensor:
        if videos.is_cpu and not torch.is_grad_enabled() and self.videos_are_independent:
            size = max(
                1, _CACHED_VALUES * torch.get_num_threads() // (self.channels * videos[0, 0, 0].numel())
            )
            return torch.cat([self.readout(self.final_state(few), few) for few in videos.split(size)])
        return self.readout(self.final_state(videos), videos)

    def final_state(self, videos: Tensor) -> State:
        """The maps (batch, height, width, C) after the last frame."""
        try:
            fast = self._accelerated
            state = self._run_fast(fast, videos) if fast else self._unroll(self.step, *self.encode(videos))
        except BackendCompilerFailed as error:
            cause = str(error).strip().splitlines()[0]
            warnings.warn(f"Training without compilation, which is slower: {cause}", stacklevel=2)
            self._acceleration = None
            return self.final_state(videos)
        return tuple(maps.reshape(*maps.shape[:2], -1, self.channels).to(videos.dtype) for maps in state)

    def encode(
        self, videos: Tensor, dtype: torch.dtype | None = None, wide: int = 1
    ) -> tuple[Weights, Tensor]:
        """The cell's weights, and the frames' codes: (frames, batch, height, width / wide, wide × features)."""
        pixels = videos.permute(2, 0, 3, 4, 1)
        lit = pixels == 1
        if videos.requires_grad or not (lit | (pixels == 0)).all():
            basis = torch.eye(self.channels, dtype=videos.dtype, device=videos.device)
            codes = self.activation(self.P(pixels)).to(dtype).contiguous()
        else:
            numbers = torch.arange(8, device=videos.device)
            colours = torch.stack([numbers % 2, numbers // 2 % 2, numbers // 4], dim=1).to(videos.dtype)
            basis = self.activation(self.P(colours)).T
            red, green, blue = lit.view(torch.uint8).unbind(dim=-1)
            colour = (red + 2 * green + 4 * blue).contiguous()
            codes = (colour[..., None] == numbers.to(torch.uint8)).to(dtype or videos.dtype)
        layout = Layout(len(videos), wide, wide if videos.is_cuda else 1)
        return self.weights(basis, layout), codes.unflatten(3, (-1, wide)).flatten(4)

    def initial_state(self, codes: Tensor, wide: int = 1) -> State:
        # Needing a gradient, like every later state, lets one compiled cell serve the first frame too.
        shape, learning = (*codes.shape[1:-1], wide * self.channels), torch.is_grad_enabled()
        return tuple(codes.new_zeros(shape).requires_grad_(learning) for _ in range(self.maps))

    def _unroll(self, step: Step, weights: Weights, codes: Tensor, wide: int = 1) -> State:
        state = self.initial_state(codes, wide)
        for code in codes:
            state = step(weights, code, state)
        return state

    def _run_fast(self, fast: _Acceleration, videos: Tensor) -> State:
        full = _FULL_WIDTH.get(videos.device.type, 1)
        wide = math.gcd(max(1, full // self.channels), videos.shape[-1])
        weights, codes = self.encode(videos, fast.dtype or training_type(videos.device), wide)

        def unroll(codes: Tensor, *values: Tensor) -> State:
            return self._unroll(fast.step, dict(zip(weights, values, strict=True)), codes, wide)

        arguments = (codes, *weights.values())
        if not videos.is_cuda:
            return unroll(*arguments)
        shape = (*codes.shape, codes.requires_grad)
        if shape not in fast.graphs:
            for old in list(fast.graphs)[:-1]:  # Two serve a full batch and an epoch's last one.
                del fast.graphs[old]
            with torch.backends.cudnn.flags(enabled=True, benchmark=True):
                fast.graphs[shape] = Graphed(unroll, arguments)
        return fast.graphs[shape](*arguments)


def training_type(device: torch.device) -> torch.dtype:
    """bfloat16 where the hardware multiplies in it; emulating it is slower than float32."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if native else torch.float32
