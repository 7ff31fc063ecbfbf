"""A video of a clip with a tracker's box and, where it is known, the true one."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from baselines.mot.overlay import fitted
from baselines.sot.clips import Clip
from baselines.sot.geometry import Floats, corners_of
from pathtracker.preview.movie import PHOTOGRAPHIC, write_mp4
from pathtracker.support.errors import UserError
from pathtracker.support.files import written_aside
from pathtracker.support.progress import Advance

TRACKED, TRUE = "#ff8c1a", "#56d4ff"  # Orange and blue differ for every kind of colour vision.
SHORTEST = 320  # pixels along the longer side, below which frames are enlarged to make room for the key


def write_overlay(clip: Clip, results: Path, tracker: str, path: Path, advance: Advance) -> None:
    """Write an MP4, reading the frames and the lines of `results` in step. `advance` is told each frame."""
    frames = clip.frames()
    first = next(frames)
    _, width, height = fitted(np.array(first.shape[1::-1]), SHORTEST)
    font = ImageFont.load_default(max(16, height // 40))
    truth = clip.sequence if clip.sequence is not None and not clip.sequence.is_withheld else None
    key = [(tracker, TRACKED), *([("truth", TRUE)] if truth else [])]

    def drawn() -> Iterator[np.ndarray]:
        with results.open(encoding="ascii") as lines:
            for index, frame in enumerate(chain([first], frames)):
                picture = Image.fromarray(frame).resize((width, height), Image.Resampling.BILINEAR)
                pen, zoom = ImageDraw.Draw(picture), np.divide(picture.size, frame.shape[1::-1])
                if truth and truth.visible[index]:
                    _outline(pen, truth.boxes[index], zoom, TRUE, 2)
                if not (line := lines.readline()):
                    raise UserError(f"{results} has fewer lines than {clip.name} has frames.")
                if "," in line:  # Else the tracker waits for a restart.
                    _outline(pen, np.array(line.split(","), float), zoom, TRACKED, 3)
                for row, (text, colour) in enumerate([(str(index + 1), "white"), *key]):
                    place = (6, 4 + 1.25 * row * max(16, height // 40))
                    pen.text(place, text, colour, font, stroke_width=2, stroke_fill="black")
                yield np.asarray(picture)
                advance(1)

    with written_aside(path) as partial:
        write_mp4(partial, drawn(), (height, width), clip.frame_rate(), PHOTOGRAPHIC)


def _outline(pen: ImageDraw.ImageDraw, box: Floats, zoom: Floats, colour: str, width: int) -> None:
    near, _, far, _ = np.clip(corners_of(box) * zoom, -1e4, 1e4).tolist()
    pen.rectangle((*near, *far), outline=colour, width=width)
