"""Videos in memory: a fixed number of them, or fresh batches without end."""

import hashlib
import itertools
import json
import sys
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pathtracker.stimuli.designs import find_design
from pathtracker.stimuli.loaders import split_for_this_pass
from pathtracker.stimuli.looks import with_looks
from pathtracker.stimuli.motion import uniform
from pathtracker.stimuli.reading import find_markers, find_starts
from pathtracker.stimuli.render import Pixels, render, video_id
from pathtracker.stimuli.scenes import Scenes
from pathtracker.stimuli.settings import Settings
from pathtracker.support.checks import whole_number
from pathtracker.support.errors import UserError

BLOCK = 256
"""Videos drawn from one seed. Video i depends on its block alone, never on the count or on threads."""
MAX_VIDEOS = 10_000_000


@dataclass(frozen=True, eq=False)
class Videos:
    """Videos and what is known about them, under the names that the dataset file uses."""

    videos: Pixels
    labels: NDArray[np.uint8]
    ids: NDArray[np.str_]
    start: NDArray[np.int32]
    goal: NDArray[np.int32]
    tracks: NDArray[np.float32] | None = None
    crossings: NDArray[np.int32] | None = None
    encounters: NDArray[np.int32] | None = None
    starts: NDArray[np.int32] | None = None
    """Every start marker, where there are several."""
    bars: NDArray[np.int32] | None = None

    def __len__(self) -> int:
        return len(self.labels)

    @classmethod
    def from_scenes(cls, scenes: Scenes) -> "Videos":
        videos = render(scenes)
        return cls(videos, ids=_ids(videos), **scenes.columns())

    @classmethod
    def from_pixels(cls, videos: Pixels, labels: NDArray[np.integer]) -> "Videos":
        """Videos made elsewhere: the markers are read from the pixels, and there are no tracks."""
        if not np.isin(labels, (0, 1)).all():
            raise UserError("Labels must be 0 or 1.")
        starts = find_starts(videos)
        if len({len(own) for own in starts}) > 1:
            raise UserError("The videos have different numbers of start markers. Store each kind by itself.")
        several = np.stack(starts) if starts and len(starts[0]) > 1 else None
        return cls(videos, np.asarray(labels, np.uint8), _ids(videos), *find_markers(videos), starts=several)


def _ids(videos: Pixels) -> NDArray[np.str_]:
    return np.array([video_id(video) for video in videos], dtype="U17")


def draw_block(settings: Settings, split: str, block: int) -> Scenes:
    """Scenes block × BLOCK and onwards of the random stream that `settings` and `split` name."""
    return draw_seeded(settings, [split, int(block)])


def draw_seeded(settings: Settings, words: list[str | int]) -> Scenes:
    """A block of scenes, seeded by the settings and these words."""
    key = hashlib.sha256(json.dumps([*settings.stream_name(), *words]).encode()).digest()
    rng = np.random.Generator(np.random.PCG64(int.from_bytes(key)))
    first = uniform(rng, BLOCK // 2) < 0.5
    labels = np.stack([first, ~first], axis=1).ravel().astype(np.uint8)
    design = find_design(settings.design)
    tracks = design.draw_tracks(rng, settings, labels)
    return with_looks(
        rng, settings, Scenes(tracks, labels, design.others_pass_under_markers, settings.targets)
    )


def draw_scenes(settings: Settings, count: int, split: str = "test", first: int = 0) -> Scenes:
    """Scenes `first` to `first + count` of a split, without their pixels."""
    count = whole_number("count", count, 1, MAX_VIDEOS)
    first = whole_number("first", first, 0, sys.maxsize)
    blocks = range(first // BLOCK, (first + count - 1) // BLOCK + 1)
    scenes = Scenes.join([draw_block(settings, split, block) for block in blocks])
    return scenes[first % BLOCK : first % BLOCK + count]


def generate(settings: Settings, count: int, split: str = "test", first: int = 0) -> Videos:
    """Videos `first` to `first + count` of a split: the very ones that a dataset file would hold.

    Every name for `split` is a separate random stream.
    """
    return Videos.from_scenes(draw_scenes(settings, count, split, first))


def stream(
    settings: Settings, batch_size: int, split: str = "fresh", shard: int = 0, shards: int = 1
) -> Iterator[Videos]:
    """Fresh batches without end. Streams with different `shard` share no video.

    By itself a stream always starts from the same video. Inside a torch DataLoader, each worker and each
    pass gets videos of its own, and so does each process of a distributed run that gives no `shards`.
    """
    whole_number("batch_size", batch_size, 1, MAX_VIDEOS)
    whole_number("shard", shard, 0, whole_number("shards", shards, 1, sys.maxsize) - 1)
    split = split_for_this_pass(split, repr((settings.stream_name(), shard, shards)), sharded=shards > 1)
    waiting: list[Scenes] = []
    for block in itertools.count(shard, shards):
        waiting.append(draw_block(settings, split, block))
        if sum(map(len, waiting)) >= batch_size:
            scenes = Scenes.join(waiting)
            while len(scenes) >= batch_size:
                yield Videos.from_scenes(scenes[:batch_size])
                scenes = scenes[batch_size:]
            waiting = [scenes]
