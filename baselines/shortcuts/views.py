"""Reducing videos to the little that the shortcuts may see."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from baselines.shortcuts.glimpses import glimpse_paths, paces
from baselines.shortcuts.trails import trail_features
from baselines.trackers.packed import pack
from baselines.trackers.readable import read_markers
from pathtracker.stimuli.reading import dot_mask, find_bars
from pathtracker.stimuli.render import Pixels
from pathtracker.support.errors import UserError
from pathtracker.support.progress import Advance, no_progress
from pathtracker.support.threads import map_ahead, usable_cores

MAX_FRAMES = 64  # Of a longer video, evenly spaced frames stand for the rest.
_PIECE_FRAMES = 2048  # Reduced at a time, so that the pixels stay in the processor's cache.
_MAX_WORKERS = 4


@dataclass(frozen=True, eq=False)
class Views:
    """One row per video, taken from its pixels alone."""

    starts: np.ndarray
    """(N, S, 2). The trails, glimpses and paces are taken from each of these S start markers."""
    goal: np.ndarray
    frames: np.ndarray
    """(N, K, 32): some frames, from the first to the last, packed."""
    times: np.ndarray
    """(N, K): their numbers, counted from 0."""
    trails: np.ndarray
    """(N, S, features) of the collapsed image."""
    glimpses: np.ndarray
    """(N, S, 4, frames): short paths at both ends of the video."""
    paces: np.ndarray
    """(N, S, 2)."""
    colour_change: np.ndarray
    """(N,): how much the goal's last dot differs in colour from the most similar first dot of a start."""

    def __len__(self) -> int:
        return len(self.goal)

    def __getitem__(self, rows: np.ndarray | slice) -> "Views":
        return Views(**{name: array[rows] for name, array in vars(self).items()})

    @staticmethod
    def join(parts: Sequence["Views"]) -> "Views":
        return Views(
            **{name: np.concatenate([vars(part)[name] for part in parts]) for name in vars(parts[0])}
        )

    def phase(self, place: int) -> float:
        """How far into the video one of the kept frames is, from 0 to 1."""
        return float(self.times[0, place] / max(1, self.times[0, -1]))


def reduce_videos(videos: Pixels) -> Views:
    """The views of a few videos (N, T, 32, 32, 3)."""
    length = videos.shape[1]
    times = np.linspace(0, length - 1, min(length, MAX_FRAMES)).round().astype(np.int32)
    found, goal = read_markers(videos)
    if len({len(own) for own in found}) > 1:
        raise UserError("The shortcuts need the same number of start markers in every video.")
    starts = np.stack(found)
    each_start = starts.swapaxes(0, 1)
    lit, bars = dot_mask(videos), find_bars(videos)
    frames, packed_bars, dwell = pack(lit), pack(bars), _collapsed(lit, bars)
    return Views(
        starts,
        goal,
        frames[:, times],
        np.tile(times, (len(videos), 1)),
        np.stack([trail_features(start, goal, dwell, length) for start in each_start], axis=1),
        np.stack([glimpse_paths(start, goal, frames, packed_bars) for start in each_start], axis=1),
        np.stack([paces(start, goal, frames, packed_bars) for start in each_start], axis=1),
        np.min([_colour_change(videos, start, goal) for start in each_start], axis=0),
    )


def _collapsed(lit: np.ndarray, bars: np.ndarray) -> np.ndarray:
    """(N, 32, 32): the frames in which each pixel is lit. A bar counts as lit once, so trails cross it."""
    return lit.sum(axis=1, dtype=np.uint16) + bars


def _colour_change(videos: Pixels, start: np.ndarray, goal: np.ndarray) -> np.ndarray:
    """(N,): the largest difference in a channel, or 0 where a marker has no dot at its very centre."""
    each = np.arange(len(videos))
    first, last = videos[each, 0, start[:, 0], start[:, 1]], videos[each, -1, goal[:, 0], goal[:, 1]]
    difference = np.abs(first.astype(np.int16) - last).max(axis=1)
    return np.where(dot_mask(first) & dot_mask(last), difference, 0)


def videos_per_piece(frames: int) -> int:
    """How many videos of this length to give `reduce_videos` at a time."""
    return max(1, _PIECE_FRAMES // frames)


def views_in_threads(
    views_from: Callable[[int], Views], count: int, size: int, advance: Advance = no_progress
) -> Views:
    """The views of `count` videos. `views_from(first)` gives those of `size` videos from `first` on."""
    parts = []
    for part in map_ahead(views_from, range(0, count, size), min(usable_cores(), _MAX_WORKERS)):
        parts.append(part)
        advance(len(part) / count)
    return Views.join(parts)
