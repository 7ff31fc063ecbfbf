"""From the authors' files to a dataset file."""

import itertools
import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from pathtracker.exchange import npy
from pathtracker.exchange.sources import find_files
from pathtracker.exchange.tfrecord import read_shard
from pathtracker.formats.dataset import is_dataset
from pathtracker.formats.writer import write_videos
from pathtracker.stimuli.designs import design_names
from pathtracker.stimuli.generator import Videos
from pathtracker.stimuli.reading import dot_mask, find_bars, shows_the_task
from pathtracker.support.checks import whole_number
from pathtracker.support.errors import UserError
from pathtracker.support.files import PathLike, refuse_other_kind, refuse_overwrite
from pathtracker.support.progress import Advance, no_progress
from pathtracker.support.threads import map_ahead

_BATCH_FRAMES = 4096
# With more dots, or in fewer frames, there may be no frame in which every dot has a pixel of its own.
_COUNTABLE_DOTS, _FRAMES_TO_COUNT = 40, 64

Example = tuple[Path, np.ndarray, int]
Batch = tuple[Sequence[Path], np.ndarray, np.ndarray]
"""Each video's file, the videos and their labels."""


def import_videos(
    source: PathLike | Sequence[PathLike],
    out: PathLike,
    *,
    design: str | None = None,
    distractors: int | None = None,
    split: str | None = None,
    condition: str | None = None,
    overwrite: bool = False,
    advance: Advance = no_progress,
) -> Path:
    """Store .npy videos or TFRecord shards, given as files or folders, in the dataset file `out`.

    `distractors` is counted from the pixels, and checked against them if given. Files that are given the
    same `condition` are reported together.
    """
    out = Path(out)
    if design is not None and (design := design.lower()) not in design_names():
        raise UserError(f"--design must be {' or '.join(design_names())}, not {design!r}.")
    if distractors is not None:
        whole_number("--distractors", distractors, 1, 100)
    if out.suffix.lower() not in (".h5", ".hdf5"):
        raise UserError(f"--out must name a .h5 file, not {out}.")
    refuse_other_kind(out, "a dataset", is_dataset)
    refuse_overwrite(out, overwrite)
    sources = [source] if isinstance(source, str | os.PathLike) else source
    if not sources:
        raise UserError("There is nothing to import.")
    files, split = find_files([Path(path) for path in sources], split, out)

    batches = _batches(_examples(files, advance))
    first = next(batches)
    # Before the dots are counted, which means nothing in another kind of video.
    starts = _with_markers(first).starts
    targets = 1 if starts is None else starts.shape[1]
    distractors, witness = _count_distractors(first, distractors, targets)
    checked = (
        _check_dots(batch, distractors and distractors + targets, witness)
        for batch in itertools.chain([first], batches)
    )
    videos = _read_ahead(map(_with_markers, checked))
    attrs = {"design": design, "distractors": distractors, "split": split, "condition": condition}
    return write_videos(out, videos, attrs, overwrite)


def _with_markers(batch: Batch) -> Videos:
    paths, pixels, labels = batch
    videos = Videos.from_pixels(pixels, labels)
    if not (good := shows_the_task(pixels, videos.start, videos.goal)).all():
        raise UserError(
            f"No markers were found in a video of {paths[int(good.argmin())]}. A PathTracker video has a red "
            "and a blue 3×3 ring from its first frame to its last. A dot starts in the red one, and one "
            "ends in the blue. Videos in BGR order, with values of 0 and 1, or with masks stored after "
            "their frames (as FeatureTracker's are) cannot be imported."
        )
    return videos


def _read_ahead(batches: Iterator[Videos]) -> Iterator[Videos]:
    """Read on a second thread while this one compresses; the two take about equally long."""
    for batch in map_ahead(lambda _: next(batches, None), itertools.count(), 1):
        if batch is None:
            return
        yield batch


def _read(path: Path) -> Iterable[tuple[np.ndarray, int]]:
    if path.suffix.lower() == ".npy":
        return [(npy.read_npy(path), npy.label_of(path))]
    if path.suffix.lower() in (".h5", ".hdf5"):
        raise UserError(f"{path} is an HDF5 file. The other commands read datasets as they are.")
    return read_shard(path)


def _examples(files: Sequence[Path], advance: Advance) -> Iterator[Example]:
    frames = 0
    for path in files:
        for video, label in _read(path):
            frames = frames or len(video)
            if len(video) != frames:
                raise UserError(
                    f"{path} has a video of {len(video)} frames, but {files[0]} has {frames}. "
                    "Import each length into a file of its own."
                )
            yield path, video, label
        advance(1 / len(files))


def _batches(examples: Iterator[Example]) -> Iterator[Batch]:
    for first in examples:
        paths, videos, labels = zip(
            first, *itertools.islice(examples, _BATCH_FRAMES // len(first[1])), strict=True
        )
        yield paths, np.stack(videos), np.array(labels)


def _most_dots(videos: np.ndarray) -> np.ndarray:
    """For each video, the most dots that show in one frame."""
    return np.count_nonzero(dot_mask(videos), axis=(2, 3)).max(axis=1)


def _share_under_bars(videos: np.ndarray) -> np.ndarray:
    """For each video, the share of its frame in which a dot is hidden. A grey background hides none."""
    share = find_bars(videos).mean(axis=(1, 2))
    return np.where(share < 0.5, share, 0)


def _count_distractors(batch: Batch, stated: int | None, targets: int) -> tuple[int | None, Path]:
    """The number of distractors where it is known, and a file that shows the most dots."""
    paths, videos, _ = batch
    counts = _most_dots(videos)
    dots, witness = int(counts.max()), paths[int(counts.argmax())]
    frames_with_none_behind_a_bar = videos.shape[1] * np.sum((1 - _share_under_bars(videos)) ** dots)
    certain = targets < dots <= _COUNTABLE_DOTS and frames_with_none_behind_a_bar >= _FRAMES_TO_COUNT
    if stated is not None and (dots > stated + targets or (certain and dots < stated + targets)):
        raise UserError(
            f"{witness} shows {dots} dots: {dots - targets} distractors, not {stated}. "
            "Every dot but the target counts, so the paper's 14 and 25 are 15 and 26 here."
        )
    return dots - targets if certain else stated, witness


def _check_dots(batch: Batch, expected: int | None, witness: Path) -> Batch:
    """Refuse a mixture of conditions, which would be reported under one name."""
    paths, videos, _ = batch
    if expected is None:
        return batch
    dots = _most_dots(videos[:, :: max(1, videos.shape[1] // 8)])
    # Dots hide behind each other and behind the markers, but never this many in every frame.
    fewest = (0.75 - _share_under_bars(videos)) * expected - 2
    odd = np.flatnonzero((dots > expected) | (dots < fewest))
    if len(odd):
        raise UserError(
            f"{paths[odd[0]]} has a video with {dots[odd[0]]} dots, but {witness} has {expected}. "
            "Import each condition into a file of its own."
        )
    return batch
