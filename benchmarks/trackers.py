"""The trackers' accuracy, calibration and speed, on videos that nothing was tuned on.

    python benchmarks/trackers.py                  the paper's conditions, in both designs
    python benchmarks/trackers.py --extremes       also other speeds, lengths and crowds
    python benchmarks/trackers.py --videos 10000   tighter intervals

The baseline for speed is SORT as its paper describes it, with NumPy matrices and SciPy's assignment.
"""

import argparse
import time
from collections.abc import Callable

import numpy as np
from scipy.optimize import linear_sum_assignment

from baselines.trackers import TRACKERS
from baselines.trackers.sort import sort
from pathtracker.cli.common import print_table
from pathtracker.stimuli.generator import generate
from pathtracker.stimuli.motion import walk
from pathtracker.stimuli.reading import dot_mask
from pathtracker.stimuli.settings import Settings
from pathtracker.support.intervals import wilson
from pathtracker.support.threads import usable_cores

USUAL = [
    Settings(n, t, design) for design in ("original", "balanced") for n, t in [(15, 32), (15, 64), (26, 64)]
]
EXTREMES = [
    Settings(1, 64, "original"),
    Settings(26, 64, "original", speed=4),
    Settings(26, 64, speed=0.5),
    Settings(26, 64, speed=4),
    Settings(100, 64),
    Settings(14, 512),
]
MOTION = np.eye(7) + np.eye(7, k=4)
SENSOR = np.eye(4, 7)


class TextbookTrack:
    def __init__(self, measured: np.ndarray, frame: int) -> None:
        self.state, self.covariance = SENSOR.T @ measured, np.diag([10.0] * 4 + [1e4] * 3)
        self.seen = frame

    def predict(self) -> list[float]:
        if self.state[2] + self.state[6] <= 0:  # The area would vanish.
            self.state[6] = 0
        self.state = MOTION @ self.state
        self.covariance = MOTION @ self.covariance @ MOTION.T + np.diag([1, 1, 1, 1, 0.01, 0.01, 0.0001])
        x, y, area, ratio = self.state[:4]
        width = (area * ratio) ** 0.5
        return [x - width / 2, y - area / width / 2, width, area / width]

    def update(self, measured: np.ndarray, frame: int) -> None:
        spread = SENSOR @ self.covariance @ SENSOR.T + np.diag([1, 1, 10, 10])
        gain = self.covariance @ SENSOR.T @ np.linalg.inv(spread)
        self.state = self.state + gain @ (measured - SENSOR @ self.state)
        self.covariance = self.covariance - gain @ SENSOR @ self.covariance
        self.seen = frame


def textbook_sort(boxes_by_frame: list[np.ndarray], max_age: int, threshold: float) -> None:
    """Filtering and matching only: it reports nothing, which flatters it."""
    tracks: list[TextbookTrack] = []
    for frame, boxes in enumerate(boxes_by_frame):
        a, b = boxes[:, None], np.reshape([track.predict() for track in tracks], (1, -1, 4))
        sides = np.minimum(a[..., :2] + a[..., 2:], b[..., :2] + b[..., 2:]) - np.maximum(a, b)[..., :2]
        shared = sides.clip(0).prod(-1)
        overlap = shared / (a[..., 2:].prod(-1) + b[..., 2:].prod(-1) - shared)
        matches = dict(zip(*linear_sum_assignment(-overlap), strict=True))
        for i, (left, top, width, height) in enumerate(boxes):
            measured = np.array([left + width / 2, top + height / 2, width * height, width / height])
            if i in matches and overlap[i, matches[i]] >= threshold:
                tracks[matches[i]].update(measured, frame)
            else:
                tracks.append(TextbookTrack(measured, frame))
        tracks = [track for track in tracks if frame - track.seen <= max_age]


def seconds(work: Callable[..., object], *arguments: object) -> float:
    began = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - began


