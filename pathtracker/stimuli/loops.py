"""Smooth paths from one given point to another, all at exactly the same pace."""

import math
from functools import partial

import numpy as np
from numpy.typing import NDArray

from pathtracker.stimuli.field import is_inside, is_smooth, walk_in_field
from pathtracker.stimuli.motion import STEP, heading_of
from pathtracker.stimuli.points import Floats, pick, squared_length, whole_points
from pathtracker.stimuli.settings import Settings

MARGIN = 2
"""Paths are walked this many pixels off the walls, which leaves room to steer. Their ends must be too."""
_FEWEST_CANDIDATES, _MOST_CANDIDATES = 4, 64  # Paths walked from a start in one round.
_WORTH_A_ROUND = 3072  # Paths. Fewer take hardly less time, so the last starts get more candidates each.
_MAX_ROUNDS = 16
_GIVE_UP = 0.007  # The share of the paths that is not worth another round.
# A path can get anywhere in so many pixels and frames. Longer candidates share all that comes before.
_OWN_PIXELS, _OWN_FRAMES = 40, 64
_MAX_BEND = 0.15  # How far a path's end may be moved, as a share of its length.
_MOST_MISS = 4.5  # And in pixels.
_STEERED = 2  # The nearest so many, of which the first that stays smooth and inside is taken.


