"""Smooth random paths that turn away from the walls.

Positions are (row, column) in pixels. Only +, −, ×, ÷ and a table of directions touch them, because
those give the same bits on every processor, where NumPy's sine and cosine do not.
"""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pathtracker.stimuli.points import Floats, for_both_axes, on_both_axes, whole_points
from pathtracker.support.errors import UserError

STEP = 0.3
"""Mean pixels per frame at speed 1. By default each dot has its own pace, within PACE_SPREAD of this."""
PACE_SPREAD = 1 / 3
MAX_TURN_DEGREES = 15
"""Per frame. It leaves room under the paper's 20° for the balanced design's bending."""

_TICKS = 1 << 12  # Headings are counted in these parts of a full turn.
_TICKS_PER_RADIAN = _TICKS / math.tau
_ANGLES = np.arange(_TICKS) / _TICKS_PER_RADIAN
_DIRECTIONS = np.stack([np.cos(_ANGLES), np.sin(_ANGLES)], axis=1).round(6).astype(np.float32)
_LEFTWARDS = np.stack([-_DIRECTIONS[:, 1], _DIRECTIONS[:, 0]], axis=1)

_CURVATURE = 0.25  # Standard deviation, in radians per pixel; set to match the original's distances.
_MEMORY = 2.5  # Pixels over which a path keeps its curvature.
_TIGHTEST_RADIUS = 2.0  # Pixels.
_CLEARANCE = 0.05  # Pixels left free at the walls, for rounding.
_KICKS_AT_ONCE = 1 << 15  # Random numbers: enough to spare calls, few enough to stay in the cache.


def direction(turns: NDArray[np.floating[Any]]) -> Floats:
    """Unit vectors (..., 2) for headings given as fractions of a full turn."""
    return _look_up(_DIRECTIONS, _within_a_turn(np.rint(turns * _TICKS).astype(np.intp)))


def heading_of(vectors: Floats) -> Floats:
    """The headings of vectors (n, 2), as fractions of a full turn, to within a degree."""
    return (_nearest_ticks(vectors, choices=512) / _TICKS).astype(np.float32)


def _nearest_ticks(vectors: Floats, choices: int) -> NDArray[np.intp]:
    """Of so many even headings, the nearest to each vector. Arc tangents differ between processors."""
    spacing = _TICKS // choices
    down, across = _DIRECTIONS[::spacing].T.copy()
    return spacing * np.argmax(vectors[:, :1] * down + vectors[:, 1:] * across, axis=1)


def _within_a_turn(ticks: NDArray[np.intp]) -> NDArray[np.intp]:
    return ticks & (_TICKS - 1)


def _look_up(table: Floats, ticks: NDArray[np.intp]) -> Floats:
    return table.take(ticks, axis=0, mode="wrap")  # The quickest mode, for ticks within a turn.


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
        cosine, sine = _look_up(_DIRECTIONS, self.sharpest).T
        # The steps of a constant turn are the sides of a regular polygon.
        apothem = pace / 2 * (1 + cosine) / sine
        reach = np.sqrt(apothem * apothem + pace * pace / 4) + np.float32(_CLEARANCE)
        self._apothem = for_both_axes(apothem)
        self._room = np.stack([np.float32(side / 2) - reach for side in canvas], axis=1)
        self._centres = np.empty((2, len(pace), 2), np.float32)

    def safe_side(self, position: Floats, heading: NDArray[np.intp], step: Floats) -> NDArray[np.int8]:
        """Which circle fits after one more `step`: 1 for the left or both, -1 for the right, 0 for none."""
        middle = step * np.float32(0.5)
        middle += position
        to_centre = _look_up(_LEFTWARDS, heading)
        to_centre *= self._apothem
        centres = self._centres
        np.add(middle, to_centre, out=centres[0])
        np.subtract(middle, to_centre, out=centres[1])
        left, right = on_both_axes(np.abs(centres, out=centres) <= self._room)
        only_right = right > left
        return left.view(np.int8) - only_right.view(np.int8)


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
    centre = np.tile(np.array(canvas, np.float32) / 2, (count, 1))
    pace = np.float32(STEP * speed) * (1 + np.float32(pace_spread) * (2 * uniform(rng, count) - 1))
    walls = _Walls(canvas, pace, speed, pace_spread)
    most = walls.sharpest.astype(np.float32)
    least, stride = -most, for_both_axes(pace)

    # The turn per frame, in ticks, is an autoregressive process with uniform kicks.
    keep = 1 - pace / np.float32(_MEMORY + STEP * speed / 2)
    width = pace * np.float32(_CURVATURE * _TICKS_PER_RADIAN * math.sqrt(12))
    turn = width * (uniform(rng, count) - np.float32(0.5))

    path = np.empty((frames, count, 2), np.float32)
    position = starts.astype(np.float32, order="C")
    position -= centre
    np.add(position, centre, out=path[0])
    heading = _first_heading(uniform(rng, count) if headings is None else headings, position, stride, walls)
    step = _look_up(_DIRECTIONS, heading) * stride
    side = walls.safe_side(position, heading, step)
    for frame, kick in enumerate(_kicks(rng, frames - 1, width * np.sqrt(1 - keep * keep)), 1):
        position += step
        np.add(position, centre, out=path[frame])
        turn *= keep
        turn += kick
        np.minimum(np.maximum(turn, least, out=turn), most, out=turn)
        wanted = _within_a_turn(heading + turn.astype(np.intp))
        step = _look_up(_DIRECTIONS, wanted)
        step *= stride
        next_side = walls.safe_side(position, wanted, step)
        (blocked,) = (next_side == 0).nonzero()
        # These follow the circle that fitted last; a dot that has had none yet goes straight on, inwards.
        next_side[blocked] = last_side = side[blocked]
        escape = walls.sharpest[blocked] * last_side
        turn[blocked] = escape  # Its momentum carries the dot off the wall.
        wanted[blocked] = escaping = _within_a_turn(heading[blocked] + escape)
        escaping_step = _look_up(_DIRECTIONS, escaping) * stride.take(blocked, axis=0)
        whole_points(step)[blocked] = whole_points(escaping_step)
        heading, side = wanted, next_side
    return path.swapaxes(0, 1)


def _kicks(rng: np.random.Generator, frames: int, widths: Floats) -> Iterator[Floats]:
    """For each frame, one uniform draw about 0 for each of `widths`."""
    at_once = 1 + _KICKS_AT_ONCE // (1 + len(widths))
    for done in range(0, frames, at_once):
        kicks = uniform(rng, min(at_once, frames - done), len(widths))
        kicks -= np.float32(0.5)
        kicks *= widths
        yield from kicks


def _first_heading(turns: Floats, position: Floats, stride: Floats, walls: _Walls) -> NDArray[np.intp]:
    """The heading asked for, or one toward the canvas's centre where that would not be safe."""
    heading = _within_a_turn((turns * _TICKS).astype(np.intp))
    unsafe = walls.safe_side(position, heading, _look_up(_DIRECTIONS, heading) * stride) == 0
    heading[unsafe] = _nearest_ticks(-position[unsafe], choices=64)
    return heading
