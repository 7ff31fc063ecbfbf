"""Cutting the square around a box out of a frame."""

import math
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn import functional

from baselines.sot.protocol import Box, Frame

MOST_AVERAGED = 4  # pixels along a side for each one of a smooth crop; more are skipped


class Window(NamedTuple):
    """A rectangle of whole pixels, which may reach beyond the frame."""

    left: int
    top: int
    width: int
    height: int

    def fractions(self, box: Box) -> NDArray[np.float64]:
        """A box in pixels, as the network sees it in this window's crop."""
        sides = np.array([self.width, self.height])
        return np.concatenate([(box[:2] + box[2:] / 2 - [self.left, self.top]) / sides, box[2:] / sides])


def window_around(box: Box, reach: float, stretch: float = 1.0) -> Window:
    """The paper's square. Training may `stretch` it: its width is multiplied, and its height divided."""
    left, top, width, height = box
    margin = (reach - 1) * (width + height) / 2
    side = math.sqrt((width + margin) * (height + margin))
    across, down = math.ceil(side * stretch), math.ceil(side / stretch)
    return Window(
        math.floor(left + (width - across) / 2), math.floor(top + (height - down) / 2), across, down
    )


def mean_colour(frame: Frame) -> NDArray[np.uint8]:
    """What lies beyond the frame's edges."""
    # Summing whole rows first is many times faster than a mean over two axes.
    total = frame.sum(0, dtype=np.uint32).sum(0, dtype=np.uint64)
    return (total // (frame.shape[0] * frame.shape[1])).astype(np.uint8)


def crop(frame: Frame, window: Window, pixels: int, fill: NDArray[np.uint8], smooth: bool) -> Frame:
    """The window at (pixels, pixels), resized bilinearly. `smooth` averages where that would skip pixels."""
    if smooth and (step := min(window.width, window.height) // (MOST_AVERAGED * pixels)) > 1:
        frame, window = frame[::step, ::step], Window(*(round(value / step) for value in window))
    left, top, width, height = window
    part = frame[max(top, 0) : max(top + height, 0), max(left, 0) : max(left + width, 0)]
    canvas = np.empty((height, width, frame.shape[2]), np.uint8)
    if part.shape != canvas.shape:
        canvas[:] = np.tile(fill, (width, 1))
    canvas[max(-top, 0) :, max(-left, 0) :][: part.shape[0], : part.shape[1]] = part
    image = torch.from_numpy(canvas)[None].permute(0, 3, 1, 2)
    resized = functional.interpolate(image, (pixels, pixels), mode="bilinear", antialias=smooth)
    return resized[0].permute(1, 2, 0).numpy()
