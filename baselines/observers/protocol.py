"""What every observer is: something that is shown videos and says how likely each one's answer is "yes"."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from baselines.observers.fingerprint import fingerprint
from pathtracker.formats.dataset import Dataset
from pathtracker.stimuli.render import Pixels
from pathtracker.support.errors import UserError
from pathtracker.support.progress import Advance

Result = TypeVar("Result")


class CannotAnswer(UserError):
    """The observer cannot take these videos, through no mistake. A benchmark counts them half right."""


@dataclass(frozen=True, eq=False)
class Shown:
    """Some videos of one dataset, without their labels or tracks."""

    videos: Pixels
    """(N, T, 32, 32, 3)."""
    ids: NDArray[np.str_]
    starts: NDArray[np.int32]
    """(N, targets, 2): the start markers' centres, as (row, column), from the top left."""
    goal: NDArray[np.int32]
    _results: dict[Callable[[Pixels], Any], Any] = field(default_factory=dict, init=False, repr=False)

    @property
    def start(self) -> NDArray[np.int32]:
        """(N, 2): the start marker of videos that have only one."""
        if self.starts.shape[1] > 1:
            raise UserError("These videos have several start markers: read `starts`, not `start`.")
        return self.starts[:, 0]

    def once(self, work: Callable[[Pixels], Result]) -> Result:
        """`work(videos)`, done once for all the observers that are shown these videos together."""
        if work not in self._results:
            self._results[work] = work(self.videos)
        return self._results[work]


class Observer(ABC):
    """Subclasses write `answer`, and override the rest as needed."""

    name: str
    """Its `observer` in trial tables."""

    def check(self, dataset: Dataset) -> None:  # noqa: B027
        """Raise CannotAnswer, or a UserError for a mistake, unless it accepts these videos.

        All datasets are checked before any is shown.
        """

    def announce(self, datasets: Sequence[Dataset]) -> str | None:
        """A line for the user before any work, such as its cost. It gets every dataset that it accepted."""
        return None

    def identity(self) -> str:
        """Text that changes whenever its answers could, so that stored ones are known to be its own.

        Ask before it checks or answers anything.
        """
        return fingerprint(self)

    def prepare(self, dataset: Dataset, advance: Advance) -> "Observer":
        """The observer that will answer `dataset`: itself, or one that is first fitted to its condition."""
        return self

    def videos_to_prepare(self, dataset: Dataset) -> int:
        """How many videos `prepare` works through, which sets its share of the progress."""
        return 0

    @abstractmethod
    def answer(self, shown: Shown) -> NDArray[np.floating[Any]]:
        """Each video's probability of "yes", (N,). NaN leaves a video unanswered."""

    def columns(self, dataset: Dataset) -> dict[str, Any]:
        """Further columns of the trial table, each one value or one for each video."""
        return {"model": self.name}
