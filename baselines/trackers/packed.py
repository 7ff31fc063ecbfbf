"""Frames with one bit for each pixel, and the dots' speed as read from them."""

import numpy as np

from pathtracker.stimuli.settings import SIZE

USUAL_STEP = 0.385  # Mean rows plus columns moved per frame at speed 1.
ROAMED = 0.8  # The share of the frame that the dots spread over.


def pack(masks: np.ndarray) -> np.ndarray:
    """Frames of lit pixels, bool (..., 32, 32), as uint32 (..., 32): bit c of a row is column c."""
    return np.packbits(masks.reshape(*masks.shape[:-2], -1), axis=-1, bitorder="little").view("<u4")


def estimate_speed(frames: np.ndarray, bars: np.ndarray | None = None) -> np.ndarray:
    """The dots' speed as a multiple of the usual one, (...), in packed videos (..., T, 32).

    A dot that has moved more than r pixels finds none within r in the next frame, unless another is there.
    Dots near the packed `bars` (..., 32) are left out, since one that goes under would seem to have jumped.
    """
    before, near = frames[..., :-1, :], frames[..., 1:, :]
    vacant = 1 - np.maximum(_count(before), 1) / (frames.shape[-2] * SIZE * SIZE * ROAMED)
    if bars is not None:
        before = before & ~_wider(_wider(bars))[..., None, :]
    dots = np.maximum(_count(before), 1)
    step, beyond = np.zeros(dots.shape), np.ones(dots.shape)
    for radius in range(4):
        pixels_within = 2 * radius * (radius + 1) + 1
        beyond = np.minimum(beyond, _count(before & ~near) / dots / vacant**pixels_within)
        step += beyond
        near = _wider(near)
    return np.clip(step / USUAL_STEP, 0.4, 5)


def _wider(frames: np.ndarray) -> np.ndarray:
    """Packed frames with the four neighbours of each lit pixel lit too."""
    wider = frames | frames << 1 | frames >> 1
    wider[..., 1:] |= frames[..., :-1]
    wider[..., :-1] |= frames[..., 1:]
    return wider


def _count(frames: np.ndarray) -> np.ndarray:
    return np.bitwise_count(frames).sum(axis=(-2, -1))
