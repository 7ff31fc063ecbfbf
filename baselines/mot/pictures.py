"""A video that is stored as a folder of numbered pictures."""

import os
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from pathtracker.support.errors import UserError

SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp")


def is_picture(name: str) -> bool:
    return name.lower().endswith(SUFFIXES) and not name.startswith(".")


def number_of(name: str) -> int:
    """The last number in a picture's name, or -1."""
    return int((re.findall(r"\d+", name.rpartition(".")[0]) or [-1])[-1])


def numbered_pictures(folder: Path) -> list[str]:
    """The names of the folder's pictures, in order; none if there is no such folder."""
    names = filter(is_picture, os.listdir(folder) if folder.is_dir() else ())  # noqa: PTH208
    numbered = sorted((number_of(name), name) for name in names)
    # A gap or a stray picture would put every later box on the wrong frame.
    for expected, (number, name) in enumerate(numbered, max(numbered[0][0], 0) if numbered else 0):
        if number != expected:
            raise UserError(f"The images in {folder} must be numbered in a row; {name} is not {expected}.")
    return [name for _, name in numbered]


@dataclass(frozen=True)
class Pictures:
    """A video's frames. The first one sets the size, and the depth, of all."""

    folder: Path
    names: list[str]

    def __len__(self) -> int:
        return len(self.names)

    def path(self, index: int) -> Path:
        return self.folder / self.names[index]

    @property
    def size(self) -> tuple[int, int]:
        """Width and height."""
        return self._first[0]

    def frame(self, index: int) -> NDArray[np.uint8]:
        """RGB, as (height, width, 3)."""
        pixels = _read(path := self.path(index))
        size, spare_bits = self._first
        if (found := pixels.shape[1::-1]) != size:
            raise UserError(f"{path} has the size {found}, but the first frame has {size}.")
        if pixels.dtype == np.uint8:
            return pixels
        return (pixels >> spare_bits).clip(0, 255).astype(np.uint8)[..., None].repeat(3, axis=2)

    @cached_property
    def _first(self) -> tuple[tuple[int, int], int]:
        """Cameras save 10 or 12 bits in files of 16, whose top eight would be nearly black."""
        pixels = _read(self.path(0))
        return (pixels.shape[1], pixels.shape[0]), max(int(pixels.max()).bit_length() - 8, 0)


def _read(path: Path) -> np.ndarray:
    """Upright, as a viewer shows it: uint8 RGB or, if its greys have more than eight bits, those."""
    try:
        with Image.open(path) as picture:
            ImageOps.exif_transpose(picture, in_place=True)
            # Pillow's conversion would make all values above 255 white.
            pixels = np.array(picture if picture.mode[0] in "IF" else picture.convert("RGB"))
    except (OSError, SyntaxError) as error:  # Pillow reports a broken PNG as a SyntaxError.
        raise UserError(f"{path} is cut short, or is not a picture ({error}).") from error
    if pixels.dtype.kind == "f" or (pixels.dtype.kind == "i" and pixels.min() < 0):
        raise UserError(f"{path} holds fractions or negative values. Save the frames with 8 or 16 bits.")
    return pixels
