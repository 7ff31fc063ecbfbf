"""Refusing files that are well formed, yet would give a score that means nothing.

The official code scores these in silence, or gives a MOTA of 0 or of minus several hundred.
"""

import numpy as np

from baselines.mot.rows import PEDESTRIAN, Rows
from pathtracker.support.errors import UserError
from pathtracker.support.wording import listed

MOST_PAST_THE_TRUTH = 0.1
"""The share of a tracker's boxes that may come after the last true one, if the length is unknown."""
FEWEST_TO_TELL = 5
"""In fewer boxes than this, a pattern may be chance."""


def refuse_unscored(truth: Rows, source: object) -> None:
    """Stop unless the ground truth holds a box that counts."""
    pedestrians = truth[truth.classes == PEDESTRIAN]
    if not len(truth):
        problem = "holds no boxes"
    elif not len(pedestrians):
        classes = listed(np.unique(truth.classes))
        problem = f"holds only boxes of class {classes}, and class 1 alone is scored (the eighth column)"
    elif not pedestrians.confidence.any():
        problem = "marks every box of class 1 as not scored, by a 0 in the seventh column"
    elif not len(truth.scored()):
        problem = "holds no scored box with an area"
    else:
        return
    raise UserError(f"{source} {problem}, so no score is defined.")


def refuse_corners(rows: Rows, source: object) -> None:
    """Stop if the sizes are the right and bottom edges: they exceed the near ones, and move with them."""
    left, top, width, height = rows.boxes.T
    if len(rows) < FEWEST_TO_TELL or (width <= left).any() or (height <= top).any():
        return
    if (width - left).std() < width.std() / 2:
        raise UserError(f"{source} holds boxes as two corners. They must be left, top, width, height.")


def refuse_other_units(truth: Rows, tracks: Rows, truth_source: object, source: object) -> None:
    """Stop if one file is in pixels and the other in shares of the image."""
    if not len(tracks):
        return
    for small, large, name in ((tracks, truth, source), (truth, tracks, truth_source)):
        if small.boxes[:, 2:].max() <= 1 and np.abs(small.boxes).max() < 2 < np.median(large.boxes[:, 2:]):
            raise UserError(
                f"{name} holds boxes as shares of the image, from 0 to 1. They must be in pixels."
            )


def refuse_other_frames(truth: Rows, tracks: Rows, source: object) -> None:
    """For a sequence of unknown length, stop if the tracks run on well past the ground truth."""
    if len(tracks) and (tracks.frames > truth.frames[-1]).mean() > MOST_PAST_THE_TRUTH:
        raise UserError(
            f"{source} runs to frame {tracks.frames[-1]:,}, but the truth ends at {truth.frames[-1]:,}. "
            "If the later frames are annotated and truly empty, give seqLength in the sequence's seqinfo.ini."
        )


def refuse_invisible(tracks: Rows, width: float | None, height: float | None, source: object) -> None:
    """Stop if no box has an area, or if most lie beyond the image, where its size is known."""
    if len(tracks) < FEWEST_TO_TELL:
        return
    if not tracks.boxes[:, 2:].all(axis=1).any():
        raise UserError(f"{source} holds no box with an area. They must be left, top, width, height.")
    if width and height and (tracks.boxes[:, :2] >= (width, height)).any(axis=1).mean() > 0.5:
        raise UserError(
            f"Most boxes in {source} lie outside the {width:g} × {height:g} image. "
            "Were they found in frames of another size?"
        )
