"""Writing dataset files."""

import math
import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import h5py
import numpy as np
from isal import isal_zlib
from numpy.typing import NDArray

from pathtracker.formats.dataset import FORMAT_VERSION, HDF5_LOCK, Dataset, is_dataset
from pathtracker.formats.looks import Looks, count_looks, shared_factors
from pathtracker.stimuli.generator import BLOCK, MAX_VIDEOS, Videos, draw_block
from pathtracker.stimuli.points import in_pieces
from pathtracker.stimuli.render import Pixels, render_pieces, video_id
from pathtracker.stimuli.scenes import Scenes
from pathtracker.stimuli.settings import FACTORS, SIZE, Settings, checked_condition
from pathtracker.support.checks import whole_number
from pathtracker.support.errors import UserError
from pathtracker.support.files import PathLike, reserved, written_aside
from pathtracker.support.processes import map_in_processes
from pathtracker.support.progress import Advance, no_progress
from pathtracker.support.threads import usable_cores
from pathtracker.version import __version__

_MAX_WORKERS = 8  # Past this they only wait for the one process that writes.
_WORKERS_BYTES = 880_000_000  # For all of them together.
_POSITIONS_PER_PIECE = 1 << 19  # What the writing process is handed at once.
_CHUNK_BYTES = 1 << 17  # At most, for tracks: quick to write, and still quick to read one video from.


class _Packed(NamedTuple):
    """Videos as finished HDF5 chunks, with their rows of every other array."""

    frames: int
    chunks: list[bytes]
    columns: dict[str, NDArray[Any]]
    looks: Looks | None = None
    """Of videos that come without settings."""


def _deflate(video: Pixels) -> bytes:
    """A zlib stream, as HDF5's gzip filter stores it, from a deflater several times faster than its own."""
    return isal_zlib.compress(np.ascontiguousarray(video).data, 1)


