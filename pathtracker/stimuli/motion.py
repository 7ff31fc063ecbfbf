"""Smooth random paths that turn away from the walls.

Positions are (row, column) in pixels. Only +, −, ×, ÷ and a table of directions touch them, because
those give the same bits on every processor, where NumPy's sine and cosine do not.

While walking, a point is one complex number, row + column × i, which NumPy handles quickest. It is only ever
multiplied by a purely real or a purely imaginary number, so each part is still one rounded product.
"""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pathtracker.stimuli.points import Floats, Points, both_axes, whole_points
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
_AHEAD = whole_points(_DIRECTIONS)
_LAST_TICK = np.array(_TICKS - 1, np.int32)  # `ticks & _LAST_TICK` drops whole turns.
_BOTH_TRUE = np.array(0x0101, np.uint16)  # Two booleans, read as one number.

_Ticks = NDArray[np.int32]

_CURVATURE = 0.25  # Standard deviation, in radians per pixel; set to match the original's distances.
_MEMORY = 2.5  # Pixels over which a path keeps its curvature.
_TIGHTEST_RADIUS = 2.0  # Pixels.
_CLEARANCE = 0.05  # Pixels left free at the walls, for rounding.
_KICKS_AT_ONCE = 1 << 15  # Random numbers: enough to spare calls, few enough to stay in the cache.


def direction(turns: NDArray[np.floating[Any]]) -> Floats:
    """Unit vectors (..., 2) for headings given as fractions of a full turn."""
    return both_axes(_ahead(np.rint(turns * _TICKS).astype(np.int32) & _LAST_TICK))


def heading_of(vectors: Floats) -> Floats:
    """The headings of vectors (n, 2), as fractions of a full turn, to within a degree."""
    return (_nearest_ticks(vectors, choices=512) / _TICKS).astype(np.float32)


def _nearest_ticks(vectors: Floats, choices: int) -> NDArray[np.intp]:
    """Of so many even headings, the nearest to each vector.

    Arc tangents differ between processors, so one only names a few headings, and exact products decide.
    """
    spacing = _TICKS // choices
    roughly = np.floor(np.arctan2(vectors[:, 1:], vectors[:, :1]) * (choices / math.tau)).astype(np.intp)
    ticks = np.sort((roughly + np.arange(-1, 3)) % choices * spacing, axis=1)
    ahead = _AHEAD[ticks]
    best = np.argmax(vectors[:, :1] * ahead.real + vectors[:, 1:] * ahead.imag, axis=1)
    return ticks[np.arange(len(ticks)), best]


def _ahead(heading: _Ticks) -> Points:
    return _AHEAD.take(heading, mode="wrap")  # The quickest mode, for ticks within a turn.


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
        self.sharpest = (pace * np.float32(_TICKS_PER_RADIAN / radius)).astype(np.int32)
        sharpest_step = _ahead(self.sharpest)
        # The steps of a constant turn are the sides of a regular polygon.
        apothem = pace / 2 * (1 + sharpest_step.real) / sharpest_step.imag
        reach = np.sqrt(apothem * apothem + pace * pace / 4) + np.float32(_CLEARANCE)
        self._half_step, self._leftwards = (pace / 2).astype(np.complex64), apothem * np.complex64(1j)
        self._room = np.stack([np.float32(side / 2) - reach for side in canvas], axis=1)
        # `safe_side` runs for every frame, so its arrays and its views of them are made once.
        circles = np.empty((2, len(pace)), np.complex64)
        self._circles, self._offsets = tuple(circles), both_axes(circles)
        self._fits = np.empty(self._offsets.shape, bool)
        self._fits_as_pairs = self._fits.view(np.uint16)[..., 0]

    def safe_side(self, position: Points, ahead: Points) -> NDArray[np.int8]:
        """Which circle fits after one more step: 1 for the left or both, -1 for the right, 0 for none."""
        middle, to_centre = self._circles[1], ahead * self._leftwards
        np.multiply(ahead, self._half_step, middle)
        middle += position
        np.add(middle, to_centre, self._circles[0])
        middle -= to_centre
        np.less_equal(np.abs(self._offsets, self._offsets), self._room, self._fits)
        fits = self._fits_as_pairs == _BOTH_TRUE
        left, right = fits[0], fits[1]
        return left.view(np.int8) - (right > left).view(np.int8)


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
    count, centre = len(starts), np.complex64(complex(*canvas) / 2)
    pace = np.float32(STEP * speed) * (1 + np.float32(pace_spread) * (2 * uniform(rng, count) - 1))
    walls = _Walls(canvas, pace, speed, pace_spread)
    most = walls.sharpest.astype(np.float32)
    least, stride = -most, pace.astype(np.complex64)

    # The turn per frame, in ticks, is an autoregressive process with uniform kicks.
    keep = 1 - pace / np.float32(_MEMORY + STEP * speed / 2)
    width = pace * np.float32(_CURVATURE * _TICKS_PER_RADIAN * math.sqrt(12))
    turn = width * (uniform(rng, count) - np.float32(0.5))

    path = np.empty((frames, count), np.complex64)  # From the canvas's centre, until the end.
    position = path[0] = whole_points(starts.astype(np.float32, order="C")) - centre
    heading = _first_heading(uniform(rng, count) if headings is None else headings, position, walls)
    ahead = _ahead(heading)
    side = walls.safe_side(position, ahead)
    for frame, kick in enumerate(_kicks(rng, frames - 1, width * np.sqrt(1 - keep * keep)), 1):
        ahead *= stride
        position = np.add(position, ahead, path[frame])
        turn *= keep
        turn += kick
        np.minimum(np.maximum(turn, least, out=turn), most, out=turn)
        wanted = turn.astype(np.int32)
        wanted += heading
        wanted &= _LAST_TICK
        ahead = _ahead(wanted)
        next_side = walls.safe_side(position, ahead)
        (blocked,) = (next_side == 0).nonzero()
        # These follow the circle that fitted last; a dot that has had none yet goes straight on, inwards.
        next_side[blocked] = last_side = side[blocked]
        escape = walls.sharpest[blocked] * last_side
        turn[blocked] = escape  # Its momentum carries the dot off the wall.
        wanted[blocked] = escaping = (heading[blocked] + escape) & _LAST_TICK
        ahead[blocked] = _ahead(escaping)
        heading, side = wanted, next_side
    path += centre
    return both_axes(path).swapaxes(0, 1)


def _kicks(rng: np.random.Generator, frames: int, widths: Floats) -> Iterator[Floats]:
    """For each frame, one uniform draw about 0 for each of `widths`."""
    at_once = 1 + _KICKS_AT_ONCE // (1 + len(widths))
    for done in range(0, frames, at_once):
        kicks = uniform(rng, min(at_once, frames - done), len(widths))
        kicks -= np.float32(0.5)
        kicks *= widths
        yield from kicks


def _first_heading(turns: Floats, position: Points, walls: _Walls) -> _Ticks:
    """The heading asked for, or one toward the canvas's centre where that would not be safe."""
    heading = (turns * _TICKS).astype(np.int32) & _LAST_TICK
    unsafe = walls.safe_side(position, _ahead(heading)) == 0
    heading[unsafe] = _nearest_ticks(both_axes(-position[unsafe]), choices=64)
    return heading
