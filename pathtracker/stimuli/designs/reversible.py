"""The reversible design: played backwards, a video is one of the same kind with the opposite label.

Three dots trade three places in a cycle. The start marker is on one place, and the goal on the next ("yes")
or on the one before ("no"). The label only decides which way time runs, so an observer that ignores the
order of the frames is at chance.

A cycle is (3, frames, 2): the dot that leaves the start marker, the one between the other two places, and
the one that arrives at the start marker. Backwards, the first and the last change roles.
"""

import math

import numpy as np
from numpy.typing import NDArray

from pathtracker.stimuli.designs import Design
from pathtracker.stimuli.encounters import choose_exactly, count_encounters, walk_past
from pathtracker.stimuli.field import anywhere, is_inside, pixels_apart, squared_length, walk_in_field
from pathtracker.stimuli.loops import MARGIN, join_points
from pathtracker.stimuli.motion import Floats, direction, uniform
from pathtracker.stimuli.settings import Settings
from pathtracker.support.errors import UserError

NEAREST, FARTHEST = 5, 8
"""Pixels between the places of a cycle. Farther apart, the dots' headings would give the label away."""
FEWEST_FRAMES = 32
SHORTEST, LONGEST_WITH_ENCOUNTERS = 64, 256
"""Limits of frames × speed."""

_TRIES = 24  # For the places of each cycle of a scene.
_MAX_ROUNDS = 200
_MAX_POSITIONS = 1 << 22  # Per round, to bound memory.


def check(settings: Settings) -> None:
    length = settings.frames * settings.speed
    given = f"not {settings.frames} × {settings.speed:g}"
    if settings.frames < FEWEST_FRAMES or length < SHORTEST:
        raise UserError(
            f"The reversible design needs {FEWEST_FRAMES} frames or more, and frames × speed of at least "
            f"{SHORTEST}, {given}: on a shorter path a dot cannot loop back."
        )
    if settings.encounters is None:
        return
    if length > LONGEST_WITH_ENCOUNTERS:
        raise UserError(
            f"A fixed number of encounters needs frames × speed of at most {LONGEST_WITH_ENCOUNTERS}, "
            f"{given}: on longer paths too few dots keep clear of the target."
        )
    if settings.encounters < settings.targets - 1:
        raise UserError(
            f"With {settings.targets} targets there must be {settings.targets - 1} encounters or more, not "
            f"{settings.encounters}: the other cycles' dots pass the target too often."
        )
    needed = 2 * settings.targets + math.ceil(1.5 * settings.encounters)
    if settings.distractors < needed:
        raise UserError(
            f"{settings.encounters} encounters need {needed} distractors or more, not "
            f"{settings.distractors}: the video played backwards needs its own."
        )


