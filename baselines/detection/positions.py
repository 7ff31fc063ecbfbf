"""Where tokens lie, and the codes that tell attention so."""

import math

import torch
from torch import Tensor


def sinusoids(positions: Tensor, width: int, longest: float = 10_000.0) -> Tensor:
    """(...) -> (..., width): interleaved sines and cosines, at rates from 1 down to 1 / `longest`."""
    rates = longest ** -(torch.arange(0, width, 2, device=positions.device) / width)
    angles = positions[..., None] * rates
    return torch.stack([angles.sin(), angles.cos()], -1).flatten(-2)


def grid_centres(rows: int, columns: int, device: torch.device | None = None) -> Tensor:
    """(rows * columns, 2): the x and y of each cell's middle, in 0-1."""
    x, y = ((torch.arange(n, device=device) + 0.5) / n for n in (columns, rows))
    return torch.stack(torch.meshgrid(x, y, indexing="xy"), -1).flatten(0, 1)


def grid_codes(rows: int, columns: int, width: int, device: torch.device | None = None) -> Tensor:
    """(1, rows * columns, width): DETR's codes, which measure to each cell's far edge and put y before x."""
    centres = grid_centres(rows, columns, device)[None]
    x, y = centres[..., 0] + 0.5 / columns, centres[..., 1] + 0.5 / rows
    return torch.cat([sinusoids(2 * math.pi * axis, width // 2) for axis in (y, x)], -1)
