"""What can be read back from the pixels: the dots, the markers and the bars."""

import numpy as np
from numpy.typing import NDArray

from pathtracker.stimuli.looks import GREY
from pathtracker.stimuli.render import BLUE, GREEN, RED, RING, Pixels
from pathtracker.stimuli.settings import SIZE


def dot_mask(videos: Pixels) -> NDArray[np.bool_]:
    """(N, T, 32, 32): where a dot shows."""
    return videos[..., GREEN] > 127


def find_markers(videos: Pixels) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
    """The centres (N, 2) of the start and goal markers, from the pixels alone.

    Dots hide parts of a ring for a while, and the goal may hide the start marker in part or wholly. Of
    several start markers this finds one; `find_starts` finds them all.
    """
    ever = _marker_colours(videos)
    ends = videos[:, [0, -1]] > 127
    black = ~(ends[..., RED] | ends[..., GREEN] | ends[..., BLUE])
    gaps = _count_on_ring(black[:, 0] | black[:, 1])
    red, blue = _count_on_ring(ever[..., RED]), _count_on_ring(ever[..., BLUE])
    # A ring has no black gap and holds all of its colour. A dot at its centre breaks ties.
    goal = 4 * blue - 64 * gaps + ends[:, 1, ..., GREEN]
    start = 32 * red - 512 * gaps + 16 * ends[:, 0, ..., GREEN] + blue
    return _best_pixel(start), _best_pixel(goal)


def find_starts(videos: Pixels) -> list[NDArray[np.int32]]:
    """For each video, the centres (targets, 2) of all its start markers, from the top left."""
    whole_rings = _count_on_ring(_marker_colours(videos)[..., RED]) == len(RING)
    several = whole_rings.sum(axis=(1, 2)) > 1
    # Only a lone start marker can be partly under the goal.
    lone = None if several.all() else find_markers(videos)[0]
    return [
        np.argwhere(rings).astype(np.int32) if lone is None or several[video] else lone[video, None]
        for video, rings in enumerate(whole_rings)
    ]


def find_bars(videos: Pixels) -> NDArray[np.bool_]:
    """(N, 32, 32): the pixels under an occluder."""
    grey = (videos[:, 0] == np.array(GREY, np.uint8)) & (videos[:, -1] == np.array(GREY, np.uint8))
    return np.asarray(grey[..., RED] & grey[..., GREEN] & grey[..., BLUE])


def _marker_colours(videos: Pixels) -> NDArray[np.bool_]:
    """(N, 32, 32, 3): the channels that are lit in a pixel at some time when no dot is on it."""
    ever = videos.max(axis=1) > 127
    first = videos[:, 0] > 127
    # Green dots add no red or blue. Coloured ones do, and must be taken out frame by frame, which is slower.
    coloured = np.flatnonzero(np.any(first[..., GREEN] & (first[..., RED] | first[..., BLUE]), axis=(1, 2)))
    for video in coloured:
        no_dot = ~dot_mask(videos[video])
        for channel in (RED, BLUE):
            ever[video, ..., channel] = np.any((videos[video, ..., channel] > 127) & no_dot, axis=0)
    return ever


def shows_the_task(videos: Pixels, start: NDArray[np.int32], goal: NDArray[np.int32]) -> NDArray[np.bool_]:
    """(N,): whether both rings are whole from first to last, with a dot at the start and then at the goal.

    `find_markers` names its best guess even in a video that has no markers.
    """
    ends = np.pad(videos[:, [0, -1]] > 127, ((0, 0), (0, 0), (1, 1), (1, 1), (0, 0)))
    each = np.arange(len(videos))[:, None]

    def around(centres: NDArray[np.int32]) -> NDArray[np.bool_]:
        """(N, 9, first and last frame, colour): the ring's pixels, then its centre."""
        places = centres[:, None] + np.vstack([RING, (0, 0)]) + 1
        return ends[each, :, places[..., 0], places[..., 1]]

    at_start, at_goal = around(start), around(goal)
    whole = np.all(np.hstack([at_start[:, :8], at_goal[:, :8]]).any(axis=3), axis=(1, 2))
    blue = (at_goal[..., BLUE] & ~at_goal[..., RED]).any(axis=(1, 2))
    red = (at_start[..., RED] & ~at_start[..., BLUE]).any(axis=(1, 2))
    covered = (np.abs(start - goal) <= 1).all(axis=1)  # The goal is painted over the start marker.
    dots = at_start[:, :, 0, GREEN].any(axis=1) & at_goal[:, :, 1, GREEN].any(axis=1)
    mostly_dark = ends.mean(axis=(1, 2, 3, 4)) < 0.25  # In noise, some pixels pass for rings.
    return np.asarray(whole & blue & (red | covered) & dots & mostly_dark)


def _count_on_ring(mask: NDArray[np.bool_]) -> NDArray[np.int16]:
    padded = np.pad(mask, ((0, 0), (1, 1), (1, 1))).astype(np.int16)
    count = np.zeros(mask.shape, np.int16)
    for row, column in RING + 1:
        count += padded[:, row : row + SIZE, column : column + SIZE]
    return count


def _best_pixel(score: NDArray[np.integer]) -> NDArray[np.int32]:
    best = score.reshape(len(score), SIZE * SIZE).argmax(axis=1)
    return np.stack(np.divmod(best, SIZE), axis=1).astype(np.int32)
