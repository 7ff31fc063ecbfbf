"""From dataset files to folders that other programs read."""

import math
import re
import shutil
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from pathtracker.exchange.folders import resolve_sets
from pathtracker.exchange.npy import npy_name, write_npy
from pathtracker.exchange.png import enlarged_pngs
from pathtracker.exchange.tfrecord import write_shard
from pathtracker.formats.conditions import separate_conditions
from pathtracker.formats.dataset import SPLITS, Dataset, open_dataset
from pathtracker.preview import movie
from pathtracker.stimuli.settings import SIZE
from pathtracker.support.checks import whole_number
from pathtracker.support.errors import UserError
from pathtracker.support.files import PathLike, refuse_overwrite
from pathtracker.support.progress import Advance, no_progress, part_of
from pathtracker.support.staging import staged
from pathtracker.support.threads import map_ahead, usable_cores

SHARD_VIDEOS = 500
NAMED_BY_ID = {"gif": ".gif", "mp4": ".mp4", "frames": ""}
"""The formats that people and models are shown, and what follows the id in their names."""
_MAX_WORKERS = 4


@dataclass(frozen=True)
class _Job:
    """The first `count` videos of one dataset, on their way to one folder."""

    dataset: Dataset
    count: int
    folder: Path
    scale: int
    fps: float
    advance: Advance

    @property
    def prefix(self) -> str:
        return self.dataset.split if self.dataset.split in SPLITS else "test"

    def videos(self, rows: Iterable[int]) -> Iterator[tuple[int, np.ndarray]]:
        for row in rows:
            yield row, self.dataset.read([row])[0]
            self.advance(1 / self.count)

    @cached_property
    def rows_by_id(self) -> np.ndarray:
        """The order of writing, which the files' dates show. A dataset's own may tell labels and pairs."""
        return np.argsort(self.dataset.ids[: self.count])

    def videos_by_id(self, places: range) -> Iterator[tuple[str, np.ndarray]]:
        for row, video in self.videos(self.rows_by_id[places]):
            self.dataset.refuse_edited(video[None], row)
            yield self.dataset.ids[row], video

    def in_parts(self, write: Callable[[int, int, range], None], size: int) -> None:
        """Call `write(number, total, rows)`, on several threads, for even parts of at most `size` videos."""
        total = math.ceil(self.count / size)

        def part(number: int) -> None:
            write(number, total, range(number * self.count // total, (number + 1) * self.count // total))

        for _ in map_ahead(part, range(total), min(usable_cores(), _MAX_WORKERS)):
            pass


def _write_npy(job: _Job, stage: Path) -> None:
    def write(number: int, total: int, rows: range) -> None:
        for row, video in job.videos(rows):
            write_npy(stage / npy_name(job.dataset.labels[row], row), video)

    job.in_parts(write, 64)


def _write_tfrecord(job: _Job, stage: Path) -> None:
    def write(number: int, total: int, rows: range) -> None:
        examples = ((video, int(job.dataset.labels[row])) for row, video in job.videos(rows))
        write_shard(stage / f"{job.prefix}-{number:05}-of-{total:05}", examples)

    job.in_parts(write, SHARD_VIDEOS)


def _write_gif(job: _Job, stage: Path) -> None:
    def write(number: int, total: int, places: range) -> None:
        for video_id, video in job.videos_by_id(places):
            indices, palette = movie.index_colours(video)
            frames = (movie.enlarge(frame, job.scale) for frame in indices)
            movie.write_gif(stage / f"{video_id}.gif", frames, palette, [1 / job.fps] * len(video))

    job.in_parts(write, 8)


def _write_mp4(job: _Job, stage: Path) -> None:
    videos = (video for _, video in job.videos_by_id(range(job.count)))
    movie.write_mp4s(stage, videos, (job.count, job.dataset.frames, SIZE, SIZE), job.scale, job.fps)
    for place, row in enumerate(job.rows_by_id):
        (stage / f"{place}.mp4").replace(stage / f"{job.dataset.ids[row]}.mp4")


def _write_frames(job: _Job, stage: Path) -> None:
    def write(number: int, total: int, places: range) -> None:
        for video_id, video in job.videos_by_id(places):
            (stage / video_id).mkdir(exist_ok=True)
            for frame, png in enumerate(enlarged_pngs(video, job.scale)):
                (stage / video_id / f"{frame:05}.png").write_bytes(png)

    job.in_parts(write, 8)


# Each format's writer, and the names that an earlier export in that format would have left.
FORMATS = {
    "npy": (_write_npy, r"[01]_sample_\d+\.npy"),
    "tfrecord": (_write_tfrecord, r"{prefix}-\d+-of-\d+"),
    "gif": (_write_gif, r"v[0-9a-f]{{16}}\.gif"),
    "mp4": (_write_mp4, r"v[0-9a-f]{{16}}\.mp4"),
    "frames": (_write_frames, r"v[0-9a-f]{{16}}"),
}


def export_videos(
    data: PathLike,
    format: str,
    out: PathLike,
    *,
    split: str = "test",
    count: int | None = None,
    scale: int = 8,
    fps: float = movie.FPS,
    overwrite: bool = False,
    advance: Advance = no_progress,
) -> int:
    """Write the videos of `data` into the folder `out` in one of the `FORMATS`, and count them.

    `split` is one split of a folder from `generate`, or "all"; `count` limits the videos of each file.
    """
    out, format = Path(out), format.lower()
    if format not in FORMATS:
        raise UserError(f"--format must be one of {', '.join(FORMATS)}, not {format!r}.")
    movie.check_playback(scale, fps)
    if format == "mp4" and scale % 2:
        raise UserError("MP4 stores one colour for each 2 × 2 pixels, so it needs an even --scale.")
    if out.is_file():
        raise UserError(f"{out} is a file; --out must name a folder.")
    datasets = _datasets(Path(data), split)
    separate_conditions(datasets)
    limit = math.inf if count is None else whole_number("--count", count, 1, 10**9)
    counts = [int(min(len(dataset), limit)) for dataset in datasets]

    # The authors' loader finds train-* and test-* in one folder; anything else would collide there.
    splits_of_one = all(d.path == Path(data, f"{d.split}.h5") for d in datasets)
    together = len(datasets) == 1 or (format == "tfrecord" and splits_of_one)
    jobs = [
        _Job(
            dataset,
            videos,
            out if together else out / _folder_name(dataset, Path(data)),
            scale,
            fps,
            part_of(advance, videos / sum(counts)),
        )
        for dataset, videos in zip(datasets, counts, strict=True)
    ]
    write, names = FORMATS[format]
    with staged(out) as stage:
        for job in jobs:
            stage.outdated += _matching(job.folder, names.format(prefix=job.prefix))
        if stage.outdated:
            refuse_overwrite(stage.outdated[0], overwrite)
        if format == "npy":
            _require_room(out, sum(job.count * job.dataset.frames for job in jobs) * SIZE * SIZE * 3)
        for job in jobs:
            place = stage.path / job.folder.relative_to(out)
            place.mkdir(parents=True, exist_ok=True)
            if format in NAMED_BY_ID:
                # Here, as pandas takes longer to import than a small export to another format.
                from pathtracker.exchange.companions import write_companions

                write_companions(job.dataset, job.count, NAMED_BY_ID[format], scale, job.folder, place)
            write(job, place)
    return sum(counts)


def _folder_name(dataset: Dataset, data: Path) -> Path:
    """For one of several files: `test`, or in a folder of conditions `CONDITION/test`."""
    if (data / "study.toml").is_file():
        return Path(dataset.path.stem)
    return dataset.path.relative_to(data).with_suffix("")


def _datasets(data: Path, split: str) -> list[Dataset]:
    if split not in (*SPLITS, "all"):
        raise UserError(f"--split must be train, val, test or all, not {split!r}.")
    splits = [split]
    if split == "all":
        present = {path.stem for path in [*data.glob("*.h5")] or data.glob("*/*.h5")}
        splits = [name for name in SPLITS if name in present] or ["test"]
    return [open_dataset(path) for name in splits for path in resolve_sets(data, name)]


def _matching(folder: Path, pattern: str) -> list[Path]:
    """The files so named, and the frames in folders so named."""
    found = sorted(path for path in folder.glob("*") if re.fullmatch(pattern, path.name))
    return [file for path in found for file in (path.glob("[0-9]" * 5 + ".png") if path.is_dir() else [path])]


def _require_room(folder: Path, needed: int) -> None:
    if needed > (free := shutil.disk_usage(folder).free):
        raise UserError(
            f"These .npy files need {needed / 1e9:.1f} GB, and {folder} has {free / 1e9:.1f} GB free. "
            "Use --count, or --format tfrecord, which is compressed."
        )
