"""The whole `generate` command, start-up included, against plain h5py merely writing the same frames.

It times the usual settings, the hardest known ones, and a random sample of all that are legal.
`--write` puts the result in docs/speed.md.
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
from pathtracker.stimuli.generator import BLOCK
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

DRAWING_SECONDS = 5
"""At most, for a setting that is not a usual one. Fewer videos only give start-up a larger share."""
PAGE = Path(__file__).parent.parent / "docs" / "speed.md"


class Cost(NamedTuple):
    wall_seconds: float
    cpu_seconds: float
    megabytes: float


class Result(NamedTuple):
    to_h5py: float
    megabytes: float
    row: str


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
    work = max(1, settings.frames / 64 * (settings.distractors + 50) / (14 + 50))
    if settings not in USUAL:
        start = time.process_time()
        pathtracker.draw_scenes(settings, BLOCK)
        work = max(work, (time.process_time() - start) * 27_000 / BLOCK / DRAWING_SECONDS)
    if work == 1:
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


def measure(settings: Settings, by_cpu: bool) -> Result:
    """Time one setting, and print its row of the table."""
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
    row = (
        f"| `{settings.condition}` | {count:,} | {seconds:.1f} | {rate:,.0f} | {rate / plain:.1f}× "
        f"| {rate / limit:.0%} | {cost.megabytes:.0f} MB |"
    )
    print(row, flush=True)
    return Result(rate / plain, cost.megabytes, row)


def summary(sample: list[Result]) -> str:
    ratios = [result.to_h5py for result in sample]
    return (
        f"Over {len(sample)} legal settings drawn at random, the median is {statistics.median(ratios):.1f}× "
        f"and the worst {min(ratios):.1f}×; {sum(ratio < 2 for ratio in ratios)} are under 2×. "
        f"The most memory is {max(result.megabytes for result in sample):.0f} MB."
    )


def write_page(text: str) -> None:
    before, rest = PAGE.read_text("utf-8").split("<!-- generate -->")
    after = rest[rest.index("<!-- end -->") :]
    PAGE.write_text(f"{before}<!-- generate -->\n{text}\n{after}", "utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--random", type=int, default=20, help="How many settings to sample.")
    parser.add_argument("--seed", type=int, default=0, help="Of the sample.")
    parser.add_argument(
        "--cpu",
        action="store_true",
        help="Count the CPU time of all processes, for a busy machine. Ratios are then those of one core.",
    )
    parser.add_argument("--write", action="store_true", help="Put the result in docs/speed.md.")
    options = parser.parse_args()
    rng = random.Random(options.seed)
    sample = [random_settings(rng) for _ in range(options.random)]

    with tempfile.TemporaryDirectory() as folder:  # So that nothing below pays for a first start.
        run("generate", "--train=0", "--val=0", "--test=4", f"--out={folder}")
    seconds = "CPU seconds, as if on one core" if options.cpu else "Seconds"
    lines = [
        f"| Condition | Videos | {seconds} | A second | To h5py | Of the limit | Memory, all processes |",
        "|---|---|---|---|---|---|---|",
    ]
    print(*lines, sep="\n")
    lines += [measure(settings, options.cpu).row for settings in USUAL + HARDEST]
    if sample:
        print("\nAt random:")
        lines += ["", summary([measure(settings, options.cpu) for settings in sample])]
        print(lines[-1])
    helps = [run("--help") for _ in range(5)]
    quickest = min(cost.cpu_seconds if options.cpu else cost.wall_seconds for cost in helps)
    lines += ["", f"`--help` takes {quickest:.2f} s."]
    print(lines[-1])
    if options.write:
        write_page("\n".join(lines))


if __name__ == "__main__":
    main()
