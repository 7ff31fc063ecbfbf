"""The factors that change how a scene looks and not how it moves: occluders, and the dots' colours.

Each is drawn from nothing but the markers, which are in plain view, so it says nothing about the label.
"""

from dataclasses import replace
from functools import cache

import numpy as np
from numpy.typing import NDArray

from pathtracker.stimuli.motion import STEP, uniform
from pathtracker.stimuli.scenes import Scenes
from pathtracker.stimuli.settings import SIZE, Settings

GREY = (96, 96, 96)
BAR_LENGTH = 14
_FRAMES_TO_CROSS = 5  # Squarely; at a slant it takes longer.
_MOST_DOTS = 104


@cache
def palette() -> NDArray[np.uint8]:
    """Colours (dots, 3), each as far as can be from the markers', the bars', black, and those before it.

    Every one is bright in green and no marker is, so that `dot_mask` finds the dots of any video.
    """
    levels = np.arange(0, 256, 17)
    grid = np.stack(np.meshgrid(levels, levels[levels >= 170], levels, indexing="ij"), axis=-1).reshape(-1, 3)
    distance = np.full(len(grid), 1 << 30)
    colours = [np.array(colour) for colour in ((255, 0, 0), (0, 0, 255), GREY, (0, 0, 0), (0, 255, 0))]
    first_dot = len(colours) - 1
    for number in range(first_dot + _MOST_DOTS):
        if number == len(colours):
            colours.append(grid[distance.argmax()])
        distance = np.minimum(distance, ((grid - colours[number]) ** 2).sum(axis=1))
    return np.array(colours[first_dot:], np.uint8)


def with_looks(rng: np.random.Generator, settings: Settings, scenes: Scenes) -> Scenes:
    """The scenes with the occluders and colours that `settings` asks for."""
    if settings.occluders:
        scenes = replace(scenes, bars=_draw_bars(rng, settings, scenes))
    if settings.appearance != "same":
        scenes = replace(scenes, colours=_draw_colours(rng, settings, scenes))
    return scenes


def bar_mask(bars: NDArray[np.int32]) -> NDArray[np.bool_]:
    """(N, 32, 32): the pixels under the rectangles (N, count, 4), given as top, left, height and width."""
    pixels = np.arange(SIZE)
    top, left, height, width = (bars[..., side, None] for side in range(4))
    rows, columns = (pixels >= top) & (pixels < top + height), (pixels >= left) & (pixels < left + width)
    return rows.swapaxes(1, 2).astype(np.float32) @ columns.astype(np.float32) > 0  # Counts bars, exactly.


def _draw_colours(rng: np.random.Generator, settings: Settings, scenes: Scenes) -> NDArray[np.uint8]:
    count, dots, frames, _ = scenes.tracks.shape
    # Two independent deals. If a dot could not get its colour again, that would tell which dot it is not.
    before, after = np.argsort(uniform(rng, 2, count, dots, 1), axis=2, kind="stable").astype(np.uint8)
    if settings.appearance == "distinct":
        return before.repeat(frames, axis=2)
    earliest = frames // 3
    swap = earliest + (uniform(rng, count, 1, 1) * (frames - 2 * earliest + 1)).astype(np.intp)
    return np.where(np.arange(frames) < swap, before, after)


def _draw_bars(rng: np.random.Generator, settings: Settings, scenes: Scenes) -> NDArray[np.int32]:
    count, width = len(scenes), max(1, round(_FRAMES_TO_CROSS * STEP * settings.speed))
    # Every place for a lying or a standing bar, as top, left, height and width.
    corners = np.mgrid[1 : SIZE - width, 1 : SIZE - BAR_LENGTH].reshape(2, -1).T
    lying = np.hstack([corners, np.tile((width, BAR_LENGTH), (len(corners), 1))]).astype(np.int8)
    places = np.concatenate([lying, lying[:, [1, 0, 3, 2]]])

    centres = (*scenes.starts.swapaxes(0, 1), scenes.goal)
    markers = [np.hstack([centre - 1, np.full((count, 2), 3)]) for centre in centres]
    free = ~np.any([_within(1, places, marker) for marker in markers], axis=0)
    # Wide bars among five markers may have to adjoin one. There is always a place that covers none.
    crowded = ~free.any(axis=1)
    if crowded.any():
        free[crowded] = ~np.any([_within(0, places, marker[crowded]) for marker in markers], axis=0)
    # A bar that touches another hides a dot for longer, so it is chosen only where no other place is left.
    # Each bar lowers a place's merit by at most 2, which never takes a free place below the rest.
    merit = uniform(rng, count, len(places)) + free * np.float32(2 * settings.occluders + 1)
    bars = []
    for _ in range(settings.occluders):
        chosen = merit.argmax(axis=1)
        bars.append(places[chosen])
        merit -= _within(1, places, bars[-1])
        merit[np.arange(count), chosen] -= 1
    return np.stack(bars, axis=1).astype(np.int32)


def _within(pixels: int, places: NDArray[np.int8], rectangles: NDArray[np.integer]) -> NDArray[np.bool_]:
    """(N, places): whether each place overlaps each scene's rectangle (N, 4), once that grows by `pixels`."""
    top, left, height, width = np.ascontiguousarray(places.T)
    other_top, other_left, other_height, other_width = rectangles.T.astype(np.int8)[..., None]
    rows = (top < other_top + other_height + pixels) & (other_top - pixels < top + height)
    return rows & (left < other_left + other_width + pixels) & (other_left - pixels < left + width)
