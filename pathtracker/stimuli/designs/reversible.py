"""The reversible design: played backwards, a video is one of the same kind with the opposite label.

Three dots trade three places in a cycle. The start marker is on one place, and the goal on the next ("yes")
or on the one before ("no"). The label only decides which way time runs, so an observer that ignores the
order of the frames is at chance.
"""

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from pathtracker.stimuli.cycles import draw_cycles, played_backwards, untangle, within_encounters
from pathtracker.stimuli.designs import Design
from pathtracker.stimuli.meeting import must_meet_halfway
from pathtracker.stimuli.others import LONGEST_WITH_ENCOUNTERS, draw_others, positions_walked
from pathtracker.stimuli.points import Floats, in_pieces, reverse_where
from pathtracker.stimuli.settings import Settings
from pathtracker.support.errors import UserError

FEWEST_FRAMES = 32
SHORTEST = 64
"""Of frames × speed."""
SAFE_FRAMES, SAFE_LENGTH = 64, 128
"""With fewer frames, or less of frames × speed, the two ends of a loop show that they belong together."""

_MAX_ROUNDS = 200
_MAX_POSITIONS = 1 << 20  # Wanted at once, to bound memory. Several times as many are walked.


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
            f"{settings.distractors}: each of the three dots that trade places needs its own."
        )


def is_short(settings: Settings) -> bool:
    """Whether the dots' headings at the markers give the answer away."""
    return settings.frames < SAFE_FRAMES or settings.frames * settings.speed < SAFE_LENGTH


def leak(settings: Settings) -> str | None:
    if settings.appearance == "distinct":
        return f"{settings.condition} can be answered without tracking, by the dots' colours."
    if is_short(settings):
        enough = max(SAFE_FRAMES, math.ceil(SAFE_LENGTH / settings.speed))
        return (
            f"{settings.condition} is so short that it may be answered without tracking, from the dots' "
            f"headings at the markers. To show tracking at speed {settings.speed:g}, use {enough} frames "
            "or more."
        )
    return None


def draw_tracks(rng: np.random.Generator, settings: Settings, labels: NDArray[np.uint8]) -> Floats:
    """Tracks (videos, dots, frames, 2): the target, the foil, any further targets, then the other dots."""
    tracks = np.empty((len(labels), settings.targets + settings.distractors, settings.frames, 2), np.float32)
    most_attempts = _MAX_POSITIONS // (3 * settings.targets * settings.frames)
    done, tried, kept = 0, 20 + settings.targets, 20  # A first guess at how many attempts work.
    for _ in range(_MAX_ROUNDS):
        attempts = min((len(labels) - done + 6) * tried // kept, most_attempts)
        tried += attempts
        for cycles, others, goal_is_next in _draw_scenes(rng, settings, attempts):
            count = min(len(cycles), len(labels) - done)
            backwards = goal_is_next[:count] != labels[done : done + count].astype(bool)
            _arrange(cycles[:count], others[:count], backwards, out=tracks[done : done + count])
            done, kept = done + count, kept + count
            if done == len(labels):
                return tracks
    raise RuntimeError(f"Could not place the dots for {settings}.")


def _arrange(cycles: Floats, others: Floats, backwards: NDArray[np.bool_], out: Floats) -> None:
    """Put the dots in the order of the tracks, with the scenes that are marked played backwards."""
    targets = cycles.shape[1]
    cycles[backwards] = played_backwards(cycles[backwards])
    reverse_where(backwards, others)
    out[:, :2] = cycles[:, 0, :2]
    out[:, 2 : targets + 1] = cycles[:, 1:, 0]
    out[:, targets + 1 : 2 * targets] = cycles[:, 1:, 1]
    out[:, 2 * targets : 3 * targets] = cycles[:, :, 2]
    out[:, 3 * targets :] = others


def _draw_scenes(
    rng: np.random.Generator, settings: Settings, attempts: int
) -> Iterator[tuple[Floats, Floats, NDArray[np.bool_]]]:
    """The attempts that worked, some at a time: their cycles, their other dots, and their goal's side."""
    cycles, goal_is_next = draw_cycles(rng, settings, attempts)
    if settings.encounters is not None:
        if must_meet_halfway(settings):
            untangle(rng, settings, cycles, settings.encounters)
        few_enough = within_encounters(cycles, settings.encounters)
        cycles, goal_is_next = cycles[few_enough], goal_is_next[few_enough]
    for piece in in_pieces(len(cycles), positions_walked(settings), 2 * _MAX_POSITIONS):
        others, complete = draw_others(rng, settings, cycles[piece])
        yield cycles[piece][complete], others, goal_is_next[piece][complete]


DESIGN = Design(
    draw_tracks,
    check,
    options=("encounters", "targets"),
    default_speed=2,
    fewest_distractors=2,
    short_videos_from="balanced",
    leak=leak,
)
