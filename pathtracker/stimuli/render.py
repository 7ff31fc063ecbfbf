"""From scenes to pixels."""

from collections.abc import Iterator

import numpy as np
import xxhash
from numpy.typing import NDArray

from pathtracker.stimuli.looks import GREY, bar_mask, palette
from pathtracker.stimuli.scenes import Scenes
from pathtracker.stimuli.settings import SIZE

Pixels = NDArray[np.uint8]

RED, GREEN, BLUE = range(3)
RING = np.array([(row, column) for row in (-1, 0, 1) for column in (-1, 0, 1) if row or column])
_PIECE_BYTES = 1 << 20  # Drawn at a time, so that the work stays in the processor's cache.


def render(scenes: Scenes, out: Pixels | None = None) -> Pixels:
    """Videos (N, T, 32, 32, 3). Paint is opaque: the red markers, the blue one, the dots, the bars."""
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
    pixels, shown = scenes.pixels, _not_under_markers(scenes, markers)
    covered = None if scenes.bars is None else bar_mask(scenes.bars)
    if covered is not None:
        markers[covered] = GREY
        shown = ~_at_dots(covered, pixels) & (True if shown is None else shown)
    colours = np.array([0, 255, 0], np.uint8).view("V3")
    if scenes.colours is not None:
        pixels, shown = _in_order_of_colour(scenes.colours, pixels, shown)
        colours = np.broadcast_to(palette().view("V3")[: pixels.shape[1]], (size, *pixels.shape[1:]))
    frame_offsets = np.arange(size * frames).reshape(size, 1, frames) * (SIZE * SIZE)
    for first in range(0, len(scenes), size):
        piece = slice(first, first + size)
        count = len(pixels[piece])
        videos = buffer[:count] if out is None else out[piece]
        videos[:] = markers[piece, None]
        places, paint = pixels[piece] + frame_offsets[:count], colours[:count]
        if shown is not None:
            places = places[shown[piece]]
            paint = paint if scenes.colours is None else paint[shown[piece]]
        videos.view("V3").put(places, paint)
        yield videos


def _draw_markers(scenes: Scenes) -> Pixels:
    markers = np.zeros((len(scenes), SIZE, SIZE, 3), np.uint8)
    each = np.arange(len(scenes))[:, None]
    for centres, colour in ((scenes.starts, (255, 0, 0)), (scenes.goal[:, None], (0, 0, 255))):
        ring = (centres[:, :, None] + RING).reshape(len(scenes), -1, 2)
        markers[each, ring[..., 0], ring[..., 1]] = colour
    return markers


def _at_dots(mask: NDArray[np.bool_], pixels: NDArray[np.int16]) -> NDArray[np.bool_]:
    """(N, dots, T): the value of each video's `mask` (N, 32, 32) where each dot is."""
    return mask.take(pixels + np.arange(len(mask))[:, None, None] * (SIZE * SIZE))


def _not_under_markers(scenes: Scenes, markers: Pixels) -> NDArray[np.bool_] | None:
    """(N, dots, T), or None if every dot passes over the markers, as the target and the foil always do."""
    if not scenes.others_pass_under_markers:
        return None
    shown = ~_at_dots((markers[..., RED] | markers[..., BLUE]).astype(bool), scenes.pixels)
    shown[:, :2] = True
    return shown


def _in_order_of_colour(
    colours: NDArray[np.uint8], pixels: NDArray[np.int16], shown: NDArray[np.bool_] | None
) -> tuple[NDArray[np.int16], NDArray[np.bool_] | None]:
    """Of two dots on one pixel the later shows. In the tracks' order, that would never be the target."""
    sorted_pixels = np.empty_like(pixels)
    np.put_along_axis(sorted_pixels, colours, pixels, axis=1)
    if shown is None:
        return sorted_pixels, None
    sorted_shown = np.empty_like(shown)
    np.put_along_axis(sorted_shown, colours, shown, axis=1)
    return sorted_pixels, sorted_shown


def video_id(video: Pixels) -> str:
    """`v` and the XXH3-64 of the video's bytes: the same pixels have the same id everywhere."""
    return "v" + xxhash.xxh3_64_hexdigest(np.ascontiguousarray(video).data)
