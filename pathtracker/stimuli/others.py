"""The reversible design's dots outside the cycles. They start and end clear of the cycles' places."""

import math

import numpy as np
from numpy.typing import NDArray

from pathtracker.stimuli.cycles import encounters_in_cycles
from pathtracker.stimuli.encounters import choose_exactly, count_encounters, walk_past
from pathtracker.stimuli.field import anywhere, keep_clear, walk_in_field
from pathtracker.stimuli.motion import uniform
from pathtracker.stimuli.points import Floats, both_axes, in_pieces, pick, reverse_where, whole_points
from pathtracker.stimuli.settings import SIZE, Settings

LONGEST_WITH_ENCOUNTERS = 256
"""Of frames × speed."""

_MOST_TRIES = 5  # To arrange a scene's encounters, each time with more passers-by to choose from.
_POSITIONS_AT_ONCE = 1 << 18  # Of bystanders, to bound memory.

_Others = tuple[Floats, NDArray[np.bool_]]


def draw_others(rng: np.random.Generator, settings: Settings, cycles: Floats) -> _Others:
    """The dots (kept, dots, frames, 2) of the scenes that got enough of them, and which scenes those are."""
    needed = settings.distractors - 2 * settings.targets
    if not needed:  # Then `encounters` is None or 0, which the cycles already keep to.
        return np.empty((len(cycles), 0, settings.frames, 2), np.float32), np.ones(len(cycles), bool)
    if settings.encounters is None:
        paths = _wander(rng, settings, len(cycles), _with_spares(settings, needed))
        usable = _ends_are_clear(paths, cycles)
        return _gather(paths, usable & (usable.cumsum(axis=1) <= needed), needed)
    if not settings.encounters:
        return _bystanders(rng, settings, cycles, needed), np.ones(len(cycles), bool)
    arranged = min(needed, 3 * settings.encounters)  # At most one for each encounter of each of the three.
    others, complete = _arrange(rng, settings, cycles, arranged, settings.encounters)
    if needed > arranged:
        others = np.hstack([others, _bystanders(rng, settings, cycles[complete], needed - arranged)])
    return others, complete


def positions_walked(settings: Settings) -> int:
    """Roughly, for one scene. With encounters most are those of passers-by, which are walked both ways."""
    passing = 2 * 3 * _passers_by(settings.encounters) if settings.encounters else 0
    return max(settings.distractors, passing) * settings.frames


def _passers_by(encounters: int) -> int:
    """How many to walk past each of the three dots, in one try."""
    return encounters * 5 // 4 + 2


def _with_spares(settings: Settings, needed: int) -> int:
    """How many paths to walk, for so many to be usable."""
    spare = 3 + needed * settings.targets // 9
    if settings.encounters is not None:  # The longer the paths, the fewer keep clear of the target.
        spare += math.ceil(1.5 * needed * settings.frames * settings.speed / LONGEST_WITH_ENCOUNTERS)
    return needed + spare


def _wander(rng: np.random.Generator, settings: Settings, *shape: int) -> Floats:
    """Paths (*shape, frames, 2) from anywhere, at one pace, each with a direction of time of its own."""
    paths = pick(walk_in_field(rng, settings, anywhere(rng, *shape), pace_spread=0), ...)
    reverse_where(uniform(rng, *shape) < 0.5, paths)
    return paths


def _ends_are_clear(paths: Floats, cycles: Floats) -> NDArray[np.bool_]:
    """(n, k), for paths (n, k, frames, 2)."""
    places = cycles[:, :, :, 0].reshape(len(cycles), 3 * cycles.shape[1], 2)
    return keep_clear(pick(paths, ..., 0), places) & keep_clear(pick(paths, ..., -1), places)


def _gather(paths: Floats, chosen: NDArray[np.bool_], needed: int) -> _Others:
    complete = chosen.sum(axis=1) == needed
    return paths[chosen & complete[:, None]].reshape(-1, needed, *paths.shape[2:]), complete


def _arrange(
    rng: np.random.Generator, settings: Settings, cycles: Floats, needed: int, encounters: int
) -> _Others:
    """Dots that give each of the first cycle's three exactly the encounters that it lacks.

    Two of the three are the target, forwards and backwards. The third gets as many encounters, or the dots
    that gather along the others' paths would show which way the cycle turns.
    """
    missing = encounters - encounters_in_cycles(cycles)
    others = np.empty((len(cycles), needed, settings.frames, 2), np.float32)
    waiting, complete = np.arange(len(cycles)), np.zeros(len(cycles), bool)
    paths = _wander(rng, settings, len(cycles), _with_spares(settings, needed))
    usable, counts = _ends_are_clear(paths, cycles), _count_for_three(paths, cycles)
    for _ in range(_MOST_TRIES):
        own = cycles[waiting]
        passing, smooth = walk_past(rng, settings, np.tile(own[:, 0], (1, _passers_by(encounters), 1, 1)))
        paths = np.hstack([passing, paths])
        usable = np.hstack([smooth & _ends_are_clear(passing, own), usable])
        counts = np.hstack([_count_for_three(passing, own), counts])
        found, done = _gather(paths, choose_exactly(counts, usable, missing[waiting], needed), needed)
        others[waiting[done]], complete[waiting[done]] = found, True
        waiting, paths, usable, counts = waiting[~done], paths[~done], usable[~done], counts[~done]
        if len(waiting) < 8 + len(cycles) / 10:  # So few are not worth another try.
            break
    return others[complete], complete


def _count_for_three(paths: Floats, cycles: Floats) -> NDArray[np.int32]:
    """(n, k, 3): the encounters of paths (n, k, frames, 2) with each dot of the first cycle."""
    return np.stack([count_encounters(cycles[:, 0, role], paths) for role in range(3)], axis=2)


def _bystanders(rng: np.random.Generator, settings: Settings, cycles: Floats, dots: int) -> Floats:
    """(n, dots, frames, 2): paths that meet no dot of the first cycle.

    Up to half of all paths do meet one. The field is square, so such a path is tried again in its mirror
    images, which costs far less than walking another.
    """
    found = np.empty((len(cycles) * dots, settings.frames, 2), np.float32)
    missing = np.ones(len(found), bool)
    three, first_frames = cycles[:, 0], cycles[:, :, :, :1]
    while missing.any():
        waiting = np.flatnonzero(missing)
        walked = _wander(rng, settings, len(waiting))
        for piece in in_pieces(len(waiting), settings.frames, _POSITIONS_AT_ONCE):
            numbers, paths = waiting[piece], walked[piece]
            for image in range(8):
                scenes = numbers // dots
                clear = _ends_are_clear(paths[:, None], first_frames[scenes])[:, 0]
                clear &= ~count_encounters(paths, three[scenes]).any(axis=1)
                found[numbers[clear]], missing[numbers[clear]] = paths[clear], False
                numbers, paths = numbers[~clear], _mirrored(paths[~clear], diagonally=image % 2 == 1)
                if not len(numbers):
                    break
    return found.reshape(len(cycles), dots, settings.frames, 2)


def _mirrored(paths: Floats, diagonally: bool) -> Floats:
    """In the frame's diagonal, or upside down. Taken in turn, the two give all eight images."""
    conjugates = whole_points(paths).conj()  # Each is row − column × i.
    return both_axes(conjugates * np.complex64(1j) if diagonally else np.complex64(SIZE) - conjugates)
