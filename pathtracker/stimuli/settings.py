"""What a dataset is made from, and how its condition is named."""

import numbers
from dataclasses import dataclass

from pathtracker.support.checks import whole_number
from pathtracker.support.errors import UserError

SIZE = 32
"""Height and width of a frame, in pixels."""
DESIGNS = ("balanced", "original")
ORIGINAL_POINTS = 326
"""Length of the path from which the original design cuts its window."""
PAPER_CONDITIONS = tuple((distractors, frames) for frames in (32, 64) for distractors in (1, 15, 26))
"""(distractors, frames). The paper prints 15 and 26 as 14 and 25: it does not count the foil."""


def condition_name(
    design: str | None, distractors: int | None, frames: int | None, speed: float | None = 1
) -> str:
    """The name under which every table reports a condition, such as `balanced-14d-64f`."""
    parts = [design, distractors and f"{distractors}d", frames and f"{frames}f"]
    if speed and speed != 1:
        parts.append(f"x{speed:.15g}")
    return "-".join(str(part) for part in parts if part) or "unknown"


@dataclass(frozen=True)
class Settings:
    """Everything that decides the videos. An impossible combination is refused on construction."""

    distractors: int = 14
    """Dots besides the target, the foil included."""
    frames: int = 64
    design: str = "balanced"
    speed: float = 1.0
    """A multiple of the usual 0.3 pixels per frame."""
    seed: int = 0

    def __post_init__(self) -> None:
        # Plain types, so that 1 and 1.0, or a NumPy integer and an int, name the same random stream.
        for name, low, high in (("distractors", 1, 100), ("frames", 8, 512), ("seed", 0, 2**63 - 1)):
            object.__setattr__(self, name, whole_number(name, getattr(self, name), low, high))
        if not isinstance(self.speed, numbers.Real) or not 0.5 <= float(self.speed) <= 4:
            raise UserError(f"speed must be a number from 0.5 to 4, not {self.speed!r}.")
        object.__setattr__(self, "speed", float(self.speed))
        object.__setattr__(self, "design", str(self.design).lower())
        if self.design not in DESIGNS:
            raise UserError(f"design must be {' or '.join(DESIGNS)}, not {self.design!r}.")
        if self.design == "original":
            self._check_window()
        elif self.frames * self.speed < 8:
            raise UserError(
                f"The balanced design needs frames × speed of at least 8, not {self.frames} × "
                f"{self.speed:g}: on a shorter path the target cannot end 3 pixels from the goal."
            )

    def _check_window(self) -> None:
        if not self.speed.is_integer():
            raise UserError(f"The original design needs a whole speed (1, 2, 3 or 4), not {self.speed:g}.")
        longest = (ORIGINAL_POINTS - 1) // int(self.speed) + 1
        if self.frames > longest:
            raise UserError(
                f"The original design cuts its videos from paths of {ORIGINAL_POINTS} points: at speed "
                f"{self.speed:g} it allows at most {longest} frames, not {self.frames}."
            )

    @property
    def condition(self) -> str:
        return condition_name(self.design, self.distractors, self.frames, self.speed)

    @property
    def name(self) -> str:
        """The condition, and the seed unless it is 0: a folder name that no other settings share."""
        return self.condition + (f"-seed{self.seed}" if self.seed else "")
