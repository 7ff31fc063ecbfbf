"""The balanced design: the first and last frames say nothing about the label.

Every scene is cut from four paths that join two starts (a, c) to two ends (b, d). The pairs
{a→b, c→d} and {a→d, c→b} begin and end on the same pixels. The label picks the pair only after
everything else, the markers and the other dots included, has been settled.
"""

import math

import numpy as np
from numpy.typing import NDArray

from pathtracker.stimuli.designs import Design
from pathtracker.stimuli.field import (
    FIELD,
    anywhere,
    is_inside,
    is_smooth,
    keep_clear,
    pixels_apart,
    walk_in_field,
)
from pathtracker.stimuli.motion import STEP, direction, uniform
from pathtracker.stimuli.points import Floats, in_pieces, pick, squared_length
from pathtracker.stimuli.settings import Settings
from pathtracker.support.errors import UserError

MIN_MISS = 3
"""In a negative, the target ends at least this many pixels from the goal."""

_CANDIDATES = 6  # Paths walked from each start, among which two meetings are sought.
_FAN = 0.55  # Of a full turn: candidates set off toward the other start's side, or they would seldom meet.
_MAX_BEND = 0.18  # How far a path's end may be moved, as a share of the mean path's length.
_MAX_ROUNDS = 100  # The hardest setting fills a block in about five.
_MAX_POSITIONS = 1 << 22  # Per round, to bound memory.


def check(settings: Settings) -> None:
    if settings.frames * settings.speed < 8:
        raise UserError(
            f"The balanced design needs frames × speed of at least 8, not {settings.frames} × "
            f"{settings.speed:g}: on a shorter path the target cannot end {MIN_MISS} pixels from the goal."
        )


