"""Choosing the videos that a preview shows."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from pathtracker.formats.dataset import Dataset
from pathtracker.support.errors import UserError

MAX_CLIPS = 24


@dataclass(frozen=True)
class Insight:
    """What a model made of one video: P(yes), and named maps of shape (T, 32, 32) to show beside it."""

    score: float
    maps: Mapping[str, np.ndarray] = field(default_factory=dict)

    @property
    def verdict(self) -> str:
        return f"model: {'yes' if self.score > 0.5 else 'no'} (p = {self.score:.2f})"


Inspector = Callable[[np.ndarray], Insight]
"""Takes one uint8 video of shape (T, 32, 32, 3)."""


@dataclass(frozen=True)
class Clip:
    """One video, with all that is known about it."""

    video: np.ndarray
    label: int
    index: int
    condition: str
    starts: np.ndarray
    """(targets, 2)."""
    goal: np.ndarray
    tracks: np.ndarray | None
    insight: Insight | None

    @property
    def answer(self) -> str:
        return "yes" if self.label else "no"


def first_of_each_label(labels: np.ndarray, count: int) -> list[int]:
    """The earliest videos, yes and no in turn for as long as both last."""
    yes, no = np.flatnonzero(labels == 1)[:count], np.flatnonzero(labels == 0)[:count]
    turn = np.concatenate([2 * np.arange(len(yes)), 2 * np.arange(len(no)) + 1])
    return np.concatenate([yes, no])[turn.argsort()][:count].tolist()


def read_clips(dataset: Dataset, indices: Sequence[int], inspect: Inspector | None) -> list[Clip]:
    """The videos of `dataset` at `indices`."""
    for index in indices:
        if not 0 <= index < len(dataset):
            raise UserError(f"{dataset.path} has no video {index}; its videos are 0 to {len(dataset) - 1}.")
    videos, tracks = dataset.read(list(indices)), dataset.tracks(list(indices))
    return [
        Clip(
            video=videos[place],
            label=int(dataset.labels[index]),
            index=index,
            condition=dataset.condition or dataset.path.stem,
            starts=dataset.starts[index],
            goal=dataset.goal[index],
            tracks=None if tracks is None else tracks[place],
            insight=inspect(videos[place]) if inspect else None,
        )
        for place, index in enumerate(indices)
    ]


def heat_range(values: np.ndarray) -> str:
    """What the darkest and the brightest colour of a map stand for."""
    return f"{values.min():.2f} to {values.max():.2f}"


def heat(values: np.ndarray) -> np.ndarray:
    """A map as uint8 RGB. One scale serves all of its frames, so that a change over time is real."""
    from matplotlib import colormaps

    values = np.nan_to_num(values)
    scaled = (values - values.min()) / (np.ptp(values) or 1)
    # Few enough levels to fit in a GIF's palette beside the video and the lettering.
    return colormaps["magma"].resampled(128)(scaled, bytes=True)[..., :3]
