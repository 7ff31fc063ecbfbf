"""A user's own tracker: any object with `start(frame, box)` and `update(frame)`."""

from typing import Any

from baselines.observers.fingerprint import fingerprint
from baselines.observers.user_code import find_factory, follows_a_box, users_code
from baselines.sot.protocol import Box, Frame, Tracker
from pathtracker.support.errors import UserError


class UsersTracker(Tracker):
    """Says where in their code an error is. `name` is used unless it has its own."""

    def __init__(self, model: Any, name: str) -> None:
        own = getattr(model, "name", None)
        self.model, self.name = model, own if isinstance(own, str) and own not in ("", Tracker.name) else name
        self._identity = fingerprint(model)  # now, as tracking changes its state

    def start(self, frame: Frame, box: Box) -> None:
        with users_code(f"{self.name} failed to start on a uint8 RGB frame of shape {frame.shape}"):
            self.model.start(frame.copy(), box)  # A copy, as the frame is also drawn in the overlay.

    def update(self, frame: Frame) -> Box | None:
        """`following.steps` checks the box."""
        with users_code(f"{self.name} failed on a uint8 RGB frame of shape {frame.shape}"):
            box = self.model.update(frame.copy())
        return box.detach().cpu().double().numpy() if hasattr(box, "detach") else box

    def identity(self) -> str:
        return self._identity


def is_built_in(model: object) -> bool:
    """Whether it is a tracker that `find_tracker` made."""
    return isinstance(model, Tracker) and type(model).__module__.startswith(f"{__package__}.")


def users_tracker(name: str) -> UsersTracker:
    """What `mymodule:factory` is, or makes when it is called without arguments."""
    model = find_factory(name)
    if callable(model) and not follows_a_box(model):
        with users_code(f"{name}() failed", "A tracker's factory gets no arguments."):
            model = model()
    if not follows_a_box(model):
        raise UserError(
            f"{name} gave a {type(model).__name__}; a tracker needs the methods start(frame, box) and "
            "update(frame)."
        )
    return UsersTracker(model, name)
