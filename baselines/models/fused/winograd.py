"""3×3 convolutions of one 32×32 map, with a quarter of the usual multiplications.

This is Winograd's F(4×4, 3×3) (Lavin and Gray 2016, arXiv 1509.09308). A 6×6 tile of the input goes to 36
*points*, each point's channels are multiplied by one matrix, and the products give a 4×4 tile of the output.

Maps are float32 (34, 34, channels). The border of an input must be zero; that of an output means nothing.
"""

from typing import Any

import numpy as np
import torch
from numba import types
from numba.core import cgutils
from numba.extending import register_jitable
from numpy.typing import NDArray
from torch import Tensor

from baselines.compiling import compiled
from baselines.models.fused.lanes import MAY_FUSE, WIDTH, address, constant, intrinsic, load, store

Floats = NDArray[np.float32]

SIDE = 32
PADDED = SIDE + 2
_ACROSS = SIDE // 4
_STRIP = 16  # Tiles at a time: with their matrices they fit a core's own cache.

_INPUT = np.array(
    [
        [4, 0, -5, 0, 1, 0],
        [0, -4, -4, 1, 1, 0],
        [0, 4, -4, -1, 1, 0],
        [0, -2, -1, 2, 1, 0],
        [0, 2, -1, -2, 1, 0],
        [0, 4, 0, -5, 0, 1],
    ]
)
_KERNEL = np.array([[6, 0, 0], [-4, -4, -4], [-4, 4, -4], [1, 2, 4], [1, -2, 4], [0, 0, 24]]) / 24
_OUTPUT = np.array([[1, 1, 1, 1, 1, 0], [0, 1, -1, 2, -2, 0], [0, 1, 1, 4, 4, 0], [0, 1, -1, 8, -8, 1]])


def point_matrices(kernel: Tensor) -> Tensor:
    """A kernel (out, in, 3, 3) as (36, in, out)."""
    both_axes = torch.from_numpy(np.kron(_KERNEL, _KERNEL)).to(kernel.dtype)
    return torch.einsum("pt,oit->pio", both_axes, kernel.flatten(2))


def _weighted_sum(builder: Any, weights: Any, terms: list[Any]) -> Any:
    total = None
    for weight, term in reversed(list(zip(weights, terms, strict=True))):
        if weight:
            term = builder.fmul(term, constant(weight), flags=MAY_FUSE)
            total = term if total is None else builder.fadd(total, term, flags=MAY_FUSE)
    return total


