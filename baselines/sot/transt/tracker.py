"""Following a target through a video: crop around the last box, and take the most confident token's box."""

import numpy as np
import torch
from torch import Tensor

from baselines.sot.perturbations import Perturbation
from baselines.sot.protocol import Box, Frame, Tracker
from baselines.sot.transt.circuit import Memory
from baselines.sot.transt.crops import Window, crop, mean_colour, window_around
from baselines.sot.transt.loading import load_transt
from baselines.sot.transt.network import Template
from baselines.training.devices import choose_device
from pathtracker.support.errors import UserError
from pathtracker.support.files import PathLike

WINDOW_INFLUENCE = 0.49  # the weight of a token's nearness to the last box, against its score
LEAST_SIDE = 10  # pixels


class TransTTracker(Tracker):
    """`source` is `transt`, `transt-int`, `transt-small`, `transt-int-small` or a run's folder.

    The first two need `weights`. A `perturbation` changes each search crop, as in the paper.
    """

    def __init__(
        self,
        source: PathLike,
        *,
        weights: PathLike | None = None,
        device: str | torch.device | None = None,
        perturbation: Perturbation | None = None,
    ) -> None:
        self.device, self.perturbation = choose_device(device), perturbation
        network, stored = load_transt(source, weights)
        self.network, self.size = network.to(self.device), network.size
        self.name = stored.run.name if stored.run and weights is None else str(source)
        self._fingerprint = stored.fingerprint()
        hanning = np.hanning(self.size.grid)
        self._nearness = torch.from_numpy(np.outer(hanning, hanning)).flatten().float().to(self.device)
        self._template: Template | None = None

    def identity(self) -> str:
        return f"transt {self._fingerprint} {self.perturbation or 'clean'}"

    @torch.inference_mode()
    def start(self, frame: Frame, box: Box) -> None:
        self._template, box = None, np.array(box, float)
        _check(frame)
        if box.shape != (4,) or not np.isfinite(box).all() or (box[2:] <= 0).any():
            raise UserError(f"A box is left, top, width and height, with sides above 0, not {box.tolist()}.")
        if (box[2:] > 2 * max(frame.shape)).any():
            raise UserError(f"The box {box.tolist()} is far larger than its frame.")
        self._box, self._fill = box, mean_colour(frame)
        window = window_around(box, self.size.template_reach)
        pixels = self._crop(frame, window, self.size.template_pixels)
        self._template = self.network.template(self._tensor(pixels), self._tensor(window.fractions(box)))
        self._memory = self._first_memory(frame)
        if self.perturbation:
            self.perturbation.start(frame)

    @torch.inference_mode()
    def update(self, frame: Frame) -> Box:
        if self._template is None:
            raise UserError("Call start(frame, box) before update(frame).")
        _check(frame)
        window = window_around(self._box, self.size.search_reach)
        pixels = self._crop(frame, window, self.size.search_pixels)
        if self.perturbation:
            pixels = self.perturbation(pixels)
        guess, self._memory = self.network(
            self._template, self.network.see(self._tensor(pixels)), self._memory
        )
        best = guess.scores()[0].lerp(self._nearness, WINDOW_INFLUENCE).argmax()
        offset, sides = (guess.boxes[0, best].cpu().numpy().astype(float) * window.width).reshape(2, 2)

        # The authors measure from the last box, although the crop began at a whole pixel.
        origin = window[:2] if self.size.exact_crops else self._box[:2] + (self._box[2:] - window.width) / 2
        image = np.array(frame.shape[1::-1])
        centre, sides = (offset + origin).clip(0, image), np.maximum(np.minimum(sides, image), LEAST_SIDE)
        self._box = np.concatenate([centre - sides / 2, sides])
        return self._box.copy()

    def _first_memory(self, frame: Frame) -> Memory | None:
        """From a mask of the first box, cut as the first search crop will be."""
        if not self.network.circuit:
            return None
        left, top, width, height = self._box.astype(int)
        mask = np.zeros((*frame.shape[:2], 1), np.uint8)
        mask[max(top, 0) : max(top + height, 0), max(left, 0) : max(left + width, 0)] = 255
        window = window_around(self._box, self.size.search_reach)
        mask = crop(mask, window, self.size.search_pixels, np.zeros(1, np.uint8), self.size.exact_crops)
        return self.network.circuit.start(self._tensor(mask[..., 0] / 255))

    def _crop(self, frame: Frame, window: Window, pixels: int) -> np.ndarray:
        return crop(frame, window, pixels, self._fill, self.size.exact_crops) / np.float32(255)

    def _tensor(self, values: np.ndarray) -> Tensor:
        """A batch of one."""
        return torch.from_numpy(values)[None].float().to(self.device)


def _check(frame: Frame) -> None:
    if frame.dtype != np.uint8 or frame.ndim != 3 or frame.shape[2] != 3:
        raise UserError(f"A frame is uint8 (height, width, 3) RGB, not {frame.dtype} {frame.shape}.")
