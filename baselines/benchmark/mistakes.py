"""A few videos that an observer got wrong, as one animation."""

import itertools
import tempfile
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from baselines.benchmark.entries import Entry
from pathtracker.formats.dataset import Dataset
from pathtracker.preview.board import COLUMNS, OPENINGS, Board, Panel
from pathtracker.preview.movie import FPS

_SCALE = 5


def some_mistakes(entry: Entry) -> list[tuple[str, int]]:
    """The track and row of each: the first from every track in turn, the shortest videos first."""
    tracks = sorted(entry.suite.tracks, key=lambda track: entry.suite.tracks[track].frames)
    wrong = [
        [(track, int(row)) for row in np.flatnonzero(entry.correct[track] == 0)[:COLUMNS]] for track in tracks
    ]
    return [pair for turn in itertools.zip_longest(*wrong) for pair in turn if pair][:COLUMNS]


def animation(mistakes: list[tuple[str, int]], tracks: Mapping[str, Dataset]) -> bytes:
    """A GIF, with the right answer under each video."""
    panels = []
    for track, row in mistakes:
        video, label = tracks[track][row]
        panels.append(Panel(video, "yes" if label else "no", f"{track} {row}"))
    opening = OPENINGS[any(tracks[track].targets > 1 for track, _ in mistakes)]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "mistakes.gif")
        Board([panels], opening, "The right answer, the track and the row", _SCALE).save_gif(path, FPS)
        return path.read_bytes()
