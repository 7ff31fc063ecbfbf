"""Running a tracker over sequence folders."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

import numpy as np

from baselines.mot.mo3tr.architecture import HISTORY
from baselines.mot.rows import Rows, write_rows
from baselines.mot.sequences import DETECTIONS, TRUTH, Sequence, find_sequences
from pathtracker.support.checks import whole_number
from pathtracker.support.errors import UserError
from pathtracker.support.files import PathLike, refuse_other_kind, refuse_overwrite
from pathtracker.support.progress import Advance, no_progress, part_of
from pathtracker.support.staging import staged

PIXELS_AT_ONCE = 1 << 18  # small sequences of one shape pass through the network together
_OUR_LINE = re.compile(rb"\d+,\d+(,-?\d+\.\d\d){4},[^,]+,-1,-1,-1\r?\n")


@dataclass(frozen=True)
class Sort:
    """SORT on a sequence's `det/det.txt`. The defaults are the original's."""

    max_age: int = 1
    min_hits: int = 3
    iou_threshold: float = 0.3
    min_confidence: float | None = None  # SORT itself ignores scores

    def link(self, detections: Rows) -> Rows:
        from baselines.trackers.sort import sort

        # A box with no area overlaps nothing, and has no aspect ratio to filter.
        usable = detections[(detections.boxes[:, 2:] > 0).all(1)]
        if self.min_confidence is not None:
            usable = usable[usable.confidence >= self.min_confidence]
        return Rows.of(
            *sort(
                usable.frames,
                usable.boxes,
                max_age=self.max_age,
                min_hits=self.min_hits,
                iou_threshold=self.iou_threshold,
            )
        )

    def __call__(self, sequences: list[Sequence], advance: Advance) -> Iterator[Rows]:
        for sequence in sequences:
            yield self.link(sequence.detections())
            advance(1 / len(sequences))


@dataclass(frozen=True)
class Mo3tr:
    """A trained MO3TR on a sequence's images. `public` ("cd" or "iou") lets `det/det.txt` veto new tracks."""

    run: PathLike
    history: int = HISTORY
    public: str | None = None
    device: str | None = None

    def __post_init__(self) -> None:
        whole_number("--history", self.history, 1, HISTORY)
        if self.public not in (None, "cd", "iou"):
            raise UserError(f"--public must be cd (centre distance) or iou, not {self.public!r}.")

    def __call__(self, sequences: list[Sequence], advance: Advance) -> Iterator[Rows]:
        from baselines.mot.mo3tr.inference import input_size, track
        from baselines.mot.mo3tr.training import load_mo3tr

        network = load_mo3tr(self.run, self.device)
        # Everything that can be wrong with a folder shows now, not an hour into the job.
        shapes = {s: (input_size(s.size, network.size.image_size), len(s.images)) for s in sequences}
        detections = {s: s.detections() for s in sequences if self.public}

        def frames(batch: list[Sequence], size: tuple[int, int], length: int) -> Iterator[np.ndarray]:
            for frame in range(1, length + 1):
                yield np.stack([sequence.image(frame, size) for sequence in batch])
                advance(len(batch) / length / len(sequences))

        for (size, length), alike in groupby(sequences, shapes.__getitem__):
            group, count = list(alike), max(1, PIXELS_AT_ONCE // (size[0] * size[1]))
            for batch in (group[first : first + count] for first in range(0, len(group), count)):
                yield from track(
                    network,
                    frames(batch, size, length),
                    [sequence.size for sequence in batch],
                    history=self.history,
                    public=[detections[sequence] for sequence in batch] if self.public else (),
                    by_iou=self.public == "iou",
                )


def track_sequences(
    tracker: Sort | Mo3tr,
    sequences: PathLike,
    out: PathLike,
    *,
    video: bool = False,
    overwrite: bool = False,
    advance: Advance = no_progress,
) -> list[Path]:
    """Write and return `out/<sequence>.txt` for each sequence. `video` puts an MP4 beside each."""
    found = find_sequences(sequences)
    files = [Path(out, f"{sequence.name}.txt") for sequence in found]
    # Nothing is replaced until all are tracked and drawn, so that a folder never mixes two trackers' results.
    with staged(out) as stage:
        _check_places(found, files, video, overwrite)
        results = tracker(found, part_of(advance, 0.5 if video else 1))
        for sequence, file, tracks in zip(found, files, results, strict=True):
            write_rows(tracks, stage.path / file.name, "tracks")
            if video:
                from baselines.mot.overlay import write_overlay

                write_overlay(sequence, tracks, stage.path / f"{sequence.name}.mp4")
                advance(0.5 / len(found))
    return files


def _check_places(found: list[Sequence], files: list[Path], video: bool, overwrite: bool) -> None:
    inputs = {(sequence.folder / part).resolve() for sequence in found for part in (TRUTH, DETECTIONS)}
    for file in files:
        if file.resolve() in inputs:
            raise UserError(f"{file} is part of the sequence, so it is never replaced. Choose another --out.")
        refuse_other_kind(file, "a file of tracks from `mot track`", is_our_tracks)
        refuse_overwrite(file, overwrite)
        if video:
            from baselines.mot.overlay import is_overlay

            refuse_other_kind(file.with_suffix(".mp4"), "a video from `mot track`", is_overlay)
            refuse_overwrite(file.with_suffix(".mp4"), overwrite)


def is_our_tracks(path: Path) -> bool:
    """Whether every line is as `write_rows` writes tracks. Ground truth and detections differ from that."""
    with path.open("rb") as file:
        return all(map(_OUR_LINE.fullmatch, file))
