"""The ConvGRU's loop. Names are those of its equations, and d_x is the gradient of x.

Nearly every pixel is black. So the input's share of a gate is a bias, for a black frame, plus a 3×3 *stamp*
around each other pixel. The gates r and u lie side by side in one map.
"""

import numpy as np
import torch
from torch import Tensor

from baselines.compiling import compiled
from baselines.models.fused.lanes import WIDTH, add_to, flushed, load, sigmoid, store, tanh
from baselines.models.fused.videos import BLACK, OUTSIDE, Arrays, Loop, Numbers
from baselines.models.fused.winograd import PADDED, SIDE, Floats, convolve, convolve_backward, point_matrices


def gate_weights(kernel: Tensor, bias: Tensor, z: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """A gate's matrices, stamps and bias, from its kernel [W, U] and the input z of each colour."""
    on_input, on_state = kernel.chunk(2, dim=1)
    inside = torch.arange(len(z))[:, None] != OUTSIDE
    stamps = torch.einsum("kc,ochw->khwo", z * inside - z[BLACK], on_input)
    return point_matrices(on_state), stamps, bias + on_input.sum((2, 3)) @ z[BLACK]


@compiled
def _stamp(numbers: Numbers, stamps: Floats, drive: Floats, backward: bool) -> None:
    """Add each pixel's stamp to `drive`. `backward` adds the other way, as the gradient does."""
    for y in range(PADDED):
        for x in range(PADDED):
            number = numbers[y, x]
            if number == BLACK:
                continue
            for row in range(max(1, y - 1), min(SIDE, y + 1) + 1):
                for column in range(max(1, x - 1), min(SIDE, x + 1) + 1):
                    for channel in range(0, drive.shape[2], WIDTH):
                        tap, at = (number, y + 1 - row, x + 1 - column, channel), (row, column, channel)
                        total = load(stamps, tap) + load(drive, at)
                        if backward:
                            store(stamps, tap, total)
                        else:
                            store(drive, at, total)


@compiled
def _step(
    numbers: Numbers, weights: Arrays, h: Floats, ru: Floats, rh: Floats, c: Floats, new: Floats
) -> None:
    ru_matrices, ru_stamps, ru_bias, c_matrices, c_stamps, c_bias = weights
    channels = h.shape[2]
    convolve(h, ru_matrices, ru)
    _stamp(numbers, ru_stamps, ru, False)
    for y in range(1, SIDE + 1):
        for x in range(1, SIDE + 1):
            for k in range(0, channels, WIDTH):
                at, u_at = (y, x, k), (y, x, channels + k)
                r = sigmoid(load(ru, at) + load(ru_bias, (k,)))
                store(ru, u_at, sigmoid(load(ru, u_at) + load(ru_bias, (channels + k,))))
                store(ru, at, r)
                store(rh, at, r * load(h, at))
    convolve(rh, c_matrices, c)
    _stamp(numbers, c_stamps, c, False)
    for y in range(1, SIDE + 1):
        for x in range(1, SIDE + 1):
            for k in range(0, channels, WIDTH):
                at = (y, x, k)
                candidate, old = tanh(load(c, at) + load(c_bias, (k,))), load(h, at)
                store(c, at, candidate)
                store(new, at, old + load(ru, (y, x, channels + k)) * (candidate - old))


def _room(weights: Arrays, frames: int) -> Arrays:
    channels = len(weights[-1])
    h = np.zeros((frames + 1, 1, PADDED, PADDED, channels), np.float32)
    ru = np.empty((frames, PADDED, PADDED, 2 * channels), np.float32)
    return h, ru, np.empty_like(h[1:, 0]), np.zeros_like(h[0, 0])


def _forward(numbers: Numbers, weights: Arrays, room: Arrays, old: int, new: int) -> None:
    h, ru, c, rh = room
    _step(numbers, weights, h[old, 0], ru[old], rh, c[old], h[new, 0])


@compiled
def _step_back(
    numbers: Numbers, transposed: Arrays, kept: Arrays, d_h: Floats, room: Arrays, gradients: Arrays
) -> None:
    """From the gradient `d_h` of the state after a frame to that of the state before it."""
    (h, ru, c), (rh, d_rh, d_c, d_ru) = kept, room
    d_ru_matrices, d_ru_stamps, d_ru_bias, d_c_matrices, d_c_stamps, d_c_bias = gradients
    channels = h.shape[2]
    for y in range(1, SIDE + 1):
        for x in range(1, SIDE + 1):
            for k in range(0, channels, WIDTH):
                at, u_at = (y, x, k), (y, x, channels + k)
                d_new, u, candidate, old = flushed(load(d_h, at)), load(ru, u_at), load(c, at), load(h, at)
                d_candidate = d_new * u * (1 - candidate * candidate)
                d_u = d_new * (candidate - old) * u * (1 - u)
                store(d_c, at, d_candidate)
                store(d_ru, u_at, d_u)
                add_to(d_c_bias, (k,), d_candidate)
                add_to(d_ru_bias, (channels + k,), d_u)
                store(d_h, at, d_new * (1 - u))
                store(rh, at, load(ru, at) * old)
                store(d_rh, at, 0)
    convolve_backward(rh, transposed[1], d_c, d_rh, d_c_matrices)
    _stamp(numbers, d_c_stamps, d_c, True)
    for y in range(1, SIDE + 1):
        for x in range(1, SIDE + 1):
            for k in range(0, channels, WIDTH):
                at = (y, x, k)
                r = load(ru, at)
                through_r = load(d_rh, at) * r
                d_r = through_r * load(h, at) * (1 - r)
                store(d_ru, at, d_r)
                add_to(d_ru_bias, (k,), d_r)
                add_to(d_h, at, through_r)
    convolve_backward(h, transposed[0], d_ru, d_h, d_ru_matrices)
    _stamp(numbers, d_ru_stamps, d_ru, True)


def _backward(numbers: Numbers, weights: Arrays, kept: Arrays, d_state: Floats, gradients: Arrays) -> None:
    h, ru, c, rh = kept
    transposed = tuple(matrices.swapaxes(1, 2).copy() for matrices in weights[::3])
    room = tuple(np.zeros_like(like) for like in (rh, rh, c[0], ru[0]))
    for t in reversed(range(len(numbers))):
        _step_back(numbers[t], transposed, (h[t, 0], ru[t], c[t]), d_state[0], room, gradients)


LOOP = Loop(_room, _forward, _backward)
"""Its weights are the `gate_weights` of r and u together, then those of c."""
