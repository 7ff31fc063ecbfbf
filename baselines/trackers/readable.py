"""Refusing videos that trackers and shortcuts would misread, and so answer by chance."""

import numpy as np

from baselines.observers.protocol import CannotAnswer
from pathtracker.formats.dataset import Dataset
from pathtracker.stimuli.reading import dot_mask, find_bars, find_markers, find_starts, shows_the_task
from pathtracker.stimuli.render import BLUE, RED, RING
from pathtracker.stimuli.settings import SIZE
from pathtracker.support.errors import UserError

REACH = 3  # The longest step along an axis that a dot is followed over, in pixels.
_FRAMES_SEARCHED = 6  # For dots of a colour that cannot be seen.
_VIDEOS_SAMPLED = 32


def read_markers(videos: np.ndarray) -> tuple[list[np.ndarray], np.ndarray]:
    """Each video's start markers (targets, 2), and the goals (N, 2).

    Videos whose dots or markers cannot be seen are refused.
    """
    start, goal = find_markers(videos)
    if not shows_the_task(videos, start, goal).all():
        raise _cannot_read(
            "one has no red 3×3 ring with a dot in it at first, or no blue one with a dot at last, on a "
            "dark background. A dot is a pixel with more than 127 of green"
        )
    starts = list(start[:, None])
    # Looking for more than one start marker is slow, so it is done only where there is red to spare.
    red = (videos[:, 0, ..., RED] > 127) & ~dot_mask(videos[:, 0])
    several = np.flatnonzero(red.sum(axis=(1, 2)) > len(RING))
    for video, found in zip(several, find_starts(videos[several]), strict=True):
        starts[video] = found
    _refuse_unseen_dots(videos, starts, goal)
    return starts, goal


def _refuse_unseen_dots(videos: np.ndarray, starts: list[np.ndarray], goal: np.ndarray) -> None:
    some = videos[:, np.linspace(0, videos.shape[1] - 1, _FRAMES_SEARCHED).astype(int)]
    bright = np.any(((some[..., RED] | some[..., BLUE]) > 127) & ~dot_mask(some), axis=1)
    for own_bright, own_starts, own_goal in zip(bright, starts, goal, strict=True):
        if np.any(own_bright & ~ring_mask([*own_starts, own_goal])):
            raise _cannot_read(
                "one has red or blue pixels outside its markers. They would see no dot there, as a dot is a "
                "pixel with more than 127 of green"
            )


def ring_mask(centres: list[np.ndarray]) -> np.ndarray:
    """(32, 32): the pixels of the markers with these centres."""
    padded = np.zeros((SIZE + 2, SIZE + 2), bool)
    places = np.array(centres)[:, None] + RING + 1
    padded[places[..., 0], places[..., 1]] = True
    return padded[1:-1, 1:-1]


def _widened(masks: np.ndarray, pixels: int) -> np.ndarray:
    """Masks (..., 32, 32) with all that is within so many king's moves of them."""
    near = np.abs(np.arange(SIZE)[:, None] - np.arange(SIZE)) <= pixels
    return near @ masks.astype(np.float32) @ near > 0


def refuse_unreadable(dataset: Dataset) -> None:
    """Refuse now, and by name, a dataset of which `read_markers` would refuse a sample."""
    if not len(dataset):
        return
    videos = _sample(dataset)
    try:
        read_markers(videos)
    except UserError as error:
        raise CannotAnswer(f"{dataset.path}: {error}") from None


def _sample(dataset: Dataset) -> np.ndarray:
    return dataset.read(np.unique(np.linspace(0, len(dataset) - 1, _VIDEOS_SAMPLED).astype(int)))


def refuse_unfollowable(dataset: Dataset) -> None:
    """Also refuse a dataset from elsewhere if, in most of a sample, its dots are not as trackers expect."""
    refuse_unreadable(dataset)
    if dataset.settings is not None or not len(dataset):
        return
    videos = _sample(dataset)
    starts, goal = read_markers(videos)
    lit = dot_mask(videos)

    solid_squares = lit[..., 1:, 1:] & lit[..., 1:, :-1] & lit[..., :-1, 1:] & lit[..., :-1, :-1]
    if np.mean(solid_squares.any(axis=(2, 3))) > 0.9:
        raise CannotAnswer(
            f"The trackers cannot read {dataset.path}: it has patches with more than 127 of green, such as "
            "large dots or light occluders. They would take each of those pixels for a dot."
        )

    rings = np.stack([ring_mask([*own, end]) for own, end in zip(starts, goal, strict=True)])
    accounted_for = lit[:, 1:] | (rings | find_bars(videos))[:, None]
    vanished = lit[:, :-1] & ~_widened(accounted_for, REACH)
    if np.mean(vanished.any(axis=(1, 2, 3))) > 0.5:
        raise CannotAnswer(
            f"The trackers cannot read {dataset.path}: in most of its videos a dot vanishes, or jumps more "
            f"than {REACH} pixels. The only occluders that they know are static and grey, (96, 96, 96)."
        )


def _cannot_read(cause: str) -> CannotAnswer:
    return CannotAnswer(f"The trackers and shortcuts cannot read these videos: {cause}.")
