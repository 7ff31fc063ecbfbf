"""A video of a sequence with its tracks' boxes and ids."""

import colorsys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from baselines.mot.rows import Rows
from baselines.mot.sequences import FRAME_RATE, Sequence
from pathtracker.preview.movie import write_mp4
from pathtracker.support.files import written_aside

SHORTEST, LONGEST = 512, 1920  # pixels along the video's longer side, so that ids can be read
GOLDEN = 0.618034  # steps of hue that keep neighbouring ids far apart
_HEAD_BYTES = 1 << 24  # enough of an MP4 to pass the index of a million frames and reach the first one


def is_overlay(path: Path) -> bool:
    """Whether an MP4 lies beside its tracks and has our encoder's settings, which x264 notes in the file."""
    if not path.with_suffix(".txt").is_file():
        return False
    with path.open("rb") as file:
        return b" rc=cqp mbtree=0 qp=4 " in file.read(_HEAD_BYTES)


def fitted(size: np.ndarray, shortest: int = SHORTEST) -> tuple[float, int, int]:
    """The zoom at which to show frames of a (width, height), and the even width and height that it gives."""
    zoom = min(np.ceil(shortest / size.max()), LONGEST / size.max())
    width, height = (2 * np.ceil(size * zoom / 2)).astype(int).tolist()
    return zoom, width, height


def write_overlay(sequence: Sequence, tracks: Rows, path: Path) -> None:
    """Write an MP4. A sequence with no images gets its boxes on black."""
    if sequence.images:
        size = np.array(sequence.size)
    else:
        reach = (tracks.boxes[:, :2] + tracks.boxes[:, 2:]).max(0, initial=16)
        size = np.array(
            [sequence.number(key) or far for key, far in zip(("imWidth", "imHeight"), reach, strict=True)]
        )
    zoom, width, height = fitted(size)
    length = len(sequence.images) or sequence.length or int(tracks.frames.max(initial=1))
    font = ImageFont.load_default(16)

    def frames() -> Iterator[np.ndarray]:
        for frame in range(1, length + 1):
            picture = Image.new("RGB", (width, height))
            if sequence.images:
                resampling = Image.Resampling.NEAREST if zoom >= 1 else Image.Resampling.BILINEAR
                picture = Image.fromarray(sequence.image(frame)).resize((width, height), resampling)
            pen, here = ImageDraw.Draw(picture), tracks.between(frame, frame)
            for number, (left, top, wide, tall) in zip(here.ids.tolist(), here.boxes * zoom, strict=True):
                colour = tuple(int(255 * c) for c in colorsys.hsv_to_rgb(number * GOLDEN % 1, 0.6, 1))
                pen.rectangle((left, top, left + wide, top + tall), outline=colour, width=3)
                corner = (max(left, 0) + 2, max(top - 19, 0))
                pen.text(corner, str(number), colour, font, stroke_width=2, stroke_fill="black")
            yield np.asarray(picture)

    with written_aside(path) as partial:
        write_mp4(partial, frames(), (height, width), sequence.number("frameRate") or FRAME_RATE)
