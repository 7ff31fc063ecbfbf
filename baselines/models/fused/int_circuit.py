"""The InT's loop. Names are those of its equations, and d_x is the gradient of x.

Its weights are four arrays, whose rows the constants below name:

    inputs (colours, 3, C)     what each colour adds: z, and Wa z and Wg z with their gates' biases
    matrices (4, in, out)      the 1×1 convolutions of the state
    kernels (2, 36, in, out)   the `point_matrices` of Wei and Wie
    vectors (9, C)             the per-channel parameters

The maps m and n are kept standardised, before their norms' scales and shifts.
"""

from functools import partial
from typing import Any

import numpy as np
from numba.extending import register_jitable

from baselines.compiling import compiled
from baselines.models.fused.lanes import WIDTH, add_to, flushed, load, sigmoid, softplus, store, tanh
from baselines.models.fused.norms import norm_backward, standardise
from baselines.models.fused.videos import Arrays, Loop, Numbers
from baselines.models.fused.winograd import PADDED, SIDE, Floats, convolve, convolve_backward, multiply

Z, TO_A, TO_G = range(3)
UA, UG, WH, UH = range(4)
WEI, WIE = range(2)
M_SCALE, M_SHIFT, N_SCALE, N_SHIFT, ALPHA, MU, KAPPA, GAMMA, H_BIAS = range(9)


@register_jitable(forceinline=True)
def _sp(x: Any, use_tanh: bool) -> Any:
    return tanh(x) if use_tanh else softplus(x)


@register_jitable(forceinline=True)
def _slope(x: Any, use_tanh: bool) -> Any:
    """The derivative of `_sp`."""
    return 1 - tanh(x) * tanh(x) if use_tanh else sigmoid(x)


@register_jitable(forceinline=True)
def _affine(x: Any, vectors: Floats, first: int, k: int) -> Any:
    """x times one of the vectors, plus the next."""
    return x * load(vectors, (first, k)) + load(vectors, (first + 1, k))


@register_jitable
def _pixels(x: Floats) -> Floats:
    """A map without its top and bottom border, as a stack of one matrix."""
    return x[1:-1].reshape((1, SIDE * PADDED, x.shape[2]))


@compiled
def _step(
    numbers: Numbers, weights: Arrays, use_tanh: bool, old: Floats, new: Floats, maps: Floats, gains: Floats
) -> None:
    inputs, matrices, kernels, vectors = weights
    i, e, new_i, new_e = old[0], old[1], new[0], new[1]
    a, g, h, m, n, attended = maps[0], maps[1], maps[2], maps[3], maps[4], maps[5]
    channels = i.shape[2]
    multiply(_pixels(e), matrices[UA : UA + 1], _pixels(a), False)
    for y in range(1, SIDE + 1):
        for x in range(1, SIDE + 1):
            for k in range(0, channels, WIDTH):
                at = (y, x, k)
                attention = sigmoid(load(a, at) + load(inputs, (numbers[y, x], TO_A, k)))
                store(a, at, attention)
                store(attended, at, attention * load(e, at))
    multiply(_pixels(i), matrices[UG : UG + 1], _pixels(g), False)
    multiply(_pixels(i), matrices[WH : WH + 1], _pixels(h), False)
    multiply(_pixels(attended), matrices[UH : UH + 1], _pixels(h), True)
    convolve(attended, kernels[WEI], m)
    standardise(m, gains[WEI])
    for y in range(1, SIDE + 1):
        # Two short loops keep the processor busier than one long chain of dependent steps.
        for x in range(1, SIDE + 1):
            for k in range(0, channels, WIDTH):
                at = (y, x, k)
                store(g, at, sigmoid(load(g, at) + load(inputs, (numbers[y, x], TO_G, k))))
                store(h, at, sigmoid(load(h, at) + load(vectors, (H_BIAS, k))))
        for x in range(1, SIDE + 1):
            for k in range(0, channels, WIDTH):
                at = (y, x, k)
                drive = _affine(load(m, at), vectors, M_SCALE, k) * _affine(load(i, at), vectors, ALPHA, k)
                store(n, at, load(inputs, (numbers[y, x], Z, k)) - _sp(drive, use_tanh))
        for x in range(1, SIDE + 1):
            for k in range(0, channels, WIDTH):
                at = (y, x, k)
                store(new_i, at, load(i, at) + load(g, at) * (_sp(load(n, at), use_tanh) - load(i, at)))
    convolve(new_i, kernels[WIE], n)
    standardise(n, gains[WIE])
    for y in range(1, SIDE + 1):
        for x in range(1, SIDE + 1):
            for k in range(0, channels, WIDTH):
                at = (y, x, k)
                drive = _affine(load(n, at), vectors, N_SCALE, k) * _affine(
                    load(new_i, at), vectors, KAPPA, k
                )
                store(new_e, at, load(e, at) + load(h, at) * (_sp(drive, use_tanh) - load(e, at)))


def _room(weights: Arrays, frames: int) -> Arrays:
    channels = weights[-1].shape[1]
    states = np.zeros((frames + 1, 2, PADDED, PADDED, channels), np.float32)
    maps = np.zeros((frames, 6, PADDED, PADDED, channels), np.float32)
    return states, maps, np.empty((frames, 2, channels), np.float32)


def _forward(use_tanh: bool, numbers: Numbers, weights: Arrays, room: Arrays, old: int, new: int) -> None:
    states, maps, gains = room
    _step(numbers, weights, use_tanh, states[old], states[new], maps[old], gains[old])