def textbook_rate(videos: np.ndarray) -> float:
    """Videos a second if it used every core perfectly."""
    total = 0.0
    for video in dot_mask(videos):
        boxes = [np.pad(np.argwhere(lit) - 1.0, ((0, 0), (0, 2)), constant_values=2) for lit in video]
        total += seconds(textbook_sort, boxes, len(video), 0)
    return usable_cores() * len(videos) / total


def on_videos(conditions: list[Settings], count: int) -> None:
    rows, pooled = [], []
    for settings in conditions:
        scores: dict[str, list[float]] = {name: [] for name in TRACKERS}
        wall, cpu, labels = dict.fromkeys(TRACKERS, 0.0), dict.fromkeys(TRACKERS, 0.0), []
        for first in range(0, count, 512):
            made = generate(settings, min(512, count - first), "benchmark", first)
            labels += made.labels.tolist()
            for name, tracker in TRACKERS.items():
                tracker(made.videos[:1])  # Compiles it.
                wall[name] -= time.perf_counter()
                cpu[name] -= time.process_time()
                scores[name] += tracker(made.videos).tolist()
                wall[name] += time.perf_counter()
                cpu[name] += time.process_time()
        baseline = textbook_rate(made.videos[:4])
        for name in TRACKERS:
            score = np.array(scores[name])
            right = (score > 0.5) == labels
            low, high = wilson(right.sum(), count)
            expected = f"{np.maximum(score, 1 - score).mean():.1%}" if name == "kalman" else ""
            rate = count / wall[name]
            accuracy = f"{right.mean():.1%} ({low:.1%}-{high:.1%})"
            speed = [f"{rate:.0f}", f"{rate / baseline:.0f}x", f"{count / cpu[name]:.0f}"]
            rows.append([settings.condition, name, accuracy, expected, *speed])
        pooled.append([scores["kalman"], labels])
    print_table(
        ["videos", "tracker", "accuracy (95%)", "expects", "a second", "to baseline", "a CPU second"], rows
    )
    reliability(*np.hstack(pooled))


def reliability(scores: np.ndarray, labels: np.ndarray) -> None:
    edges = [0, 0.01, 0.1, 0.3, 0.7, 0.9, 0.99, 1]
    bins = np.digitize(scores, edges[1:-1])
    rows, gap = [], 0.0
    for k in np.unique(bins):
        said, true = scores[bins == k], labels[bins == k]
        rows.append([f"{edges[k]}-{edges[k + 1]}", len(said), f"{said.mean():.3f}", f"{true.mean():.3f}"])
        gap += abs(said.sum() - true.sum()) / len(scores)
    print(f"\nkalman's calibration over all of them: expected calibration error {gap:.4f}")
    print_table(["score", "videos", "mean score", "share positive"], rows)


def on_detections(length: int = 1000) -> None:
    """Street-sized boxes, a tenth of them missed."""
    rng, rows = np.random.default_rng(0), []
    for objects in (5, 50):
        corners = 30 * walk(rng, rng.uniform(4, 28, (objects, 2)), length, speed=0.5).swapaxes(0, 1)
        boxes = np.dstack([corners, np.broadcast_to([40, 100], corners.shape)]) + rng.random(
            (length, objects, 4)
        )
        found = rng.random((length, objects)) > 0.1
        ours = min(seconds(sort, np.nonzero(found)[0] + 1, boxes[found]) for _ in range(3))
        theirs = seconds(textbook_sort, [b[f] for b, f in zip(boxes, found, strict=True)], 1, 0.3)
        rows.append([objects, f"{length / ours:.0f}", f"{theirs / ours:.0f}x"])
    print("\nSORT on detections, one core")
    print_table(["objects", "frames a second", "to baseline"], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--videos", type=int, default=2048)
    parser.add_argument("--extremes", action="store_true")
    options = parser.parse_args()
    print(f"{options.videos} videos each, {usable_cores()} cores")
    on_videos(USUAL + EXTREMES if options.extremes else USUAL, options.videos)
    on_detections()
