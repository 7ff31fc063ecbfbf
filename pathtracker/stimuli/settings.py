"""What a dataset is made from, and how its condition is named."""

import numbers
import re
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Any, Self

from pathtracker.stimuli.designs import design_names, find_design
from pathtracker.support.checks import whole_number
from pathtracker.support.errors import UserError

SIZE = 32
"""Height and width of a frame, in pixels."""
_FIRST_FIELDS = ("distractors", "frames", "design", "speed", "seed")
"""Every design takes these, and every file stores them. Their order is part of each random stream's name."""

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


def checked_condition(name: object) -> str:
    """A name that a user gives a condition. It becomes part of file names, so it is kept plain."""
    if not isinstance(name, str) or not re.fullmatch(r"\w[\w.+-]{0,63}", name) or name.lower() == "all":
        raise UserError(
            f"A condition's name is up to 64 letters, digits and - _ . +, other than 'all'; not {name!r}."
        )
    return name


@dataclass(frozen=True)
class Settings:
    """Everything that decides the videos. An impossible combination is refused on construction.

    A field may be added if its default means "as before": at its default it is neither hashed nor stored.
    """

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
        design = find_design(self.design)
        for name in self._added_fields():
            if name not in design.options:
                raise UserError(f"The {self.design} design has no option {name}.")
        if self.distractors < design.fewest_distractors:
            raise UserError(
                f"The {self.design} design needs {design.fewest_distractors} distractors or more."
            )
        design.check(self)

    def _added_fields(self) -> dict[str, Any]:
        """The fields beyond the first five that are not at their defaults."""
        return {
            field.name: getattr(self, field.name)
            for field in fields(self)
            if field.name not in _FIRST_FIELDS and getattr(self, field.name) != field.default
        }

    def stored(self) -> dict[str, Any]:
        """The settings as dataset files and runs record them."""
        return {name: getattr(self, name) for name in _FIRST_FIELDS} | self._added_fields()

    @classmethod
    def from_stored(cls, values: Mapping[str, Any]) -> Self | None:
        """The settings among a file's attributes, or None if this version cannot make such videos."""
        if not set(_FIRST_FIELDS) <= set(values) or values["design"] not in design_names():
            return None
        return cls(**{field.name: values[field.name] for field in fields(cls) if field.name in values})

    def stream_name(self) -> list[Any]:
        """What the random stream is hashed from. Any change here changes every video."""
        return [*(getattr(self, name) for name in _FIRST_FIELDS), *sorted(self._added_fields().items())]

    def easiest(self) -> Self:
        """The same videos with as few dots as the design allows."""
        return replace(self, distractors=find_design(self.design).fewest_distractors)

    @property
    def condition(self) -> str:
        return condition_name(self.design, self.distractors, self.frames, self.speed)

    @property
    def name(self) -> str:
        """The condition, and the seed unless it is 0: a folder name that no other settings share."""
        return self.condition + (f"-seed{self.seed}" if self.seed else "")
