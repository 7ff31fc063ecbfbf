"""From a researcher's own paths to a dataset file."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pathtracker.formats.writer import write_videos
from pathtracker.stimuli.generator import Videos
from pathtracker.stimuli.scenes import Scenes
from pathtracker.stimuli.settings import SIZE, checked_condition
from pathtracker.support.checks import whole_number
from pathtracker.support.errors import UserError
from pathtracker.support.files import PathLike

_AT_ONCE = 64  # Videos, to bound memory.
_LONGEST_USUAL_STEP = 3  # Pixels.


def from_tracks(
    tracks: ArrayLike,
    labels: ArrayLike,
    out: PathLike,
    *,
    condition: str,
    split: str = "test",
    overwrite: bool = False,
) -> Path:
    """Draw `tracks` (videos, dots, frames, 2) and store them in the file `out`, under the name `condition`.

    Positions are (row, column) in pixels, from 0 to under 32; the floor is the lit pixel. The start marker
    goes where dot 0 begins. The goal goes where dot 0 ends if the label is 1, and otherwise where dot 1 does.
    """
    scenes = Scenes(*_checked(tracks, labels))
    _check_markers(scenes)
    attrs = {
        "condition": checked_condition(condition),
        "distractors": scenes.tracks.shape[1] - 1,
        "split": split,
    }
    return write_videos(out, _drawn(scenes), attrs, overwrite)


def _drawn(scenes: Scenes) -> Iterator[Videos]:
    """The videos, a few at a time. Two that look alike share an id, so they must share a label."""
    first_with_id: dict[str, int] = {}
    for first in range(0, len(scenes), _AT_ONCE):
        videos = Videos.from_scenes(scenes[first : first + _AT_ONCE])
        for video, id_ in enumerate(videos.ids.tolist(), first):
            twin = first_with_id.setdefault(id_, video)
            if scenes.labels[twin] != scenes.labels[video]:
                raise UserError(
                    f"Videos {twin} and {video} have the same pixels and opposite labels, "
                    "so nobody could answer both."
                )
        yield videos


def _checked(tracks: ArrayLike, labels: ArrayLike) -> tuple[NDArray[np.float32], NDArray[np.uint8]]:
    shape = "(videos, dots, frames, 2)"
    try:
        given = np.asarray(tracks, dtype=float)
    except (TypeError, ValueError) as error:
        raise UserError(f"The tracks must be numbers in one array of shape {shape}: {error}") from None
    if given.ndim != 4 or given.shape[3] != 2 or not len(given):
        raise UserError(f"The tracks have shape {given.shape}; expected {shape}.")
    whole_number(f"The number of dots in {shape}", given.shape[1], 2, 101)
    whole_number(f"The number of frames in {shape}", given.shape[2], 8, 512)
    if np.shape(labels) != (len(given),) or not np.isin(labels, (0, 1)).all():
        raise UserError(f"There must be one label, 0 or 1, for each of the {len(given):,} videos.")
    outside = np.argwhere(~np.all((given >= 0) & (given < SIZE), axis=3))
    if len(outside):
        video, dot, frame = outside[0]
        raise UserError(
            f"In video {video}, dot {dot} is at {tuple(given[video, dot, frame].tolist())} in frame {frame}. "
            f"Rows and columns run from 0 to under {SIZE}."
        )
    _refuse_exchanged_axes(given[:_AT_ONCE])
    # Rounding to float32 must not carry a dot into the next pixel.
    last_in_pixel = np.nextafter(np.floor(given).astype(np.float32) + 1, np.float32(0))
    return np.minimum(given.astype(np.float32), last_in_pixel), np.asarray(labels, np.uint8)


def _refuse_exchanged_axes(tracks: NDArray[np.floating]) -> None:
    """With 8 dots or more, (videos, frames, dots, 2) passes for a shape, and gives dots that leap about."""
    between_dots, between_frames = (
        np.median(np.linalg.norm(np.diff(tracks, axis=axis), axis=3)) for axis in (1, 2)
    )
    if between_frames > _LONGEST_USUAL_STEP > between_dots:
        raise UserError(
            f"The dots leap {between_frames:.0f} pixels a frame, so the tracks seem to be (videos, frames, "
            "dots, 2). Pass tracks.swapaxes(1, 2)."
        )


def _check_markers(scenes: Scenes) -> None:
    """Refuse a video whose question cannot be drawn, or has another answer than its label."""
    centres = np.stack([scenes.start, scenes.goal], axis=1)
    at_edge = np.any((centres < 1) | (centres > SIZE - 2), axis=(1, 2))
    first = scenes.pixels[..., 0]
    target_in_goal = np.abs(scenes.tracks[:, 0, -1].astype(int) - scenes.goal).max(axis=1) <= 1
    shared_start = np.any(first[:, 1:] == first[:, :1], axis=1)
    problems = {
        f"a marker would reach over the edge: its row and column must be from 1 to {SIZE - 2}": at_edge,
        "another dot starts on the target's pixel, so either could be the target": shared_start,
        "the label is 0, but the target ends in the goal marker": target_in_goal & (scenes.labels == 0),
        "the goal would cover the start marker": np.all(scenes.start == scenes.goal, axis=1),
    }
    for problem, videos in problems.items():
        if videos.any():
            raise UserError(f"In video {videos.argmax()} ({videos.sum():,} are like this), {problem}.")
