"""Scenes in which detection is easy and tracking is hard: identical squares, occluders, entries and exits."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import map_coordinates

from baselines.mot.rows import Rows
from pathtracker.stimuli.motion import MAX_TURN_DEGREES, STEP, walk
from pathtracker.support.errors import UserError

Floats = NDArray[np.float32]

OCCLUDER_SIDES = (2.0, 3.5)  # in object sizes
OCCLUDER_COLOUR = (96, 96, 96)
MOST_TRIES = 2_000  # paths, for one object
LIMITS = {
    "width": (16, 4096),
    "height": (16, 4096),
    "object_size": (2, 1024),
    "objects": (1, 500),
    "frames": (1, 20_000),
    "occluders": (0, 500),
    "max_hidden": (0, 30),
    "speed": (0.1, 5),
}


@dataclass(frozen=True)
class SceneSettings:
    """Lengths are in pixels. When an object leaves another enters, so `objects` are always in the frame."""

    width: int = 64
    height: int = 64
    object_size: int = 8
    objects: int = 5
    frames: int = 150
    occluders: int = 2
    max_hidden: int = 30
    speed: float = 1.0

    def __post_init__(self) -> None:
        for name, (least, most) in LIMITS.items():
            if not least <= (value := getattr(self, name)) <= most:
                raise UserError(f"--{name.replace('_', '-')} must be from {least} to {most}, not {value}.")
        if min(self.width, self.height) < 5 * self.object_size:
            raise UserError(
                f"Objects of {self.object_size} pixels need a canvas of {5 * self.object_size} each way."
            )

    @property
    def scale(self) -> float:
        """Pixels here for each pixel of a PathTracker video, where trackers give a dot a 2 x 2 box."""
        return self.object_size / 2


@dataclass(frozen=True)
class Scene:
    """Each of the `objects` lanes holds one object after another. Arrays are (frames, lanes, ...)."""

    settings: SceneSettings
    occluded: NDArray[np.bool_]  # (height, width)
    centres: Floats  # (row, column)
    ids: NDArray[np.int64]  # from 1; 0 while the object's centre is outside the frame
    visibility: Floats  # the share of the object that is in the frame and not behind an occluder

    @property
    def boxes(self) -> Floats:
        """Left, top, width and height, which may reach over the frame's edge."""
        size = np.full_like(self.centres, self.settings.object_size)
        return np.concatenate([self.centres[..., ::-1] - size / 2, size], -1)

    def truth(self) -> Rows:
        """Every object whose centre is in the frame, hidden or not."""
        listed = np.nonzero(self.ids)
        return Rows.of(
            listed[0] + 1, self.ids[listed], self.boxes[listed], visibility=self.visibility[listed]
        )

    def render(self, frames: slice = slice(None)) -> NDArray[np.uint8]:
        """(frames, height, width, 3)."""
        return paint(self.centres[frames], self.settings.object_size, self.occluded)


def paint(centres: Floats, size: float, occluded: NDArray[np.bool_]) -> NDArray[np.uint8]:
    """Anti-aliased green squares at `centres` (frames, n, 2), under grey occluders."""
    rows, columns = (
        np.clip(size / 2 + 0.5 - np.abs(np.arange(0.5, n, dtype=np.float32) - centres[..., axis, None]), 0, 1)
        for axis, n in enumerate(occluded.shape)
    )
    covered = np.minimum(
        rows.transpose(0, 2, 1) @ (255 * columns), np.where(occluded, 0, 255).astype(np.float32)
    )
    video = np.zeros((len(centres), *occluded.shape, 3), np.uint8)
    video[:] = occluded[..., None] * np.array(OCCLUDER_COLOUR, np.uint8)
    video[..., 1] += np.rint(covered, out=covered).astype(np.uint8)
    return video


def draw_scenes(settings: SceneSettings, rng: np.random.Generator, count: int) -> list[Scene]:
    """Independent scenes."""
    inside, entering = (_visits(settings, rng, from_edge) for from_edge in (False, True))
    return [_draw_scene(settings, rng, inside, entering) for _ in range(count)]


