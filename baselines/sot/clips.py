"""What a tracker is run on: a benchmark's sequence, or a user's video or pictures with a first box."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import xxhash
from numpy.typing import ArrayLike

from baselines.mot.pictures import Pictures
from baselines.sot.box_files import FARTHEST, LAYOUT
from baselines.sot.finding import find_sequences
from baselines.sot.protocol import Box, Frame
from baselines.sot.sequences import Sequence, pictures_in
from baselines.sot.video_files import read_header, read_video
from pathtracker.support.errors import UserError
from pathtracker.support.files import PathLike
from pathtracker.support.threads import map_ahead

FRAME_RATE = 30.0  # of pictures, which give none
_SAMPLE = 1 << 16  # bytes of a file that go into a fingerprint


class Clip(ABC):
    """Frames that are read once, in order, so that none is kept."""

    name: str
    box: Box  # in the first frame
    sequence: Sequence | None = None

    @abstractmethod
    def frames(self) -> Iterator[Frame]: ...

    @abstractmethod
    def length(self) -> int:
        """The number of frames; of a video file, about that."""

    @abstractmethod
    def files(self) -> list[Path]:
        """The video, or the first and the last picture."""

    def frame_rate(self) -> float:
        return FRAME_RATE

    def fingerprint(self) -> str:
        """Tells it from another clip of the same name, without reading it all."""
        digest = xxhash.xxh3_64(f"{self.box.tolist()} {self.length()}".encode())
        for path in self.files():
            with path.open("rb") as file:
                digest.update(str(path.stat().st_size).encode() + file.read(_SAMPLE))
        return digest.hexdigest()


@dataclass
class PictureClip(Clip):
    name: str
    box: Box
    pictures: Pictures
    sequence: Sequence | None = None

    def frames(self) -> Iterator[Frame]:
        return map_ahead(self.pictures.frame, range(len(self.pictures)), workers=1)

    def length(self) -> int:
        return len(self.pictures)

    def files(self) -> list[Path]:
        return [self.pictures.path(0), self.pictures.path(-1)]


@dataclass
class VideoClip(Clip):
    name: str
    box: Box
    path: Path

    @cached_property
    def _header(self) -> dict[str, Any]:
        return read_header(self.path)

    def frames(self) -> Iterator[Frame]:
        return read_video(self.path)

    def frame_rate(self) -> float:
        return self._header["fps"] or FRAME_RATE

    def length(self) -> int:
        return max(1, round(self._header["duration"] * self.frame_rate()))

    def files(self) -> list[Path]:
        return [self.path]


def find_clips(path: PathLike, box: ArrayLike | str | None) -> list[Clip]:
    """The sequences that `path` stands for or, with a `box`, the one video."""
    path = Path(path)
    if not path.exists():
        raise UserError(f"There is no video or folder {path}.")
    if box is not None:
        return [_own_clip(path, _checked_box(box))]
    if path.is_file() and path.suffix.lower() != ".txt":
        raise UserError(f"Say what to follow in {path}: --box LEFT,TOP,WIDTH,HEIGHT, in its first frame.")
    return [PictureClip(each.name, each.boxes[0], each.pictures, each) for each in find_sequences(path)]


def _own_clip(path: Path, box: Box) -> Clip:
    if not path.is_dir():
        return VideoClip(path.stem, box, path)
    if not (pictures := pictures_in(path)):
        raise UserError(f"--box is for one video file, or one folder of pictures. {path} holds none.")
    return PictureClip(path.resolve().name, box, pictures)


def _checked_box(given: ArrayLike | str) -> Box:
    values = re.split(r"[,;\s]+", given.strip("[]() ")) if isinstance(given, str) else given
    try:
        box = np.array(values, float).reshape(4)
    except (TypeError, ValueError):
        box = np.full(4, np.nan)
    if not (np.abs(box) < FARTHEST).all() or (box[2:] < 1).any():
        raise UserError(f"--box is {LAYOUT} in pixels, such as 120,80,40,60, and not {given!r}.")
    return box
