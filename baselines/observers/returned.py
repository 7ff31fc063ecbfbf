"""Checking the arrays that a user's `answer` and `track` return, with messages that say what to change."""

import numpy as np

from pathtracker.stimuli.settings import SIZE
from pathtracker.support.errors import UserError

ANSWER = 'answer(videos) must return one probability of "yes" for each video, or NaN for no answer.'
TRACK = f"track(video, starts) must return (targets, frames, 2): (row, column) in the video's {SIZE} pixels."
ENOUGH_VIDEOS = 16
"""To tell a mistake in the coordinates from a tracker that loses its dots."""


def as_probabilities(returned: object, count: int, name: str) -> np.ndarray:
    """(count,) floats from 0 to 1, or NaN."""
    values = _as_floats(returned, name, ANSWER)
    if values.shape not in ((count,), (count, 1)):
        hints = {(count, 2): " For two classes, return column 1.", (): " It gets many videos at once."}
        raise UserError(
            f"{name} returned shape {values.shape} for {count} videos. {ANSWER}{hints.get(values.shape, '')}"
        )
    outside = values[(values < 0) | (values > 1)]
    if len(outside):
        raise UserError(
            f"{name} returned {outside[0]:g}, which is not from 0 to 1. {ANSWER} Put logits through a "
            "sigmoid, and divide percentages by 100."
        )
    return values.reshape(count)


def as_tracks(returned: object, targets: int, frames: int, name: str) -> np.ndarray:
    """(targets, frames, 2) floats."""
    if isinstance(returned, tuple) and len({np.shape(part) for part in returned}) > 1:
        raise UserError(f"{name} returned several arrays. {TRACK} Return the positions alone.")
    values = _as_floats(returned, name, TRACK)
    if values.shape != (targets, frames, 2):
        hint = _how_to_reshape(values.shape, targets, frames)
        raise UserError(f"{name} returned shape {values.shape}, not {(targets, frames, 2)}. {TRACK} {hint}")
    return values


def _how_to_reshape(shape: tuple[int, ...], targets: int, frames: int) -> str:
    hints: dict[tuple[int, ...], str] = {
        (frames, targets, 2): "Swap the first two axes: tracks.swapaxes(0, 1).",
        (targets, 2, frames): "Swap the last two axes: tracks.swapaxes(1, 2).",
        (1, frames, targets, 2): "Drop the batch and put the targets first: tracks[0].swapaxes(0, 1).",
        (1, targets, frames, 2): "Drop the batch: tracks[0].",
        (frames, 2): "Return a track for each start, also where there is one: np.stack(tracks).",
        (targets, frames - 1, 2): "Include the first frame, where the positions are `starts`.",
        (targets, 2): "Return the positions in every frame, and not only in the last.",
        (targets, frames, 4): "Return each box's centre.",
    }
    return hints.get(shape, "")


def _as_floats(returned: object, name: str, contract: str) -> np.ndarray:
    if returned is None:
        raise UserError(f"{name} returned None. {contract}")
    if hasattr(returned, "detach"):  # A torch tensor may be on a GPU, or in a type that NumPy lacks.
        returned = returned.detach().cpu().double()
    try:
        return np.asarray(returned).astype(float)
    except (TypeError, ValueError, RuntimeError) as error:
        raise UserError(
            f"{name} returned a {type(returned).__name__} that is no array of numbers ({error}). {contract}"
        ) from error


def refuse_other_coordinates(tracks: np.ndarray, starts: np.ndarray, name: str) -> None:
    """Stop if tracks (N, K, T, 2) from `starts` (N, K, 2) are plainly not (row, column) in pixels.

    Each test is of the typical track, as a tracker that loses a dot may put it anywhere.
    """
    known = tracks[np.isfinite(tracks).all(axis=-1)]
    if not len(known):
        return
    # The second frame too, as the first is often a copy of `starts`.
    for frame, reach in ((0, 1), (1, 3)) if len(tracks) >= ENOUGH_VIDEOS else ((0, 1),):
        places = tracks[:, :, frame]
        if _distance(places, starts) <= reach:
            continue
        if _distance(places[..., ::-1], starts) <= reach:
            raise UserError(f"{name} returned (x, y), with the column first. Return tracks[..., ::-1].")
        if np.abs(known).max() <= 1.5:
            raise UserError(f"{name} returned positions as shares of the picture. {TRACK} Scale them up.")
        for scale in range(2, 65):
            if _distance(places / scale, starts) <= 1:
                raise UserError(
                    f"{name} returned positions in a picture about {scale} times as large. {TRACK} "
                    "Divide them by your enlargement."
                )
    beginnings = tracks[:, :, :2]
    if np.mean((beginnings < -SIZE / 8) | (beginnings > SIZE * 9 / 8)) > 1 / 3:
        raise UserError(f"{name}'s tracks start outside the picture. {TRACK} Use NaN for a lost dot.")


def _distance(places: np.ndarray, starts: np.ndarray) -> float:
    """The median, along the axis on which they differ more, from the centres of the starts' pixels."""
    distances = np.abs(places - (starts + 0.5)).max(axis=-1)
    known = distances[np.isfinite(distances)]
    return float(np.median(known)) if len(known) else 0.0
