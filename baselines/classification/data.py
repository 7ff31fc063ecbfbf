"""Where a network's videos come from: a dataset's splits, or the generator."""

import threading
from dataclasses import dataclass
from functools import cache, lru_cache, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from baselines.models.colours import pixels_are_pure
from baselines.training.task import Batch, Draw
from pathtracker.exchange.sources import split_in
from pathtracker.formats.dataset import Dataset, open_dataset
from pathtracker.stimuli.generator import BLOCK, draw_block
from pathtracker.stimuli.render import Pixels, render
from pathtracker.stimuli.scenes import Scenes
from pathtracker.stimuli.settings import SIZE, Settings
from pathtracker.support.errors import UserError
from pathtracker.support.files import PathLike

MOST_HELD_OUT = 2000


@dataclass(frozen=True, eq=False)
class Split:
    """Some of a file's videos."""

    dataset: Dataset
    rows: NDArray[np.intp]

    def __len__(self) -> int:
        return len(self.rows)

    def sample(self, count: int) -> "Split":
        """At most `count` videos, the same ones for every run, spread over a file that may be sorted."""
        return Split(self.dataset, np.sort(np.random.default_rng(0).permutation(self.rows)[:count]))

    def without(self, other: "Split") -> "Split":
        """The videos that `other` does not hold."""
        shared = np.isin(self.dataset.ids[self.rows], other.dataset.ids[other.rows])
        return Split(self.dataset, self.rows[~shared])


class Part(NamedTuple):
    """The videos of one dataset in a run."""

    training: Split
    validation: Split


def refuse_test_videos(dataset: Dataset) -> None:
    """Stop if a file is a test split by its own word or by its name, or is among a study's test stimuli."""
    path = dataset.path.resolve()
    in_study = path.parent.name == "stimuli" and (path.parent.parent / "study.toml").is_file()
    if in_study and path.name.startswith("test"):
        raise UserError(f"{dataset.path} holds a study's test stimuli. Train on other videos.")
    if "suite" in dataset.attrs:
        raise UserError(
            f"{dataset.path} holds the benchmark's videos. Train on others of their kind, with "
            f"--data {dataset.attrs['suite']}."
        )
    if "test" in str(dataset.split or split_in(path.stem)):
        raise UserError(
            f"{dataset.path} is a test split. Train on the train and val splits, from `generate` or `import`."
        )


def open_splits(data: PathLike) -> Part:
    """Training and validation videos. With no val.h5, a tenth of the training videos is held out."""
    dataset = open_dataset(data, "train")
    training = Split(dataset, np.arange(len(dataset)))
    if (Path(data) / "val.h5").is_file():
        held_out = open_dataset(data, "val")
        validation = Split(held_out, np.arange(len(held_out))).without(training)
        if held_out.frames != dataset.frames:
            raise UserError(
                f"{held_out.path} has {held_out.frames} frames but {dataset.path} has {dataset.frames}."
            )
    else:
        validation = training.sample(min(-(-len(training) // 10), MOST_HELD_OUT))
        training = training.without(validation)
    if not len(training) or not len(validation):
        raise UserError(f"{data} needs at least one video to train on and a different one to validate on.")
    return Part(training, validation)


def _as_batch(videos: Pixels, labels: NDArray[np.uint8], settings: Settings | None) -> Batch:
    """uint8 `videos` (B, T, 32, 32, 3) and their `labels`.

    `mixed_colours` is present if they hold values besides 0 and 255. That shows without reading a device.
    """
    batch = {"videos": torch.from_numpy(videos), "labels": torch.tensor(labels)}
    green_on_black = settings is not None and not settings.occluders and settings.appearance == "same"
    if not green_on_black and not pixels_are_pure(batch["videos"]):
        batch["mixed_colours"] = torch.ones(len(labels), dtype=torch.bool)
    return batch


class FixedVideos:
    """A split read from disk, in a new order each epoch. Batches run on across the ends of epochs."""

    def __init__(self, split: Split, symmetries: bool = False) -> None:
        self._split, self._symmetries = split, symmetries
        self._order = lru_cache(maxsize=4)(self._shuffled)
        self.name, self.frames = split.dataset.condition, split.dataset.frames

    def _shuffled(self, seed: int, epoch: int) -> NDArray[np.intp]:
        return np.random.default_rng([epoch, seed]).permutation(self._split.rows)

    def batch(self, draw: Draw, size: int) -> Batch:
        """As `_as_batch`, and which `symmetry` to show each video under."""
        places = (divmod(draw.step * size + index, len(self._split)) for index in range(size)[draw.share])
        rows = [int(self._order(draw.seed, epoch)[place]) for epoch, place in places]
        dataset = self._split.dataset
        batch = _as_batch(dataset.read(rows), dataset.labels[rows], dataset.settings)
        if self._symmetries:
            batch["symmetry"] = torch.from_numpy(draw.rng().integers(8, size=size)[draw.share])
        return batch


def fresh_split(seed: int) -> str:
    """The random stream of a run's fresh videos, which no dataset's split shares."""
    return f"fresh-training-{seed}"


class FreshVideos:
    """Videos straight from the generator; none is shown twice."""

    def __init__(self, settings: Settings) -> None:
        self._block = lru_cache(maxsize=4)(partial(draw_block, settings))
        # Neighbouring steps share blocks, which their threads should not each draw.
        self._drawing = threading.Lock()
        self.settings, self.name, self.frames = settings, f"fresh {settings.condition}", settings.frames

    def batch(self, draw: Draw, size: int) -> Batch:
        wanted = range(draw.step * size, (draw.step + 1) * size)[draw.share]
        with self._drawing:
            numbers = range(wanted[0] // BLOCK, wanted[-1] // BLOCK + 1)
            blocks = [self._block(fresh_split(draw.seed), number) for number in numbers]
        scenes = Scenes.join(blocks)[wanted[0] % BLOCK : wanted[0] % BLOCK + len(wanted)]
        return _as_batch(render(scenes), scenes.labels, self.settings)


@cache
def _pixel_orders(device: torch.device) -> Tensor:
    pixels = torch.arange(SIZE * SIZE).view(SIZE, SIZE)
    orders = [torch.rot90(side, turns) for side in (pixels, pixels.T) for turns in range(4)]
    return torch.stack(orders).flatten(1).to(device)


def apply_symmetry(videos: Tensor, symmetry: Tensor) -> Tensor:
    """Each of `videos` (B, T, 32, 32, 3) under one of the square's eight symmetries; 0 changes nothing."""
    pixels = videos.flatten(2, 3)
    order = _pixel_orders(videos.device)[symmetry][:, None, :, None].expand_as(pixels)
    return pixels.gather(2, order).view_as(videos)
