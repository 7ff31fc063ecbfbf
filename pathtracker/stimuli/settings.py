"""What a dataset is made from, and how its condition is named."""

import itertools
import numbers
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields, replace
from typing import Any, Self

from pathtracker.stimuli.designs import design_names, find_design
from pathtracker.support.checks import whole_number
from pathtracker.support.errors import UserError

SIZE = 32
"""Height and width of a frame, in pixels."""
_FIRST_FIELDS = ("distractors", "frames", "design", "speed", "seed")
"""Every design takes these, and every file stores them. Their order is part of each random stream's name."""

PAPER_CONDITIONS: dict[str, list[Any]] = {
    "design": ["original"],
    "frames": [32, 64],
    "distractors": [1, 15, 26],
}
"""The paper prints 15 and 26 as 14 and 25: it does not count the foil."""


APPEARANCES = ("same", "distinct", "swapped")
FACTORS = ("encounters", "targets", "occluders", "appearance")
"""The settings that are named and stored only where they are used."""
_FOR_EVERY_DESIGN = ("occluders", "appearance")
_DESIGNS_OWN = float("nan")


def condition_name(
    design: str | None,
    distractors: int | None,
    frames: int | None,
    speed: float | None = 1,
    encounters: int | None = None,
    targets: int = 1,
    occluders: int = 0,
    appearance: str = "same",
) -> str:
    """The name under which every table reports a condition, such as `reversible-14d-64f-x2-6e`."""
    parts = [design, distractors and f"{distractors}d", frames and f"{frames}f"]
    if speed and speed != 1:
        parts.append(f"x{speed:.15g}")
    if encounters is not None:
        parts.append(f"{encounters}e")
    if targets != 1:
        parts.append(f"{targets}t")
    if occluders:
        parts.append(f"{occluders}o")
    if appearance != "same":
        parts.append(appearance)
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
    """Dots besides the targets, the foil included."""
    frames: int = 64
    design: str = "balanced"
    speed: float = _DESIGNS_OWN
    """A multiple of the usual 0.3 pixels per frame. By default 1, or 2 in the reversible design."""
    seed: int = 0
    encounters: int | None = None
    """How often a distractor comes near the target. None leaves that to chance."""
    targets: int = 1
    """Start markers. The question is whether any of their dots ends in the goal."""
    occluders: int = 0
    """Grey bars that hide the dots."""
    appearance: str = "same"
    """Or `distinct`: each dot has a colour of its own; or `swapped`: they exchange them midway."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "design", str(self.design).lower())
        design = find_design(self.design)
        # Plain types, so that 1 and 1.0, or a NumPy integer and an int, name the same random stream.
        for name, value in self._checked_values(design.default_speed).items():
            object.__setattr__(self, name, value)
        for name in self._added_fields():
            if name not in (*_FOR_EVERY_DESIGN, *design.options):
                takers = [other for other in design_names() if name in find_design(other).options]
                hint = f" Use the {' or '.join(takers)} design." if takers else ""
                raise UserError(f"The {self.design} design has no option {name}.{hint}")
        if self.distractors < (fewest := design.fewest_distractors * self.targets):
            each = f" for {self.targets} targets" if self.targets > 1 else ""
            raise UserError(f"The {self.design} design needs {fewest} distractors or more{each}.")
        design.check(self)

    def _checked_values(self, default_speed: float) -> dict[str, Any]:
        limits = {
            "distractors": (1, 100),
            "frames": (8, 512),
            "seed": (0, 2**63 - 1),
            "targets": (1, 4),
            "occluders": (0, 4),
        }
        if self.encounters is not None:
            limits["encounters"] = (0, 8)
        values: dict[str, Any] = {
            name: whole_number(name, getattr(self, name), *limits[name]) for name in limits
        }
        speed = default_speed if self.speed is _DESIGNS_OWN else self.speed
        if not isinstance(speed, numbers.Real) or not 0.5 <= float(speed) <= 4:
            raise UserError(f"speed must be a number from 0.5 to 4, not {speed!r}.")
        if (appearance := str(self.appearance).lower()) not in APPEARANCES:
            raise UserError(f"appearance must be same, distinct or swapped, not {self.appearance!r}.")
        return values | {"speed": float(speed), "appearance": appearance}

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
        """The same videos with as few dots as the design allows, and no arranged encounters."""
        fewest = find_design(self.design).fewest_distractors * self.targets
        return replace(self, distractors=fewest, encounters=None)

    @property
    def factors(self) -> dict[str, Any]:
        """The `FACTORS` that are in use."""
        return {name: value for name, value in self._added_fields().items() if name in FACTORS}

    @property
    def leak(self) -> str | None:
        """A warning, if the design is meant to take tracking and these settings undo that."""
        return find_design(self.design).leak(self)

    @property
    def condition(self) -> str:
        return condition_name(self.design, self.distractors, self.frames, self.speed, **self.factors)

    @property
    def name(self) -> str:
        """The condition, and the seed unless it is 0: a folder name that no other settings share."""
        return self.condition + (f"-seed{self.seed}" if self.seed else "")


def combinations(values: Mapping[str, Iterable[Any]]) -> list[Settings]:
    """The settings for every combination of these fields' values, each once."""
    chosen = (dict(zip(values, each, strict=True)) for each in itertools.product(*values.values()))
    return list(dict.fromkeys(Settings(**each) for each in chosen))
