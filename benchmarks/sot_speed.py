"""Milliseconds for a frame of each TransT, beside OpenCV's CSRT in the same run, on the CPU.

    python benchmarks/sot_speed.py [SEQUENCE] [--threads 1 2]

Without a sequence's folder it takes generated scenes, whose targets are of several sizes. Frames are decoded
beforehand. One thread is timed in CPU time. More are timed by the clock, and so need idle cores.
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch

from baselines.runs.weights import save_tensors
from baselines.sot import Footage, Tracker, find_sequences, find_tracker
from baselines.sot.opencv import cv2
from baselines.sot.scenes import Scene, SceneSettings
from baselines.sot.transt.architecture import MODELS
from baselines.sot.transt.network import TransT
from pathtracker.cli.common import print_table

SMALL, PAPER = ("transt-small", "transt-int-small"), ("transt", "transt-int")
TURN = 10  # frames that each tracker takes in a row, so that all meet the same load on the machine
PAPER_FRAMES = 4


def untrained(name: str, folder: Path) -> Tracker:
    """The paper's size ships with no weights, and takes as long with any."""
    save_tensors(folder / f"{name}.safetensors", TransT(MODELS[name]).state_dict(), {})
    return find_tracker(name, weights=folder / f"{name}.safetensors", device="cpu")


def milliseconds(trackers: list[Tracker], video: Footage, clock: Callable[[], float]) -> dict[str, float]:
    """Each tracker's median."""
    times: dict[str, list[float]] = {tracker.name: [] for tracker in trackers}
    for tracker in trackers:
        tracker.start(video.frame(0), video.boxes[0])
    for first in range(1, len(video), TURN):
        frames = [video.frame(index) for index in range(len(video))[first : first + TURN]]
        for tracker in trackers:
            left = PAPER_FRAMES - len(times[tracker.name]) if tracker.name in PAPER else TURN
            for frame in frames[:left]:
                began = clock()
                tracker.update(frame)
                times[tracker.name].append(1000 * (clock() - began))
    return {name: float(np.median(values)) for name, values in times.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("sequence", nargs="?", type=Path)
    parser.add_argument("--threads", nargs="+", type=int, default=[1, 2])
    options = parser.parse_args()
    videos: list[Footage] = [
        Scene(SceneSettings(width, width * 3 // 4, frames=41, split="test"), 0, 1)
        for width in (320, 640, 1920)
    ]
    if options.sequence:
        videos = [find_sequences(options.sequence)[0]]
    quick = [find_tracker(name, device="cpu") for name in ("csrt", *SMALL)]
    with tempfile.TemporaryDirectory() as folder:
        slow = [untrained(name, Path(folder)) for name in PAPER]
    for threads in options.threads:
        torch.set_num_threads(threads)
        cv2.setNumThreads(threads)
        clock = time.process_time if threads == 1 else time.perf_counter
        for video in videos:
            found = milliseconds(quick + slow if video is videos[0] else quick, video, clock)
            rows = []
            for name, ms in found.items():
                extra = f"{ms / found[name.replace('-int', '')] - 1:+.0%}" if "-int" in name else ""
                rows.append((name, f"{ms:.1f}", f"{found['csrt'] / ms:.2f}", extra))
            (height, width, _), box = video.frame(0).shape, video.boxes[0]
            print(f"\n{width} x {height}, a target of {box[2]:.0f} x {box[3]:.0f}, threads: {threads}")
            print_table(("tracker", "ms", "times CSRT's speed", "for the circuit"), rows)


if __name__ == "__main__":
    main()
