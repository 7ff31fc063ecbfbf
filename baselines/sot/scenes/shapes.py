"""An object's outline in each frame: irregular, deforming, turning and changing its size."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from baselines.sot.scenes.chance import Floats, log_uniform, rotations, sometimes, waves

CORNERS = 48
_ANGLES = np.arange(CORNERS, dtype=np.float32) * np.float32(math.tau / CORNERS)
_RAYS = np.stack([np.cos(_ANGLES), np.sin(_ANGLES)], -1)
_LOBES = np.arange(2, 10, dtype=np.float32).repeat(2)  # a sine and a cosine for each number of lobes
_PHASES = np.tile(np.array([0, math.pi / 2], np.float32), len(_LOBES) // 2)
_RIPPLES = np.sin(_LOBES[:, None] * _ANGLES + _PHASES[:, None])


@dataclass(frozen=True)
class Shape:
    """A star of rays, bent like a banana, stretched and turned. Arrays have a row for each frame.

    Points are (x, y), in pixels from the object's centre.
    """

    rays: Floats  # (frames, CORNERS), about 1 long
    bend: Floats  # (frames,)
    half_sides: Floats  # (frames, 2), in pixels
    angle: Floats  # (frames,)

    def points(self, reach: float | Floats = 1.0) -> Floats:
        """(frames, CORNERS, 2): the outline, or points that share of the way out to it."""
        points = (self.rays * reach)[..., None] * _RAYS
        points[..., 0] += self.bend[:, None] * points[..., 1] ** 2
        return (points * self.half_sides[:, None]) @ rotations(-self.angle)

    def holds(self, points: Floats) -> NDArray[np.bool_]:
        """Which of (frames, n, 2) points are inside."""
        x, y = np.moveaxis(points @ rotations(self.angle) / self.half_sides[:, None], -1, 0)
        x = x - self.bend[:, None] * y**2
        nearest = np.rint(np.arctan2(y, x) * (CORNERS / math.tau)).astype(np.intp) % CORNERS
        return x * x + y * y < np.take_along_axis(self.rays, nearest, 1) ** 2


def draw_shape(rng: np.random.Generator, frames: int, size: float, change: float, longest: float) -> Shape:
    """A shape about `size` pixels across, and up to `longest` times as long as it is wide."""
    # From a diamond through an ellipse to a rectangle, before the ripples.
    power = log_uniform(rng, 1.4, 8)
    even = (np.abs(_RAYS) ** power).sum(1) ** (-1 / power)
    roughness, suppleness = sometimes(rng, 0.85, 0.3), change * sometimes(rng, 0.75, 0.4)
    motion = waves(rng, frames, len(_LOBES) + 1, log_uniform(rng, 15, 80))
    ripples = roughness * rng.standard_normal(len(_LOBES), np.float32) + suppleness * motion[:, 1:]
    rays = even * np.exp(np.clip(ripples * _LOBES ** -rng.uniform(0.7, 1.3) @ _RIPPLES, -0.7, 0.45))
    bend = roughness * rng.normal() + suppleness * motion[:, 0]

    growth, stretch, sway = waves(rng, frames, 3, log_uniform(rng, 50, 160)).T
    growth = growth * change * rng.uniform(0.05, 0.45)
    stretch = stretch * change * rng.uniform(0, 0.35) + math.log(longest) * rng.triangular(-0.5, 0, 0.5)
    half_sides = size / 2 * np.exp(np.stack([growth + stretch, growth - stretch], -1))
    upright = rng.normal(0, 0.1) if rng.random() < 0.6 else rng.uniform(0, math.tau)
    spin = sometimes(rng, 0.25, 0.12) * rng.choice([-1, 1]) * np.arange(frames)
    angle = upright + change * (sway * rng.uniform(0, 0.7) + spin)
    return Shape(*(np.asarray(part, np.float32) for part in (rays, bend, half_sides, angle)))
