"""What fills an object's outline in each frame: a texture that slides, crumples, fades and is lit anew."""

import math
from dataclasses import dataclass

import numpy as np

from baselines.sot.scenes.chance import Floats, log_uniform, sometimes, waves
from baselines.sot.scenes.textures import hue_turns


@dataclass(frozen=True)
class Surface:
    """Arrays have a row for each frame. Lengths are in halves of the object's side."""

    slide: Floats  # (frames, 2): as when a solid turns in depth
    crumple: Floats  # (frames, 2, 2): for each axis, a ripple's height and phase
    fade: Floats  # (frames,): the share of the object's second texture
    colours: Floats  # (frames, 3, 4): a matrix and an offset, on RGB
    shading: Floats  # (frames, 2): how the light rises from side to side
    opacity: Floats  # (frames,)


def draw_surface(rng: np.random.Generator, frames: int, change: float) -> Surface:
    slow = change * waves(rng, frames, 11, log_uniform(rng, 50, 160))
    quick = waves(rng, frames, 4, log_uniform(rng, 15, 60)).reshape(frames, 2, 2)
    slide = rng.normal(0, 0.2, 2) + slow[:, :2] * sometimes(rng, 0.6, 0.8)
    crumple = change * quick * (sometimes(rng, 0.6, 0.2), math.pi)
    fade = np.clip((change + slow[:, 2]) * sometimes(rng, 0.4, 0.45), 0, 1)

    hue = rng.normal(0, 0.3) + slow[:, 3] * sometimes(rng, 0.4, 0.8)
    light = rng.normal(0, 0.1) + slow[:, 4:5] * rng.uniform(0, 0.3) + slow[:, 5:8] * rng.uniform(0, 0.08)
    haze = np.broadcast_to((slow[:, 8] * rng.uniform(0, 20))[:, None, None], (frames, 3, 1))
    colours = np.concatenate([np.exp(light)[..., None] * hue_turns(hue), haze], -1)
    shading = rng.normal(0, 0.08, 2) + slow[:, 9:] * rng.uniform(0, 0.2)
    opacity = np.full(frames, 1 - sometimes(rng, 0.15, 0.3))
    parts = (slide, crumple, fade, colours, shading, opacity)
    return Surface(*(np.asarray(part, np.float32) for part in parts))
