"""From scenes to pixels, and what can be read back from the pixels."""

from collections.abc import Iterator

import numpy as np
import xxhash
from numpy.typing import NDArray

from pathtracker.stimuli.scenes import Scenes
from pathtracker.stimuli.settings import SIZE

Pixels = NDArray[np.uint8]

RED, GREEN, BLUE = range(3)
_RING = np.array([(row, column) for row in (-1, 0, 1) for column in (-1, 0, 1) if row or column])
_PIECE_BYTES = 1 << 20  # Drawn at a time, so that the work stays in the processor's cache.


def render(scenes: Scenes, out: Pixels | None = None) -> Pixels:
    """Videos (N, T, 32, 32, 3). Paint is opaque: the red marker, the blue one, then the green dots."""
    shape = (len(scenes), scenes.tracks.shape[2], SIZE, SIZE, 3)
    videos = np.empty(shape, np.uint8) if out is None else out
    for _ in render_pieces(scenes, videos):
        pass
    return videos


def render_pieces(scenes: Scenes, out: Pixels | None = None) -> Iterator[Pixels]:
    """Draw a few videos at a time, into `out` or else into one buffer that the next piece overwrites."""
    frames = scenes.tracks.shape[2]
    size = max(1, _PIECE_BYTES // (frames * SIZE * SIZE * 3))
    buffer = np.empty((size, frames, SIZE, SIZE, 3), np.uint8)
    markers = _draw_markers(scenes)
    pixels = _visible_pixels(scenes, markers)
    frame_offsets = np.arange(size * frames).reshape(size, 1, frames) * (SIZE * SIZE)
    colour = np.array([0, 255, 0], np.uint8).view("V3")
    for first in range(0, len(scenes), size):
        piece = slice(first, first + size)
        count = len(pixels[piece])
        videos = buffer[:count] if out is None else out[piece]
        videos[:] = markers[piece, None]
        videos.view("V3").put(pixels[piece] + frame_offsets[:count], colour)
        yield videos


def _draw_markers(scenes: Scenes) -> Pixels:
    markers = np.zeros((len(scenes), SIZE, SIZE, 3), np.uint8)
    each = np.arange(len(scenes))[:, None]
    for centres, colour in ((scenes.start, (255, 0, 0)), (scenes.goal, (0, 0, 255))):
        ring = centres[:, None] + _RING
        markers[each, ring[..., 0], ring[..., 1]] = colour
    return markers


def _visible_pixels(scenes: Scenes, markers: Pixels) -> NDArray[np.int16]:
    """The pixels to light. The target and the foil always pass over the markers."""
    if not scenes.others_pass_under_markers:
        return scenes.pixels
    marked = (markers[..., RED] | markers[..., BLUE]).astype(bool)
    hidden = marked.take(scenes.pixels + np.arange(len(scenes))[:, None, None] * (SIZE * SIZE))
    hidden[:, :2] = False
    return np.where(hidden, scenes.pixels[:, :1], scenes.pixels)  # The target's pixel is lit anyway.


def video_id(video: Pixels) -> str:
    """`v` and the XXH3-64 of the video's bytes: the same pixels have the same id everywhere."""
    return "v" + xxhash.xxh3_64_hexdigest(np.ascontiguousarray(video).data)


def dot_mask(videos: Pixels) -> NDArray[np.bool_]:
    """(N, T, 32, 32): where a dot shows."""
    return videos[..., GREEN] > 127


def find_markers(videos: Pixels) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
    """The centres (N, 2) of the start and goal markers, from the pixels alone.

    Dots hide parts of a ring for a while, and the goal may hide the start marker in part or wholly.
    """
    ever = videos.max(axis=1) > 127
    ends = videos[:, [0, -1]] > 127
    black = ~(ends[..., RED] | ends[..., GREEN] | ends[..., BLUE])
    gaps = _count_on_ring(black[:, 0] | black[:, 1])
    red, blue = _count_on_ring(ever[..., RED]), _count_on_ring(ever[..., BLUE])
    # A ring has no black gap and holds all of its colour. A dot at its centre breaks ties.
    goal = 4 * blue - 64 * gaps + ends[:, 1, ..., GREEN]
    start = 32 * red - 512 * gaps + 16 * ends[:, 0, ..., GREEN] + blue
    return _best_pixel(start), _best_pixel(goal)


def shows_the_task(videos: Pixels, start: NDArray[np.int32], goal: NDArray[np.int32]) -> NDArray[np.bool_]:
    """(N,): whether both rings are whole from first to last, with a dot at the start and then at the goal.

    `find_markers` names its best guess even in a video that has no markers.
    """
    ends = np.pad(videos[:, [0, -1]] > 127, ((0, 0), (0, 0), (1, 1), (1, 1), (0, 0)))
    each = np.arange(len(videos))[:, None]

    def around(centres: NDArray[np.int32]) -> NDArray[np.bool_]:
        """(N, 9, first and last frame, colour): the ring's pixels, then its centre."""
        places = centres[:, None] + np.vstack([_RING, (0, 0)]) + 1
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
    for row, column in _RING + 1:
        count += padded[:, row : row + SIZE, column : column + SIZE]
    return count


def _best_pixel(score: NDArray[np.integer]) -> NDArray[np.int32]:
    best = score.reshape(len(score), SIZE * SIZE).argmax(axis=1)
    return np.stack(np.divmod(best, SIZE), axis=1).astype(np.int32)
