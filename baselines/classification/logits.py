"""From stored pixels to a network's logits."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from baselines.training.devices import to_device
from pathtracker.stimuli.render import Pixels
from pathtracker.support.errors import UserError

FRAMES_AT_ONCE = {"cpu": 1024, "cuda": 16384, "mps": 2048}
"""On a CPU a larger batch only leaves the cache."""


def as_input(videos: Tensor) -> Tensor:
    """uint8 (B, T, H, W, 3) as float32 (B, 3, T, H, W) in 0-1: a view of channels-last memory."""
    return (videos / 255).permute(0, 4, 1, 2, 3)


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
        pixels = to_device(torch.from_numpy(videos), self._device)
        while True:
            try:
                return torch.cat([self._model(as_input(part)).float() for part in pixels.split(self.at_once)])
            except torch.OutOfMemoryError as error:
                if self.at_once == 1:
                    raise UserError(f"One video does not fit in the memory of {self._device}.") from error
            self.at_once //= 2
