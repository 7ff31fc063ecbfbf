"""What every observer is: something that is shown videos and says how likely each one's answer is "yes"."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pathtracker.formats.dataset import Dataset
from pathtracker.stimuli.render import Pixels


@dataclass(frozen=True, eq=False)
class Shown:
    """Some videos of one dataset, without their labels or tracks."""

    videos: Pixels
    """(N, T, 32, 32, 3)."""
    ids: NDArray[np.str_]
    start: NDArray[np.int32]
    """(N, 2): the start marker's centre, as (row, column)."""
    goal: NDArray[np.int32]


class Observer(ABC):
    """Subclasses write `answer`, and override the rest as needed."""

    name: str
    """Its `observer` in trial tables."""

    def check(self, dataset: Dataset) -> None:  # noqa: B027
        """Raise a UserError unless it accepts these videos. All datasets are checked before any is shown."""

    @abstractmethod
    def answer(self, shown: Shown) -> NDArray[np.floating[Any]]:
        """Each video's probability of "yes", (N,). NaN leaves a video unanswered."""

    def columns(self, dataset: Dataset) -> dict[str, Any]:
        """Further columns of the trial table, each one value or one for each video."""
        return {"model": self.name}
