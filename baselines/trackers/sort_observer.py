"""SORT as an observer of PathTracker videos, with the paper's settings, read by track id."""

import numpy as np

from baselines.trackers.pixels import Sighting
from baselines.trackers.sort import sort

BOX = 2.0  # Each lit pixel is the centre of a square this wide.


def score(seen: Sighting) -> float:
    """1 if one track is nearest a start in the first frame and the goal in the last, or else 0."""
    length = len(seen.lit)
    frame, row, column = np.unravel_index(np.flatnonzero(seen.lit), seen.lit.shape)
    boxes = np.full((len(frame), 4), BOX)
    boxes[:, 0], boxes[:, 1] = column - BOX / 2, row - BOX / 2
    frames, ids, boxes = sort(frame + 1, boxes, max_age=length, min_hits=1, iou_threshold=0)

    def nearest(number: int, marker: np.ndarray) -> int:
        here = slice(*frames.searchsorted([number, number + 1]))
        offsets = boxes[here, :2] + boxes[here, 2:] / 2 - marker[::-1]
        return ids[here][np.hypot(*offsets.T).argmin()] if len(offsets) else 0

    in_goal = nearest(length, seen.goal)
    return float(in_goal != 0 and in_goal in [nearest(1, start) for start in seen.starts])
