"""Try to answer without tracking: small CNNs that see only a few of the frames.

    python benchmarks/sparse_cnns.py                    both views, on reversible and on balanced videos
    python benchmarks/sparse_cnns.py --videos 2000000   train for longer

They get every help that is not tracking: crops centred on the markers, the markers' positions, each video
mirrored so that its goal lies the same way from its start, and no video twice. Balanced is the control.
It also makes up the first quarter of the training for reversible, which alone gives no hint to start from.
"""

import argparse
import itertools
import time
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
import torch
from torch import nn

from pathtracker.cli.common import print_table
from pathtracker.stimuli.generator import BLOCK, draw_block
from pathtracker.stimuli.scenes import Scenes
from pathtracker.stimuli.settings import SIZE, Settings
from pathtracker.support.intervals import wilson

CONDITIONS = (Settings(design="reversible"), Settings(design="balanced"))
END_FRAMES, END_RADIUS = 8, 5  # At speed 2, a dot moves about 4 pixels in so many frames.
SPACED_FRAMES, SPACED_RADIUS = 5, 11
HELD_OUT_BLOCKS = 80  # 20,480 videos.
BATCH = 64

View = Callable[[Scenes], np.ndarray]
"""Gives (videos, crops, channels, side, side)."""


def mirrored(scenes: Scenes) -> Scenes:
    """The scenes in whole pixels, with each goal below and right of its start, and more below than right."""
    pixels, way = scenes.tracks.astype(np.int8), scenes.goal - scenes.start
    for axis in range(2):
        flip = way[:, axis] < 0
        pixels[flip, ..., axis] = SIZE - 1 - pixels[flip, ..., axis]
    transpose = np.abs(way[:, 1]) > np.abs(way[:, 0])
    pixels[transpose] = pixels[transpose, ..., ::-1]
    return replace(scenes, tracks=pixels.astype(np.float32))


def crop(scenes: Scenes, frames: np.ndarray, centres: np.ndarray, radius: int) -> np.ndarray:
    """(videos, frames, side, side): the lit pixels of some frames, around each video's centre."""
    side = 2 * radius + 1
    places = scenes.tracks[:, :, frames].astype(np.intp) - centres[:, None, None] + radius
    rows, columns = places[..., 0], places[..., 1]
    inside = (rows >= 0) & (rows < side) & (columns >= 0) & (columns < side)
    video, _, frame = np.nonzero(inside)
    crops = np.zeros((len(scenes), len(frames), side, side), np.float32)
    crops[video, frame, rows[inside], columns[inside]] = 1
    return crops


def end_frames(scenes: Scenes) -> np.ndarray:
    """Both markers' surroundings, in the first frames and, played backwards, in the last."""
    first = np.arange(END_FRAMES)
    crops = [
        crop(scenes, frames, marker, END_RADIUS)
        for frames in (first, -1 - first)
        for marker in (scenes.start, scenes.goal)
    ]
    return np.stack(crops, axis=1)


def spaced_frames(scenes: Scenes) -> np.ndarray:
    """One crop about the markers' midpoint, with two more channels for the nearness to each marker."""
    frames = np.linspace(0, scenes.tracks.shape[2] - 1, SPACED_FRAMES).round().astype(int)
    middle = (scenes.start + scenes.goal) // 2
    markers = np.stack([scenes.start, scenes.goal], axis=1) - middle[:, None]
    squares = (np.arange(-SPACED_RADIUS, SPACED_RADIUS + 1) - markers[..., None]).astype(np.float32) ** 2
    nearness = 0.3 * np.exp(-(squares[:, :, 0, :, None] + squares[:, :, 1, None, :]) / 50)
    return np.concatenate([crop(scenes, frames, middle, SPACED_RADIUS), nearness], axis=1)[:, None]


VIEWS: dict[str, View] = {
    f"first and last {END_FRAMES} frames": end_frames,
    f"{SPACED_FRAMES} evenly spaced frames": spaced_frames,
}


