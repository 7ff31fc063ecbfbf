"""What a tracker is run on: a benchmark's sequence, or a user's video or pictures with a first box."""

import re
import subprocess
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import xxhash
from numpy.typing import ArrayLike

from baselines.mot.pictures import read_picture
from baselines.sot.box_files import FARTHEST, LAYOUT
from baselines.sot.finding import find_sequences
from baselines.sot.following import frames_of
from baselines.sot.protocol import Box, Frame
from baselines.sot.sequences import Sequence, pictures_in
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


class SequenceClip(Clip):
    sequence: Sequence

    def __init__(self, sequence: Sequence) -> None:
        self.sequence, self.name, self.box = sequence, sequence.name, sequence.boxes[0]

    def frames(self) -> Iterator[Frame]:
        return frames_of(self.sequence)

    def length(self) -> int:
        return len(self.sequence)

    def files(self) -> list[Path]:
        return [self.sequence.image_file(0), self.sequence.image_file(-1)]


class Pictures(Clip):
    def __init__(self, folder: Path, box: Box) -> None:
        self.name, self.box = folder.resolve().name, box
        self.folder, self.names = pictures_in(folder)
        if not self.names:
            raise UserError(f"--box is for one video file, or one folder of pictures. {folder} holds none.")

    def frames(self) -> Iterator[Frame]:
        return map_ahead(read_picture, (self.folder / name for name in self.names), workers=1)

    def length(self) -> int:
        return len(self.names)

    def files(self) -> list[Path]:
        return [self.folder / self.names[0], self.folder / self.names[-1]]


@dataclass
class VideoFile(Clip):
    """Whatever ffmpeg reads. A phone's video is turned upright, as a player shows it."""

    path: Path
    box: Box

    def __post_init__(self) -> None:
        self.name = self.path.stem

    @cached_property
    def _header(self) -> dict[str, Any]:
        from imageio_ffmpeg import read_frames

        try:
            with closing(read_frames(str(self.path.absolute()), output_params=["-frames:v", "1"])) as reader:
                return next(reader)
        except (OSError, IndexError):  # The second is how a file with only sound shows.
            raise UserError(f"{self.path} is cut short, or is not a video.") from None

    def frame_rate(self) -> float:
        return self._header["fps"] or FRAME_RATE

    def length(self) -> int:
        return max(1, round(self._header["duration"] * self.frame_rate()))

    def files(self) -> list[Path]:
        return [self.path]

    def frames(self) -> Iterator[Frame]:
        """imageio's reader ends in silence where a file is damaged, so ffmpeg is run here."""
        from imageio_ffmpeg import get_ffmpeg_exe

        width, height = self._header["size"]
        command = [
            *(get_ffmpeg_exe(), "-nostdin", "-v", "error", "-xerror", "-i", str(self.path.absolute())),
            *("-fps_mode", "passthrough"),  # Else frames are repeated or dropped to make the rate even.
            *("-pix_fmt", "rgb24", "-f", "rawvideo", "-"),
        ]
        with (
            tempfile.TemporaryFile() as log,
            subprocess.Popen(command, stdout=subprocess.PIPE, stderr=log) as ffmpeg,
        ):
            pipe: Any = ffmpeg.stdout
            count = 0
            while pipe.readinto(frame := np.empty((height, width, 3), np.uint8)) == frame.size:
                count += 1
                yield frame
            code = ffmpeg.wait()
            log.seek(0)
            complaint = log.readline().decode(errors="replace").strip()
            if code or complaint or not count:
                raise UserError(f"{self.path} is cut short or damaged after {count:,} frames. {complaint}")


def find_clips(path: PathLike, box: ArrayLike | str | None) -> list[Clip]:
    """The sequences that `path` stands for or, with a `box`, the one video."""
    path = Path(path)
    if not path.exists():
        raise UserError(f"There is no video or folder {path}.")
    if box is not None:
        first = _checked_box(box)
        return [Pictures(path, first) if path.is_dir() else VideoFile(path, first)]
    if path.is_file() and path.suffix.lower() != ".txt":
        raise UserError(f"Say what to follow in {path}: --box LEFT,TOP,WIDTH,HEIGHT, in its first frame.")
    return [SequenceClip(sequence) for sequence in find_sequences(path)]


def _checked_box(given: ArrayLike | str) -> Box:
    values = re.split(r"[,;\s]+", given.strip("[]() ")) if isinstance(given, str) else given
    try:
        box = np.array(values, float).reshape(4)
    except (TypeError, ValueError):
        box = np.full(4, np.nan)
    if not (np.abs(box) < FARTHEST).all() or (box[2:] < 1).any():
        raise UserError(f"--box is {LAYOUT} in pixels, such as 120,80,40,60, and not {given!r}.")
    return box
