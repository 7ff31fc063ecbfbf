"""Taking a tracker through one video, a frame at a time."""

from collections.abc import Iterable, Iterator
from time import perf_counter
from typing import NamedTuple

import numpy as np

from baselines.sot.box_files import FAILED, FARTHEST, LAYOUT, SKIPPED, STARTED, TRACKED, box_text
from baselines.sot.geometry import Floats, has_area, overlap, polygon_overlap
from baselines.sot.protocol import Box, Footage, Frame, Tracker
from baselines.sot.truth import Truth
from pathtracker.support.errors import UserError
from pathtracker.support.threads import map_ahead

RESTART_AFTER = 5  # frames, in VOT's protocol


class Step(NamedTuple):
    box: Box
    seconds: float  # in the tracker, without reading the frame
    event: int = TRACKED
    is_lost: bool = False  # Then the box is the last one that the tracker gave.


def follow(tracker: Tracker, footage: Footage) -> Floats:
    """The tracker's (N, 4) boxes, when it is started on the first true one."""
    return np.array([step.box for step in steps(tracker, frames_of(footage), footage.boxes[0], footage.name)])


def frames_of(footage: Footage) -> Iterator[Frame]:
    """The frames in order. The next is read while this one is tracked."""
    return map_ahead(footage.frame, range(len(footage)), workers=1)


def check_start(box: Box, frame: Frame, name: str) -> None:
    height, width, _ = frame.shape
    if not has_area(box) or not overlap(box[None], np.array([[0.0, 0, width, height]]))[0]:
        raise UserError(
            f"The first box of {name}, {box_text(box)}, covers nothing of its {width} × {height} frame. "
            f"A box is {LAYOUT}."
        )


def steps(tracker: Tracker, frames: Iterable[Frame], box: Box, name: str) -> Iterator[Step]:
    """One pass: the tracker is started once, and never corrected."""
    for index, frame in enumerate(frames):
        if index:
            step = _update(tracker, frame, box, f"frame {index + 1:,} of {name}")
        else:
            check_start(box, frame, name)
            step = _start(tracker, frame, box)
        box = step.box
        yield step


def steps_with_restarts(tracker: Tracker, frames: Iterable[Frame], truth: Truth) -> Iterator[Step]:
    """VOT's protocol: a box that misses the target is a failure, and the tracker starts again soon after."""
    boxes = truth.boxes
    visible = has_area(boxes) & ~truth.absent
    visible[0] = True
    box = boxes[0]
    next_start: int | None = 0
    for index, frame in enumerate(frames):
        if next_start is None:
            step = _update(tracker, frame, box, f"frame {index + 1:,} of {truth.name}")
            if visible[index] and not polygon_overlap(step.box, truth.shapes[index], truth.size):
                step, next_start = step._replace(event=FAILED), index + RESTART_AFTER
        elif index >= next_start and visible[index]:
            step, next_start = _start(tracker, frame, boxes[index])._replace(event=STARTED), None
        else:
            step = Step(box, np.nan, SKIPPED)
        box = step.box
        yield step


def _start(tracker: Tracker, frame: Frame, box: Box) -> Step:
    began = perf_counter()
    tracker.start(frame, np.array(box, float))  # A copy, which the tracker may move.
    return Step(box, perf_counter() - began)


def _update(tracker: Tracker, frame: Frame, last: Box, where: str) -> Step:
    """A tracker that has lost the target may answer None or NaN. Servers want a box, so its last stands."""
    began = perf_counter()
    answer = tracker.update(frame)
    seconds = perf_counter() - began
    try:
        box = np.full(4, np.nan) if answer is None else np.asarray(answer, float).reshape(4).copy()
    except (TypeError, ValueError):
        box = np.full(4, np.inf)
    if np.isnan(box).any():
        return Step(last, seconds, is_lost=True)
    if np.abs(box).max() > FARTHEST or (box[2:] < 0).any():
        raise UserError(
            f"{tracker.name} answered {answer!r:.80} in {where}. A box is four numbers: {LAYOUT}."
        )
    return Step(box, seconds)
