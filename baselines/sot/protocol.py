"""What single-object trackers, and the footage that they follow an object through, have in common."""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from baselines.observers.fingerprint import fingerprint

Box = NDArray[np.float64]  # left, top, width, height, in pixels
Frame = NDArray[np.uint8]  # (height, width, 3), RGB


class Footage(Protocol):
    """A video of one target: a benchmark's folder, or a generated scene. Frames are counted from 0."""

    @property
    def name(self) -> str: ...

    @property
    def boxes(self) -> NDArray[np.float64]:
        """The target's box in each frame, (N, 4). It means nothing where `visible` is false."""

    @property
    def visible(self) -> NDArray[np.bool_]:
        """Whether the target shows in each frame, (N,)."""

    def __len__(self) -> int: ...

    def frame(self, index: int, /) -> Frame:
        """Any one frame, in any order."""


class Tracker(ABC):
    """Follows one object from its box in the first frame."""

    name: str = "tracker"

    @abstractmethod
    def start(self, frame: Frame, box: Box) -> None:
        """Begin a video, forgetting everything of the last."""

    @abstractmethod
    def update(self, frame: Frame) -> Box | None:
        """The object's box in the next frame. None or NaN says that it is lost."""

    def identity(self) -> str:
        """Changes whenever the answers would, so that two trackers' results are never mixed in a folder."""
        return self._first_fingerprint

    @cached_property
    def _first_fingerprint(self) -> str:
        """Of its code and values. It is kept, because tracking changes the values."""
        return fingerprint(self)
