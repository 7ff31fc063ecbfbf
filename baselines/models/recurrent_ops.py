"""The operations that recurrent cells are written in. Each equals its textbook form.

Maps are channels-last, and *wide*: (batch, height, width / pixels, pixels × C), where a few neighbouring
pixels count as one with more channels. That is only a view, and it fills vector and matrix units that 16
or 32 channels would leave idle.
"""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

from baselines.models.polynomials import LOG1P

NORM_EPS = 1e-3


class _PolynomialSoftplus(torch.autograd.Function):
    """A library logarithm takes longer than all the rest of a cell's element-wise work."""

    @staticmethod
    def forward(ctx: Any, x: Tensor) -> Tensor:
        ctx.save_for_backward(x)
        u = torch.exp(-x.abs())
        log1p = u * LOG1P[0]
        for coefficient in LOG1P[1:]:
            log1p = (log1p + coefficient) * u
        return x.relu() + log1p

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> Tensor:
        (x,) = ctx.saved_tensors
        u = torch.exp(-x.abs())
        return gradient * torch.where(x > 0, 1, u) / (1 + u)


def softplus(x: Tensor) -> Tensor:
    if torch.compiler.is_compiling():
        return _PolynomialSoftplus.apply(x)
    if x.is_cpu and not x.requires_grad:  # torch's own would take most of the time of scoring.
        return x.abs().neg_().exp_().add_(1).log_().add_(x.relu())
    return F.softplus(x)


@dataclass(frozen=True)
class Layout:
    """Turns parameters into the weights that act on wide maps."""

    batch: int
    pixels: int
    """Side by side in a map."""
    product_pixels: int
    """Side by side in a product. More costs arithmetic, which only a GPU has to spare."""

    def vector(self, values: Tensor) -> Tensor:
        """Per-channel values. A copy per video lets their gradients share one pass with the norm's."""
        return values.repeat(self.batch, 1, 1, self.pixels)

    def matrix(self, matrix: Tensor) -> Tensor:
        """For `project`, from (out, in)."""
        return torch.block_diag(*[matrix] * self.product_pixels)

    def kernel(self, kernel: Tensor) -> Tensor:
        """For `convolve`, from (out, in, k, k)."""
        outputs, inputs, height, width = kernel.shape
        pixels = self.product_pixels
        reach = -(-(width // 2) // pixels)  # In wide pixels.
        span, first = (2 * reach + 1) * pixels, reach * pixels - width // 2
        shifted = torch.stack([F.pad(kernel, (first + p, span - width - first - p)) for p in range(pixels)])
        wide = shifted.view(pixels * outputs, inputs, height, 2 * reach + 1, pixels).permute(0, 2, 3, 4, 1)
        return wide.flatten(3).contiguous().permute(0, 3, 1, 2)


def project(x: Tensor, matrix: Tensor) -> Tensor:
    """A 1×1 convolution, multiplied in the type of `x` and returned in the matrix's."""
    y = F.linear(x.reshape(-1, matrix.shape[1]), matrix.to(x.dtype))
    return y.view(*x.shape[:3], -1).to(matrix.dtype)


def convolve(x: Tensor, kernel: Tensor) -> Tensor:
    """A same-size convolution, multiplied in the type of `x` and returned in the kernel's."""
    channels_first = x.reshape(*x.shape[:2], -1, kernel.shape[1]).permute(0, 3, 1, 2)
    y = F.conv2d(channels_first, kernel.to(x.dtype), padding=(kernel.shape[2] // 2, kernel.shape[3] // 2))
    return y.permute(0, 2, 3, 1).reshape(*x.shape[:3], -1).to(kernel.dtype)


def normalise(x: Tensor, scale: Tensor, shift: Tensor, channels: int, across_batch: bool) -> Tensor:
    """Standardise each channel over one video's frame, or over the whole batch's; then scale and shift."""
    pixels = x.shape[-1] // channels

    def mean(values: Tensor) -> Tensor:
        partial = values.mean((0, 1, 2) if across_batch else (1, 2), keepdim=True)
        return partial.unflatten(-1, (pixels, channels)).mean(-2).repeat(1, 1, 1, pixels)

    # Both moments in one pass. Measuring from one typical pixel keeps their difference accurate.
    typical = x[: 1 if across_batch else None, x.shape[1] // 2, x.shape[2] // 2, None, None, :channels]
    x = x - typical.detach().repeat(1, 1, 1, pixels)
    centre = mean(x)
    gain = scale * torch.rsqrt((mean(x * x) - centre * centre).relu() + NORM_EPS)
    return x * gain + (shift - centre * gain)
