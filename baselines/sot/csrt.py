"""OpenCV's CSRT (Lukežič et al. 2017), a correlation filter that needs no training."""

from typing import Any

import numpy as np

from baselines.sot.box_files import box_text
from baselines.sot.opencv import REPAIR, cv2
from baselines.sot.protocol import Box, Frame, Tracker
from pathtracker.support.errors import UserError

SMALLEST = 3  # pixels each way


class Csrt(Tracker):
    """With OpenCV's default settings."""

    name = "csrt"

    def __init__(self) -> None:
        self._make: Any = getattr(cv2, "TrackerCSRT", None)
        if self._make is None:
            raise UserError(
                "This OpenCV has no CSRT. Only its contrib wheels do, and any other OpenCV wheel, such as "
                f"the one that comes with trackeval, overwrites them. Run: {REPAIR}"
            )

    def start(self, frame: Frame, box: Box) -> None:
        self._tracker = self._make.create()
        # OpenCV takes whole pixels, and fails on a box that is tiny or mostly outside the frame.
        sides = np.array(frame.shape[1::-1])
        corner, size = np.rint(box).astype(int).reshape(2, 2)
        first = corner.clip(0, sides - SMALLEST)
        last = (corner + size).clip(first + SMALLEST, sides)
        try:
            self._tracker.init(_bgr(frame), (*first.tolist(), *(last - first).tolist()))
        except cv2.error as error:
            raise UserError(f"CSRT cannot start from the box {box_text(box)}. Is it too thin?") from error

    def update(self, frame: Frame) -> Box | None:
        found, box = self._tracker.update(_bgr(frame))
        return np.array(box, float) if found else None

    def identity(self) -> str:
        return f"csrt of OpenCV {cv2.__version__}"


def _bgr(frame: Frame) -> Frame:
    return np.asarray(cv2.cvtColor(frame, cv2.COLOR_RGB2BGR))
