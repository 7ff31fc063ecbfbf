"""The videos that examples are drawn from: fresh scenes, or the user's sequences."""

from collections import defaultdict
from dataclasses import asdict
from functools import lru_cache
from typing import Any, Protocol

import numpy as np
import xxhash

from baselines.sot.protocol import Footage
from baselines.sot.transt.examples import shown
from baselines.sot.transt.recipes import Recipe
from pathtracker.support.errors import UserError
from pathtracker.support.files import PathLike

# Scenes are numbered from here, far beyond any that `sot generate` writes.
FIRST_TO_VALIDATE, FIRST_FOR_PAIRS, FIRST_FOR_CLIPS = 10**9, 2 * 10**9, 3 * 10**9
# Setting up a scene costs as much as several of its frames, so each serves a few steps, some way apart.
USES, STEPS_APART = 4, 8
HELD_OUT, MOST_HELD_OUT = 10, 100  # without validation sequences, one video in ten of each set is set aside


class Source(Protocol):
    def training(self, rng: np.random.Generator, step: int, example: int) -> Footage: ...

    def validation(self, example: int) -> Footage: ...

    def described(self) -> dict[str, Any]:
        """For the run's settings, so that it is never resumed on other data."""


class FreshScenes:
    """Default scenes of the training split, which shares no photograph with the test split."""

    def __init__(self, recipe: Recipe, seed: int, photographs: PathLike | None = None) -> None:
        from baselines.sot.scenes import Scene, SceneSettings
        from baselines.sot.scenes.photographs import find_photographs

        self.settings, self.seed = SceneSettings(split="train", photographs=photographs), seed
        self._photographs = find_photographs(photographs, "train")
        self._batch_size = recipe.batch_size
        self._first = FIRST_FOR_CLIPS if recipe.in_order else FIRST_FOR_PAIRS
        self._scene = lru_cache(2 * STEPS_APART * recipe.batch_size)(Scene)

    def training(self, rng: np.random.Generator, step: int, example: int) -> Footage:
        row = step // (USES * STEPS_APART) * STEPS_APART + step % STEPS_APART
        return self._scene(self.settings, self.seed, self._first + row * self._batch_size + example)

    def validation(self, example: int) -> Footage:
        return self._scene(self.settings, 0, FIRST_TO_VALIDATE + example)

    def described(self) -> dict[str, Any]:
        names = "\n".join(path.name for path in self._photographs)
        return {"scenes": asdict(self.settings) | {"photographs": xxhash.xxh3_64_hexdigest(names.encode())}}


class Sequences:
    """Sets of videos, each drawn equally often whatever its size, as in the paper."""

    def __init__(self, sets: list[list[Footage]], validation: list[Footage] | None = None) -> None:
        sets = [_with_boxes(videos) for videos in sets]
        if validation is None:
            self._validation = [video for videos in sets for video in _set_aside(videos)]
        else:
            self._validation = _with_boxes(validation)
        shows = _SameVideo(self._validation)
        self._sets = [[video for video in videos if not shows.as_one_of(video)] for videos in sets]
        if validation is not None and (leaks := [v for videos in sets for v in videos if shows.as_one_of(v)]):
            raise UserError(
                f"{leaks[0].name} is trained on, and --val shows the same video. "
                "Validate on other videos, or leave out --val."
            )
        if not self._validation or not all(self._sets):
            raise UserError("--data has too few videos to set some aside for validation. Pass --val.")
        # Shuffled, as a long list is not all validated on, and would lose its last sets.
        order = np.random.default_rng(0).permutation(len(self._validation))
        self._validation = [self._validation[i] for i in order]

    def training(self, rng: np.random.Generator, step: int, example: int) -> Footage:
        videos = self._sets[rng.integers(len(self._sets))]
        return videos[rng.integers(len(videos))]

    def validation(self, example: int) -> Footage:
        return self._validation[example % len(self._validation)]

    def described(self) -> dict[str, Any]:
        digest = xxhash.xxh3_64()
        for videos in (*self._sets, self._validation):
            for video in videos:
                digest.update(video.name.encode() + video.boxes.tobytes() + video.visible.tobytes())
        counts = {"training": [len(videos) for videos in self._sets], "validation": len(self._validation)}
        return {"sequences": {**counts, "fingerprint": digest.hexdigest()}}


def _with_boxes(videos: list[Footage]) -> list[Footage]:
    usable = [video for video in videos if np.count_nonzero(shown(video)) > 1]
    if not usable:
        which = f"{videos[0].name} and the sequences beside it have" if videos else "An empty list has"
        raise UserError(f"{which} no boxes after the first. A test set cannot be trained or validated on.")
    return usable


def _set_aside(videos: list[Footage]) -> list[Footage]:
    """Spread over the list, which is often sorted by class."""
    if len(videos) == 1:
        return []
    return videos[:: -max(HELD_OUT, len(videos) // MOST_HELD_OUT)]


class _SameVideo:
    """Finds copies under any name, such as OTB's for two targets, by their length and first frame."""

    def __init__(self, videos: list[Footage]) -> None:
        self._by_length: dict[int, list[Footage]] = defaultdict(list)
        for video in videos:
            self._by_length[len(video)].append(video)
        self._hashes: dict[int, int] = {}

    def as_one_of(self, video: Footage) -> bool:
        return any(self._hash(video) == self._hash(other) for other in self._by_length[len(video)])

    def _hash(self, video: Footage) -> int:
        if id(video) not in self._hashes:
            self._hashes[id(video)] = xxhash.xxh3_64_intdigest(video.frame(0).tobytes())
        return self._hashes[id(video)]