def draw_tracks(rng: np.random.Generator, settings: Settings, labels: NDArray[np.uint8]) -> Floats:
    """Tracks (videos, dots, frames, 2): the target, the foil, then the other distractors."""
    tracks = np.empty((len(labels), settings.distractors + 1, settings.frames, 2), np.float32)
    done, tried, kept = 0, 5, 2
    for _ in range(_MAX_ROUNDS):
        wanted = math.ceil((len(labels) - done) * 1.02) + 2
        attempts = min(wanted * tried // kept + 16, _MAX_POSITIONS // (2 * _CANDIDATES * settings.frames))
        quads = _draw_quads(rng, settings, attempts)
        tried, kept = tried + attempts, kept + len(quads)
        quads = quads[:wanted]
        chosen = _draw_others(rng, settings, quads, out=tracks[done:, 2:])
        filled = slice(done, done + len(chosen))
        tracks[filled, 0], tracks[filled, 1] = _cut_scene(rng, quads[chosen], labels[filled])
        done = filled.stop
        if done == len(labels):
            return tracks
    raise RuntimeError(f"Could not place the target and the foil for {settings}.")


def _cut_scene(rng: np.random.Generator, quads: Floats, labels: NDArray[np.uint8]) -> tuple[Floats, Floats]:
    """Two fair coins choose the marked start and the marked end; the label says if they are joined."""
    start, goal = (uniform(rng, 2, len(quads)) < 0.5).astype(np.intp)
    end = np.where(labels, goal, 1 - goal)
    each = np.arange(len(quads))
    return quads[each, start, end], quads[each, 1 - start, 1 - end]


def _draw_quads(rng: np.random.Generator, settings: Settings, attempts: int) -> Floats:
    """The attempts that worked, as paths (n, start, end, frames, 2)."""
    length = STEP * settings.speed * (settings.frames - 1)
    starts, facing = _draw_starts(rng, attempts, farthest=min(1.4 * length, 24))
    headings = facing[..., None] + (uniform(rng, *facing.shape, _CANDIDATES) - 0.5) * _FAN
    paths = walk_in_field(rng, settings, np.repeat(starts[:, :, None], _CANDIDATES, axis=2), headings.ravel())

    # Each path from a may meet each path from c, halfway between their ends.
    ends = pick(paths, ..., -1)
    from_a, from_c = (index.ravel() for index in np.indices((_CANDIDATES, _CANDIDATES)))
    ends_from_a = ends[:, 0].take(from_a, axis=1)
    meetings = (ends_from_a + ends[:, 1].take(from_c, axis=1)) / 2
    bend = squared_length(ends_from_a - meetings)
    clear = min(max(int(length / 3), 1), 3)  # The markers do not overlap, where paths are long enough.
    bend[~keep_clear(meetings, starts, clear - 1)] = np.inf

    each = np.arange(len(starts))
    b = bend.argmin(axis=1)
    at_b = meetings[each, b][:, None].repeat(len(from_a), axis=1)
    miss = np.minimum(squared_length(meetings - at_b), squared_length(np.floor(meetings) - np.floor(at_b)))
    bend[miss < MIN_MISS**2] = np.inf
    d = bend.argmin(axis=1)
    good = np.flatnonzero(bend[each, d] <= (_MAX_BEND * length) ** 2)[:, None]

    pairs = np.hstack([b[good], d[good]])
    quads = np.stack([pick(paths, good, 0, from_a[pairs]), pick(paths, good, 1, from_c[pairs])], axis=1)
    _bend(quads, meetings[good, pairs][:, None])
    return quads[is_smooth(quads).all(axis=(1, 2))]


def _bend(paths: Floats, ends: Floats) -> None:
    """Move the paths' ends to `ends`, by a drift that grows with time and vanishes at the wall ahead."""
    frames = paths.shape[-2]
    ramp = np.arange(frames, dtype=np.float32) / np.float32(frames - 1)
    for axis in (0, 1):
        along = paths[..., axis]
        shift = ends[..., axis, None] - along[..., -1:]
        wall = np.where(shift > 0, np.float32(1 + FIELD), np.float32(1))
        along += shift / (wall - along[..., -1:]) * ramp * (wall - along)
    paths[..., -1, :] = ends  # Exactly, whatever the rounding.


def _draw_starts(rng: np.random.Generator, attempts: int, farthest: float) -> tuple[Floats, Floats]:
    """Pairs of starts (n, 2, 2), neither inside the other's marker, and each one's bearing to the other."""
    middle = anywhere(rng, attempts)
    distance = 2 + uniform(rng, attempts) * np.float32(farthest - 2)
    bearing = uniform(rng, attempts)
    half = direction(bearing) * distance[:, None] / 2
    starts = np.stack([middle - half, middle + half], axis=1, dtype=np.float32)
    inside = is_inside(starts).all(axis=1)
    good = inside & (pixels_apart(starts[:, 0], starts[:, 1]) > 1)
    return starts[good], np.stack([bearing, bearing + 0.5], axis=1)[good]


def _draw_others(
    rng: np.random.Generator, settings: Settings, quads: Floats, out: Floats
) -> NDArray[np.intp]:
    """Put the remaining dots in `out` (n, dots, frames, 2), and return the numbers of the quads they are for.

    They keep out of all four places where a marker could go, so that they cannot betray the label.
    """
    needed = settings.distractors - 1
    if not needed:
        return np.arange(min(len(quads), len(out)))
    paths = walk_in_field(rng, settings, anywhere(rng, len(quads), needed + 2 + needed // 8))
    clear = np.ones(paths.shape[:2], bool)
    for frame in (0, -1):
        clear &= keep_clear(pick(paths, ..., frame), quads[:, [0, 1], [0, 1], frame])
    first = np.argsort(~clear, axis=1, kind="stable")[:, :needed]
    chosen = np.flatnonzero(clear.sum(axis=1) >= needed)[: len(out)]
    for piece in in_pieces(len(chosen), needed * settings.frames):
        out[piece] = pick(paths, chosen[piece, None], first[chosen[piece]])
    return chosen


DESIGN = Design(draw_tracks, check)
