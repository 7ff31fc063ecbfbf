"""From dataset files to folders that other programs read."""

import math
import re
import shutil
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pathtracker.exchange.npy import npy_name, write_npy
from pathtracker.exchange.tfrecord import write_shard
from pathtracker.formats.conditions import separate_conditions
from pathtracker.formats.dataset import SPLITS, Dataset, open_dataset, resolve
from pathtracker.preview import movie
from pathtracker.stimuli.settings import SIZE
from pathtracker.support.checks import whole_number
from pathtracker.support.errors import UserError
from pathtracker.support.files import PathLike, refuse_other_kind, refuse_overwrite
from pathtracker.support.progress import Advance, no_progress, part_of
from pathtracker.support.staging import staged
from pathtracker.support.threads import map_ahead, usable_cores

SHARD_VIDEOS = 500
INDEX = "index.csv"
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

    def videos(self, rows: range, named_by_id: bool = False) -> Iterator[tuple[int, np.ndarray]]:
        for row in rows:
            videos = self.dataset.read([row])
            if named_by_id:
                self.dataset.refuse_edited(videos, row)
            yield row, videos[0]
            self.advance(1 / self.count)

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
    def write(number: int, total: int, rows: range) -> None:
        for row, video in job.videos(rows, named_by_id=True):
            indices, palette = movie.index_colours(video)
            frames = (movie.enlarge(frame, job.scale) for frame in indices)
            movie.write_gif(stage / f"{row}.gif", frames, palette, [1 / job.fps] * len(video))

    job.in_parts(write, 8)
    _name_by_id(job, stage, "gif")


def _write_mp4(job: _Job, stage: Path) -> None:
    videos = (video for _, video in job.videos(range(job.count), named_by_id=True))
    movie.write_mp4s(stage, videos, (job.count, job.dataset.frames, SIZE, SIZE), job.scale, job.fps)
    _name_by_id(job, stage, "mp4")


def _name_by_id(job: _Job, stage: Path, suffix: str) -> None:
    """People may see these files' names, so the labels go into a table beside them."""
    import pandas as pd

    from pathtracker.formats.tables import has_columns, read_csv, write_csv

    ids = job.dataset.ids[: job.count]
    names = [f"{video_id}.{suffix}" for video_id in ids]
    for row, name in enumerate(names):
        (stage / f"{row}.{suffix}").replace(stage / name)
    labels = job.dataset.labels[: job.count]
    table = pd.DataFrame(
        {"file": names, "stimulus": ids, "label": labels, "condition": job.dataset.condition}
    )
    index, columns = job.folder / INDEX, list(table.columns)
    refuse_other_kind(index, "the index of an export", lambda path: has_columns(path, columns))
    if index.exists() and index.stat().st_size:  # The movies of the other format stay, and so do their rows.
        earlier = read_csv(index, columns)
        table = pd.concat([earlier[~earlier["file"].str.endswith(f".{suffix}")], table])
    write_csv(table, stage / INDEX)


# Each format's writer, and the names that an earlier export in that format would have left.
FORMATS = {
    "npy": (_write_npy, r"[01]_sample_\d+\.npy"),
    "tfrecord": (_write_tfrecord, r"{prefix}-\d+-of-\d+"),
    "gif": (_write_gif, r"v[0-9a-f]{{16}}\.gif"),
    "mp4": (_write_mp4, r"v[0-9a-f]{{16}}\.mp4"),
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
    """Write the videos of `data` into the folder `out` as npy, tfrecord, gif or mp4, and count them.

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
    return [open_dataset(path) for name in splits for path in resolve(data, name)]


def _matching(folder: Path, pattern: str) -> list[Path]:
    return sorted(path for path in folder.glob("*") if re.fullmatch(pattern, path.name))


def _require_room(folder: Path, needed: int) -> None:
    if needed > (free := shutil.disk_usage(folder).free):
        raise UserError(
            f"These .npy files need {needed / 1e9:.1f} GB, and {folder} has {free / 1e9:.1f} GB free. "
            "Use --count, or --format tfrecord, which is compressed."
        )
