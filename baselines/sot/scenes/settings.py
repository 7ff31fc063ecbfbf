"""What a user chooses about scenes. Everything else is drawn anew for each one."""

from dataclasses import dataclass

from pathtracker.support.checks import whole_number
from pathtracker.support.errors import UserError
from pathtracker.support.files import PathLike

SPLITS = ("train", "test")
COUNTS = {
    "width": (64, 2048),
    "height": (64, 2048),
    "frames": (2, 5_000),
    "distractors": (0, 12),
    "occluders": (0, 6),
}
AMOUNTS = {"likeness": (0, 1), "change": (0, 2), "speed": (0.1, 4)}
DRAWN_WHEN_UNSET = ("distractors", "occluders", "likeness")


@dataclass(frozen=True)
class SceneSettings:
    """`distractors`, `occluders` and `likeness` vary from scene to scene unless they are given."""

    width: int = 320
    height: int = 240
    frames: int = 100
    distractors: int | None = None
    occluders: int | None = None
    likeness: float | None = None
    """Of the distractors to the target. At 1 they look the same in every frame."""
    change: float = 1.0
    """Scales every change of an object's outline, pose, texture and colour."""
    speed: float = 1.0
    split: str = "train"
    """The two splits share no photograph and no scene."""
    photographs: PathLike | None = None
    """A folder of the user's, in place of those that come with scikit-image and scikit-learn."""

    def __post_init__(self) -> None:
        for name, (least, most) in (COUNTS | AMOUNTS).items():
            value = getattr(self, name)
            if value is None and name in DRAWN_WHEN_UNSET:
                continue
            if name in COUNTS:
                whole_number(f"--{name}", value, int(least), int(most))
            elif not least <= value <= most:
                raise UserError(f"--{name} must be from {least} to {most}, not {value}.")
        if self.split not in SPLITS:
            raise UserError(f"--split must be train or test, not {self.split!r}.")
