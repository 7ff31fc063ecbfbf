"""What a sweep's TOML file may say."""

from typing import Annotated, Any, Literal, TypeVar

from pydantic import BeforeValidator, Field, field_validator

from pathtracker.support.toml import Section

FORMAT_VERSION = 1

T = TypeVar("T")
OneOrMore = Annotated[
    list[T], Field(min_length=1), BeforeValidator(lambda value: value if isinstance(value, list) else [value])
]
_lower = BeforeValidator(lambda value: value.lower() if isinstance(value, str) else value)


class Condition(Section):
    """Videos for the sweep to generate. A test condition takes what it leaves out from its training one."""

    design: str | None = None
    distractors: int | None = None
    frames: int | None = None
    speed: float | None = None
    seed: int | None = None
    encounters: int | None = None
    targets: int | None = None
    occluders: int | None = None
    appearance: str | None = None


class Data(Section):
    """One training set, and the test sets of the models that are trained on it."""

    train: str | Condition
    test: OneOrMore[str | Condition] | None = None


class Counts(Section):
    """The sizes of the splits that the sweep generates."""

    train: int = Field(default=20_000, ge=1)
    val: int = Field(default=2_000, ge=1)
    test: int = Field(default=5_000, ge=1)


class Config(Section):
    """The whole file."""

    format_version: int = FORMAT_VERSION
    models: OneOrMore[str]
    channels: OneOrMore[int] | None = None
    kernel: OneOrMore[int] | None = None
    learning_rates: OneOrMore[float] | None = None
    seeds: OneOrMore[int] = [0]
    recipe: OneOrMore[str] | None = None
    steps: int | None = None
    minutes: float | None = None
    batch_size: int | None = None
    pick: Annotated[Literal["rate", "run"], _lower] = "rate"
    notes: list[str] = []
    data: OneOrMore[Data]
    videos: Counts = Counts()
    slurm: dict[str, Any] | None = None

    @field_validator("data", mode="before")
    @classmethod
    def _folders_alone(cls, data: object) -> object:
        entries = data if isinstance(data, list) else [data]
        return [{"train": entry} if isinstance(entry, str) else entry for entry in entries]
