"""Finding and checking one tracker's results files, wherever the field's toolkits put them."""

import glob
import re
from pathlib import Path

import numpy as np

from baselines.sot.box_files import LAYOUT, STARTED, TRACKED, BoxFile, box_text, read_box_file
from baselines.sot.geometry import Floats, has_area, overlap, upright
from baselines.sot.sequences import Sequence
from baselines.sot.truth import Truth
from pathtracker.support.errors import UserError

ROUNDING = 1.5  # pixels by which a toolkit's first box may differ from the truth's
SAME_START = 0.5  # the least overlap of two first boxes that mark one object


def find_results(results: Path, sequences: list[Sequence]) -> list[list[Path]]:
    """For each sequence its file, or the files of its repeated runs."""
    if results.is_file():
        if len(sequences) > 1:
            raise UserError(
                f"There are {len(sequences):,} sequences, so {results} must be a folder of results."
            )
        return [[results]]
    if not results.is_dir():
        raise UserError(f"There are no results at {results}.")
    by_name = {path.name.lower(): path for path in results.iterdir()}
    found = [_files_of(sequence, results, by_name) for sequence in sequences]
    if missing := [sequence.name for sequence, files in zip(sequences, found, strict=True) if not files]:
        raise UserError(
            f"There are no results at {results / missing[0]}.txt "
            f"({len(missing):,} of {len(sequences):,} files are missing)."
        )
    return found


def _files_of(sequence: Sequence, results: Path, by_name: dict[str, Path]) -> list[Path]:
    names = [sequence.name]
    if target := re.search(r"\.(\d+)\.txt$", sequence.truth_file.name):  # Jogging.1, Jogging-1 or Jogging_1
        stem = sequence.name.removesuffix(f".{target[1]}")
        names += [f"{stem}{mark}{target[1]}" for mark in ".-_"]
    for name in names:
        for file in (results / f"{name}.txt", by_name.get(f"{name.lower()}.txt")):
            if file and file.is_file():
                return [file]
    return sorted((results / sequence.name).glob(f"{glob.escape(sequence.name)}_[0-9][0-9][0-9].txt"))


def read_results(path: Path, truth: Truth) -> BoxFile:
    """A results file, if scoring it against `truth` means anything."""
    found = read_box_file(path, events=True)
    if len(found.shapes) != len(truth):
        raise UserError(
            f"{path} has {len(found.shapes):,} boxes, but {truth.name} has {len(truth):,} frames. "
            "There is a line for every frame, the first included."
        )
    if found.events[0] != STARTED and (marked := found.events != TRACKED).any():
        raise UserError(
            f"{path}, line {found.lines[marked.argmax()]}: one number. Each line has 4: {LAYOUT}."
        )
    refuse_misread(upright(found.shapes), truth, path)
    return found


def has_restarts(run: BoxFile) -> bool:
    return bool(run.events[0] == STARTED)


def refuse_misread(boxes: Floats, truth: Truth, source: object) -> None:
    """A tracker is given the first box, so that one shows how it writes boxes, and what it followed."""
    true = truth.boxes
    left, top, width, height = true[0]
    mistaken = {
        "two corners": (left, top, left + width, top + height),
        "a centre and a size": (left + width / 2, top + height / 2, width, height),
        "top, left, height, width": (top, left, height, width),
    }
    differs = np.abs(boxes[0] - true[0]).max() > 2 * ROUNDING
    if differs:
        for convention, first in mistaken.items():
            if np.abs(boxes[0] - first).max() <= ROUNDING:
                raise UserError(f"{source} holds boxes as {convention}. They must be {LAYOUT}.")
    given = np.nan_to_num(boxes)
    if 0 < given[:, 2:].max() <= 1 and np.abs(given).max() < 2 < max(width, height):
        raise UserError(f"{source} holds boxes as shares of the image, from 0 to 1. They must be in pixels.")
    if differs and has_area(boxes[0]) and has_area(true[0]) and _is_another_start(boxes, truth):
        raise UserError(
            f"{source} starts on {box_text(boxes[0])}, but the truth of {truth.name} on {box_text(true[0])}. "
            "Are these the results of another video, or of frames of another size?"
        )


def _is_another_start(boxes: Floats, truth: Truth) -> bool:
    """Benchmarks revise their truth, and toolkits make rotated boxes upright in different ways."""
    shared = overlap(boxes[:1], truth.boxes[:1])[0]
    if truth.shapes.shape[1] == 8:
        return bool(shared == 0)
    return truth.is_generated or bool(shared < SAME_START)
