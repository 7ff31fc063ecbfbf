"""The whole `generate` command, start-up included, against plain h5py merely writing the same frames.

It times the usual settings, the hardest known ones, and a random sample of all that are legal.
"""

import argparse
import os
import random
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import h5py
from isal import isal_zlib

import pathtracker
from pathtracker import Settings
from pathtracker.stimuli.designs import design_names
from pathtracker.stimuli.settings import APPEARANCES
from pathtracker.support.threads import usable_cores

USUAL = [
    Settings(),
    Settings(15, 64, "original"),
    Settings(design="reversible"),
    Settings(design="reversible", encounters=6),
    Settings(design="reversible", targets=4),
    Settings(occluders=4, appearance="swapped"),
]
HARDEST = [
    Settings(1, 8),
    Settings(100, 8),
    Settings(100, 512),
    Settings(100, 512, "reversible", speed=4, targets=4, occluders=4, appearance="swapped"),
    Settings(8, 32, "reversible", targets=4),
    Settings(8, 64, "reversible", speed=4, targets=4),
    Settings(100, 128, "reversible", encounters=3, targets=4),
    Settings(20, 32, "reversible", encounters=8, targets=4),
    Settings(6, 64, "reversible", speed=4, encounters=1, targets=2),
]


class Cost(NamedTuple):
    wall_seconds: float
    cpu_seconds: float
    megabytes: float


def random_settings(rng: random.Random) -> Settings:
    """Legal settings. Dots and frames are even on a log scale, and each factor is used half of the time."""
    design = rng.choice(design_names())
    while True:
        with suppress(pathtracker.UserError):
            factors = {"occluders": rng.randint(1, 4), "appearance": rng.choice(APPEARANCES[1:])}
            if design == "reversible":
                factors |= {"encounters": rng.randint(0, 8), "targets": rng.randint(2, 4)}
            return Settings(
                distractors=round(100 ** rng.random()),
                frames=round(8 * 64 ** rng.random()),
                design=design,
                speed=rng.randint(1, 8) / 2,
                **{name: value for name, value in factors.items() if rng.random() < 0.5},
            )


def split_sizes(settings: Settings) -> dict[str, int]:
    """The command's defaults, or fewer videos where those would be more work than at the default settings."""
    work = settings.frames / 64 * (settings.distractors + 50) / (14 + 50)
    if work <= 1:
        return {"train": 20_000, "val": 2_000, "test": 5_000}
    return {"train": 512 * max(4, round(27_000 / work / 512)), "val": 0, "test": 0}


def watch_memory(pid: int, peaks: dict[str, int], finished: threading.Event) -> None:
    """On Linux, note the peak kilobytes of a process and of each of its workers."""
    while not finished.wait(0.1):
        with suppress(OSError):
            for each in (str(pid), *Path(f"/proc/{pid}/task/{pid}/children").read_text().split()):
                for line in Path(f"/proc/{each}/status").read_text().splitlines():
                    if line.startswith("VmHWM:"):
                        peaks[each] = int(line.split()[1])


def run(*arguments: str) -> Cost:
    """The cost of one command. Its memory is the sum of its processes' peaks, so it errs on the high side."""
    start = time.perf_counter()
    command = [sys.executable, "-m", "pathtracker", *arguments]
    # An installed package is not compiled again at every start.
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, env=environment)
    peaks: dict[str, int] = {}
    finished = threading.Event()
    threading.Thread(target=watch_memory, args=(process.pid, peaks, finished), daemon=True).start()
    _, status, usage = os.wait4(process.pid, 0)
    finished.set()
    assert status == 0
    kilobytes = usage.ru_maxrss / 1024 if sys.platform == "darwin" else sum(peaks.values())
    return Cost(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, kilobytes * 1024 / 1e6)


def baseline_rates(settings: Settings, path: Path, clock: Callable[[], float]) -> tuple[float, float]:
    """Videos a second on one core: for h5py with gzip level 1, and for deflating alone."""
    videos = pathtracker.generate(settings, 64_000 // settings.frames).videos
    start = clock()
    with h5py.File(path, "w") as file:
        file.create_dataset("videos", data=videos, chunks=(1, *videos.shape[1:]), compression=1)
    written = clock()
    for video in videos:
        isal_zlib.compress(video.data, 1)
    return len(videos) / (written - start), len(videos) / (clock() - written)


def measure(settings: Settings, by_cpu: bool) -> float:
    """Print one line, and return the ratio to h5py."""
    sizes = split_sizes(settings)
    with tempfile.TemporaryDirectory() as folder:
        options = settings.stored() | sizes | {"out": folder}
        cost = run("generate", *(f"--{name}={value}" for name, value in options.items()))
        clock = time.process_time if by_cpu else time.perf_counter
        plain, limit = baseline_rates(settings, Path(folder, "plain.h5"), clock)
    if by_cpu:
        seconds = cost.cpu_seconds
    else:
        seconds, limit = cost.wall_seconds, limit * usable_cores()
    count = sum(sizes.values())
    rate = count / seconds
    print(
        f"{settings.condition}, {count:,} videos: {seconds:.1f} s, {rate:,.0f} a second, "
        f"{rate / plain:.2f}× h5py ({plain:,.0f}), {rate / limit:.0%} of deflating alone, "
        f"{cost.megabytes:.0f} MB",
        flush=True,
    )
    return rate / plain


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--random", type=int, default=20, help="How many settings to sample.")
    parser.add_argument("--seed", type=int, default=0, help="Of the sample.")
    parser.add_argument(
        "--cpu",
        action="store_true",
        help="Count the CPU time of all processes, for a busy machine. Ratios are then those of one core.",
    )
    options = parser.parse_args()
    rng = random.Random(options.seed)
    sample = [random_settings(rng) for _ in range(options.random)]

    print(f"--help: {min(run('--help').wall_seconds for _ in range(5)):.2f} s")
    for title, cases in (("Usual", USUAL), ("Hardest", HARDEST), ("Random", sample)):
        if cases:
            print(f"\n{title} settings")
            ratios = [measure(settings, options.cpu) for settings in cases]
            print(f"Median {statistics.median(ratios):.2f}× h5py, worst {min(ratios):.2f}×")


if __name__ == "__main__":
    main()
