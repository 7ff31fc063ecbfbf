"""The small networks' fused loops on one core, against the same cell compiled by torch.

Both get the same weights and reversible videos in one process, in the precision that `train` would use.
"""

import argparse
import time
from collections.abc import Callable

import torch

from baselines.classification.logits import as_input
from baselines.models import build_model
from pathtracker import Settings, generate
from pathtracker.cli.common import print_table

BATCH, FRAMES = 16, 64


def rate(work: Callable[[], object]) -> float:
    """Videos a second of CPU time in the quickest of a few calls. The first compiles, and is left out."""
    seconds = []
    for _ in range(3):
        began = time.process_time()
        work()
        seconds.append(time.process_time() - began)
    return BATCH / min(seconds[1:])


def compare(name: str, videos: torch.Tensor) -> list[str]:
    torch.manual_seed(0)
    model = build_model(name, FRAMES)
    model.accelerate()
    score, training, scoring, logits = torch.no_grad()(model), [], [], []
    for fuses in (True, False):
        model.fuses = fuses
        training.append(rate(lambda: model(videos).sum().backward()))
        scoring.append(rate(lambda: score(videos)))
        logits.append(score(videos))
    cells = [f"{ours:.1f} ({ours / theirs:.1f}×)" for ours, theirs in (training, scoring)]
    return [name, *cells, f"{(logits[0] - logits[1]).abs().max():.0e}"]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=["int-small", "convgru-small"])
    names = parser.parse_args().names
    torch.set_num_threads(1)
    made = as_input(torch.from_numpy(generate(Settings(design="reversible", frames=FRAMES), BATCH).videos))
    header = ["network", "trains a second", "scores a second", "largest difference in logits"]
    print_table(header, [compare(name, made) for name in names])
