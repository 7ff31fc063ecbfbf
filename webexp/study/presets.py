"""The settings that a new study starts from."""

from dataclasses import dataclass

from pathtracker.support.errors import UserError


@dataclass(frozen=True)
class Preset:
    purpose: str
    design: str
    distractors: tuple[int, ...]  # within people
    frames: tuple[int, ...]  # between people
    people: int
    trials: int
    viewers: int | str
    practice_trials: int = 8
    practice_min_correct: int = 0
    practice_rounds: int = 1
    catch_trials: int = 0
    rest_every: int = 10
    exclude_people: tuple[str, ...] = ("unfinished",)
    exclude_trials: tuple[str, ...] = ()
    staircase: str = ""  # the factor that it varies


PRESETS = {
    "paper": Preset(
        "The experiment of Linsley et al. (2021): accuracy by condition, with no video shown twice.",
        design="original",
        distractors=(1, 15, 26),
        frames=(32, 64),
        people=180,
        trials=72,
        viewers=1,
    ),
    "agreement": Preset(
        "Shared sets of videos, to compare people with models and with each other video by video.",
        design="balanced",
        distractors=(14,),
        frames=(64,),
        people=70,
        trials=72,
        viewers=10,
        practice_min_correct=6,
        practice_rounds=2,
        catch_trials=4,
        exclude_people=("unfinished", "failed_catch"),
        exclude_trials=("seen_twice",),
    ),
    "threshold": Preset(
        "A staircase finds how hard the videos can get before each person loses the dot.",
        design="reversible",
        distractors=(14,),
        frames=(128,),
        people=20,
        trials=84,
        viewers="all",
        practice_min_correct=6,
        practice_rounds=2,
        catch_trials=4,
        rest_every=11,
        exclude_people=("unfinished", "failed_catch"),
        exclude_trials=("seen_twice",),
        staircase="speed",
    ),
    "pilot": Preset(
        "Three minutes, with the same videos for everyone, to try things out.",
        design="balanced",
        distractors=(14,),
        frames=(32,),
        people=20,
        trials=32,
        viewers="all",
        practice_trials=4,
        rest_every=16,
    ),
}


def find_preset(name: str) -> Preset:
    if name.lower() not in PRESETS:
        raise UserError(f"There is no preset {name!r}. Choose from: {', '.join(PRESETS)}.")
    return PRESETS[name.lower()]
