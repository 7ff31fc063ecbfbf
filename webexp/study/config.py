"""What `study.toml` may say."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from pathtracker.support.toml import Section

FORMAT_VERSION = 1

TrialFlag = Literal[
    "hidden", "unfocused", "seen_twice", "too_fast", "bad_timing", "automation", "resumed", "late", "reused"
]
PersonFlag = Literal[
    "unfinished",
    "failed_practice",
    "failed_catch",
    "low_accuracy",
    "too_fast",
    "automation",
    "resumed",
    "late",
]
Platform = Literal["lab", "prolific", "sona", "generic"]

_lower = BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)
Share = Annotated[float, Field(ge=0, le=1)]
Milliseconds = Annotated[int, Field(ge=0, le=60_000)]
Code = Annotated[str, Field(pattern=r"^[\w-]{1,64}$")]


class Group(Section):
    name: str = Field(min_length=1)
    people: int = Field(ge=1, le=100_000)
    test: list[str] = Field(min_length=1)
    practice: str = ""
    catch: str = ""


class Test(Section):
    trials: int = Field(ge=2, le=2000)
    viewers_per_video: Annotated[int | str, _lower] = 1
    rest_every: int = Field(default=10, ge=0)

    @model_validator(mode="after")
    def _has_viewers(self) -> Self:
        viewers = self.viewers_per_video
        if viewers != "all" and (isinstance(viewers, str) or viewers < 1):
            raise ValueError(f'test.viewers_per_video is {viewers!r}. It should be 1 or more, or "all".')
        return self


class Practice(Section):
    trials: int = Field(default=8, ge=0, le=200, multiple_of=2)
    min_correct: int = Field(default=0, ge=0)
    rounds: int = Field(default=1, ge=1, le=10)

    @model_validator(mode="after")
    def _reachable(self) -> Self:
        if self.min_correct > self.trials:
            raise ValueError(
                f"practice.min_correct is {self.min_correct}, but a round has only {self.trials} trials"
            )
        return self


class Catch(Section):
    trials: int = Field(default=0, ge=0, le=200, multiple_of=2)


class Playback(Section):
    frame_rate: float = Field(default=15, ge=1, le=60)
    blank_ms: Milliseconds = 400
    first_frame_ms: Milliseconds = 1000
    last_frame_ms: Milliseconds = 500


class Exclusion(Section):
    participants: list[Annotated[PersonFlag, _lower]] = ["unfinished"]
    trials: list[Annotated[TrialFlag, _lower]] = []
    min_catch_accuracy: Share = 0.75
    min_accuracy: Share = 0.55
    min_rt_ms: Milliseconds = 100
    max_too_fast: Share = 0.25
    max_dropped_frames: int = Field(default=2, ge=0)


class Recruitment(Section):
    platform: Annotated[Platform, _lower] = "lab"
    public_url: str = ""
    timeout_minutes: float = Field(default=30, gt=0)
    id_parameter: Code = "id"
    return_url: str = ""
    completion_code: Code
    no_consent_code: Code
    incompatible_code: Code


class Config(Section):
    format_version: Literal[1]
    title: str = Field(min_length=1)
    seed: int = Field(ge=0)
    groups: list[Group] = Field(min_length=1)
    test: Test
    practice: Practice = Practice()
    catch: Catch = Catch()
    playback: Playback = Playback()
    exclusion: Exclusion = Exclusion()
    recruitment: Recruitment

    @model_validator(mode="after")
    def _groups_are_complete(self) -> Self:
        names = [group.name for group in self.groups]
        files = [file for group in self.groups for file in group.test]
        for what, values in (("group name", names), ("test file", files)):
            if twice := [value for value in values if values.count(value) > 1]:
                raise ValueError(f"the {what} {twice[0]!r} is used twice")
        for group in self.groups:
            if self.test.trials % (cells := 2 * len(group.test)):
                raise ValueError(
                    f"test.trials must be a multiple of {cells}, so that each person in group {group.name!r} "
                    f"gets equally many yes and no videos from each of its {len(group.test)} test files"
                )
            for phase, needed in (("practice", self.practice.trials), ("catch", self.catch.trials)):
                if needed and not getattr(group, phase):
                    raise ValueError(f"group {group.name!r} needs a {phase} file, or set {phase}.trials = 0")
        return self

    def locked_settings(self) -> dict[str, Any]:
        """The settings that shape what a person sees, by dotted name. They lock once there is data."""
        flat: dict[str, Any] = {"seed": self.seed, "groups": [group.name for group in self.groups]}
        for prefix, section in self._locked_sections().items():
            for key, value in section.model_dump(exclude={"people"}).items():
                flat[f"{prefix}.{key}"] = value
        return flat

    def locked_defaults(self) -> dict[str, Any]:
        """What a study that began before a key existed has used. A new key's default must be that."""
        return {
            f"{prefix}.{key}": field.get_default(call_default_factory=True)
            for prefix, section in self._locked_sections().items()
            for key, field in type(section).model_fields.items()
            if not field.is_required()
        }

    def _locked_sections(self) -> dict[str, Section]:
        sections: dict[str, Section] = {
            name: getattr(self, name) for name in ("test", "practice", "catch", "playback")
        }
        return sections | {f"groups.{group.name}": group for group in self.groups}
