"""Questions before or after the videos: what `study.toml` may ask, and which replies fit."""

import re
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from pathtracker.support.toml import Section
from webexp.study.typed import any_case, number_as_text

MAX_CHARACTERS = 1000

Value = int | float | str | None
"""A choice's number from 0, a number, a text, or None for a question that was skipped."""


class Question(Section):
    name: Annotated[str, any_case]
    type: Annotated[Literal["choice", "number", "text"], any_case]
    text: str = Field(min_length=1)
    when: Annotated[Literal["before", "after"], any_case] = "after"
    choices: list[Annotated[str, number_as_text]] = Field(default=[], max_length=50)
    min: float | None = None
    max: float | None = None
    required: bool = False
    share: bool | None = None

    @model_validator(mode="after")
    def _fits_its_type(self) -> Self:
        if not re.fullmatch(r"[a-z][a-z0-9_]{0,39}", self.name):
            raise ValueError(
                f"the question {self.name!r} needs a name for its column: a letter from a to z, "
                "and then up to 39 such letters, digits or _"
            )
        if self.type == "choice" and not 2 <= len(self.choices) == len(set(self.choices)):
            raise ValueError(f"the question {self.name!r} needs two or more choices, which all differ")
        if self.type != "choice" and self.choices:
            raise ValueError(f'the question {self.name!r} has choices, so its type should be "choice"')
        if self.type != "number" and (self.min, self.max) != (None, None):
            raise ValueError(f'the question {self.name!r} has a min or a max, so its type should be "number"')
        if self.min is not None and self.max is not None and self.min > self.max:
            raise ValueError(f"the question {self.name!r} has a min above its max")
        return self

    @property
    def is_shared(self) -> bool:
        """Whether replies go into the shareable files. What people write may identify them."""
        return self.type != "text" if self.share is None else self.share

    def accepts(self, value: Value) -> bool:
        if value is None:
            return not self.required
        if isinstance(value, str):
            return self.type == "text" and bool(value.strip()) and len(value) <= MAX_CHARACTERS
        if self.type == "choice":
            return isinstance(value, int) and 0 <= value < len(self.choices)
        too_low, too_high = (
            self.min is not None and value < self.min,
            self.max is not None and value > self.max,
        )
        return self.type == "number" and abs(value) < 1e15 and not too_low and not too_high
