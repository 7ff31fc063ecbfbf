"""What the training harness costs beside the model: making batches, the loop itself, and memory.

Times are CPU seconds on one thread, so that other work on the machine changes them little.
"""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import h5py
import numpy as np
import torch

from baselines.classification.data import FixedVideos, FreshVideos, Part, open_splits
from baselines.classification.mixtures import TrainingData
from baselines.classification.options import Options
from baselines.classification.speed import speed_up
from baselines.classification.training import build_task
from baselines.models import build_model
from baselines.training.loop import fit
from baselines.training.task import Budget, Draw
from pathtracker import Settings, write_splits

SETTINGS = Settings(distractors=14, frames=64)
CPU = torch.device("cpu")
ONE_EPOCH = """
import resource, sys
from pathlib import Path
import baselines

Path("mean.py").write_text('''
from torch import nn
class Mean(nn.Linear):
    def forward(self, videos):
        return super().forward(videos[:, :, 0].mean((2, 3)))
def build(frames):
    return Mean(3, 1)
''')
baselines.train("mean:build", sys.argv[1], sys.argv[1] + "/run", steps=int(sys.argv[2]) // 50, batch_size=50)
print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024))
"""


def seconds(work: Callable[[int], object], repeats: int) -> float:
    """CPU seconds for each call, after one to warm up."""
    work(0)
    began = time.process_time()
    for step in range(1, repeats + 1):
        work(step)
    return (time.process_time() - began) / repeats


def batches(folder: Path) -> float:
    """Print how fast batches of 180 are made, and return the slower source's seconds for a video."""
    training, _ = open_splits(folder)
    with h5py.File(folder / "train.h5") as file:
        rows = np.random.default_rng(0).permutation(len(training))[:180]
        plain = seconds(lambda step: np.stack([file["videos"][row] for row in rows]), 3) / 180
    print(f"{'plain h5py':26}{1 / plain:8,.0f} videos/s")
    costs = []
    for name, source in (("the training split", FixedVideos(training)), ("fresh", FreshVideos(SETTINGS))):
        costs.append(seconds(lambda step, s=source: s.batch(Draw(0, step, 0, slice(None)), 180), 10) / 180)
        print(f"{name:26}{1 / costs[-1]:8,.0f} videos/s  {plain / costs[-1]:.1f}x plain h5py")
    return max(costs)


def loop(folder: Path, name: str, size: int, steps: int, reading: float) -> None:
    """Print a step of our loop beside a bare one on a batch that is already in memory."""
    training, validation = open_splits(folder)
    model, budget = build_model(name, SETTINGS.frames), Budget(steps=steps + 1)
    data = TrainingData(SETTINGS.condition, [Part(training, validation.sample(1))], stored=True)
    task = build_task(Options(name, "paper", lr=1e-4, batch_size=size), model, data, CPU)
    task.review_every = 1
    speed_up(model, task, budget, compile=False, float32=False, built_in=True)
    batch, optimizer = task.batch(Draw(0, 0, 0, slice(None))), task.optimizer(model.train())

    def bare_step(step: int) -> None:
        optimizer.zero_grad()
        task.loss(model, batch)[0].backward()
        optimizer.step()

    bare, stamps = seconds(bare_step, steps), []
    fit(
        model,
        task,
        folder / name,
        budget,
        settings={},
        device=CPU,
        listener=lambda _: stamps.append(time.process_time()),
    )
    ours = (stamps[steps] - stamps[0]) / steps
    shares = f"{ours / bare:.2f}x a bare step; making batches is {reading * size / ours:.1%} of it"
    print(f"{name:26}{size / ours:8,.1f} videos/s  {shares}")


def peak_memory(root: Path, count: int) -> None:
    """Print the most memory that one pass over a training split takes."""
    write_splits(root / str(count), SETTINGS, train=count, val=50, test=0)
    command = [sys.executable, "-c", ONE_EPOCH, str(root / str(count)), str(count)]
    peak = int(subprocess.run(command, cwd=root, check=True, capture_output=True, text=True).stdout)
    print(f"{count * SETTINGS.frames * 3072 / 1e9:.1f} GB of pixels{'':10}{peak / 1e9:8.2f} GB at the peak")


def main() -> None:
    torch.set_num_threads(1)
    with tempfile.TemporaryDirectory() as root:
        for count in (1_000, 10_000):
            peak_memory(Path(root), count)
        reading = batches(Path(root, "10000"))
        for name, size, steps in (("timesformer", 8, 6), ("int-small", 4, 4)):
            loop(Path(root, "10000"), name, size, steps, reading)


if __name__ == "__main__":
    main()
