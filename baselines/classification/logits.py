"""From stored pixels to a network's logits."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from baselines.models.colours import mark_pure, pixels_are_pure
from baselines.training.devices import to_device
from pathtracker.stimuli.render import Pixels
from pathtracker.support.errors import UserError

FRAMES_AT_ONCE = {"cpu": 1024, "cuda": 16384, "mps": 2048}
"""On a CPU a larger batch only leaves the cache."""


def as_input(videos: Tensor, pure: bool = False) -> Tensor:
    """uint8 (B, T, H, W, 3) as float32 (B, 3, T, H, W) in 0-1: a view of channels-last memory.

    `pure` vouches that every value is 0 or 255, which speeds up a recurrent network on a GPU.
    """
    inputs = (videos / 255).permute(0, 4, 1, 2, 3)
    if pure:
        mark_pure(inputs)
    return inputs


def videos_at_once(frames: int, device: torch.device) -> int:
    """A good batch size for scoring."""
    return max(1, FRAMES_AT_ONCE[device.type] // frames)


class Logits:
    """A network in eval mode as a function of stored videos, in pieces that fit the device."""

    def __init__(self, model: nn.Module, device: torch.device, at_once: int) -> None:
        self._model: Callable[[Tensor], Tensor] = model
        self._device, self.at_once = device, at_once

    @torch.no_grad()
    def __call__(self, videos: Pixels) -> Tensor:
        """Logits (N,) on the device."""
        pixels = torch.from_numpy(videos)
        pure = self._device.type != "cpu" and pixels_are_pure(pixels)  # On a CPU the network can look itself.
        pixels = to_device(pixels, self._device)
        while True:
            try:
                parts = pixels.split(self.at_once)
                return torch.cat([self._model(as_input(part, pure)).float() for part in parts])
            except torch.OutOfMemoryError as error:
                if self.at_once == 1:
                    raise UserError(f"One video does not fit in the memory of {self._device}.") from error
            self.at_once //= 2
