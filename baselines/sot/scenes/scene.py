"""One scene: its cast, its ground truth, and any of its frames on demand."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from baselines.sot.scenes.camera import draw_camera
from baselines.sot.scenes.chance import log_uniform
from baselines.sot.scenes.painting import paint
from baselines.sot.scenes.paths import draw_paths
from baselines.sot.scenes.photographs import Pixels, find_photographs
from baselines.sot.scenes.settings import SceneSettings
from baselines.sot.scenes.shapes import CORNERS
from baselines.sot.scenes.textures import Album, warped
from baselines.sot.scenes.things import Thing, Workshop, made_alike

SIZES = (0.11, 0.33)  # of the target, in the frame's shorter sides
BACKGROUND_SPAN = 1.3  # in frames
MOST_CLUTTER = 6
MOST_DISTRACTORS, MOST_OCCLUDERS = 3, 2  # where the settings leave them open
IDENTICAL = 0.15  # the share of such scenes whose distractors are the target's twins
CLEAR_START = 0.95  # the share of the target that shows in the first frame
PATIENCE = 20  # casts, after which any start that shows the target will do

# A point on each ray, at depths that part a disc into equal areas.
_DEPTHS = np.sqrt((np.arange(CORNERS, dtype=np.float32) * 19 % CORNERS + 0.5) / CORNERS)


def scene_name(settings: SceneSettings, seed: int, number: int) -> str:
    return f"{settings.split}-{seed}-{number:03d}"


class Scene:
    """Scene `number` of a seed, as `Footage`.

    `boxes` hold the whole target, hidden or not, cut to the frame. `visibility` is the share that shows.
    """

    def __init__(self, settings: SceneSettings, seed: int, number: int) -> None:
        self.settings, self.seed, self.number = settings, seed, number
        self.name = scene_name(settings, seed, number)
        self._size = (settings.width, settings.height)
        rng = np.random.default_rng([*settings.split.encode(), number, seed])
        album = Album(find_photographs(settings.photographs, settings.split))
        span = (round(BACKGROUND_SPAN * settings.width), round(BACKGROUND_SPAN * settings.height))
        self._background = album.background(rng, span)
        self._camera = draw_camera(rng, settings, self._background)
        workshop = Workshop(album, self._background, settings.change)
        # Still things of the same make, so that a pasted look does not give the target away.
        for _ in range(rng.integers(MOST_CLUTTER + 1)):
            place = (rng.random((1, 2)) * span).astype(np.float32)
            paint(self._background, workshop.thing(rng, place, 1.3 * self._draw_size(rng)), 0)

        drawn = rng.integers([MOST_DISTRACTORS + 1, MOST_OCCLUDERS + 1]).tolist()
        self.distractors: int = drawn[0] if settings.distractors is None else settings.distractors
        self.occluders: int = drawn[1] if settings.occluders is None else settings.occluders
        likeness = min(1.0, rng.random() / (1 - IDENTICAL))
        self.likeness = likeness if settings.likeness is None else settings.likeness
        casts = 0
        while True:
            self.target, self.things = self._draw_cast(rng, workshop)
            self.visibility = self._visibility()
            casts += 1
            if self.visibility[0] >= CLEAR_START or (casts >= PATIENCE and self.visibility[0] > 0):
                break
        self.visible = self.visibility > 0
        outlines = self.target.outlines.astype(np.float64)
        first, last = (corner.clip(0, self._size) for corner in (outlines.min(1), outlines.max(1)))
        self.boxes = np.hstack([first, last - first])

    def __len__(self) -> int:
        return self.settings.frames

    def frame(self, index: int) -> Pixels:
        """(height, width, 3) RGB."""
        index = range(len(self))[index]
        pixels = warped(self._background, self._camera.to_background[index], self._size)
        for thing in self.things:
            paint(pixels, thing, index, self._camera.shutter)
        return self._camera.develop(pixels, index)

    def _draw_size(self, rng: np.random.Generator) -> float:
        return log_uniform(rng, *SIZES) * min(self._size)

    def _draw_cast(self, rng: np.random.Generator, workshop: Workshop) -> tuple[Thing, list[Thing]]:
        """The target, and all that moves, from back to front."""
        size, alike = self._draw_size(rng), 1 + self.distractors
        paths = draw_paths(rng, self.settings, alike + self.occluders, size) + self._camera.shake
        target, *others = (workshop.thing(rng, path, size) for path in paths[:alike])
        group = [target, *(made_alike(other, target, self.likeness) for other in others)]
        occluders = []
        for path in paths[alike:]:
            occluder = workshop.thing(rng, path, size * rng.uniform(0.6, 1.4), longest=12)
            solid = replace(occluder.surface, opacity=np.ones(len(self), np.float32))
            occluders.append(replace(occluder, surface=solid))
        # Shuffled, so that being in front does not mark the target.
        return target, [group[i] for i in rng.permutation(alike)] + occluders

    def _visibility(self) -> NDArray[np.float64]:
        """The share of the target that is in the frame and behind nothing, by points spread over it."""
        points = self.target.shape.points(_DEPTHS) + self.target.centres[:, None]
        shown = ((points >= 0) & (points < self._size)).all(-1)
        for thing in reversed(self.things):
            if thing is self.target:
                break
            shown &= ~thing.shape.holds(points - thing.centres[:, None])
        areas = self.target.shape.rays.astype(np.float64) ** 2
        return (shown * areas).sum(1) / areas.sum(1)
