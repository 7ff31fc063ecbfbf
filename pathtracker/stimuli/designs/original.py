"""The original design: the process behind the published numbers, its leak included."""

import numpy as np
from numpy.typing import NDArray

from pathtracker.stimuli.designs import Design
from pathtracker.stimuli.motion import direction, uniform
from pathtracker.stimuli.points import Floats, for_both_axes, in_pieces, pick
from pathtracker.stimuli.settings import Settings
from pathtracker.support.errors import UserError

_POINTS = 326  # In the path from which a video cuts its window.
_STEPS_PER_SEGMENT = 5
_SEGMENTS = (_POINTS - 1) // _STEPS_PER_SEGMENT
_SPAN = 27


def check(settings: Settings) -> None:
    if not settings.speed.is_integer():
        raise UserError(f"The original design needs a whole speed (1, 2, 3 or 4), not {settings.speed:g}.")
    longest = (_POINTS - 1) // int(settings.speed) + 1
    if settings.frames > longest:
        raise UserError(
            f"The original design cuts its videos from paths of {_POINTS} points: at speed "
            f"{settings.speed:g} it allows at most {longest} frames, not {settings.frames}."
        )


def draw_tracks(rng: np.random.Generator, settings: Settings, labels: NDArray[np.uint8]) -> Floats:
    """Independent paths, whatever the labels: a label only decides on whose end the goal is put."""
    count, dots = len(labels), settings.distractors + 1
    corners = _corners(rng, count * dots)
    stride = int(settings.speed)
    offsets = _POINTS - (settings.frames - 1) * stride
    backwards, offset = uniform(rng, 2, count * dots)
    windows = (offset * offsets).astype(np.intp) + np.where(backwards < 0.5, offsets, 0)

    # For every window, forwards and then backwards: the segment that each frame is on, and how far along.
    forwards = np.arange(offsets)[:, None] + np.arange(settings.frames) * stride
    points = np.concatenate([forwards, _POINTS - 1 - forwards])
    segments = np.minimum(points // _STEPS_PER_SEGMENT, _SEGMENTS - 1)
    shares = for_both_axes((points - segments * _STEPS_PER_SEGMENT).astype(np.float32) / _STEPS_PER_SEGMENT)

    tracks = np.empty((count * dots, settings.frames, 2), np.float32)
    for piece in in_pieces(len(tracks), settings.frames + _SEGMENTS):
        own = pick(corners, piece)
        behind = segments[windows[piece]] + np.arange(len(own))[:, None] * (_SEGMENTS + 1)
        along, flat = shares[windows[piece]], own.reshape(-1, 2)
        tracks[piece] = flat.take(behind, axis=0) * (1 - along) + flat.take(behind + 1, axis=0) * along
    scenes = tracks.reshape(count, dots, settings.frames, 2)
    scenes[:, :2] += 1
    return scenes


def _corners(rng: np.random.Generator, count: int) -> Floats:
    """The ends of each path's straight segments, (count, segments + 1, 2), each axis spanning 0–27."""
    sign = np.where(uniform(rng, count) < 0.5, np.float32(-1), np.float32(1))
    heading = np.zeros(count, np.float32)  # In full turns.
    corners = np.zeros((_SEGMENTS + 1, count, 2), np.float32)
    for segment in range(_SEGMENTS):
        heading[:] = np.float32(0.95) * (heading + sign * uniform(rng, count) / 4)
        np.add(corners[segment], direction(heading), out=corners[segment + 1])
    corners -= corners.min(axis=0)
    corners /= corners.max(axis=0)
    corners *= _SPAN
    return corners.swapaxes(0, 1)


DESIGN = Design(draw_tracks, check, short_videos_from="balanced", others_pass_under_markers=True)
