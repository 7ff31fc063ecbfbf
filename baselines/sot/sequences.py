"""One sequence of OTB, GOT-10k, LaSOT, TrackingNet or VOT, in the folder that the benchmark distributes."""

import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from baselines.mot.pictures import Pictures, numbered_pictures
from baselines.mot.text import read_text
from baselines.sot.box_files import BoxFile, read_box_file, read_flags, refuse_negative_sizes
from baselines.sot.geometry import Floats, Size, has_area, upright
from baselines.sot.protocol import Frame
from baselines.sot.truth import Truth
from pathtracker.support.errors import UserError

IMAGE_FOLDERS = ("img", "color", "imgs", "images", "frames")
LASOT_FLAGS = ("full_occlusion.txt", "out_of_view.txt")
ABSENCE, COVER, META = "absence.label", "cover.label", "meta_info.ini"  # GOT-10k's
SCENE_RECORD = "scene.json"  # beside the truth of a generated scene
OTB_FRAMES = {
    "david": (300, 770),
    "diving": (1, 215),
    "football1": (1, 74),
    "freeman3": (1, 460),
    "freeman4": (1, 283),
}
"""The first and last frame of the sequences that hold more images than OTB annotates."""


@dataclass(frozen=True)
class Sequence:
    """`Footage` on disk. Nothing is read until it is needed, and scoring needs no images."""

    name: str  # also that of its results file
    folder: Path
    truth_file: Path

    @cached_property
    def benchmark(self) -> str:
        """Whose layout: got10k, lasot, trackingnet, or otb, which stands for VOT and any other too."""
        if self.truth_file.parent != self.folder:
            return "trackingnet"
        if self.name.lower().startswith("got-10k") or any(map(self._has, (ABSENCE, COVER, META))):
            return "got10k"
        return "lasot" if any(map(self._has, LASOT_FLAGS)) else "otb"

    def __len__(self) -> int:
        return len(self.pictures)

    def frame(self, index: int) -> Frame:
        return self.pictures.frame(index)

    @property
    def is_withheld(self) -> bool:
        """Whether only the first box is given, as in the test sets of GOT-10k and TrackingNet."""
        return len(self._annotation.shapes) == 1

    @cached_property
    def boxes(self) -> Floats:
        """NaN in the frames whose truth is withheld."""
        boxes = np.full((len(self), 4), np.nan)
        boxes[: len(self._annotation.shapes)] = upright(self._checked_shapes())
        return boxes

    @cached_property
    def visible(self) -> NDArray[np.bool_]:
        visible = has_area(self.boxes)
        return visible if self.is_withheld else visible & ~self._absent & ~self._flags(ABSENCE).astype(bool)

    def truth(self) -> Truth:
        if self.is_withheld:
            raise UserError(
                f"{self.truth_file} gives only the first box, so {self.name} cannot be scored here. "
                "A test set is scored by its benchmark's server, from the zip that `sot track` writes."
            )
        rules = "otb" if self.benchmark == "got10k" else self.benchmark
        shapes, is_generated = self._checked_shapes(), self._has(SCENE_RECORD)
        return Truth(self.name, shapes, self._absent, self._size(), rules, is_generated)

    def _has(self, name: str) -> bool:
        return (self.folder / name).is_file()

    @cached_property
    def _annotation(self) -> BoxFile:
        found = read_box_file(self.truth_file, any_size=True)
        if not len(found.shapes):
            raise UserError(f"{self.truth_file} holds no boxes.")
        return found

    def _checked_shapes(self) -> Floats:
        """Any numbers may stand where the flags say that the target is absent."""
        shapes, _, lines = self._annotation
        present = slice(None) if self.is_withheld else ~self._absent
        refuse_negative_sizes(upright(shapes)[present], lines[present], self.truth_file)
        return shapes

    def _flags(self, name: str, highest: int = 1) -> NDArray[np.int64]:
        length = len(self._annotation.shapes)
        return read_flags(self.folder / name, length, highest) if self._has(name) else np.zeros(length, int)

    @cached_property
    def _absent(self) -> NDArray[np.bool_]:
        if self._has(COVER):
            return self._flags(COVER, 8) == 0
        return np.logical_or.reduce([self._flags(name) > 0 for name in (ABSENCE, *LASOT_FLAGS)])

    @cached_property
    def _all_pictures(self) -> Pictures:
        return pictures_in(self.folder)

    @cached_property
    def pictures(self) -> Pictures:
        """The frames that the truth describes."""
        folder, names = self._all_pictures.folder, self._all_pictures.names
        if not names:
            zipped = " Unpack its zip into that folder." if self.benchmark == "trackingnet" else ""
            raise UserError(f"{self.folder} holds no images.{zipped}")
        length = len(self._annotation.shapes)
        first, last = OTB_FRAMES.get(self.name.lower(), (1, 0))
        if length == last - first + 1 and len(names) >= last:
            names = names[first - 1 : last]
        if length != len(names) and not self.is_withheld:
            raise UserError(
                f"{self.truth_file} has {length:,} boxes, but {folder} has {len(names):,} images."
            )
        return Pictures(folder, names)

    def _size(self) -> Size | None:
        if self._has(META) and (
            given := re.search(r"resolution\W+(\d+)\W+(\d+)", read_text(self.folder / META), re.IGNORECASE)
        ):
            return int(given[1]), int(given[2])
        return self.pictures.size if self._all_pictures else None


def pictures_in(folder: Path) -> Pictures:
    """The frames in a sequence's folder, or in the usual folder inside it."""
    for name in IMAGE_FOLDERS:
        if names := numbered_pictures(folder / name):
            return Pictures(folder / name, names)
    return Pictures(folder, numbered_pictures(folder))
