"""What the recurrent networks share: the input layer, the loop over frames, and making that loop fast."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from baselines.models.cell import Cell, State, Weights
from baselines.models.colours import known_pure
from baselines.models.compiling import CELL_OPTIONS, compiler_failure, compiling_cells, warn_uncompiled
from baselines.models.cuda_graph import Graphed
from baselines.models.readouts import GoalReadout, PaperReadout
from baselines.models.recurrent_ops import Layout
from pathtracker.stimuli.settings import SIZE
from pathtracker.support.memory import keep_freed_memory

Step = Callable[[Weights, Tensor, State], State]

_FULL_WIDTH = {"cuda": 128, "cpu": 32}  # Channels that keep a compiled cell's arithmetic units busy.
_CACHED_VALUES = 1 << 17  # Per map and thread: when scoring on a CPU, this much stays in the cache.


@dataclass
class _Acceleration:
    plain_step: Step
    dtype: torch.dtype | None
    shapes: int
    graphs: dict[tuple[int, ...], Graphed] = field(default_factory=dict)

    @cached_property
    def step(self) -> Step:
        """Made on first use: loading the compiler takes seconds, and a fused loop never needs it."""
        return torch.compile(self.plain_step, fullgraph=True, dynamic=False, options=CELL_OPTIONS)


class RecurrentNetwork(Cell):
    """A cell run over the frames of (batch, 3, frames, height, width) videos, giving one logit each.

    The input layer is z = sp(P x). PathTracker has so few colours that z is computed once for each, as the
    columns of the cell's `basis`, and a frame is a one-hot `code`. Videos that are not `known_pure`
    take the general path.
    """

    fuses = False
    """Whether this cell has a loop in `baselines.models.fused`, which a CPU then uses. Set it to False to
    go through `step`, as for a second derivative."""

    def __init__(self, channels: int, maps: int, readout: str) -> None:
        super().__init__(channels, maps)
        if readout not in ("goal", "paper"):
            raise ValueError(f"readout must be goal or paper, not {readout!r}")
        self.P = nn.Linear(3, channels)
        if readout == "goal":
            nn.init.normal_(self.P.weight, std=2)  # Colours start far apart, which speeds up learning.
        self.readout = GoalReadout(maps * channels) if readout == "goal" else PaperReadout(channels)
        self._acceleration: _Acceleration | None = None

    def accelerate(self, dtype: torch.dtype | None = None, shapes: int = 2) -> None:
        """Use a compiled cell from now on. Compiling takes some tens of seconds for each batch size.

        Training then runs in `dtype`, by default bfloat16 where the device has it, and in CUDA graphs.
        Those of the latest `shapes` shapes of batch are kept, such as a full one and an epoch's shorter last.
        Evaluation stays in float32, and is compiled only on a CPU. A fused loop still comes first.
        """
        self._acceleration = _Acceleration(self.step, dtype, shapes)
        keep_freed_memory(however_large=False)

    def fused_state(self, numbers: NDArray[np.uint8], z: Tensor) -> State:
        """The last state by the fused loop, from each pixel's number and the input z of each number."""
        raise NotImplementedError

    def _fused(self, videos: Tensor) -> State | None:
        """None for videos that the fused loop cannot take."""
        plain = videos.is_cpu and videos.dtype == self.P.weight.dtype == torch.float32
        traced = videos.requires_grad or torch.compiler.is_compiling() or torch.is_autocast_enabled("cpu")
        if not self.fuses or not plain or traced or videos.shape[-2:] != (SIZE, SIZE) or videos.shape[1] != 3:
            return None
        from baselines.models.fused.videos import numbered

        if (found := numbered(videos)) is None:
            return None
        numbers, colours = found
        return self.fused_state(numbers, self.activation(self.P(colours)))

    def forward(self, videos: Tensor) -> Tensor:
        if state := self._fused(videos):
            return self.readout(state, videos)
        if not videos.is_cpu or torch.is_grad_enabled() or not self.videos_are_independent:
            return self.readout(self.final_state(videos), videos)
        size = max(1, _CACHED_VALUES * torch.get_num_threads() // (self.channels * videos[0, 0, 0].numel()))
        logits = []
        for few in videos.split(size):
            if self._acceleration and len(few) < size:  # One shape, so one compilation.
                few = few[torch.arange(size) % len(few)]
            logits.append(self.readout(self.final_state(few), few))
        return torch.cat(logits)[: len(videos)]

    def final_state(self, videos: Tensor) -> State:
        """The maps (batch, height, width, C) after the last frame."""
        learning = self.training and torch.is_grad_enabled()
        scoring = videos.is_cpu and not torch.is_grad_enabled()
        if not (self._acceleration and (learning or scoring)):
            row = videos.shape[-1]  # Uncompiled broadcasts are quickest along a whole row.
            state = self._unroll(self.step, *self.encode(videos, Layout(len(videos), row, 1)), row)
        else:
            try:
                state = self._run_compiled(self._acceleration, videos, learning)
            except compiler_failure() as error:
                warn_uncompiled(error)
                self._acceleration = None
                return self.final_state(videos)
        return tuple(maps.reshape(*maps.shape[:2], -1, self.channels).to(videos.dtype) for maps in state)

    def encode(
        self, videos: Tensor, layout: Layout, dtype: torch.dtype | None = None
    ) -> tuple[Weights, Tensor]:
        """The cell's weights, and the codes of all frames as wide maps."""
        pixels, dtype = videos.permute(2, 0, 3, 4, 1), dtype or videos.dtype
        if videos.requires_grad or not known_pure(videos):
            basis = torch.eye(self.channels, dtype=videos.dtype, device=videos.device)
            codes = self.activation(self.P(pixels)).to(dtype).contiguous()
        else:
            numbers = torch.arange(8, dtype=torch.uint8, device=videos.device)
            colours = torch.stack([numbers % 2, numbers // 2 % 2, numbers // 4], dim=1).to(videos.dtype)
            basis = self.activation(self.P(colours)).T
            red, green, blue = (pixels == 1).view(torch.uint8).unbind(dim=-1)
            colour = (red + 2 * green + 4 * blue).contiguous()
            if videos.is_cpu:
                codes = torch.embedding(torch.eye(8, dtype=dtype), colour.int())
            else:
                codes = (colour[..., None] == numbers).to(dtype)
        return self.weights(basis, layout), codes.unflatten(3, (-1, layout.pixels)).flatten(4)

    def initial_state(self, codes: Tensor, pixels: int) -> State:
        # Needing a gradient, like every later state, lets one compiled cell serve the first frame too.
        shape, learning = (*codes.shape[1:-1], pixels * self.channels), torch.is_grad_enabled()
        return tuple(codes.new_zeros(shape).requires_grad_(learning) for _ in range(self.maps))

    def _unroll(self, step: Step, weights: Weights, codes: Tensor, pixels: int) -> State:
        state = self.initial_state(codes, pixels)
        for code in codes:
            state = step(weights, code, state)
        return state

    def _run_compiled(self, fast: _Acceleration, videos: Tensor, learning: bool) -> State:
        pixels = math.gcd(max(1, _FULL_WIDTH.get(videos.device.type, 1) // self.channels), videos.shape[-1])
        dtype = (fast.dtype or training_type(videos.device)) if learning else videos.dtype
        weights, codes = self.encode(
            videos, Layout(len(videos), pixels, pixels if videos.is_cuda else 1), dtype
        )

        def unroll(codes: Tensor, *values: Tensor) -> State:
            return self._unroll(fast.step, dict(zip(weights, values, strict=True)), codes, pixels)

        arguments = (codes, *weights.values())
        with compiling_cells(videos.is_cuda):
            if not videos.is_cuda:
                return unroll(*arguments)
            shape = (*codes.shape, codes.requires_grad)
            if shape not in fast.graphs:
                while len(fast.graphs) >= fast.shapes:
                    del fast.graphs[next(iter(fast.graphs))]
                with torch.backends.cudnn.flags(enabled=True, benchmark=True):
                    fast.graphs[shape] = Graphed(unroll, arguments)
        return fast.graphs[shape](*arguments)


def has_fused_size(channels: int, kernel: int) -> bool:
    """Whether the loops in `baselines.models.fused` take a cell of this size."""
    return kernel == 3 and channels % 16 == 0


def training_type(device: torch.device) -> torch.dtype:
    """bfloat16 where the hardware multiplies in it; emulating it is slower than float32."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = device.type == "cpu" and torch.cpu.get_capabilities().get("avx512_bf16", False)
    return torch.bfloat16 if native else torch.float32
