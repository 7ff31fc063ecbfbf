"""What the recurrent networks share: the input layer, the loop over frames, and making that loop fast."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, field

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from baselines.models.cuda_graph import Graphed
from baselines.models.readouts import GoalReadout, PaperReadout
from baselines.models.recurrent_ops import softplus, widen

State = tuple[Tensor, ...]
Weights = dict[str, Tensor]
Step = Callable[[Weights, Tensor, State], State]

_GPU_CHANNELS = 128  # The width at which a GPU's matrix units are busy.
_CACHED_VALUES = 1 << 17  # Per map: when scoring on a CPU, this few videos at a time stay in the cache.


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

    def weights(self, basis: Tensor) -> Weights:
        """The parameters in the form that `step` uses, worked out once for all frames."""
        raise NotImplementedError

    def step(self, w: Weights, code: Tensor, state: State) -> State:
        """The state after one frame. Products are taken, and the state is kept, in the type of `code`."""
        raise NotImplementedError

    def accelerate(self, dtype: torch.dtype | None = None) -> None:
        """Train from now on with a compiled cell, in bfloat16 where the device has it, and in CUDA graphs.

        Evaluation mode stays plain float32. Compiling takes some tens of seconds for each batch size.
        """
        self._acceleration = _Acceleration(torch.compile(self.step, fullgraph=True, dynamic=False), dtype)

    def kernel(self, weight: Tensor) -> Tensor:
        """A convolution's weight, ready for `convolve`."""
        wide = weight.is_cuda and self._accelerated
        return widen(weight, min(4, max(1, _GPU_CHANNELS // self.channels)) if wide else 1)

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
        if fast := self._accelerated:
            try:
                state = self._run_accelerated(fast, videos)
            except torch._dynamo.exc.BackendCompilerFailed as error:
                cause = str(error).strip().splitlines()[0]
                warnings.warn(f"Training without compilation, which is slower: {cause}", stacklevel=2)
                self._acceleration = None
            else:
                return tuple(maps.to(videos.dtype) for maps in state)
        return self._unroll(self.step, *self.encode(videos, videos.dtype))

    def encode(self, videos: Tensor, dtype: torch.dtype) -> tuple[Weights, Tensor]:
        """The cell's weights, and the frames' codes (frames, batch, height, width, features)."""
        pixels = videos.permute(2, 0, 3, 4, 1)
        lit = pixels.detach().to(torch.uint8)
        if videos.requires_grad or not torch.equal(lit.clamp_(max=1).to(pixels.dtype), pixels):
            basis = torch.eye(self.channels, dtype=videos.dtype, device=videos.device)
            return self.weights(basis), self.activation(self.P(pixels)).to(dtype).contiguous()
        numbers = torch.arange(8, device=videos.device)
        colours = torch.stack([numbers % 2, numbers // 2 % 2, numbers // 4], dim=1).to(videos.dtype)
        colour = (lit[..., 0] + 2 * lit[..., 1] + 4 * lit[..., 2]).int().contiguous()
        codes = F.embedding(colour, torch.eye(8, dtype=dtype, device=videos.device))
        return self.weights(self.activation(self.P(colours)).T), codes

    def initial_state(self, codes: Tensor) -> State:
        # Needing a gradient, like every later state, lets one compiled cell serve the first frame too.
        shape, learning = (*codes.shape[1:-1], self.channels), torch.is_grad_enabled()
        return tuple(codes.new_zeros(shape).requires_grad_(learning) for _ in range(self.maps))

    def _unroll(self, step: Step, weights: Weights, codes: Tensor) -> State:
        state = self.initial_state(codes)
        for code in codes:
            state = step(weights, code, state)
        return state

    def _run_accelerated(self, fast: _Acceleration, videos: Tensor) -> State:
        weights, codes = self.encode(videos, fast.dtype or _training_type(videos.device))
        if not videos.is_cuda:
            return self._unroll(fast.step, weights, codes)

        def unroll(codes: Tensor, *values: Tensor) -> State:
            return self._unroll(fast.step, dict(zip(weights, values, strict=True)), codes)

        arguments = (codes, *weights.values())
        shape = (*codes.shape, codes.requires_grad)
        if shape not in fast.graphs:
            for old in list(fast.graphs)[:-1]:  # Two serve a full batch and an epoch's last one.
                del fast.graphs[old]
            with torch.backends.cudnn.flags(enabled=True, benchmark=True):
                fast.graphs[shape] = Graphed(unroll, arguments)
        return fast.graphs[shape](*arguments)


def _training_type(device: torch.device) -> torch.dtype:
    """bfloat16 where the hardware multiplies in it; emulating it is slower than float32."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if native else torch.float32
