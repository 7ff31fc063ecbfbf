"""MOTChallenge sequence folders: `img1/`, `gt/gt.txt`, `det/det.txt` and `seqinfo.ini`, each optional."""

import configparser
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from baselines.mot.pictures import Pictures, number_of, numbered_pictures
from baselines.mot.rows import MOST_FRAMES, Kind, Rows, read_rows
from baselines.mot.text import read_text
from pathtracker.support.checks import refuse_newer_format
from pathtracker.support.errors import UserError
from pathtracker.support.files import PathLike

FORMAT_VERSION = 1
FRAME_RATE = 15  # of our scenes, and of a sequence that gives none
INFO, IMAGES, TRUTH, DETECTIONS = "seqinfo.ini", "img1", "gt/gt.txt", "det/det.txt"


@dataclass(frozen=True)
class Sequence:
    """Nothing is read until it is needed."""

    folder: Path

    @property
    def name(self) -> str:
        """The folder's name, which is also that of its results file."""
        return self.folder.name if self.folder.name not in ("", "..") else self.folder.resolve().name

    @cached_property
    def info(self) -> dict[str, str]:
        """The [Sequence] section of seqinfo.ini, with keys in lower case."""
        path = self.folder / INFO
        if not path.is_file():
            return {}
        parser = configparser.ConfigParser(interpolation=None, inline_comment_prefixes=("#", ";"))
        try:
            parser.read_file((line.strip() for line in read_text(path).split("\n")), str(path))
        except configparser.Error as error:
            raise UserError(f"{path} cannot be read: {' '.join(str(error).split())}") from None
        sections = {
            name.strip().lower(): {key: value.strip("\"'") for key, value in section.items()}
            for name, section in parser.items()
        }
        version = sections.get("pathtracker", {}).get("format_version", "1")
        if not version.isdecimal():
            raise UserError(f"{path}: format_version is {version!r}; it must be a whole number.")
        refuse_newer_format(path, int(version), FORMAT_VERSION)
        if "sequence" not in sections:
            raise UserError(f"{path} has no [Sequence] section.")
        return sections["sequence"]

    def number(self, key: str) -> float | None:
        """A positive number from seqinfo.ini, if it is there."""
        if not (text := self.info.get(key.lower())):
            return None
        if not re.fullmatch(r"\d+(\.\d*)?", text) or not 0 < float(text) <= MOST_FRAMES:
            raise UserError(
                f"{self.folder / INFO}: {key} is {text!r}; it must be a number from 1 to {MOST_FRAMES}."
            )
        return float(text)

    @property
    def length(self) -> int | None:
        """The number of frames, if seqinfo.ini gives it."""
        length = self.number("seqLength")
        if length and length % 1:
            raise UserError(f"{self.folder / INFO}: seqLength is {length}; it must be a whole number.")
        return int(length) if length else None

    def has(self, part: str) -> bool:
        return (self.folder / part).exists()

    def exists(self) -> bool:
        """Whether the folder holds any part of a sequence."""
        return any(self.has(part) for part in (INFO, IMAGES, TRUTH, DETECTIONS))

    def truth(self) -> Rows:
        return self._rows(TRUTH, "truth", "the ground truth")

    def detections(self) -> Rows:
        return self._rows(DETECTIONS, "detections", "the detections")

    def _rows(self, part: str, kind: Kind, words: str) -> Rows:
        if not self.has(part):
            raise UserError(f"{self.folder} has no {part}, which should hold {words}.")
        return read_rows(self.folder / part, kind, self.length)

    @cached_property
    def images(self) -> list[Path]:
        """One file for each frame, in order; none if the sequence has no images."""
        folder = self.folder / (self.info.get("imdir") or IMAGES)
        files = numbered_pictures(folder)
        if files and self.length not in (None, len(files)):
            raise UserError(f"{folder} holds {len(files)} images, but {INFO} gives seqLength {self.length}.")
        if files and self.length is None and number_of(files[0]) > 1:
            raise UserError(f"The images in {folder} start at {files[0]}; frames are counted from 1.")
        return [folder / name for name in files]

    @cached_property
    def _pictures(self) -> Pictures:
        if not self.images:
            raise UserError(f"{self.folder} has no images in {self.info.get('imdir') or IMAGES}/.")
        return Pictures(self.images[0].parent, [path.name for path in self.images])

    @property
    def size(self) -> tuple[int, int]:
        """The images' width and height."""
        return self._pictures.size

    def image(self, frame: int, size: tuple[int, int] | None = None) -> NDArray[np.uint8]:
        """Frame `frame`, counted from 1, as (height, width, 3); scaled to `size` (width, height) if given."""
        pixels = self._pictures.frame(frame - 1)
        if size is None or size == self.size:
            return pixels
        return np.asarray(Image.fromarray(pixels).resize(size, Image.Resampling.BILINEAR))


def find_sequences(path: PathLike) -> list[Sequence]:
    """`path` itself if it is a sequence, or else the sequences in it, by name."""
    path = Path(path)
    if not path.is_dir():
        raise UserError(f"{path} is not a folder. Give a sequence folder, or a folder of them.")
    for folders in ([path], sorted(child for child in path.iterdir() if not child.name.startswith("."))):
        if found := [sequence for sequence in map(Sequence, folders) if sequence.exists()]:
            return found
    raise UserError(f"{path} holds no sequence: a folder with {DETECTIONS}, {TRUTH} or {IMAGES}/.")
