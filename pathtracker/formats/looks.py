"""The occluders and the appearance of videos that come without settings, read from their pixels.

Only the generator's own bars and colours are recognised. Any others stay unknown.
"""

from collections import Counter
from typing import Any

import numpy as np

from pathtracker.stimuli.looks import BAR_LENGTH, palette
from pathtracker.stimuli.reading import dot_mask, find_bars
from pathtracker.stimuli.render import BLUE, RED, Pixels

Looks = Counter[str]
"""How many videos there are, and how many show each thing. Those of several batches add up."""

_LEAP = 2  # Pixels. A colour that once moves this much further than any ever does has passed to another dot.
_MOST_BARS = 4


def count_looks(videos: Pixels) -> Looks:
    looks: Looks = Counter(videos=len(videos))
    looks.update(f"{count} bars" for count in _count_bars(videos))
    ends = videos[:, [0, -1]]
    tinted = dot_mask(ends) & ((ends[..., RED] | ends[..., BLUE]) > 0)
    for row in np.flatnonzero(tinted.any(axis=(1, 2, 3))):
        looks.update(_colouring(videos[row]))
    return looks


def shared_factors(looks: Looks) -> dict[str, Any]:
    """The factors that the videos have in common. A mixture has none."""
    factors: dict[str, Any] = {}
    # Bars that touch are counted wrongly or not at all, which at the most crowded settings is common.
    with_bars = {count: looks[f"{count} bars"] for count in range(1, _MOST_BARS + 1)}
    for count, videos in with_bars.items():
        if videos >= 0.8 * sum(with_bars.values()) and videos >= looks["videos"] / 4 and not looks["0 bars"]:
            factors["occluders"] = count
    if looks["coloured"] >= 0.8 * looks["videos"]:
        # Few dots are often dealt the same colours again, or are too close together for it to show.
        factors["appearance"] = "swapped" if looks["swapped"] > 0.05 * looks["videos"] else "distinct"
    return factors


def _count_bars(videos: Pixels) -> list[int]:
    """For each video, or -1 where its grey is not that of whole bars."""
    grey = np.pad(find_bars(videos), ((0, 0), (1, 0), (1, 0)))
    top_left = grey[:, 1:, 1:] & ~grey[:, :-1, 1:] & ~grey[:, 1:, :-1]
    corners, area = top_left.sum(axis=(1, 2)), grey.sum(axis=(1, 2))
    whole = area % (BAR_LENGTH * np.maximum(corners, 1)) == 0
    return list(np.where(whole, corners, -1).tolist())


def _colouring(video: Pixels) -> list[str]:
    """Whether each dot has a colour of the palette to itself, and whether any passes to another dot."""
    frame, row, column = np.nonzero(dot_mask(video))
    colours = _as_numbers(video[frame, row, column])
    if not np.isin(colours, _as_numbers(palette())).all():
        return []
    order = np.lexsort((frame, colours))
    same_colour = np.diff(colours[order]) == 0
    frames_apart = np.diff(frame[order])
    if np.any(same_colour & (frames_apart == 0)):
        return []
    followed = same_colour & (frames_apart == 1)
    step = np.hypot(np.diff(row[order]), np.diff(column[order]))
    longest_in_frame = np.zeros(len(video) + 1)
    np.maximum.at(longest_in_frame, frame[order][1:][followed], step[followed])
    runner_up, longest = np.sort(longest_in_frame)[-2:]
    if longest > runner_up + _LEAP:
        return ["coloured", "swapped"]
    return ["coloured"]


def _as_numbers(colours: Pixels) -> np.ndarray:
    return colours @ np.array([1 << 16, 1 << 8, 1])
