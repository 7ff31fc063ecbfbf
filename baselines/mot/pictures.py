"""A video that is stored as a folder of numbered pictures."""

import os
import re
from pathlib import Path

import imageio.v3 as iio
import numpy as np
from numpy.typing import NDArray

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


def read_picture(path: Path) -> NDArray[np.uint8]:
    """RGB, as (height, width, 3)."""
    try:
        return iio.imread(path.read_bytes(), plugin="pillow", index=0, mode="RGB")
    except (OSError, SyntaxError) as error:  # Pillow reports a broken PNG as a SyntaxError.
        raise UserError(f"{path} is cut short, or is not a picture ({error}).") from error