def draw_tracks(rng: np.random.Generator, settings: Settings, labels: NDArray[np.uint8]) -> Floats:
    """Tracks (videos, dots, frames, 2): the target, the foil, any further targets, then the other dots."""
    targets, dots = settings.targets, settings.targets + settings.distractors
    tracks = np.empty((len(labels), dots, settings.frames, 2), np.float32)
    most_attempts = _MAX_POSITIONS // (settings.frames * (40 * targets + 2 * dots))
    done, tried, kept = 0, 21, 20 if settings.encounters is None else 12
    for _ in range(_MAX_ROUNDS):
        attempts = min((len(labels) - done + 4) * tried // kept, most_attempts)
        cycles, others, goal_is_next = _draw_scenes(rng, settings, attempts)
        tried, kept = tried + attempts, kept + len(cycles)
        count = min(len(cycles), len(labels) - done)
        cycles, others, scenes = cycles[:count], others[:count], tracks[done : done + count]

        backwards = goal_is_next[:count] != labels[done : done + count].astype(bool)
        cycles[backwards] = _reversed(cycles[backwards])
        others[backwards] = others[backwards, :, ::-1]
        scenes[:, :2] = cycles[:, 0, :2]
        scenes[:, 2 : targets + 1] = cycles[:, 1:, 0]
        scenes[:, targets + 1 : 2 * targets] = cycles[:, 1:, 1]
        scenes[:, 2 * targets : 3 * targets] = cycles[:, :, 2]
        scenes[:, 3 * targets :] = others
        done += count
        if done == len(labels):
            return tracks
    raise RuntimeError(f"Could not place the dots for {settings}.")


def _reversed(cycles: Floats) -> Floats:
    return cycles[..., ::-1, ::-1, :]


def _draw_scenes(
    rng: np.random.Generator, settings: Settings, attempts: int
) -> tuple[Floats, Floats, NDArray[np.bool_]]:
    """Of the attempts that worked: cycles (n, targets, 3, frames, 2), the other dots, and the goal's side."""
    places, goal_is_next = _draw_places(rng, settings.targets, attempts)
    legs, joined = join_points(
        rng, settings, places.reshape(-1, 2), np.roll(places, -1, axis=2).reshape(-1, 2)
    )
    cycles = legs.reshape(*places.shape[:3], settings.frames, 2)
    # A walk looks different forwards and backwards, so each cycle and dot gets a direction of its own.
    backwards = uniform(rng, *cycles.shape[:2]) < 0.5
    backwards[:, 0] = False  # The first cycle's is that of the whole scene, which the label decides.
    cycles[backwards] = _reversed(cycles[backwards])

    good = joined.reshape(len(places), 3 * settings.targets).all(axis=1)
    if settings.encounters is not None:
        good &= (_encounters_in_cycles(cycles) <= settings.encounters).all(axis=1)
    cycles, goal_is_next = cycles[good], goal_is_next[good]
    others, complete = _draw_others(rng, settings, cycles)
    return cycles[complete], others, goal_is_next[complete]


def _draw_places(rng: np.random.Generator, targets: int, attempts: int) -> tuple[Floats, NDArray[np.bool_]]:
    """Places (n, targets, 3, 2), each cycle's start marker first, and whether the goal is on the next one."""
    tries = _triangles(rng, anywhere(rng, attempts, _TRIES))
    places, found = _first_usable(tries, _is_triangle(tries))
    places = places[found, None]
    goal_is_next = uniform(rng, len(places)) < 0.5
    for _ in range(1, targets):
        # Every start marker is as near the goal as the first, or only that one's dot would need following.
        goal = np.where(goal_is_next[:, None], places[:, 0, 1], places[:, 0, 2])
        tries = _triangles(rng, goal[:, None] + _side(rng, uniform(rng, len(places), 4 * _TRIES)))
        apart = pixels_apart(
            tries[:, :, None, None], places[:, None, :, :, None]
        )  # (n, try, cycle, old, new)
        clear = (apart > 1).all(axis=(2, 3, 4)) & (apart[..., 0, 0] > 3).all(axis=2)
        new, found = _first_usable(tries, _is_triangle(tries) & clear)
        places, goal_is_next = np.concatenate([places, new[:, None]], axis=1)[found], goal_is_next[found]
    return places, goal_is_next


def _side(rng: np.random.Generator, bearings: Floats) -> Floats:
    """Vectors (..., 2) from one place to another."""
    lengths = NEAREST + uniform(rng, *bearings.shape) * np.float32(FARTHEST - NEAREST)
    return np.moveaxis(direction(bearings) * lengths, 0, -1)


def _triangles(rng: np.random.Generator, first: Floats) -> Floats:
    """Three places (..., 3, 2) from the first (..., 2). Their third side may be too short or too long."""
    bearing, spread = uniform(rng, 2, *first.shape[:-1])
    other_bearing = bearing + (spread - np.float32(0.5)) * np.float32(0.6)  # No wider angle can fit.
    return np.stack([first, first + _side(rng, bearing), first + _side(rng, other_bearing)], axis=-2)


def _is_triangle(places: Floats) -> NDArray[np.bool_]:
    third_side = squared_length(places[..., 1, :] - places[..., 2, :])
    return is_inside(places, MARGIN).all(axis=-1) & (third_side >= NEAREST**2) & (third_side <= FARTHEST**2)


def _first_usable(tries: Floats, usable: NDArray[np.bool_]) -> tuple[Floats, NDArray[np.bool_]]:
    return tries[np.arange(len(tries)), usable.argmax(axis=1)], np.any(usable, axis=1)


def _encounters_in_cycles(cycles: Floats) -> NDArray[np.int32]:
    """(n, 2): those that the target has with the cycles' distractors, forwards and backwards."""
    counts = []
    for played in (cycles, _reversed(cycles)):
        distractors = played[:, :, 1:].reshape(len(cycles), 2 * cycles.shape[1], *cycles.shape[3:])
        counts.append(count_encounters(played[:, 0, 0], distractors).sum(axis=1, dtype=np.int32))
    return np.stack(counts, axis=1)


def _draw_others(
    rng: np.random.Generator, settings: Settings, cycles: Floats
) -> tuple[Floats, NDArray[np.bool_]]:
    """The dots outside the cycles, for the scenes that got enough of them, and which scenes those are."""
    needed = settings.distractors - 2 * settings.targets
    if not needed:
        complete = np.ones(len(cycles), bool)
        if settings.encounters is not None:
            complete = np.all(_encounters_in_cycles(cycles) == settings.encounters, axis=1)
        return np.empty((int(complete.sum()), 0, settings.frames, 2), np.float32), complete

    spare = 3 + needed * settings.targets // 9 + (0 if settings.encounters is None else needed)
    paths = walk_in_field(rng, settings, anywhere(rng, len(cycles), needed + spare), pace_spread=0)
    usable = np.ones(paths.shape[:2], bool)
    both_targets = cycles[:, 0, ::2]  # Forwards, and backwards.
    if settings.encounters:
        to_meet = np.tile(both_targets, (1, settings.encounters + 3, 1, 1))
        passing, smooth = walk_past(rng, settings, to_meet)
        paths, usable = np.concatenate([passing, paths], axis=1), np.hstack([smooth, usable])
    # Both ends of a path are treated alike, so this need not wait for its direction.
    places = cycles[:, :, :, 0].reshape(len(cycles), 1, 3 * settings.targets, 2)
    for frame in (0, -1):
        usable &= np.all(pixels_apart(paths[:, :, frame, None], places) > 1, axis=2)
    backwards = uniform(rng, *usable.shape) < 0.5
    backwards[:, : paths.shape[1] - needed - spare] = False  # These were walked both ways from a meeting.
    paths = np.where(backwards[..., None, None], paths[:, :, ::-1], paths)

    if settings.encounters is None:
        chosen = usable & (usable.cumsum(axis=1) <= needed)
    else:
        counts = np.stack([count_encounters(both_targets[:, side], paths) for side in (0, 1)], axis=2)
        chosen = choose_exactly(counts, usable, settings.encounters - _encounters_in_cycles(cycles), needed)
    complete = chosen.sum(axis=1) == needed
    chosen[~complete] = False
    return paths[chosen].reshape(-1, needed, settings.frames, 2), complete


DESIGN = Design(
    draw_tracks,
    check,
    options=("encounters", "targets"),
    default_speed=2,
    fewest_distractors=2,
    short_videos_from="balanced",
)
