"""Any single-object tracker as an observer of PathTracker videos."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from baselines.observers.plain import answers_of_tracks
from baselines.observers.protocol import Observer, Shown
from baselines.observers.trained import TrainedObserver
from baselines.runs.folder import Run
from baselines.sot.following import steps
from baselines.sot.protocol import Frame, Tracker
from baselines.sot.registry import find_tracker
from baselines.sot.user_trackers import UsersTracker, is_built_in
from baselines.trackers.readable import refuse_unreadable, ring_mask
from pathtracker.formats.dataset import Dataset
from pathtracker.stimuli.reading import dot_mask
from pathtracker.stimuli.render import BLUE, RED, Pixels
from pathtracker.support.files import PathLike

ENLARGEMENT = 8
BOX = 2  # The first box's side, in the video's pixels, as SORT gives a dot.
TRAINED_ON = {"csrt": "nothing", "sam2": "natural images and video"}


class BoxObserver(Observer):
    """Starts the tracker on each start marker's dot, and says "yes" if a box's centre ends in the goal."""

    def __init__(self, tracker: Tracker, trained_on: str | None = None) -> None:
        self.tracker, self.name, self.trained_on = tracker, tracker.name, trained_on

    def check(self, dataset: Dataset) -> None:
        refuse_unreadable(dataset)

    def announce(self, datasets: Sequence[Dataset]) -> str:
        frames = sum(len(dataset) * dataset.frames * dataset.targets for dataset in datasets)
        return f"{self.name} will track through {frames:,} enlarged frames, one at a time."

    def identity(self) -> str:
        return self.tracker.identity()

    def answer(self, shown: Shown) -> np.ndarray:
        ends = []
        for video, starts, goal in zip(shown.videos, shown.starts, shown.goal, strict=True):
            plain = _without_markers(video, [*starts, goal])
            ends.append([self._follow(plain, start) for start in starts])
        return answers_of_tracks(np.array(ends), shown.goal, shown.videos[:, -1])

    def columns(self, dataset: Dataset) -> dict[str, Any]:
        return {"model": self.name, "trained_on": self.trained_on}

    def _follow(self, video: Pixels, start: np.ndarray) -> np.ndarray:
        """Where the dot at `start` ends. Both are (row, column) in the video's pixels."""
        box = ENLARGEMENT * np.array([*(start[::-1] + 0.5 - BOX / 2), BOX, BOX])
        *_, last = steps(self.tracker, map(_enlarged, video), box, "an enlarged video")
        return (last.box[:2] + last.box[2:] / 2)[::-1] / ENLARGEMENT


class RunObserver(BoxObserver, TrainedObserver):
    """A run from `sot train`. It has seen no PathTracker video, so none is refused as seen."""

    def __init__(self, run: Run, device: str | None) -> None:
        BoxObserver.__init__(self, find_tracker(run.folder, device=device))
        TrainedObserver.__init__(self, run)

    def columns(self, dataset: Dataset) -> dict[str, Any]:
        on_scenes = "scenes" in self.run.settings
        trained_on = "generated scenes" if on_scenes else "sequences of video"
        return TrainedObserver.columns(self, dataset) | {"trained_on": trained_on}


def as_box_observer(model: Any, name: str) -> BoxObserver:
    """A user's object with `start` and `update`, or a tracker that `find_tracker` gave them."""
    tracker = model if is_built_in(model) else UsersTracker(model, name)
    return BoxObserver(tracker, getattr(model, "trained_on", None))


def named_observer(name: str, weights: PathLike | None, device: str | None) -> BoxObserver:
    """One of the built-in trackers."""
    trained_on = TRAINED_ON.get(name) if weights is None else None
    return BoxObserver(find_tracker(name, weights=weights, device=device), trained_on)


def _without_markers(video: Pixels, centres: list[np.ndarray]) -> Pixels:
    """The first box lies on a marker, which stays put, and a tracker would rightly stay with it."""
    painted = ring_mask(centres) & ((video[..., RED] | video[..., BLUE]) > 127) & ~dot_mask(video)
    return np.where(painted[..., None], 0, video)


def _enlarged(frame: Pixels) -> Frame:
    return frame.repeat(ENLARGEMENT, 1).repeat(ENLARGEMENT, 0)
