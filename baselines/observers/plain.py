"""A user's object with `answer` or `track`, in any framework, as an observer."""

from typing import Any

import numpy as np

from baselines.observers.fingerprint import fingerprint
from baselines.observers.protocol import Observer, Shown
from baselines.observers.returned import ENOUGH_VIDEOS, as_probabilities, as_tracks, refuse_other_coordinates
from baselines.observers.user_code import has_method, users_code
from pathtracker.formats.dataset import Dataset
from pathtracker.stimuli.reading import dot_mask
from pathtracker.stimuli.render import Pixels
from pathtracker.support.errors import UserError


class PlainObserver(Observer):
    """`name` is used unless the object has its own. An object with both methods is asked to `answer`."""

    def __init__(self, model: Any, name: str) -> None:
        self.model, self.name = model, _text(model, "name") or name
        self.trained_on = _text(model, "trained_on")
        self._coordinates_checked = False

    def answer(self, shown: Shown) -> np.ndarray:
        if has_method(self.model, "answer"):
            with users_code(f"{self.name} failed on uint8 videos of shape {shown.videos.shape}"):
                # A copy, as other observers are shown the same array.
                returned = self.model.answer(shown.videos.copy())
            return as_probabilities(returned, len(shown.videos), self.name)
        tracks = []
        for video, starts in zip(shown.videos, shown.starts, strict=True):
            tracks.append(self._track(video, starts))
            # Early, so that a slow tracker's mistake does not cost hours.
            if len(tracks) == min(ENOUGH_VIDEOS, len(shown.videos)) and not self._coordinates_checked:
                refuse_other_coordinates(np.array(tracks), shown.starts[: len(tracks)], self.name)
                self._coordinates_checked = True
        return answers_of_tracks(np.array(tracks)[:, :, -1], shown.goal, shown.videos[:, -1])

    def _track(self, video: Pixels, starts: np.ndarray) -> np.ndarray:
        failure = f"{self.name} failed on a uint8 video of shape {video.shape} and starts {starts.tolist()}"
        with users_code(failure):
            returned = self.model.track(video.copy(), starts.astype(np.float32))
            return as_tracks(returned, len(starts), len(video), self.name)

    def columns(self, dataset: Dataset) -> dict[str, Any]:
        return {"model": self.name, "trained_on": self.trained_on}

    def identity(self) -> str:
        return fingerprint(self.model)


def answers_of_tracks(ends: np.ndarray, goal: np.ndarray, last_frames: Pixels) -> np.ndarray:
    """The rule for trackers: "yes" if a target ends in the goal's 3×3 square, and not on another dot there.

    `ends` is (N, targets, 2), and its floor is the pixel. If none is in the goal and one is NaN, the video
    is left unanswered.
    """
    pixels = np.floor(ends)
    distance = np.abs(pixels - goal[:, None]).max(axis=-1)
    in_goal = distance <= 1
    # In the original design, a dot may end on the goal's ring, beside the one that the goal marks.
    dots = dot_mask(last_frames)
    for video, target in np.argwhere(distance == 1):
        row, column = pixels[video, target].astype(int)
        if dots[video, row : row + 1, column : column + 1].any():
            in_goal[video, target] = False
    lost = ~np.isfinite(distance).all(axis=1)
    return np.where(in_goal.any(axis=1), 1.0, np.where(lost, np.nan, 0.0))


def _text(model: object, attribute: str) -> str | None:
    value = getattr(model, attribute, None)
    if value is not None and not isinstance(value, str):
        raise UserError(f"Your model's `{attribute}` must be text, and it is a {type(value).__name__}.")
    return value.strip() if value else None
