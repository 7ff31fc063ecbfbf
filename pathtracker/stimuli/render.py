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
    backgrounds, pixels, shown = _draw_markers(scenes), scenes.pixels, None
    if scenes.others_pass_under_markers:
        shown = ~_at_dots((backgrounds[..., RED] | backgrounds[..., BLUE]).astype(bool), pixels)
        shown[:, :2] = True  # The target and the foil pass over them.
    if scenes.bars is not None:
        covered = bar_mask(scenes.bars)
        backgrounds.view("V3").put(np.flatnonzero(covered), np.array(GREY, np.uint8).view("V3"))
        in_the_open = ~_at_dots(covered, pixels)
        shown = in_the_open if shown is None else shown & in_the_open
    frame_offsets = np.arange(size * frames).reshape(size, 1, frames) * (SIZE * SIZE)
    for first in range(0, len(scenes), size):
        piece = slice(first, first + size)
        count = len(pixels[piece])
        videos = buffer[:count] if out is None else out[piece]
        videos[:] = backgrounds[piece, None]
        places = pixels[piece] + frame_offsets[:count]
        colours = None if scenes.colours is None else scenes.colours[piece]
        if shown is not None:
            places = places[shown[piece]]
            colours = None if colours is None else colours[shown[piece]]
        _paint_dots(videos, places, colours)
        yield videos


def _paint_dots(videos: Pixels, places: NDArray[np.intp], colours: NDArray[np.uint8] | None) -> None:
    """Light the pixels numbered `places`, in green or in these colours of the palette."""
    canvas = videos.view("V3")  # One item for each pixel.
    if colours is None:
        canvas.put(places, np.array([0, 255, 0], np.uint8).view("V3"))
        return
    # Of two dots on one pixel the later shows. In the tracks' order, that would never be the target.
    order = np.argsort(colours, axis=None, kind="stable")
    canvas.put(places.take(order), palette().view("V3").take(colours.take(order)))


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


def video_id(video: Pixels) -> str:
    """`v` and the XXH3-64 of the video's bytes: the same pixels have the same id everywhere."""
    return "v" + xxhash.xxh3_64_hexdigest(np.ascontiguousarray(video).data)
