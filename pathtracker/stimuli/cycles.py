"""Cycles: three dots that trade three places, each ending where the next one started.

A cycle is (3, frames, 2): the dot that leaves the start marker, the one between the other two places, and
the one that arrives at the start marker. Backwards, the first and the last change roles.
"""

import itertools

import numpy as np
from numpy.typing import NDArray

from pathtracker.stimuli.encounters import count_encounters
from pathtracker.stimuli.field import anywhere, is_inside, keep_clear
from pathtracker.stimuli.loops import MARGIN, join_points
from pathtracker.stimuli.meeting import meet_halfway, must_meet_halfway
from pathtracker.stimuli.motion import direction, uniform
from pathtracker.stimuli.points import Floats, for_both_axes, pick, squared_length
from pathtracker.stimuli.settings import Settings

NEAREST, FARTHEST = 5, 8
"""Pixels between the places of a cycle. Farther apart, the dots' headings would give the label away."""

_TRIES = 24  # For the places of a scene's first cycle. Further ones, which must fit in, get four times that.
_UNTANGLINGS = 3  # After so many, a new scene is the quicker way.


def draw_cycles(
    rng: np.random.Generator, settings: Settings, attempts: int
) -> tuple[Floats, NDArray[np.bool_]]:
    """Of the attempts that worked: cycles (n, targets, 3, frames, 2), and where the goal is.

    The goal belongs to a scene's first cycle. It is on the place after the start marker (True) or before it.
    """
    places, goal_is_next = _draw_places(rng, settings.targets, attempts)
    next_places = np.roll(places, -1, axis=2)
    join = meet_halfway if must_meet_halfway(settings) else join_points
    legs, joined = join(rng, settings, places.reshape(-1, 2), next_places.reshape(-1, 2))
    cycles = legs.reshape(*places.shape[:3], settings.frames, 2)
    # A walk looks different forwards and backwards, so each cycle gets a direction of its own.
    backwards = uniform(rng, *cycles.shape[:2]) < 0.5
    backwards[:, 0] = False  # The first cycle's is that of the whole scene, which the label decides.
    cycles[backwards] = played_backwards(cycles[backwards])
    good = joined.reshape(len(places), 3 * settings.targets).all(axis=1)
    return cycles[good], goal_is_next[good]


def played_backwards(cycles: Floats) -> Floats:
    return pick(cycles, *np.s_[..., ::-1, ::-1])


def encounters_in_cycles(cycles: Floats) -> NDArray[np.int32]:
    """(n, 3): those that each dot of the first cycle has with the cycles' dots of other roles."""
    return _encounters_by_cycle(cycles[:, 0], cycles).sum(axis=1, dtype=np.int32)


def within_encounters(cycles: Floats, most: int) -> NDArray[np.bool_]:
    """Which scenes have at most so many `encounters_in_cycles`, once further cycles are reversed as needed.

    Either direction of a further cycle is as good, and trying both spares walking many more scenes.
    """
    if cycles.shape[1] == 1:
        return np.asarray(np.all(encounters_in_cycles(cycles) <= most, axis=1))
    first, further = cycles[:, 0], cycles[:, 1:]
    as_drawn = _encounters_by_cycle(first, cycles)
    change = _encounters_by_cycle(first, played_backwards(further)) - as_drawn[:, 1:]
    choices = np.array(list(itertools.product((False, True), repeat=further.shape[1])), bool)
    fits = np.all(as_drawn.sum(axis=1, keepdims=True) + choices @ change <= most, axis=2)
    backwards = choices[fits.argmax(axis=1)]
    further[backwards] = played_backwards(further[backwards])
    return np.asarray(fits.any(axis=1))


def _encounters_by_cycle(three: Floats, cycles: Floats) -> NDArray[np.int32]:
    """(n, cycles, 3): those that each of `three` (n, 3, frames, 2) has with a cycle's dots of other roles."""
    return _encounters_by_dot(three, cycles).reshape(*cycles.shape[:3], 3).sum(axis=2, dtype=np.int32)


