"""The objects of a scene: the target, its distractors, occluders and the background's clutter."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import TypeVar

import numpy as np

from baselines.sot.scenes.chance import Floats
from baselines.sot.scenes.photographs import Pixels
from baselines.sot.scenes.shapes import Shape, draw_shape
from baselines.sot.scenes.surfaces import Surface, draw_surface
from baselines.sot.scenes.textures import Album

Part = TypeVar("Part", Shape, Surface)

SKIN_SPAN = 1.5  # A texture's side, in object sizes. Beyond that it is mirrored.
SAME_SKIN = 0.3  # the likeness from which a distractor has the target's texture


@dataclass(frozen=True)
class Thing:
    centres: Floats  # (frames, 2): x and y in the frame, whose first pixel spans 0 to 1
    shape: Shape
    surface: Surface
    skins: tuple[Pixels, Pixels]

    @cached_property
    def outlines(self) -> Floats:
        """(frames, corners, 2), in the frame."""
        return self.shape.points() + self.centres[:, None]


@dataclass(frozen=True)
class Workshop:
    """Makes the things of one scene."""

    album: Album
    background: Pixels
    change: float

    def thing(self, rng: np.random.Generator, centres: Floats, size: float, longest: float = 4) -> Thing:
        frames, side = len(centres), max(8, round(SKIN_SPAN * size))
        shape = draw_shape(rng, frames, size, self.change, longest)
        surface = draw_surface(rng, frames, self.change)
        first = self.album.skin(rng, side, self.background)
        second = self.album.skin(rng, side, self.background) if surface.fade.any() else first
        return Thing(centres, shape, surface, (first, second))


def made_alike(thing: Thing, target: Thing, likeness: float) -> Thing:
    """`thing` on its own path, that share of the way to the target's looks."""
    return replace(
        thing,
        shape=_between(thing.shape, target.shape, likeness),
        surface=_between(thing.surface, target.surface, likeness),
        skins=target.skins if likeness >= SAME_SKIN else thing.skins,
    )


def _between(first: Part, second: Part, share: float) -> Part:
    names = [field.name for field in fields(first)]
    return type(first)(*((1 - share) * getattr(first, n) + share * getattr(second, n) for n in names))
