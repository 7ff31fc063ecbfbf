"""Smooth random paths that turn away from the walls.

Positions are (row, column) in pixels. Only +, −, ×, ÷ and a table of directions touch them, because
those give the same bits on every processor, where NumPy's sine and cosine do not.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pathtracker.support.errors import UserError

Floats = NDArray[np.float32]

STEP = 0.3
"""Mean pixels per frame at speed 1. By default each dot has its own pace, within PACE_SPREAD of this."""
PACE_SPREAD = 1 / 3
MAX_TURN_DEGREES = 15
"""Per frame. It leaves room under the paper's 20° for the balanced design's bending."""

_TICKS = 1 << 12  # Headings are counted in these parts of a full turn.
_TICKS_PER_RADIAN = _TICKS / math.tau
_ANGLES = np.arange(_TICKS) / _TICKS_PER_RADIAN
_DIRECTIONS = np.stack([np.cos(_ANGLES), np.sin(_ANGLES)]).round(6).astype(np.float32)

_CURVATURE = 0.25  # Standard deviation, in radians per pixel; set to match the original's distances.
_MEMORY = 2.5  # Pixels over which a path keeps its curvature.
_TIGHTEST_RADIUS = 2.0  # Pixels.
_CLEARANCE = 0.05  # Pixels left free at the walls, for rounding.


def direction(turns: NDArray[np.floating[Any]]) -> Floats:
    """Unit vectors, shape (2, ...), for headings given as fractions of a full turn."""
    return _direction(np.rint(turns * _TICKS).astype(np.intp))


def _direction(ticks: NDArray[np.intp]) -> Floats:
    return _DIRECTIONS.take(ticks & (_TICKS - 1), axis=1, mode="wrap")


def uniform(rng: np.random.Generator, *shape: int) -> Floats:
    """Draws from [0, 1): the one distribution used here, as it is the simplest to keep unchanged."""
    return rng.random(shape, dtype=np.float32)


class _Walls:
    """Keeps dots inside: a dot is safe while its tightest left or right turning circle fits the canvas.

    A safe dot can always stay safe by following that circle, so no path is ever rejected or clipped.
    """

    def __init__(self, canvas: tuple[int, int], pace: Floats, speed: float, pace_spread: float) -> None:
        fastest = STEP * speed * (1 + pace_spread)
        radius = max(_TIGHTEST_RADIUS, fastest / math.radians(MAX_TURN_DEGREES))
        if min(canvas) < (smallest := math.ceil(4 * radius + 2 * fastest + 1)):
            raise UserError(f"At speed {speed:g} objects need {smallest} pixels each way to turn in.")
        self.sharpest = (pace * np.float32(_TICKS_PER_RADIAN / radius)).astype(np.intp)
        cosine, sine = _direction(self.sharpest)
        # The steps of a constant turn are the sides of a regular polygon.
        apothem = pace / 2 * (1 + cosine) / sine
        self._to_centre = np.stack([-apothem, apothem])
        reach = np.sqrt(apothem * apothem + pace * pace / 4) + np.float32(_CLEARANCE)
        self._room = np.array(canvas, np.float32)[:, None] / 2 - reach
        self._half_pace = pace / 2

    def circles_fit(self, position: Floats, heading: Floats) -> NDArray[np.bool_]:
        """Whether the (left, right) circle fits, after one more step from `position` along `heading`."""
        middle = position + heading * self._half_pace
        sideways = heading[::-1] * self._to_centre
        centres = np.empty((2, *middle.shape), np.float32)
        np.add(middle, sideways, out=centres[0])
        np.subtract(middle, sideways, out=centres[1])
        inside = np.abs(centres, out=centres) <= self._room
        return inside[:, 0] & inside[:, 1]


def walk(
    rng: np.random.Generator,
    starts: NDArray[np.floating[Any]],
    frames: int,
    canvas: tuple[int, int] = (32, 32),
    speed: float = 1.0,
    headings: Floats | None = None,
    pace_spread: float = PACE_SPREAD,
) -> Floats:
    """One path from each of `starts` (n, 2), as (n, frames, 2), within [0, height) × [0, width).

    A path has a constant pace and a curvature that drifts at random. It never turns by more than
    MAX_TURN_DEGREES in a frame, at the walls too. It sets off at random, or along `headings` (n,), in
    full turns, where a wall allows.
    """
    count = len(starts)
    centre = np.array(canvas, np.float32)[:, None] / 2
    pace = np.float32(STEP * speed) * (1 + np.float32(pace_spread) * (2 * uniform(rng, count) - 1))
    walls = _Walls(canvas, pace, speed, pace_spread)
    limit = walls.sharpest.astype(np.float32)

    # The turn per frame, in ticks, is an autoregressive process with uniform kicks.
    keep = 1 - pace / np.float32(_MEMORY + STEP * speed / 2)
    width = pace * np.float32(_CURVATURE * _TICKS_PER_RADIAN * math.sqrt(12))
    kick = width * np.sqrt(1 - keep * keep)
    turn = width * (uniform(rng, count) - np.float32(0.5))

    path = np.empty((frames, 2, count), np.float32)
    path[0] = starts.T.astype(np.float32) - centre
    heading = _first_heading(uniform(rng, count) if headings is None else headings, path[0], walls)
    fits = walls.circles_fit(path[0], vector := _direction(heading))
    for frame in range(1, frames):
        position = np.add(path[frame - 1], vector * pace, out=path[frame])
        turn = turn * keep + (uniform(rng, count) - np.float32(0.5)) * kick
        np.minimum(np.maximum(turn, -limit, out=turn), limit, out=turn)
        wanted = heading + turn.astype(np.intp)
        vector = _direction(wanted)
        will_fit = walls.circles_fit(position, vector)
        blocked = np.flatnonzero(~(will_fit[0] | will_fit[1]))
        if len(blocked):
            # Follow the circle that fitted last; a dot that has had none yet goes straight on, inwards.
            left, right = fits[:, blocked]
            right &= ~left
            escape = walls.sharpest[blocked] * (left.view(np.int8) - right.view(np.int8))
            turn[blocked] = escape  # Its momentum carries the dot off the wall.
            wanted[blocked] = escaping = heading[blocked] + escape
            vector[:, blocked] = _direction(escaping)
            will_fit[0, blocked], will_fit[1, blocked] = left, right
        heading, fits = wanted, will_fit
    path += centre
    return path.transpose(2, 0, 1)


def _first_heading(turns: Floats, position: Floats, walls: _Walls) -> NDArray[np.intp]:
    """The heading asked for, or one toward the canvas's centre where that would not be safe."""
    heading = (turns * _TICKS).astype(np.intp)
    unsafe = ~walls.circles_fit(position, _direction(heading)).any(axis=0)
    choices = np.arange(0, _TICKS, _TICKS // 64)
    outwards = (position[:, unsafe, None] * _direction(choices)[:, None]).sum(axis=0)
    heading[unsafe] = choices[outwards.argmin(axis=1)]
    return heading