def _tile_transform(matrix: NDArray[np.integer], add: bool = False) -> Any:
    """A function that puts matrix · tile · matrixᵀ at one (row, column, channel), from the tile at another.

    It is written out in full, so that the matrix's zeros and ones cost nothing.
    """

    @intrinsic
    def transform(typing: Any, source: Any, source_corner: Any, target: Any, target_corner: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
            def place(argument: int, down: int, right: int) -> Any:
                row, column, channel = cgutils.unpack_tuple(builder, values[argument + 1])
                index = [builder.add(row, row.type(down)), builder.add(column, row.type(right)), channel]
                return address(context, builder, signature.args[argument], values[argument], index)

            halfway = []
            for down in range(matrix.shape[1]):
                line = [builder.load(place(0, down, right), align=4) for right in range(matrix.shape[1])]
                halfway.append([_weighted_sum(builder, weights, line) for weights in matrix])
            for right in range(len(matrix)):
                for down, weights in enumerate(matrix):
                    value = _weighted_sum(builder, weights, [line[right] for line in halfway])
                    if add:
                        value = builder.fadd(value, builder.load(place(2, down, right), align=4))
                    builder.store(value, place(2, down, right), align=4)

        corner = types.UniTuple(types.intp, 3)
        return types.void(source, corner, target, corner), emit

    return transform


_input_to_points, _points_to_output = _tile_transform(_INPUT), _tile_transform(_OUTPUT)
_output_to_points, _add_points_to_input = _tile_transform(_OUTPUT.T), _tile_transform(_INPUT.T, add=True)


@register_jitable(forceinline=True)
def _corner(tile: int) -> tuple[int, int]:
    return 4 * (tile // _ACROSS), 4 * (tile % _ACROSS)


@register_jitable
def _strip(channels: int) -> tuple[Floats, Floats]:
    """Room for a strip's points, seen as tiles below one another and as (point, tile, channel)."""
    points = np.empty((_STRIP, 36, channels), np.float32)
    return points.reshape((6 * _STRIP, 6, channels)), points.transpose((1, 0, 2))


@compiled
def multiply(left: Floats, right: Floats, out: Floats, add: bool) -> None:
    """out = left @ right, or += if `add`, for stacks of matrices. Four rows at a time share each load."""
    for n in range(out.shape[0]):
        for column in range(0, out.shape[2], WIDTH):
            for row in range(0, out.shape[1], 4):
                factor = load(right, (n, 0, column))
                a, b = left[n, row, 0] * factor, left[n, row + 1, 0] * factor
                c, d = left[n, row + 2, 0] * factor, left[n, row + 3, 0] * factor
                for k in range(1, left.shape[2]):
                    factor = load(right, (n, k, column))
                    a, b = a + left[n, row, k] * factor, b + left[n, row + 1, k] * factor
                    c, d = c + left[n, row + 2, k] * factor, d + left[n, row + 3, k] * factor
                if add:
                    a, b = a + load(out, (n, row, column)), b + load(out, (n, row + 1, column))
                    c, d = c + load(out, (n, row + 2, column)), d + load(out, (n, row + 3, column))
                store(out, (n, row, column), a)
                store(out, (n, row + 1, column), b)
                store(out, (n, row + 2, column), c)
                store(out, (n, row + 3, column), d)


@compiled
def _read_strip(x: Floats, first: int, tiles: Floats) -> None:
    for tile in range(_STRIP):
        row, column = _corner(first + tile)
        for channel in range(0, x.shape[2], WIDTH):
            _input_to_points(x, (row, column, channel), tiles, (6 * tile, 0, channel))


@compiled
def convolve(x: Floats, matrices: Floats, out: Floats) -> None:
    """out = kernel ∗ x, given the kernel's `point_matrices`."""
    (x_tiles, x_points), (out_tiles, out_points) = _strip(x.shape[2]), _strip(out.shape[2])
    for first in range(0, _ACROSS**2, _STRIP):
        _read_strip(x, first, x_tiles)
        multiply(x_points, matrices, out_points, False)
        for tile in range(_STRIP):
            row, column = _corner(first + tile)
            for channel in range(0, out.shape[2], WIDTH):
                _points_to_output(out_tiles, (6 * tile, 0, channel), out, (row + 1, column + 1, channel))


@compiled
def convolve_backward(x: Floats, transposed: Floats, d_out: Floats, d_x: Floats, d_matrices: Floats) -> None:
    """Add `convolve`'s gradients to `d_x` and `d_matrices`. The matrices come as (36, out, in)."""
    (x_tiles, x_points), (out_tiles, out_points) = _strip(x.shape[2]), _strip(d_out.shape[2])
    for first in range(0, _ACROSS**2, _STRIP):
        _read_strip(x, first, x_tiles)
        for tile in range(_STRIP):
            row, column = _corner(first + tile)
            for channel in range(0, d_out.shape[2], WIDTH):
                _output_to_points(d_out, (row + 1, column + 1, channel), out_tiles, (6 * tile, 0, channel))
        multiply(x_points.transpose((0, 2, 1)), out_points, d_matrices, True)
        multiply(out_points, transposed, x_points, False)
        for tile in range(_STRIP):
            row, column = _corner(first + tile)
            for channel in range(0, x.shape[2], WIDTH):
                _add_points_to_input(x_tiles, (6 * tile, 0, channel), d_x, (row, column, channel))