def _pack_block(settings: Settings, split: str, first: int, count: int) -> list[_Packed]:
    scenes = draw_block(settings, split, first // BLOCK)[: count - first]
    pieces = in_pieces(len(scenes), _positions(settings), _POSITIONS_PER_PIECE)
    return [_pack_scenes(scenes[piece]) for piece in pieces]


def _positions(settings: Settings) -> int:
    """In one video's tracks."""
    return (settings.distractors + settings.targets) * settings.frames


def _bytes_per_worker(settings: Settings) -> int:
    """A generous estimate, fitted to measurements. At the largest settings it leaves room for two."""
    interpreter = 70_000_000
    candidate_paths = 1_000_000 * min(settings.frames, 150)  # The designs walk fewer at once of long ones.
    return interpreter + candidate_paths + 16 * BLOCK * _positions(settings)


def _pack_scenes(scenes: Scenes) -> _Packed:
    chunks, ids = [], []
    for piece in render_pieces(scenes):
        for video in piece:
            ids.append(video_id(video))
            chunks.append(_deflate(video))
    return _Packed(scenes.tracks.shape[2], chunks, {**scenes.columns(), "ids": np.array(ids, "S17")})


def _pack_videos(batch: Videos) -> _Packed:
    videos = batch.videos
    if videos.dtype != np.uint8 or videos.shape[2:] != (SIZE, SIZE, 3) or len(videos) != len(batch.labels):
        raise UserError(
            f"Expected one uint8 video of shape (frames, {SIZE}, {SIZE}, 3) per label, "
            f"not {videos.dtype} {videos.shape} for {len(batch.labels)} labels."
        )
    columns = {name: array for name, array in vars(batch).items() if name != "videos" and array is not None}
    # The pixels may have been edited since they got their ids.
    columns["ids"] = np.array([video_id(video) for video in videos], "S17")
    return _Packed(videos.shape[1], [_deflate(video) for video in videos], columns, count_looks(videos))


def _create_arrays(file: h5py.File, packed: _Packed) -> dict[str, h5py.Dataset]:
    def create(name: str, row: tuple[int, ...], dtype: Any, rows: int, **filters: Any) -> h5py.Dataset:
        return file.create_dataset(
            name, (0, *row), dtype, maxshape=(None, *row), chunks=(rows, *row), **filters
        )

    video = (packed.frames, SIZE, SIZE, 3)
    arrays = {"videos": create("videos", video, np.uint8, 1, compression="gzip", compression_opts=1)}
    for name, column in packed.columns.items():
        rows = min(BLOCK, max(1, _CHUNK_BYTES // (column.itemsize * math.prod(column.shape[1:]))))
        arrays[name] = create(name, column.shape[1:], column.dtype, rows)
    return arrays


def _check_alike(packed: _Packed, frames: int, shapes: Mapping[str, tuple[int, ...]]) -> None:
    """Refuse videos that do not fit a file of so many `frames`, with rows of these `shapes`."""
    if packed.frames != frames:
        raise UserError(f"One file cannot hold videos of both {frames} and {packed.frames} frames.")
    if packed.columns.keys() != shapes.keys():
        raise UserError("One file cannot hold videos with and without tracks, bars or several start markers.")
    if any(column.shape[1:] != shapes[name] for name, column in packed.columns.items()):
        raise UserError("One file cannot hold videos with different numbers of dots, targets or bars.")


def _append(arrays: Mapping[str, h5py.Dataset], first: int, packed: _Packed) -> None:
    """By h5py's low-level calls, as its slicing takes longer than writing a block's small columns does."""
    videos, end = arrays["videos"].id, first + len(packed.chunks)
    with HDF5_LOCK:
        videos.set_extent((end, packed.frames, SIZE, SIZE, 3))
        for row, chunk in enumerate(packed.chunks, first):
            videos.write_direct_chunk((row, 0, 0, 0, 0), chunk)
    for name, column in packed.columns.items():
        array, row_shape = arrays[name].id, column.shape[1:]
        array.set_extent((end, *row_shape))
        new_rows = array.get_space()
        new_rows.select_hyperslab((first, *(0 for _ in row_shape)), column.shape)
        array.write(h5py.h5s.create_simple(column.shape), new_rows, np.ascontiguousarray(column))


@contextmanager
def _new_file(partial: Path, path: PathLike) -> Iterator[h5py.File]:
    # With no chunk cache a full disk fails the write at hand, not a later flush inside a destructor.
    file = h5py.File(partial, "w", rdcc_nbytes=0, locking=False)
    try:
        yield file
        file.close()
    except BaseException as error:
        with suppress(Exception):
            file.close()
        if found := re.search(r"errno = (\d+)", str(error)):  # HDF5 buries the cause in a long report.
            raise OSError(int(found[1]), f"Could not write {path}: {os.strerror(int(found[1]))}") from error
        raise


def _write(partial: Path, path: PathLike, blocks: Iterable[_Packed], attrs: Mapping[str, Any]) -> None:
    with _new_file(partial, path) as file:
        arrays: dict[str, h5py.Dataset] = {}
        count = frames = 0
        looks: Looks = Counter()
        for packed in blocks:
            if not arrays:
                arrays, frames = _create_arrays(file, packed), packed.frames
                shapes = {name: column.shape[1:] for name, column in packed.columns.items()}
            _check_alike(packed, frames, shapes)
            _append(arrays, count, packed)
            count += len(packed.chunks)
            looks.update(packed.looks)
        if not count:
            raise UserError(f"There are no videos to write to {path}.")
        if looks:
            file.attrs.update(shared_factors(looks))
        file.attrs.update({name: value for name, value in attrs.items() if value is not None})
        if "starts" in arrays:
            file.attrs["targets"] = arrays["starts"].shape[1]
        # An earlier release would report these videos as those of another condition, so it must refuse them.
        version = FORMAT_VERSION if {*FACTORS, "condition"} & set(file.attrs) else 1
        # The stamp goes last, so that a file cut short by a crash is refused even if someone renames it.
        file.attrs.update(frames=frames, package_version=__version__, format_version=version)


def write_videos(
    path: PathLike, batches: Iterable[Videos], attrs: Mapping[str, Any], overwrite: bool = False
) -> Path:
    """Store videos from any source, each under the id of its pixels.

    `attrs` may give `design`, `distractors`, `speed`, `split`, and a `condition` to report them under.
    Targets, occluders and appearance are read from the videos.
    """
    # A seed would promise that the generator gives these very videos, and a copy's attributes may hold one.
    attrs = {name: value for name, value in attrs.items() if name != "seed"}
    if attrs.get("condition") is not None:
        attrs["condition"] = checked_condition(attrs["condition"])
    with reserved(path, overwrite, "a dataset", is_dataset), written_aside(path) as partial:
        _write(partial, path, map(_pack_videos, batches), attrs)
    return Path(path)


def write_generated(
    paths: Mapping[str, Path], settings: Settings, counts: Mapping[str, int], advance: Advance
) -> None:
    """Generate each split in `counts` into its path, which the caller has reserved."""
    workers = min(usable_cores(), _MAX_WORKERS, _WORKERS_BYTES // _bytes_per_worker(settings))
    jobs = [(split, first, count) for split, count in counts.items() for first in range(0, count, BLOCK)]
    packing = map_in_processes(lambda job: _pack_block(settings, *job), jobs, workers)
    with packing as pieces, ExitStack() as finished:

        def pieces_of(count: int) -> Iterator[_Packed]:
            while count:
                packed = next(pieces)
                yield packed
                count -= len(packed.chunks)
                advance(len(packed.chunks) / sum(counts.values()))

        for split, count in counts.items():
            partial = finished.enter_context(written_aside(paths[split]))
            _write(partial, paths[split], pieces_of(count), {**settings.stored(), "split": split})


def write_scenes(path: Path, scenes: Scenes, attrs: Mapping[str, Any]) -> None:
    """Render these scenes into a path that the caller has reserved."""
    pieces = in_pieces(len(scenes), math.prod(scenes.tracks.shape[1:3]), _POSITIONS_PER_PIECE)
    with written_aside(path) as partial:
        _write(partial, path, (_pack_scenes(scenes[piece]) for piece in pieces), attrs)


def is_generated(path: Path) -> bool:
    """Whether a file can be made again from its settings. An imported one may be the only copy."""
    if not is_dataset(path):
        return False
    with Dataset(path) as dataset:
        return dataset.settings is not None and dataset.crossings is not None


def write_dataset(
    path: PathLike,
    settings: Settings,
    count: int,
    split: str = "test",
    overwrite: bool = False,
    advance: Advance = no_progress,
) -> Path:
    """Generate the first `count` videos of a split into one file."""
    count = whole_number("count", count, 1, MAX_VIDEOS)
    with reserved(path, overwrite, "a generated dataset", is_generated):
        write_generated({split: Path(path)}, settings, {split: count}, advance)
    return Path(path)
