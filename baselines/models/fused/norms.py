"""The InT's norm on one map (34, 34, channels), less its scale and shift, in place."""

from baselines.compiling import compiled
from baselines.models.fused.lanes import WIDTH, add_to, load, store
from baselines.models.fused.winograd import SIDE, Floats
from baselines.models.recurrent_ops import NORM_EPS

_PIXELS = SIDE * SIDE


@compiled
def standardise(x: Floats, gain: Floats) -> None:
    """Give each channel a mean of 0 and a variance of 1. `gain` receives what each was multiplied by."""
    for k in range(0, x.shape[2], WIDTH):
        # Both moments in one pass. Measuring from one typical pixel keeps their difference accurate.
        typical = load(x, (SIDE // 2, SIDE // 2, k))
        total = squares = typical * 0
        for row in range(1, SIDE + 1):
            row_total = row_squares = typical * 0
            for column in range(1, SIDE + 1):
                value = load(x, (row, column, k)) - typical
                row_total, row_squares = row_total + value, row_squares + value * value
            total, squares = total + row_total, squares + row_squares
        centre = total / _PIXELS
        store(gain, (k,), squares / _PIXELS - centre * centre)
        for channel in range(k, k + WIDTH):
            gain[channel] = (max(gain[channel], 0) + NORM_EPS) ** -0.5
        mean, factor = typical + centre, load(gain, (k,))
        for row in range(1, SIDE + 1):
            for column in range(1, SIDE + 1):
                store(x, (row, column, k), (load(x, (row, column, k)) - mean) * factor)


@compiled
def norm_backward(standard: Floats, gain: Floats, scale: Floats, d: Floats, d_affine: Floats) -> None:
    """Turn `d` from the gradient of scale · standard + shift into that of the map before `standardise`.

    Those of the scale and the shift are added to the two rows of `d_affine`.
    """
    for k in range(0, d.shape[2], WIDTH):
        factor = load(gain, (k,)) * load(scale, (k,))
        d_scale = d_shift = factor * 0
        for row in range(1, SIDE + 1):
            for column in range(1, SIDE + 1):
                at = (row, column, k)
                d_scale, d_shift = d_scale + load(d, at) * load(standard, at), d_shift + load(d, at)
        add_to(d_affine, (0, k), d_scale)
        add_to(d_affine, (1, k), d_shift)
        slope, mean = d_scale / _PIXELS, d_shift / _PIXELS
        for row in range(1, SIDE + 1):
            for column in range(1, SIDE + 1):
                at = (row, column, k)
                store(d, at, factor * (load(d, at) - mean - slope * load(standard, at)))
