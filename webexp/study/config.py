"""What `study.toml` may say."""

from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from pathtracker.support.toml import Section
from webexp.study.keys import key_code
from webexp.study.questions import Question
from webexp.study.typed import any_case, language_tag

FORMAT_VERSION = 1

TrialFlag = Literal[
    "hidden",
    "unfocused",
    "seen_twice",
    "too_fast",
    "bad_timing",
    "automation",
    "resumed",
    "late",
    "reused",
    "restored",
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
    "restored",
]
Platform = Literal["lab", "prolific", "sona", "generic"]

Share = Annotated[float, Field(ge=0, le=1)]
Milliseconds = Annotated[int, Field(ge=0, le=60_000)]
Code = Annotated[str, Field(pattern=r"^[\w-]{1,64}$")]
Key = Annotated[str, BeforeValidator(key_code)]


class Group(Section):
    name: str = Field(min_length=1)
    people: int = Field(ge=1, le=100_000)
    test: list[str] = Field(min_length=1)
    practice: str = ""
    catch: str = ""


class Test(Section):
    trials: int = Field(ge=2, le=2000)
    viewers_per_video: Annotated[int | str, any_case] = 1
    rest_every: int = Field(default=10, ge=0)
    show_score: bool = False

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
    show_path: bool = False

    @model_validator(mode="after")
    def _reachable(self) -> Self:
        if self.min_correct > self.trials:
            raise ValueError(
                f"practice.min_correct is {self.min_correct}, but a round has only {self.trials} trials"
            )
        return self


class Catch(Section):
    trials: int = Field(default=0, ge=0, le=200, multiple_of=2)


class Response(Section):
    no_key: Key = "ArrowLeft"
    yes_key: Key = "ArrowRight"
    counterbalance: bool = False
    confidence_levels: int = Field(default=0, ge=0, le=9)

    @model_validator(mode="after")
    def _can_be_answered(self) -> Self:
        if self.no_key == self.yes_key:
            raise ValueError(f"the keys for no and for yes must differ; both are {self.no_key}")
        if self.confidence_levels == 1:
            raise ValueError("response.confidence_levels is 1. It should be from 2 to 9, or 0 not to ask.")
        return self


class Staircase(Section):
    factor: Annotated[Literal["", "speed", "encounters"], any_case] = ""
    levels: list[float] = []
    harder_after: int = Field(default=3, ge=2, le=6)

    @model_validator(mode="after")
    def _has_levels(self) -> Self:
        if self.factor and (len(self.levels) < 3 or self.levels != sorted(set(self.levels))):
            raise ValueError(f"staircase.levels should be three or more rising values of {self.factor}")
        return self


class Playback(Section):
    frame_rate: float = Field(default=15, ge=1, le=60)
    blank_ms: Milliseconds = 400
    first_frame_ms: Milliseconds = 1000
    last_frame_ms: Milliseconds = 500


class Exclusion(Section):
    participants: list[Annotated[PersonFlag, any_case]] = ["unfinished"]
    trials: list[Annotated[TrialFlag, any_case]] = []
    min_catch_accuracy: Share = 0.75
    min_accuracy: Share = 0.55
    min_rt_ms: Milliseconds = 100
    max_too_fast: Share = 0.25
    max_dropped_frames: int = Field(default=2, ge=0)


class Recruitment(Section):
    platform: Annotated[Platform, any_case] = "lab"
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
    language: Annotated[str, AfterValidator(language_tag)] = "en"
    contact: str = Field(default="", max_length=300)
    seed: int = Field(ge=0)
    groups: list[Group] = Field(min_length=1)
    test: Test
    practice: Practice = Practice()
    catch: Catch = Catch()
    response: Response = Response()
    staircase: Staircase = Staircase()
    playback: Playback = Playback()
    exclusion: Exclusion = Exclusion()
    recruitment: Recruitment
    questions: list[Question] = Field(default=[], max_length=100)

    @model_validator(mode="after")
    def _groups_are_complete(self) -> Self:
        names = [group.name for group in self.groups]
        files = [file for group in self.groups for file in group.test]
        questions = [question.name for question in self.questions]
        for what, values in (("group name", names), ("test file", files), ("question name", questions)):
            if twice := [value for value in values if values.count(value) > 1]:
                raise ValueError(f"the {what} {twice[0]!r} is used twice")
        for group in self.groups:
            if self.staircase.factor and len(group.test) % len(self.staircase.levels):
                raise ValueError(f"group {group.name!r} needs a test file for each of staircase.levels")
            if self.test.trials % (cells := 2 * len(self.ladders(group))):
                kind = "staircases" if self.staircase.factor else "test files"
                raise ValueError(
                    f"test.trials must be a multiple of {cells}, so that each person in group {group.name!r} "
                    f"gets equally many yes and no videos from each of its {cells // 2} {kind}"
                )
            for phase, needed in (("practice", self.practice.trials), ("catch", self.catch.trials)):
                if needed and not getattr(group, phase):
                    raise ValueError(f"group {group.name!r} needs a {phase} file, or set {phase}.trials = 0")
        if self.staircase.factor and self.test.viewers_per_video != "all":
            raise ValueError('with a staircase, test.viewers_per_video must be "all"')
        return self

    def ladders(self, group: Group) -> list[list[str]]:
        """The files of each of a group's staircases, from easy to hard. Without one, each stands alone."""
        size = len(self.staircase.levels) if self.staircase.factor else 1
        return [group.test[first : first + size] for first in range(0, len(group.test), size)]

    def locked_settings(self) -> dict[str, Any]:
        """The settings that shape what a person sees, by dotted name. They lock once there is data."""
        flat: dict[str, Any] = {"seed": self.seed, "groups": [group.name for group in self.groups]}
        for prefix, section in self._locked_sections().items():
            for key, value in section.model_dump(exclude={"people"}).items():
                flat[f"{prefix}.{key}"] = value
        # A question's wording is one of the texts, and may be mended like them.
        flat["questions"] = [question.model_dump(exclude={"text", "share"}) for question in self.questions]
        return flat

    def locked_defaults(self) -> dict[str, Any]:
        """What a study that began before a key existed has used. A new key's default must be that."""
        return {"questions": []} | {
            f"{prefix}.{key}": field.get_default(call_default_factory=True)
            for prefix, section in self._locked_sections().items()
            for key, field in type(section).model_fields.items()
            if not field.is_required()
        }

    def _locked_sections(self) -> dict[str, Section]:
        names = ("test", "practice", "catch", "response", "staircase", "playback")
        sections: dict[str, Section] = {name: getattr(self, name) for name in names}
        return sections | {f"groups.{group.name}": group for group in self.groups}