def join_points(
    rng: np.random.Generator, settings: Settings, starts: Floats, ends: Floats
) -> tuple[Floats, NDArray[np.bool_]]:
    """Paths (n, frames, 2) from `starts` to `ends`, each (n, 2), and which of them were found."""
    paths = np.zeros((len(starts), settings.frames, 2), np.float32)
    waiting = np.arange(len(starts))
    fewest = _FEWEST_CANDIDATES * settings.frames // _own_frames(settings)  # Cheap, if they share much.
    for failures in range(_MAX_ROUNDS):
        # With several targets, a path that is not found wastes more that were.
        if len(waiting) <= _GIVE_UP * len(starts) / settings.targets:
            break
        candidates = min(max(_WORTH_A_ROUND // len(waiting), fewest + 2 * failures), _MOST_CANDIDATES)
        found, path = _try_to_join(rng, settings, starts[waiting], ends[waiting], candidates)
        paths[waiting[found]] = path
        waiting = np.delete(waiting, found)
    joined = np.ones(len(starts), bool)
    joined[waiting] = False
    return paths, joined


def _own_frames(settings: Settings) -> int:
    """How many of its last frames a candidate does not share with the others from its start."""
    return min(settings.frames, max(_OWN_FRAMES, math.ceil(_OWN_PIXELS / (STEP * settings.speed))))


def _walk_candidates(
    rng: np.random.Generator, settings: Settings, starts: Floats, candidates: int
) -> tuple[Floats, Floats]:
    """The part (n, frames, 2) that a start's candidates share, and the rest (n, candidates, frames, 2)."""
    walk = partial(walk_in_field, rng, settings, pace_spread=0, margin=MARGIN)
    own = _own_frames(settings)
    if own == settings.frames:
        return np.empty((len(starts), 0, 2), np.float32), walk(starts[:, None].repeat(candidates, axis=1))
    # The shared part's last step is taken again by every candidate, so that they join it smoothly.
    shared = walk(starts, frames=settings.frames - own + 2)
    fork, headings = shared[:, -2], heading_of(shared[:, -1] - shared[:, -2])
    rest = walk(fork[:, None].repeat(candidates, axis=1), headings.repeat(candidates), frames=own)
    return shared[:, :-2], rest


def _try_to_join(
    rng: np.random.Generator, settings: Settings, starts: Floats, ends: Floats, candidates: int
) -> tuple[NDArray[np.intp], Floats]:
    """The numbers of the pairs that were joined, and their paths."""
    pace = np.float32(STEP * settings.speed)
    length = pace * (settings.frames - 1)
    reach = np.minimum(_MAX_BEND * length, _MOST_MISS)
    shared, rest = _walk_candidates(rng, settings, starts, candidates)
    went, wanted = pick(rest, ..., -1) - starts[:, None], (ends - starts)[:, None]
    # A path may be taken as it is, or turned about its start to face the end. A short one seldom ends near
    # it by chance, and a long one seldom stays inside when turned, which the second term allows for.
    too_far = np.sqrt(squared_length(went)) - np.sqrt(squared_length(wanted))
    turned_miss = too_far * too_far + np.square(length / 14)
    miss = np.hstack([squared_length(went - wanted), turned_miss])
    pair, nearest = _nearest(miss, reach * reach)
    is_turned, candidate = np.divmod(nearest, candidates)
    steps = np.diff(np.hstack([pick(shared, pair), pick(rest, pair, candidate)]), axis=1)
    turn = np.flatnonzero(is_turned)
    steps[turn] = _turned(steps[turn], went[pair[turn], candidate[turn]], wanted[pair[turn], 0])

    bent, arrived = steer(steps, starts[pair], ends[pair], pace)
    good = np.flatnonzero(arrived & is_inside(bent).all(axis=1) & is_smooth(bent))
    found, first = np.unique(pair[good], return_index=True)
    return found, bent[good[first]]


def _nearest(miss: Floats, limit: float) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Where each row's smallest few misses are, in order, if within the limit. It overwrites them."""
    rows = np.arange(len(miss))
    columns, within = np.empty((len(miss), _STEERED), np.intp), np.empty((len(miss), _STEERED), bool)
    for rank in range(_STEERED):
        columns[:, rank] = least = miss.argmin(axis=1)
        within[:, rank] = miss[rows, least] <= limit
        miss[rows, least] = np.inf
    return np.flatnonzero(within) // _STEERED, columns[within]


def _turned(steps: Floats, bearing: Floats, wanted: Floats) -> Floats:
    """Steps (n, steps, 2), turned by the angle from the vectors `bearing` to `wanted`, each (n, 2)."""
    size = np.maximum(np.sqrt(squared_length(bearing) * squared_length(wanted)), np.float32(1e-6))
    cosine = ((bearing[:, 0] * wanted[:, 0] + bearing[:, 1] * wanted[:, 1]) / size)[:, None]
    sine = ((bearing[:, 0] * wanted[:, 1] - bearing[:, 1] * wanted[:, 0]) / size)[:, None]
    down, across = steps[..., 0], steps[..., 1]
    return np.stack([cosine * down - sine * across, sine * down + cosine * across], axis=-1)


def steer(steps: Floats, starts: Floats, ends: Floats, pace: np.float32) -> tuple[Floats, NDArray[np.bool_]]:
    """Paths whose `steps` are turned a little to one side, so that each ends at its end; and which do.

    Adding a drift would change the pace, by which a dot could then be recognised. Here each step is pushed
    and scaled back to its length, and Newton's method finds the push.
    """
    down, across = np.ascontiguousarray(steps.T) / pace  # Each (steps, n).
    wanted = (ends - starts).T / pace
    for _ in range(3):
        short_down, short_across = wanted[0] - _total(down), wanted[1] - _total(across)
        # A push moves a step only sideways: these are the sums of that projection's three entries.
        a, b, c = _total(across * across), _total(down * across), _total(down * down)
        determinant = np.maximum(a * c - b * b, np.float32(1e-3))
        down += (c * short_down + b * short_across) / determinant
        across += (b * short_down + a * short_across) / determinant
        length = np.maximum(np.sqrt(down * down + across * across), np.float32(1e-6))
        down /= length
        across /= length
    steered = np.empty((len(steps), steps.shape[1] + 1, 2), np.float32)
    steered[:, 0] = starts
    steered[:, 1:, 0], steered[:, 1:, 1] = down.T * pace, across.T * pace
    np.cumsum(whole_points(steered), axis=1, out=whole_points(steered))
    arrived = squared_length(steered[:, -1] - ends) < np.float32(1e-5)
    steered[:, -1] = ends  # Exactly, whatever the rounding.
    return steered, arrived


def _total(values: Floats) -> Floats:
    """The sum over steps. Along the first axis NumPy adds row by row, so every processor agrees."""
    return values.sum(axis=0)
