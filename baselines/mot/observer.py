"""A trained MO3TR as an observer of PathTracker videos."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from baselines.mot.mo3tr.inference import track
from baselines.mot.mo3tr.network import MO3TR
from baselines.mot.mo3tr.training import load_mo3tr
from baselines.mot.rows import Rows
from baselines.mot.scenes import paint
from baselines.mot.tracking import PIXELS_AT_ONCE
from baselines.observers.protocol import Shown
from baselines.observers.trained import TrainedObserver
from baselines.runs.folder import Run
from baselines.trackers.pixels import Sighting, sightings
from baselines.trackers.readable import refuse_unfollowable
from pathtracker.formats.dataset import Dataset
from pathtracker.stimuli.settings import SIZE
from pathtracker.support.progress import Advance

QUERIES = 32  # predicted initiation queries, at least; the paper's videos have up to 27 dots


class Mo3trObserver(TrainedObserver):
    """Its answers are 0 or 1."""

    def __init__(self, run: Run, device: str | None) -> None:
        super().__init__(run)
        self._network = load_mo3tr(run.folder, device)
        self._trained_queries = self._network.size.queries
        self._make_room_for(QUERIES)

    def _make_room_for(self, dots: int) -> None:
        """A dot can be found in the first frame only if an initiation query is left for it."""
        if self._network.size.piq:
            queries = max(QUERIES, self._trained_queries, dots)
            self._network.size = replace(self._network.size, queries=queries)

    def check(self, dataset: Dataset) -> None:
        super().check(dataset)
        refuse_unfollowable(dataset)

    def prepare(self, dataset: Dataset, advance: Advance) -> "Mo3trObserver":
        self._make_room_for(dataset.targets + (dataset.distractors or 0))
        return self

    def answer(self, shown: Shown) -> np.ndarray:
        return answer(self._network, shown.videos)


def answer(network: MO3TR, videos: np.ndarray) -> np.ndarray:
    """1 where one track is nearest a start in the first frame and the goal in the last, or else 0.

    The network has seen neither single pixels nor markers. So each dot is redrawn as one of its objects, on
    a canvas of the size that it was trained on.
    """
    side, object_size = network.size.image_size, network.size.object_size
    count, answers = max(1, PIXELS_AT_ONCE // side**2), []
    for first in range(0, len(videos), count):
        seen = sightings(np.ascontiguousarray(videos[first : first + count]))
        tracks = track(network, _redrawn(seen, side, object_size), [(SIZE, SIZE)] * len(seen))
        for one, rows in zip(seen, tracks, strict=True):
            in_goal = _nearest(rows, len(one.lit), one.goal)
            answers.append(in_goal != 0 and in_goal in [_nearest(rows, 1, start) for start in one.starts])
    return np.array(answers, float)


def _redrawn(seen: list[Sighting], side: int, object_size: float) -> Iterator[np.ndarray]:
    clear = np.zeros((side, side), bool)
    for frames in zip(*(one.lit for one in seen), strict=True):
        dots = ((np.argwhere(lit)[None].astype(np.float32) + 0.5) * (side / SIZE) for lit in frames)
        yield np.concatenate([paint(centres, object_size, clear) for centres in dots])


def _nearest(tracks: Rows, frame: int, marker: np.ndarray) -> int:
    here = tracks.between(frame, frame)
    offsets = here.boxes[:, :2] + here.boxes[:, 2:] / 2 - (marker[::-1] + 0.5)
    return int(here.ids[np.hypot(*offsets.T).argmin()]) if len(here) else 0
