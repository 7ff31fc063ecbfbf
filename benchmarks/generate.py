"""The whole `generate` command, start-up included, against plain h5py merely writing the same frames."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import h5py
from isal import isal_zlib

import pathtracker
from pathtracker.support.threads import usable_cores

CASES = [
    (pathtracker.Settings(), 20_000, 2_000, 5_000),
    (pathtracker.Settings(15, 64, "original"), 20_000, 2_000, 5_000),
    (pathtracker.Settings(1, 32), 20_000, 2_000, 5_000),
    (pathtracker.Settings(100, 512), 2_000, 0, 0),
    (pathtracker.Settings(), 200_000, 0, 0),
]


def run(*arguments: object) -> tuple[float, float]:
    """Seconds and peak megabytes of one command."""
    start = time.perf_counter()
    command = [sys.executable, "-m", "pathtracker", *map(str, arguments)]
    _, status, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
    assert status == 0
    return time.perf_counter() - start, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)


def baseline_rates(settings: pathtracker.Settings, path: Path) -> tuple[float, float]:
    """Videos a second for h5py with gzip level 1, and for deflating alone on every core."""
    videos = pathtracker.generate(settings, 64_000 // settings.frames).videos
    start = time.perf_counter()
    with h5py.File(path, "w") as file:
        file.create_dataset("videos", data=videos, chunks=(1, *videos.shape[1:]), compression=1)
    written = time.perf_counter()
    for video in videos:
        isal_zlib.compress(video.data, 1)
    return len(videos) / (written - start), usable_cores() * len(videos) / (time.perf_counter() - written)


def main() -> None:
    print(f"--help: {min(run('--help')[0] for _ in range(5)):.2f} s")
    with tempfile.TemporaryDirectory() as folder:
        # The commands go first: a child's peak memory starts from its parent's.
        results = []
        for number, (settings, train, val, test) in enumerate(CASES):
            options = {
                **vars(settings),
                "train": train,
                "val": val,
                "test": test,
                "out": f"{folder}/{number}",
            }
            results.append(run("generate", *(f"--{name}={value}" for name, value in options.items())))
        for (settings, *counts), (seconds, megabytes) in zip(CASES, results, strict=True):
            rate = sum(counts) / seconds
            plain, limit = baseline_rates(settings, Path(folder, "plain.h5"))
            print(
                f"{settings.condition}, {sum(counts):,} videos: {seconds:.1f} s, {rate:,.0f} a second, "
                f"{rate / plain:.1f}× h5py ({plain:,.0f}), {rate / limit:.0%} of deflating alone, "
                f"{megabytes:.0f} MB"
            )


if __name__ == "__main__":
    main()
