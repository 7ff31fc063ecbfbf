"""The designs: how the dots' tracks are drawn for a label.

A design is one module in this folder, named after it, that defines `DESIGN`. Nothing else lists them.
"""

from __future__ import annotations

import pkgutil
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING

from pathtracker.support.errors import UserError

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from pathtracker.stimuli.settings import Settings


@dataclass(frozen=True)
class Design:
    """All that the rest of the package knows about a design."""

    draw_tracks: Callable[[np.random.Generator, Settings, NDArray[np.uint8]], NDArray[np.float32]]
    """Given the labels, tracks (videos, dots, frames, 2): target, foil, any further targets, the rest."""
    check: Callable[[Settings], None]
    """Raises a UserError for settings beyond the design's limits."""
    options: tuple[str, ...] = ()
    """The fields of `Settings` that it takes, besides those that every design does."""
    default_speed: float = 1
    fewest_distractors: int = 1
    """For each target. Also those of its easy variant, which serves for catch trials."""
    short_videos_from: str | None = None
    """Another design to start training on, if this one's short videos give the answer away."""
    others_pass_under_markers: bool = False
    """Whether the markers are painted over every dot but the target and the foil."""
    leak: Callable[[Settings], str | None] = lambda settings: None
    """For a design that is meant to take tracking: a warning about settings that undo this."""


def design_names() -> list[str]:
    """The designs that this version can generate. A file may name others."""
    return sorted(module.name for module in pkgutil.iter_modules(__path__))


@cache
def find_design(name: str) -> Design:
    """The design of that name, or a message that lists them."""
    if name not in design_names():
        raise UserError(f"design must be {' or '.join(design_names())}, not {name!r}.")
    return import_module(f"{__name__}.{name}").DESIGN
