"""The operations that recurrent cells are written in. Maps are channels-last: (batch, height, width, C).

Each equals its textbook form. They differ from torch's own only in being quicker once compiled.
"""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

# log(1 + u) on [0, 1], highest power first, without the constant term; the error is under 1e-6.
_LOG1P = (0.010485533, -0.054174052, 0.133349796, -0.225006098, 0.327936926, -0.499423261, 0.999978515)


class _PolynomialSoftplus(torch.autograd.Function):
    """A library logarithm takes longer than all the rest of a cell's element-wise work."""

    @staticmethod
    def forward(ctx: Any, x: Tensor) -> Tensor:
        ctx.save_for_backward(x)
        u = torch.exp(-x.abs())
        log1p = u * _LOG1P[0]
        for coefficient in _LOG1P[1:]:
            log1p = (log1p + coefficient) * u
        return x.relu() + log1p

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> Tensor:
        (x,) = ctx.saved_tensors
        u = torch.exp(-x.abs())
        return gradient * torch.where(x > 0, 1, u) / (1 + u)


def softplus(x: Tensor) -> Tensor:
    return _PolynomialSoftplus.apply(x) if torch.compiler.is_compiling() else F.softplus(x)


def project(x: Tensor, matrix: Tensor, dtype: torch.dtype) -> Tensor:
    """A 1×1 convolution by `matrix` (out, in), multiplied in `dtype` and returned in the matrix's type."""
    return F.linear(x.to(dtype), matrix.to(dtype)).to(matrix.dtype)


def widen(kernel: Tensor, pixels: int) -> Tensor:
    """The kernel that does the same convolution when `pixels` neighbours in a row count as one pixel.

    A GPU's matrix units idle on 32 channels. Four pixels side by side make 128 at no cost in copying.
    """
    outputs, inputs, height, width = kernel.shape
    reach = -(-(width // 2) // pixels)  # In wide pixels.
    span, first = (2 * reach + 1) * pixels, reach * pixels - width // 2
    shifted = torch.stack([F.pad(kernel, (first + p, span - width - first - p)) for p in range(pixels)])
    wide = shifted.view(pixels * outputs, inputs, height, 2 * reach + 1, pixels).permute(0, 2, 3, 4, 1)
    return wide.flatten(3).contiguous().permute(0, 3, 1, 2)


def convolve(x: Tensor, kernel: Tensor, dtype: torch.dtype) -> Tensor:
    """A same-size convolution by a kernel from `widen`, multiplied in `dtype`."""
    batch, height, width, _ = x.shape
    wide = x.to(dtype).reshape(batch, height, -1, kernel.shape[1]).permute(0, 3, 1, 2)
    y = F.conv2d(wide, kernel.to(dtype), padding=(kernel.shape[2] // 2, kernel.shape[3] // 2))
    return y.permute(0, 2, 3, 1).reshape(batch, height, width, -1).to(kernel.dtype)


def normalise(x: Tensor, across_batch: bool, eps: float) -> Tensor:
    """Zero mean and unit variance in each channel, over one video's frame or over the whole batch's."""
    axes = (0, 1, 2) if across_batch else (1, 2)
    centred = x - x.mean(axes, keepdim=True)
    return centred * torch.rsqrt((centred * centred).mean(axes, keepdim=True) + eps)