def _encounters_by_dot(three: Floats, cycles: Floats) -> NDArray[np.int32]:
    """(n, 3 × cycles, 3): the same for each dot. A count is the same in both directions."""
    count, each, _, frames, _ = cycles.shape
    dots = cycles.reshape(count, 3 * each, frames, 2)
    counts = np.stack([count_encounters(three[:, role], dots) for role in range(3)], axis=2)
    for role in range(3):
        counts[:, role::3, role] = 0
    return counts


def untangle(rng: np.random.Generator, settings: Settings, cycles: Floats, most: int) -> None:
    """In each scene that is not `within_encounters`, walk anew the dot that is most to blame.

    Paths that meet halfway are slow to find, so this beats dropping the scene. They have no direction of
    time, so a new one suits a cycle that is played either way.
    """
    waiting = np.arange(len(cycles))
    for _ in range(_UNTANGLINGS):
        waiting = waiting[~within_encounters(cycles[waiting], most)]
        tangled = cycles[waiting]
        counts = _encounters_by_dot(tangled[:, 0], tangled)
        too_many = np.maximum(counts.sum(axis=1) - most, 0)
        blame = np.minimum(counts, too_many[:, None]).sum(axis=2)
        blame[:, :3] += too_many
        # Ties are broken at random. If one role were walked anew more often, its paths could stand out.
        cycle, role = np.divmod((blame + uniform(rng, *blame.shape)).argmax(axis=1), 3)
        old = cycles[waiting, cycle, role]
        new, joined = meet_halfway(rng, settings, old[:, 0], old[:, -1])
        cycles[waiting[joined], cycle[joined], role[joined]] = new[joined]


def _draw_places(rng: np.random.Generator, targets: int, attempts: int) -> tuple[Floats, NDArray[np.bool_]]:
    """Places (n, targets, 3, 2), each cycle's start marker first, and whether the goal is on the next one."""
    tries, usable = _triangles(rng, anywhere(rng, attempts, _TRIES))
    places = _first_usable(tries, usable)[usable.any(axis=1), None]
    goal_is_next = uniform(rng, len(places)) < 0.5
    for cycles in range(1, targets):
        # Every start marker is as near the goal as the first, or only that one's dot would need following.
        goal = np.where(goal_is_next[:, None], places[:, 0, 1], places[:, 0, 2])
        bearings = uniform(rng, len(places), 4 * _TRIES)
        tries, usable = _triangles(rng, goal[:, None].repeat(4 * _TRIES, axis=1) + _side(rng, bearings))
        for corner in tries:
            usable &= keep_clear(corner, places.reshape(len(places), 3 * cycles, 2))
        usable &= keep_clear(tries[0], places[:, :, 0], pixels=3)  # Start markers do not touch.
        places = np.concatenate([places, _first_usable(tries, usable)[:, None]], axis=1)
        found = usable.any(axis=1)
        places, goal_is_next = places[found], goal_is_next[found]
    return places, goal_is_next


def _side(rng: np.random.Generator, bearings: Floats) -> Floats:
    """Vectors (..., 2) from one place to another."""
    lengths = NEAREST + uniform(rng, *bearings.shape) * np.float32(FARTHEST - NEAREST)
    return direction(bearings) * for_both_axes(lengths)


def _triangles(rng: np.random.Generator, first: Floats) -> tuple[Floats, NDArray[np.bool_]]:
    """Triangles (3, n, tries, 2) from their first corners (n, tries, 2), and which would do for a cycle."""
    bearing, spread = uniform(rng, 2, *first.shape[:-1])
    other_bearing = bearing + (spread - np.float32(0.5)) * np.float32(0.6)  # No wider angle can fit.
    corners = np.stack([first, first + _side(rng, bearing), first + _side(rng, other_bearing)])
    third_side = squared_length(corners[1] - corners[2])
    inside = is_inside(corners, MARGIN).all(axis=0)
    return corners, inside & (third_side >= NEAREST**2) & (third_side <= FARTHEST**2)


def _first_usable(tries: Floats, usable: NDArray[np.bool_]) -> Floats:
    """(n, 3, 2): each scene's first usable triangle, if it has one."""
    return tries[:, np.arange(len(usable)), usable.argmax(axis=1)].swapaxes(0, 1)