def _draw_scene(
    settings: SceneSettings, rng: np.random.Generator, inside: Iterator[Floats], entering: Iterator[Floats]
) -> Scene:
    occluded = _draw_occluders(settings, rng)
    open_area = np.pad((~occluded).cumsum(0).cumsum(1), ((1, 0), (1, 0))).astype(np.float64)
    shape = (settings.frames, settings.objects)
    centres, ids, visibility = (
        np.zeros((*shape, 2), np.float32),
        np.zeros(shape, np.int64),
        np.zeros(shape, np.float32),
    )
    ends = np.zeros(settings.objects, np.int64)
    issued = 0
    while (start := int(ends.min())) < settings.frames:
        lane = int(ends.argmin())
        path, seen = _acceptable(entering if start else inside, settings, open_area, settings.frames - start)
        ends[lane] += len(path)
        in_frame = _within(path, settings, 0)
        issued += int(in_frame.any())
        span = (slice(start, start + len(path)), lane)
        centres[span], visibility[span], ids[span] = path, seen, issued * in_frame
    return Scene(settings, occluded, centres, ids, visibility)


def _draw_occluders(settings: SceneSettings, rng: np.random.Generator) -> NDArray[np.bool_]:
    """Rectangles, which may overlap. They keep off the edges, so that hiding differs from leaving."""
    occluded = np.zeros((settings.height, settings.width), bool)
    border = settings.object_size * 3 // 4
    for _ in range(settings.occluders):
        sides = (rng.uniform(*OCCLUDER_SIDES, 2) * settings.object_size).astype(int)
        top, left = rng.integers(border, np.array(occluded.shape) - border - sides, endpoint=True)
        occluded[top : top + sides[0], left : left + sides[1]] = True
    return occluded


def _visits(settings: SceneSettings, rng: np.random.Generator, from_edge: bool) -> Iterator[Floats]:
    """Endless paths through the frame, each cut where the object has left it whole."""
    frame, half = np.array([settings.height, settings.width]), settings.object_size / 2
    # Paths turn at walls. These lie well outside the frame, so that objects cross its edges freely.
    margin = settings.scale * (6 + 2 * STEP * settings.speed / math.radians(MAX_TURN_DEGREES))
    rows, columns = np.ceil((frame + 2 * margin) / settings.scale).astype(int).tolist()
    length = min(settings.frames, int(20 * max(rows, columns) / (STEP * settings.speed)))
    count = 256
    while True:
        starts = rng.random((count, 2)) * frame
        if from_edge:
            axis = (rng.random(count) < settings.height / frame.sum()).astype(int)
            starts[np.arange(count), axis] = np.where(rng.random(count) < 0.5, -half, frame[axis] + half)
        paths = walk(rng, (starts + margin) / settings.scale, length + 1, (rows, columns), settings.speed)
        paths = (paths[:, 1:] * settings.scale - margin).astype(np.float32)
        for path, touching in zip(paths, _within(paths, settings, half), strict=True):
            if not touching.all():
                path = path[: touching.argmin()]
            elif length < settings.frames:
                continue  # it would vanish in the open
            if _within(path, settings, 0).any():
                yield path


def _acceptable(
    visits: Iterator[Floats], settings: SceneSettings, open_area: NDArray[np.float64], frames: int
) -> tuple[Floats, Floats]:
    """The next path that is seen at its start and never hidden for too long, and its visibility."""
    for _ in range(MOST_TRIES):
        path = next(visits)[:frames]
        corners = (
            path.T[:, None] + settings.object_size / 2 * np.array([[1, -1, 1, -1], [1, -1, -1, 1]])[..., None]
        )
        # Interpolating a summed-area table is exact, also between pixels.
        sums = map_coordinates(open_area, corners, order=1, mode="nearest")
        seen = (np.abs(sums[0] + sums[1] - sums[2] - sums[3]) / settings.object_size**2).round(2)
        shown = np.flatnonzero(np.append((seen > 0) | ~_within(path, settings, 0), True))
        if shown[0] == 0 and np.diff(shown).max() - 1 <= settings.max_hidden:
            return path, seen.astype(np.float32)
    raise UserError(
        f"These occluders hide nearly every object for more than {settings.max_hidden} frames. "
        "Use fewer --occluders or a larger canvas."
    )


def _within(points: Floats, settings: SceneSettings, margin: float) -> NDArray[np.bool_]:
    rows, columns = points[..., 0], points[..., 1]
    return (
        (np.minimum(rows, columns) > -margin)
        & (rows < settings.height + margin)
        & (columns < settings.width + margin)
    )