@register_jitable
def _project_back(
    x: Floats, transposed: Floats, which: int, d_out: Floats, d_x: Floats, d_matrices: Floats
) -> None:
    multiply(_pixels(d_out), transposed[which : which + 1], _pixels(d_x), True)
    multiply(_pixels(x).transpose((0, 2, 1)), _pixels(d_out), d_matrices[which : which + 1], True)


@compiled
def _step_back(
    numbers: Numbers,
    weights: Arrays,
    use_tanh: bool,
    kept: Arrays,
    d_state: Floats,
    room: Floats,
    found: Arrays,
) -> None:
    """From the gradient of the state after a frame to that before it. Matrices come transposed."""
    (inputs, matrices, kernels, vectors), (d_inputs, d_matrices, d_kernels, d_vectors) = weights, found
    old, new, maps, gains = kept
    i, e, new_i, d_i, d_e = old[0], old[1], new[0], d_state[0], d_state[1]
    a, g, h, m, n, attended = maps[0], maps[1], maps[2], maps[3], maps[4], maps[5]
    d_a, d_g, d_h, d_norm, d_attended = room[0], room[1], room[2], room[3], room[4]
    channels = i.shape[2]
    for y in range(1, SIDE + 1):
        for x in range(1, SIDE + 1):
            for k in range(0, channels, WIDTH):
                at = (y, x, k)
                normed = _affine(load(n, at), vectors, N_SCALE, k)
                factor = _affine(load(new_i, at), vectors, KAPPA, k)
                d_new, gate = flushed(load(d_e, at)), load(h, at)
                d_drive = d_new * gate * _slope(normed * factor, use_tanh)
                store(d_h, at, d_new * (_sp(normed * factor, use_tanh) - load(e, at)) * gate * (1 - gate))
                store(d_e, at, d_new * (1 - gate))
                store(d_norm, at, d_drive * factor)
                add_to(d_i, at, d_drive * normed * load(vectors, (KAPPA, k)))
                add_to(d_vectors, (KAPPA, k), d_drive * normed * load(new_i, at))
                add_to(d_vectors, (GAMMA, k), d_drive * normed)
                add_to(d_vectors, (H_BIAS, k), load(d_h, at))
    norm_backward(n, gains[WIE], vectors[N_SCALE], d_norm, d_vectors[N_SCALE:])
    convolve_backward(new_i, kernels[WIE], d_norm, d_i, d_kernels[WIE])
    for y in range(1, SIDE + 1):
        for x in range(1, SIDE + 1):
            for k in range(0, channels, WIDTH):
                at = (y, x, k)
                normed = _affine(load(m, at), vectors, M_SCALE, k)
                factor = _affine(load(i, at), vectors, ALPHA, k)
                inhibited = load(inputs, (numbers[y, x], Z, k)) - _sp(normed * factor, use_tanh)
                d_new, gate = flushed(load(d_i, at)), load(g, at)
                d_z = d_new * gate * _slope(inhibited, use_tanh)
                d_drive = (0 - d_z) * _slope(normed * factor, use_tanh)
                store(d_g, at, d_new * (_sp(inhibited, use_tanh) - load(i, at)) * gate * (1 - gate))
                store(d_i, at, d_new * (1 - gate) + d_drive * normed * load(vectors, (ALPHA, k)))
                store(d_norm, at, d_drive * factor)
                store(d_attended, at, 0)
                add_to(d_vectors, (ALPHA, k), d_drive * normed * load(i, at))
                add_to(d_vectors, (MU, k), d_drive * normed)
                add_to(d_inputs, (numbers[y, x], Z, k), d_z)
                add_to(d_inputs, (numbers[y, x], TO_G, k), load(d_g, at))
    norm_backward(m, gains[WEI], vectors[M_SCALE], d_norm, d_vectors[M_SCALE:])
    convolve_backward(attended, kernels[WEI], d_norm, d_attended, d_kernels[WEI])
    _project_back(attended, matrices, UH, d_h, d_attended, d_matrices)
    for y in range(1, SIDE + 1):
        for x in range(1, SIDE + 1):
            for k in range(0, channels, WIDTH):
                at = (y, x, k)
                store(d_a, at, load(d_attended, at) * load(attended, at) * (1 - load(a, at)))
                add_to(d_e, at, load(d_attended, at) * load(a, at))
                add_to(d_inputs, (numbers[y, x], TO_A, k), load(d_a, at))
    _project_back(e, matrices, UA, d_a, d_e, d_matrices)
    _project_back(i, matrices, UG, d_g, d_i, d_matrices)
    _project_back(i, matrices, WH, d_h, d_i, d_matrices)


def _backward(
    use_tanh: bool, numbers: Numbers, weights: Arrays, kept: Arrays, d_state: Floats, found: Arrays
) -> None:
    (inputs, matrices, kernels, vectors), (states, maps, gains) = weights, kept
    transposed = (inputs, matrices.swapaxes(-1, -2).copy(), kernels.swapaxes(-1, -2).copy(), vectors)
    room = np.zeros_like(maps[0])
    for t in reversed(range(len(numbers))):
        frame = (states[t], states[t + 1], maps[t], gains[t])
        _step_back(numbers[t], transposed, use_tanh, frame, d_state, room, found)


def loop(use_tanh: bool) -> Loop:
    """With softplus, or with the lesion that has tanh for it."""
    return Loop(_room, partial(_forward, use_tanh), partial(_backward, use_tanh))
