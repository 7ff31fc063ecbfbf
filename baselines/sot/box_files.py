"""The benchmarks' text files, with a line for each frame: truth, results, and flags such as "absent"."""

import re
from contextlib import suppress
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from baselines.mot.text import Line, column_names, parse_rows, read_lines, separator_of
from baselines.sot.geometry import Floats, is_convex, upright
from pathtracker.support.errors import UserError
from pathtracker.support.files import PathLike

LAYOUT = "left, top, width, height"
TRACKED, SKIPPED, STARTED, FAILED = -1, 0, 1, 2
"""In a run with restarts, VOT writes one of the last three in place of a box."""
FARTHEST = 1e7  # pixels


class BoxFile(NamedTuple):
    shapes: Floats  # (N, 4) boxes or (N, 8) corners; NaN where a line gives none
    events: NDArray[np.int64]  # TRACKED, or VOT's number for the frame
    lines: NDArray[np.int64]  # where each frame stands in the file


def read_boxes(path: PathLike) -> Floats:
    """A file of truth or results as (N, 4) boxes. Rotated boxes are made upright."""
    return upright(read_box_file(path).shapes)


def read_box_file(path: PathLike, *, events: bool = False, any_size: bool = False) -> BoxFile:
    """Read and check a file. `events` allows VOT's single numbers, and `any_size` negative sizes."""
    above, rows = read_lines(path)
    for line in above:
        _check_title(line, path)
    runs = _parse_runs(rows, path)
    width = next((run.shape[1] for run in runs if run.shape[1] in (4, 8)), 4)
    found = BoxFile(
        np.full((len(rows), width), np.nan), np.full(len(rows), TRACKED), np.array([n for n, _ in rows], int)
    )
    first = 0
    for run in runs:
        place = slice(first, first := first + len(run))
        if run.shape[1] == width:
            found.shapes[place] = run
        elif events and run.shape[1] == 1 and np.isin(run, (SKIPPED, STARTED, FAILED)).all():
            found.events[place] = run[:, 0]
        elif not np.isnan(run).all():
            number, text = rows[place.start]
            wanted = f"4: {LAYOUT}" if width == 4 else "8, the corners"
            count = "one number" if run.shape[1] == 1 else f"{run.shape[1]} numbers"
            raise UserError(f"{path}, line {number}: {count} in {text[:80]!r}. Each line has {wanted}.")
    _check_values(found, path, any_size)
    return found


def refuse_lines(bad: NDArray[np.bool_], lines: NDArray[np.int64], path: PathLike, problem: str) -> None:
    if bad.any():
        raise UserError(f"{path}, line {lines[bad.argmax()]}: {problem}")


def refuse_negative_sizes(boxes: Floats, lines: NDArray[np.int64], path: PathLike) -> None:
    refuse_lines(boxes[:, 2:].min(1) < 0, lines, path, f"a size is negative. Boxes are {LAYOUT}.")


def _check_values(found: BoxFile, path: PathLike, any_size: bool) -> None:
    shapes, _, lines = found
    missing = np.isnan(shapes)
    refuse_lines(missing.any(1) != missing.all(1), lines, path, "only a part of the box is NaN.")
    refuse_lines(np.abs(shapes).max(1) > FARTHEST, lines, path, "a value is too large to be in pixels.")
    if shapes.shape[1] == 8:
        problem = f"eight numbers, which are not four corners in turn. A box is four: {LAYOUT}."
        refuse_lines(~is_convex(shapes), lines, path, problem)
    elif not any_size:
        refuse_negative_sizes(shapes, lines, path)


def _parse_runs(rows: list[Line], path: PathLike) -> list[Floats]:
    """The numbers of each stretch of lines that are laid out alike. VOT's results mix two lengths."""

    def layout(row: Line) -> tuple[str | None, int]:
        separator = separator_of(row[1])
        return separator, len(row[1].split(separator))

    with suppress(UserError):  # Most files are one stretch, and finding stretches takes longer than parsing.
        return [parse_rows(rows, path)] if rows else []
    return [parse_rows(list(run), path) for _, run in groupby(rows, layout)]


def _check_title(line: Line, path: PathLike) -> None:
    """Titles and column names may stand above the boxes. A spoilt box, or other columns, may not."""
    number, text = line
    names = column_names(text)
    if re.match(r"m\d+,\d", text):
        raise UserError(f"{path}, line {number}: a mask, as in VOT2020 and later. Only boxes are read.")
    if len(names) >= 4 and sum(bool(re.fullmatch(r"[-+\d.]+[\])]?", name)) for name in names) >= 3:
        raise UserError(f"{path}, line {number}: not every value is a number: {text[:80]!r}.")
    place = r"(?!.*(cent|^c_?[xy]|[xy]_?c$)).*"
    expected = (place + "(x|left)", place + "(y|top)", r"(.*[_ ])?w", r"(.*[_ ])?h")
    is_header = separator_of(text) or any(re.fullmatch(r"c?[xy]\w?|left|top", name) for name in names)
    if len(names) == 4 and is_header and not all(map(re.match, expected, names)):
        raise UserError(f"{path}, line {number}: expected {LAYOUT} but found {text[:80]!r}.")


def read_flags(path: Path, length: int, highest: int = 1) -> NDArray[np.int64]:
    """A whole number for each frame, all on one line (LaSOT) or each on its own (GOT-10k)."""
    rows = read_lines(path).rows
    runs = _parse_runs(rows, path)
    values = np.concatenate([np.zeros(0), *(run.ravel() for run in runs)])
    if (bad := values != values.round().clip(0, highest)).any():
        lines = np.repeat([n for n, _ in rows], [len(row) for run in runs for row in run])
        refuse_lines(bad, lines, path, f"every value must be a whole number from 0 to {highest}.")
    if len(values) != length:
        raise UserError(f"{path} has {len(values):,} values, but the truth has {length:,} frames.")
    return values.astype(np.int64)


def box_text(box: Floats) -> str:
    """For a message."""
    return ",".join(f"{value:g}" for value in box)


def box_line(box: Floats) -> str:
    """A line of a results file, as the benchmarks' toolkits write it."""
    return "{:.3f},{:.3f},{:.3f},{:.3f}\n".format(*box)
