"""Training clips, from fresh scenes or from MOTChallenge folders."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from baselines.detection.boxes import from_pixels
from baselines.mot.mo3tr.inference import input_size
from baselines.mot.plausibility import refuse_corners
from baselines.mot.rows import Rows
from baselines.mot.scenes import SceneSettings, draw_scenes
from baselines.mot.sequences import TRUTH, Sequence
from pathtracker.support.errors import UserError

VALIDATION_SCENES, VALIDATION_FRAMES = 32, 150


class Clip(NamedTuple):
    video: NDArray[np.uint8]  # (frames, height, width, 3), at the network's scale
    truth: Rows  # in the video's pixels and frames


class Source(ABC):
    object_size: float  # a typical object's side, at the network's scale
    longest: int  # frames that a clip may have

    @abstractmethod
    def draw(self, rng: np.random.Generator, count: int, frames: int) -> list[Clip]:
        """Clips of one size."""

    @abstractmethod
    def validation(self) -> Iterator[list[Clip]]:
        """Always the same clips, in groups of one size."""


class FreshScenes(Source):
    """Scenes that are never shown twice."""

    def __init__(self, settings: SceneSettings) -> None:
        self.settings, self.object_size, self.longest = settings, settings.object_size, settings.frames

    def draw(self, rng: np.random.Generator, count: int, frames: int) -> list[Clip]:
        scenes = draw_scenes(replace(self.settings, frames=frames), rng, count)
        return [Clip(scene.render(), scene.truth()) for scene in scenes]

    def validation(self) -> Iterator[list[Clip]]:
        yield self.draw(np.random.default_rng(list(b"validation")), VALIDATION_SCENES, VALIDATION_FRAMES)


class Folders(Source):
    """Random stretches of annotated sequences. All are scaled to the first one's shape."""

    def __init__(self, training: list[Sequence], validation: list[Sequence], image_size: int) -> None:
        self.training, self.held_out, self.image_size = training, validation, image_size
        self.size = input_size(training[0].size, image_size)
        self.truth = {sequence: _annotated(sequence) for sequence in training + validation}
        sides = np.concatenate(
            [np.sqrt((self.truth[s].boxes[:, 2:] * self.size / s.size).prod(1)) for s in training]
        )
        if not len(sides):
            raise UserError("The training sequences' ground truth holds no box of class 1 to learn from.")
        if validation and not any(len(self.truth[sequence]) for sequence in validation):
            raise UserError("The validation sequences' ground truth holds no box of class 1 to score.")
        self.object_size = round(float(np.median(sides)), 1)
        self.longest = min(len(sequence.images) for sequence in training)

    def draw(self, rng: np.random.Generator, count: int, frames: int) -> list[Clip]:
        starts = np.array([len(sequence.images) - frames + 1 for sequence in self.training])
        chosen = rng.choice(len(starts), count, p=starts / starts.sum())
        return [
            self._clip(self.training[i], int(rng.integers(starts[i])) + 1, frames, self.size) for i in chosen
        ]

    def validation(self) -> Iterator[list[Clip]]:
        for sequence in self.held_out[:VALIDATION_SCENES]:
            frames = min(len(sequence.images), VALIDATION_FRAMES)
            yield [self._clip(sequence, 1, frames, input_size(sequence.size, self.image_size))]

    def _clip(self, sequence: Sequence, first: int, frames: int, size: tuple[int, int]) -> Clip:
        truth = self.truth[sequence].between(first, first + frames - 1)
        return Clip(
            np.stack([sequence.image(frame, size) for frame in range(first, first + frames)]),
            replace(
                truth,
                frames=truth.frames - first + 1,
                boxes=truth.boxes * np.tile(np.divide(size, sequence.size), 2),
            ),
        )


def _annotated(sequence: Sequence) -> Rows:
    """The boxes that are scored, less those with no area."""
    truth, _ = sequence.truth(), sequence.size  # which refuses a sequence with no images
    if len(truth) and truth.frames[-1] > len(sequence.images):
        raise UserError(
            f"{sequence.folder} has {len(sequence.images)} images, but boxes in frame {truth.frames[-1]}."
        )
    refuse_corners(truth, sequence.folder / TRUTH)
    return truth.scored()


def stack(clips: list[Clip]) -> dict[str, torch.Tensor]:
    """`video`, and `boxes`, `present` and `visibility` as (clips, frames, objects, ...)."""
    frames, height, width, _ = clips[0].video.shape
    objects = [np.unique(clip.truth.ids, return_inverse=True)[1] for clip in clips]
    shape = (len(clips), frames, 1 + max(int(index.max(initial=0)) for index in objects))
    boxes, present, visibility = (
        np.zeros((*shape, 4), np.float32),
        np.zeros(shape, bool),
        np.zeros(shape, np.float32),
    )
    for number, ((_, truth), index) in enumerate(zip(clips, objects, strict=True)):
        where = (number, truth.frames - 1, index)
        boxes[where], present[where], visibility[where] = truth.boxes, True, truth.visibility
    return {
        "video": torch.from_numpy(np.stack([clip.video for clip in clips])),
        "boxes": from_pixels(torch.from_numpy(boxes), width, height),
        "present": torch.from_numpy(present),
        "visibility": torch.from_numpy(visibility),
    }
