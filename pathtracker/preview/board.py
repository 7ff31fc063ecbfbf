"""The animated preview: enlarged videos side by side, under the task's question and above their answers."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from pathtracker.preview.clips import Clip, heat, heat_range
from pathtracker.preview.movie import enlarge, index_colours, write_gif, write_mp4
from pathtracker.stimuli.settings import SIZE

PAPER = (24, 28, 36)
INKS = {
    "plain": (236, 239, 244),
    "faint": (140, 149, 165),
    "red": (255, 96, 96),
    "blue": (112, 150, 255),
}
SHADES = 12  # steps from the paper to an ink, for smooth letters
OPENINGS = {False: "Does the dot that starts in the ", True: "Does any dot that starts in a "}
"""Of the question, by whether there are several targets."""
QUESTION = [
    ("red", "red"),
    (" marker end in the ", "plain"),
    ("blue", "blue"),
    (" one?", "plain"),
]
# Lengths in pixels, all even, because MP4 stores colour for blocks of 2 x 2.
MARGIN, GAP, HEADER, CAPTION, FOOTER, MIN_CELL, MIN_WIDTH = 16, 12, 48, 32, 18, 160, 500
COLUMNS = 4
HOLD_FIRST, HOLD_LAST = 0.8, 1.2  # seconds, to find the target and to see where it ended


@dataclass(frozen=True)
class Panel:
    """RGB frames of shape (T, 32, 32, 3), with a caption and a fainter note after it."""

    frames: np.ndarray
    caption: str
    note: str = ""


class Board:
    """Rows of panels, drawn as palette indices: the inks' shades come first, then the panels' colours."""

    def __init__(self, rows: Sequence[Sequence[Panel]], opening: str, footer: str, scale: int) -> None:
        self.scale = scale
        self.panels = [panel for row in rows for panel in row]
        self.length = max(len(panel.frames) for panel in self.panels)
        side = SIZE * scale
        cell = max(side, MIN_CELL)
        inner = max(map(len, rows)) * (cell + GAP) - GAP
        width = max(inner + 2 * MARGIN, MIN_WIDTH)
        left = (width - inner) // 4 * 2
        self.corners = [
            (HEADER + row * (side + CAPTION), left + column * (cell + GAP))
            for row, panels in enumerate(rows)
            for column in range(len(panels))
        ]
        self.sheet = np.zeros((HEADER + len(rows) * (side + CAPTION) + FOOTER, width), np.uint8)
        self._letter([(opening, "plain"), *QUESTION], footer, side)

        blend = np.linspace(0, 1, SHADES)[:, None]
        shades = np.concatenate([blend * ink + (1 - blend) * PAPER for ink in INKS.values()])
        indices, colours = index_colours(np.concatenate([p.frames for p in self.panels]), 256 - len(shades))
        self.palette = np.concatenate([shades.round().astype(np.uint8), colours])
        ends = np.cumsum([len(panel.frames) for panel in self.panels])
        self.videos = np.split(indices + np.uint8(len(shades)), ends[:-1])

    def _letter(self, question: list[tuple[str, str]], footer: str, side: int) -> None:
        height, width = self.sheet.shape
        layers = {ink: Image.new("L", (width, height)) for ink in INKS}
        pens = {ink: ImageDraw.Draw(layer) for ink, layer in layers.items()}
        large, medium, small = (ImageFont.load_default(size) for size in (17, 15, 12))
        x = (width - sum(large.getlength(words) for words, _ in question)) / 2
        for words, ink in question:
            pens[ink].text((round(x), 31), words, 255, large, "ls")
            x += large.getlength(words)
        for panel, (top, left) in zip(self.panels, self.corners, strict=True):
            indent = round(medium.getlength(f"{panel.caption}  "))
            pens["plain"].text((left, top + side + 19), panel.caption, 255, medium, "ls")
            pens["faint"].text((left + indent, top + side + 19), panel.note, 255, small, "ls")
        pens["faint"].text((width // 2, height - 8), footer, 255, small, "ms")
        for number, layer in enumerate(layers.values()):
            cover = np.asarray(layer)
            inked = cover > 0
            self.sheet[inked] = number * SHADES + np.round(cover[inked] / 255 * (SHADES - 1))

    def frames(self) -> Iterator[np.ndarray]:
        """Each frame as (height, width) palette indices. A shorter video rests on its last frame."""
        side = SIZE * self.scale
        for time in range(self.length):
            frame = self.sheet.copy()
            for video, (top, left) in zip(self.videos, self.corners, strict=True):
                frame[top : top + side, left : left + side] = enlarge(
                    video[min(time, len(video) - 1)], self.scale
                )
            yield frame

    def save_gif(self, path: Path, fps: float) -> None:
        seconds = [1 / fps] * self.length
        seconds[0], seconds[-1] = max(HOLD_FIRST, 1 / fps), HOLD_LAST
        write_gif(path, self.frames(), self.palette, seconds)

    def save_mp4(self, path: Path, fps: float) -> None:
        height, width = self.sheet.shape
        write_mp4(path, (self.palette.take(frame, axis=0) for frame in self.frames()), (height, width), fps)


def arrange(clips: Sequence[Clip], scale: int) -> Board:
    """Videos in rows of four or, with a model's maps beside them, one to a row."""
    conditions = list(dict.fromkeys(clip.condition for clip in clips))
    panels = [
        Panel(clip.video, clip.answer, clip.condition if len(conditions) > 1 else f"video {clip.index}")
        for clip in clips
    ]
    rows = [panels[first : first + COLUMNS] for first in range(0, len(panels), COLUMNS)]
    if any(clip.insight for clip in clips):
        rows = [
            [
                Panel(clip.video, clip.answer, clip.insight.verdict),
                *(
                    Panel(heat(values), name, heat_range(values))
                    for name, values in clip.insight.maps.items()
                ),
            ]
            for clip in clips
            if clip.insight
        ]
    opening = OPENINGS[any(len(clip.starts) > 1 for clip in clips)]
    return Board(rows, opening, conditions[0] if len(conditions) == 1 else "", scale)