class SmallCNN(nn.Module):
    """The same convolutions describe each crop. Dense layers join them with the markers' positions."""

    def __init__(self, crops: int, channels: int, side: int) -> None:
        super().__init__()
        layers: list[nn.Module] = []
        while side > 3:
            layers += [nn.Conv2d(channels, 32, 3, stride=2, padding=1), nn.BatchNorm2d(32), nn.ReLU()]
            channels, side = 32, (side + 1) // 2
        self.describe = nn.Sequential(*layers, nn.Flatten(), nn.Linear(32 * side**2, 48), nn.ReLU())
        self.decide = nn.Sequential(
            nn.Linear(48 * crops + 6, 128), nn.ReLU(), nn.Linear(128, 64), nn.ReLU(), nn.Linear(64, 1)
        )

    def forward(self, crops: torch.Tensor, markers: torch.Tensor) -> torch.Tensor:
        images = crops.flatten(0, 1).contiguous(memory_format=torch.channels_last)
        described = self.describe(images).reshape(len(crops), -1)
        return self.decide(torch.cat([described, markers], dim=1))[:, 0]


def batches(settings: Settings, view: View, split: str, blocks: int) -> Iterator[tuple[torch.Tensor, ...]]:
    """Crops, the markers' positions, and labels."""
    for block in range(blocks):
        scenes = mirrored(draw_block(settings, split, block))
        start, goal = scenes.start - SIZE / 2, scenes.goal - SIZE / 2
        markers = np.hstack([start / 8, goal / 8, (goal - start) / 4])
        parts = (torch.from_numpy(part).float() for part in (view(scenes), markers, scenes.labels))
        yield from zip(*(part.split(BATCH) for part in parts), strict=True)


def train(settings: Settings, view: View, blocks: int) -> SmallCNN:
    torch.manual_seed(0)
    network = SmallCNN(*view(draw_block(settings, "cnn", 0)).shape[1:4])
    optimiser = torch.optim.AdamW(network.parameters(), fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 3e-3, blocks * BLOCK // BATCH, pct_start=0.1)
    head_start = 0 if settings.design == "balanced" else blocks // 4
    lessons = itertools.chain(
        batches(replace(settings, design="balanced"), view, "cnn-first", head_start),
        batches(settings, view, "cnn", blocks - head_start),
    )
    for crops, markers, labels in lessons:
        optimiser.zero_grad()
        nn.functional.binary_cross_entropy_with_logits(network(crops, markers), labels).backward()
        optimiser.step()
        schedule.step()
    return network.eval()


@torch.no_grad()
def held_out_accuracy(network: SmallCNN, settings: Settings, view: View) -> str:
    correct, count = 0, HELD_OUT_BLOCKS * BLOCK
    for crops, markers, labels in batches(settings, view, "test", HELD_OUT_BLOCKS):
        correct += int(((network(crops, markers) > 0) == labels).sum())
    low, high = wilson(correct, count)
    return f"{100 * correct / count:.1f} ({100 * low:.1f}–{100 * high:.1f})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--videos", type=int, default=640_000, help="to train each network on")
    blocks = max(1, parser.parse_args().videos // BLOCK)
    torch.set_num_threads(1)
    rows = []
    for name, view in VIEWS.items():
        for settings in CONDITIONS:
            print(f"Training on the {name} of {blocks * BLOCK:,} {settings.design} videos", flush=True)
            began = time.process_time()
            network = train(settings, view, blocks)
            seconds = f"{time.process_time() - began:.0f}"
            rows.append([name, settings.condition, held_out_accuracy(network, settings, view), seconds])
    print(f"\nPercent correct on {HELD_OUT_BLOCKS * BLOCK:,} held-out videos")
    print_table(["sees", "condition", "accuracy (95%)", "CPU seconds"], rows)


if __name__ == "__main__":
    main()
