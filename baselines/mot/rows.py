"""MOTChallenge's text files: `frame, id, left, top, width, height, confidence, ...`, one box a line."""

import re
from dataclasses import dataclass, fields
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from baselines.mot.text import column_names, parse_rows, read_lines, separator_of
from pathtracker.support.errors import UserError
from pathtracker.support.files import PathLike, written_aside

Kind = Literal["truth", "detections", "tracks"]

MOST_FRAMES = 1_000_000
CLASSES = list(range(1, 14))
PEDESTRIAN = 1  # the class that is scored
COLUMNS = ("frame", "id", "left", "top", "width", "height", "confidence", "class", "visibility", "z")
LAYOUT = f"{', '.join(COLUMNS[:7])}, ..."


@dataclass(frozen=True)
class Rows:
    """The boxes of one file, in order of frame."""

    frames: NDArray[np.int64]  # counted from 1
    ids: NDArray[np.int64]  # -1 for detections
    boxes: NDArray[np.float64]  # left, top, width, height
    confidence: NDArray[np.float64]  # in ground truth, 0 marks a box that is not scored
    classes: NDArray[np.int64]
    visibility: NDArray[np.float64]

    @classmethod
    def of(
        cls, frames: Any, ids: Any, boxes: Any, confidence: Any = 1, classes: Any = 1, visibility: Any = 1
    ) -> "Rows":
        """Rows from arrays in any order; a single number serves for a whole column."""
        count = len(frames)

        def column(values: Any, kind: type) -> NDArray[Any]:
            return np.broadcast_to(np.asarray(values, kind), count)

        rows = cls(
            column(frames, np.int64),
            column(ids, np.int64),
            np.asarray(boxes, np.float64).reshape(count, 4),
            column(confidence, np.float64),
            column(classes, np.int64),
            column(visibility, np.float64),
        )
        return rows[np.argsort(rows.frames, kind="stable")]

    def __len__(self) -> int:
        return len(self.frames)

    def __getitem__(self, which: Any) -> "Rows":
        return Rows(*(getattr(self, field.name)[which] for field in fields(self)))

    def scored(self) -> "Rows":
        """The ground truth's boxes that are scored, less those with no area."""
        return self[(self.classes == PEDESTRIAN) & (self.confidence != 0) & (self.boxes[:, 2:] > 0).all(1)]

    def between(self, first: int, last: int) -> "Rows":
        """The rows of frames `first` to `last`, both included."""
        return self[slice(*np.searchsorted(self.frames, [first, last + 1]))]


def write_rows(rows: Rows, path: PathLike, kind: Kind) -> None:
    """Ground truth gets the 9 columns of MOT16 and later; the others get the usual 10."""
    columns = [rows.frames, rows.ids, *rows.boxes.T, rows.confidence]
    line = "%d,%d,%.2f,%.2f,%.2f,%.2f,%.4g,-1,-1,-1\n"
    if kind == "truth":
        columns += [rows.classes, rows.visibility]
        line = line.replace("-1,-1,-1", "%d,%.4g")
    with written_aside(path) as partial, partial.open("w", encoding="ascii", newline="") as file:
        file.writelines(line % row for row in zip(*(column.tolist() for column in columns), strict=True))


def read_rows(path: PathLike, kind: Kind, length: int | None = None) -> Rows:
    """Read and check a file. `length` is the sequence's, where known."""
    table, lines = _read_table(path)

    def refuse(bad: NDArray[np.bool_], column: int, problem: str) -> None:
        if bad.any():
            row = int(bad.argmax())
            raise UserError(
                f"{path}, line {lines[row]}: {COLUMNS[column]} {table[row, column]:.10g} {problem}"
            )

    for column in range(min(table.shape[1], 9)):
        refuse(~np.isfinite(table[:, column]), column, "is not a finite number.")
    frames, ids = table[:, 0], table[:, 1]
    refuse(frames % 1 != 0, 0, "is not a whole number.")
    refuse(frames < 1, 0, "is before the first. Frames are counted from 1.")
    refuse(
        frames > (length or MOST_FRAMES),
        0,
        f"is past the {'last' if length else 'limit'}, {length or MOST_FRAMES}.",
    )
    for column in (4, 5):
        refuse(table[:, column] < 0, column, "is negative. Boxes are left, top, width, height.")
    if kind == "detections":
        ids = np.full(len(table), -1.0)
    else:
        refuse(ids % 1 != 0, 1, "is not a whole number.")
        refuse(ids < 0, 1, "is negative. Only detections have no id.")
        refuse(ids >= 2**53, 1, "is too large to be read exactly.")
        order = np.lexsort((ids, frames))
        repeated = np.zeros(len(table), bool)
        repeated[order[1:]] = (np.diff(table[order, :2], axis=0) == 0).all(1)
        refuse(repeated, 1, "appears twice in its frame.")
    confidence = table[:, 6] if table.shape[1] > 6 else 1
    if kind == "tracks" and table.shape[1] > 7 and (table[:, 7] % 1 == 0).all():  # else world coordinates
        refuse(table[:, 7] > PEDESTRIAN, 7, "cannot be scored. Keep only the tracks of class 1.")
    if kind != "truth":
        return Rows.of(frames, ids, table[:, 2:6], confidence)
    if table.shape[1] > 6:
        refuse(table[:, 6] % 1 != 0, 6, "must be 1, or 0 for a box that is not scored.")
    if not _has_classes(table):
        return Rows.of(frames, ids, table[:, 2:6], confidence)
    refuse(~np.isin(table[:, 7], CLASSES), 7, "is not one of MOTChallenge's, 1 to 13.")
    # Some files give -1 where visibility is unknown.
    visibility = np.where(table[:, 8] < 0, 1, table[:, 8]) if table.shape[1] > 8 else 1
    return Rows.of(frames, ids, table[:, 2:6], confidence, table[:, 7], visibility)


def _has_classes(table: NDArray[np.float64]) -> bool:
    """MOT16 and later have 9 columns; MOT15 has 10, and its eighth is -1 or a world coordinate."""
    if table.shape[1] == 10:  # unless a converter has padded the newer layout
        whole_numbers, shares = (table[:, 7] % 1 == 0).all(), (np.abs(table[:, 8]) <= 1).all()
        return bool(whole_numbers and shares and table[:, 7].max() >= 1)
    return table.shape[1] >= 8 and bool((table[:, 7] != -1).any())


def _read_table(path: PathLike) -> tuple[NDArray[np.float64], list[int]]:
    """The numbers, and the line that each row came from."""
    above, rows = read_lines(path)
    if above:
        _check_header(*above[-1], path, has_rows=bool(rows))
    if not rows:
        return np.zeros((0, 7)), []
    table, lines = parse_rows(rows, path), [number for number, _ in rows]
    if not 6 <= table.shape[1] <= len(COLUMNS):
        raise UserError(f"{path}, line {lines[0]}: {table.shape[1]} columns. A row has 6 to 10: {LAYOUT}")
    return table, lines


def _check_header(number: int, text: str, path: PathLike, has_rows: bool) -> None:
    """Titles and column names may stand above the rows, unless they show the columns to be different."""
    names = column_names(text)
    if len(names) < 6 and has_rows:
        return
    expected = ("fr", "id", "x|left", "y|top", "w", "h")
    if len(names) < 6 or not all(map(re.search, expected, names)):
        if not separator_of(text) and has_rows and "frame" not in names:
            return  # a title of many words
        raise UserError(f"{path}, line {number}: expected {LAYOUT} but found {text[:80]!r}.")
