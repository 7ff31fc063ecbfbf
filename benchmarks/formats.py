"""Import, export, preview and audit, each against plain library calls that do the same job or less of it."""

import gzip
import os
import shutil
import struct
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path

import h5py
import imageio.v2 as imageio
import numpy as np
from PIL import Image

from baselines.shortcuts import audit
from baselines.shortcuts.examples import FULL_FIT
from pathtracker import Settings, write_dataset, write_splits
from pathtracker.cli.common import print_table
from pathtracker.exchange import export_videos, import_videos
from pathtracker.preview import write_preview

SETTINGS = Settings(distractors=14, frames=64)
SHAPE = (SETTINGS.frames, 32, 32, 3)
VIDEOS, MOVIES, TRAIN = 3000, 40, FULL_FIT


def plain_read(path: Path, count: int | None = None) -> Iterator[np.ndarray]:
    with h5py.File(path) as file:
        videos = file["videos"]
        for row in range(count or len(videos)):
            yield videos[row]


def plain_write(videos: Iterable[np.ndarray], out: Path) -> None:
    with h5py.File(out / "plain.h5", "w") as file:
        stored = file.create_dataset("videos", (VIDEOS, *SHAPE), np.uint8, chunks=(1, *SHAPE), compression=1)
        for row, video in enumerate(videos):
            stored[row] = video


def plain_shards(folder: Path) -> Iterator[np.ndarray]:
    """Neither parses nor checks: it cuts a video's worth of bytes out of each record."""
    for path in folder.iterdir():
        with gzip.open(path) as file:
            while header := file.read(12):
                record = file.read(struct.unpack("<Q", header[:8])[0] + 4)
                yield np.frombuffer(record, np.uint8, np.prod(SHAPE), 60).reshape(SHAPE)


def plain_export(data: Path, format: str, count: int, out: Path) -> None:
    videos = plain_read(data, count)
    if format == "tfrecord":  # The bare pixels, with no messages or checksums.
        with gzip.open(out / "shard", "wb", compresslevel=1) as file:
            file.writelines(video.tobytes() for video in videos)
        return
    for row, video in enumerate(videos):
        if format == "npy":
            np.save(out / f"{row}.npy", video)
        elif format == "frames":
            for number, frame in enumerate(video.repeat(8, axis=1).repeat(8, axis=2)):
                Image.fromarray(frame).save(out / f"{row}-{number}.png", compress_level=1)
        else:
            imageio.mimsave(out / f"{row}.{format}", list(video.repeat(8, axis=1).repeat(8, axis=2)))


def plain_preview(data: Path, out: Path) -> None:
    beside = np.concatenate(list(plain_read(data, 4)), axis=2)
    imageio.mimsave(out / "plain.gif", list(beside.repeat(6, axis=1).repeat(6, axis=2)))


def clocks() -> np.ndarray:
    """Seconds of wall-clock time, and of processor time over all threads and child processes."""
    return np.array([time.perf_counter(), time.process_time() + sum(os.times()[2:4])])


def seconds(job: Callable[[Path], object], scratch: Path) -> np.ndarray:
    """The better of two runs; the first also loads libraries and compiled code."""
    times = []
    for _ in range(2):
        out = Path(tempfile.mkdtemp(dir=scratch))
        began = clocks()
        job(out)
        times.append(clocks() - began)
        shutil.rmtree(out)
    return np.min(times, axis=0)


def main(scratch: Path) -> None:
    data = write_dataset(scratch / "data.h5", SETTINGS, VIDEOS)
    splits = write_splits(scratch / "splits", SETTINGS, TRAIN, 0, VIDEOS)
    rows = []

    def compare(name: str, videos: int, ours: Callable, baseline: str, plain: Callable) -> None:
        taken, plain_taken = seconds(ours, scratch), seconds(plain, scratch)
        rows.append([name, baseline])
        for our_time, plain_time in zip(taken, plain_taken, strict=True):
            rows[-1] += [f"{videos / our_time:,.0f}", f"{plain_time / our_time:.1f}×"]

    for format, baseline, read in [
        ("npy", "np.load, h5py", lambda folder: map(np.load, folder.iterdir())),
        ("tfrecord", "gzip, h5py", plain_shards),
    ]:
        source = scratch / format
        export_videos(data, format, source)
        ours = partial(lambda source, out: import_videos(source, out / "a.h5"), source)
        plain = partial(lambda read, source, out: plain_write(read(source), out), read, source)
        compare(f"import {format}", VIDEOS, ours, baseline, plain)
        shutil.rmtree(source)
    for format, count, baseline in [
        ("npy", VIDEOS, "h5py, np.save"),
        ("tfrecord", VIDEOS, "h5py, gzip"),
        ("gif", MOVIES, "h5py, imageio"),
        ("mp4", MOVIES, "h5py, imageio"),
        ("frames", MOVIES, "h5py, Pillow"),
    ]:
        ours = partial(export_videos, data, format, count=count)
        compare(f"export {format}", count, ours, baseline, partial(plain_export, data, format, count))
    compare(
        "preview",
        4,
        lambda out: write_preview(data, out / "a.gif"),
        "h5py, imageio",
        partial(plain_preview, data),
    )
    compare(
        "audit",
        TRAIN + VIDEOS,
        lambda out: audit(scratch / "splits"),
        "h5py, only reading",
        lambda out: sum(1 for path in splits.values() for _ in plain_read(path)),
    )
    print(f"{SETTINGS.condition}: rates in videos, and their ratios to the baseline")
    print_table(["job", "baseline", "per second", "ratio", "per processor-second", "ratio"], rows)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
