"""What scoring needs to know of a sequence."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from baselines.sot.geometry import Floats, Size, upright
from baselines.sot.protocol import Footage


@dataclass(frozen=True)
class Truth:
    name: str
    shapes: Floats  # (N, 4) boxes, or VOT's (N, 8) corners; NaN in frames that have none
    absent: NDArray[np.bool_]  # by the benchmark's own flags
    size: Size | None  # None if neither the images nor a file give it
    rules: str = "otb"  # one of `measures.RULES`
    is_generated: bool = False  # Then scenes with other settings have the same name.

    @classmethod
    def of(cls, footage: Footage) -> "Truth":
        height, width, _ = footage.frame(0).shape
        return cls(footage.name, np.asarray(footage.boxes, float), ~footage.visible, (width, height))

    @property
    def boxes(self) -> Floats:
        return upright(self.shapes)

    def __len__(self) -> int:
        return len(self.shapes)
