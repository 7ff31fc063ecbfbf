"""OpenCV's CSRT (Lukežič et al. 2017), a correlation filter that needs no training."""

from typing import Any

import numpy as np

from baselines.sot.opencv import cv2
from baselines.sot.protocol import Box, Frame, Tracker
from pathtracker.support.errors import UserError

# OpenCV's four wheels install the same files, and the one installed last wins.
REPAIR = "pip install --force-reinstall --no-deps opencv-contrib-python-headless"
SMALLEST = 3  # pixels each way


class Csrt(Tracker):
    """With OpenCV's default settings. Where it reports the object lost, the box stays where it was."""

    name = "csrt"

    def __init__(self) -> None:
        self._make: Any = getattr(cv2, "TrackerCSRT", None)
        if self._make is None:
            raise UserError(
                "This OpenCV has no CSRT. Only its contrib wheels do, and any other OpenCV wheel, such as "
                f"the one that comes with trackeval, overwrites them. Run: {REPAIR}"
            )

    def start(self, frame: Frame, box: Box) -> None:
        self._box = np.array(box, float)
        self._tracker = self._make.create()
        # OpenCV takes whole pixels, and fails on a box that is tiny or mostly outside the frame.
        sides = np.array(frame.shape[1::-1])
        corner, size = np.rint(self._box).astype(int).reshape(2, 2)
        first = corner.clip(0, sides - SMALLEST)
        last = (corner + size).clip(first + SMALLEST, sides)
        try:
            self._tracker.init(_bgr(frame), (*first.tolist(), *(last - first).tolist()))
        except cv2.error as error:
            raise UserError(f"CSRT cannot start from the box {self._box.tolist()}: {error}") from error

    def update(self, frame: Frame) -> Box:
        found, box = self._tracker.update(_bgr(frame))
        if found:
            self._box = np.array(box, float)
        return self._box.copy()

    def identity(self) -> str:
        return f"csrt of OpenCV {cv2.__version__}"


def _bgr(frame: Frame) -> Frame:
    return np.asarray(cv2.cvtColor(frame, cv2.COLOR_RGB2BGR))
