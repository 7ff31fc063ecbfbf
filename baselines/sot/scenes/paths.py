"""Where things go: PathTracker's smooth paths, enlarged, at a pace that rises and falls."""

import math

import numpy as np

from baselines.sot.scenes.chance import Floats, log_uniform, waves
from baselines.sot.scenes.settings import SceneSettings
from pathtracker.stimuli.motion import walk

CANVAS = (20, 16)  # that the paths are walked on, as (x, y)
WALKING_SPEED = 2.0
ARENA = (6.0, 4.5)  # The most room that things share, in object sizes, so that they keep meeting.
CANDIDATES = 12  # starts, for each thing


def draw_paths(rng: np.random.Generator, settings: SceneSettings, count: int, size: float) -> Floats:
    """(count, frames, 2) centres, as (x, y), that keep half of `size` from the frame's edges.

    All follow one law. The first, the target's, starts clear of the others where there is room.
    """
    frame = np.array([settings.width, settings.height])
    arena = np.minimum(frame - size, np.multiply(ARENA, size))
    corner = size / 2 + rng.random(2) * (frame - size - arena)
    starts = _apart(rng.uniform(0.05, 0.95, (count, CANDIDATES, 2))) * CANVAS

    pace = settings.speed * log_uniform(rng, 0.25, 1.0)
    steps = pace * (1 + rng.uniform(0, 0.8) * waves(rng, settings.frames, count, 40).T)
    times = steps.cumsum(1) - steps[:, :1]
    walked = walk(rng, starts, math.floor(times.max()) + 2, CANVAS, WALKING_SPEED)
    before, share = times.astype(np.intp), (times % 1)[..., None]
    rows = np.arange(count)[:, None]
    paths = (1 - share) * walked[rows, before] + share * walked[rows, before + 1]
    return (corner + paths * arena / CANVAS).astype(np.float32)


def _apart(candidates: np.ndarray) -> np.ndarray:
    """For each thing, the first of its candidates that is far from the target's, or else the farthest."""
    distances = np.linalg.norm(candidates - candidates[0, 0], axis=-1)
    chosen = np.minimum(distances, 0.45).argmax(1)
    chosen[0] = 0
    return candidates[np.arange(len(candidates)), chosen]
