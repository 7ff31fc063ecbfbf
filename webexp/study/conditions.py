"""Which test files a new study gets: generated ones or the user's own, and their order in a staircase."""

import itertools
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from pathtracker.formats.conditions import distinct_datasets
from pathtracker.formats.dataset import Dataset, open_dataset, resolve
from pathtracker.info import verify
from pathtracker.stimuli.designs import design_names
from pathtracker.stimuli.designs.reversible import SAFE_FRAMES, SAFE_LENGTH, is_short
from pathtracker.stimuli.settings import Settings, combinations
from pathtracker.support.checks import only_given
from pathtracker.support.errors import UserError
from pathtracker.support.files import PathLike
from webexp.study.presets import Preset

_FASTEST, _SPEED_LEVELS = 4, 7


@dataclass(frozen=True)
class TestFile:
    name: str
    settings: Settings  # for the user's own file, the nearest that the generator has
    copy_of: Path | None = None


def generated_files(plan: Preset, seed: int, given: Mapping[str, Sequence[Any]]) -> list[TestFile]:
    """A file for each combination of the settings that are `given`, with the preset's for the others."""
    reversible, frames = plan.design.lower() == "reversible", plan.frames
    if plan.staircase == "speed" and reversible:
        frames = (SAFE_LENGTH,)  # so that it can start at speed 1
    elif reversible:
        frames = (Settings.frames,)  # At a preset's 32 frames, glimpses of the ends answer it.
    values: dict[str, Sequence[Any]] = {"frames": frames, "distractors": plan.distractors, **given}
    if plan.staircase == "encounters":
        values.setdefault("encounters", range(max(values.get("targets", [1])) - 1, 9))
    if plan.staircase == "speed":
        slowest = min(max(1, SAFE_LENGTH / max(min(values["frames"]), 1)), 2) if reversible else 1
        # Equal ratios, rounded up to steps of 0.05.
        steps = np.ceil(20 * np.geomspace(slowest, _FASTEST, _SPEED_LEVELS) - 1e-9) / 20
        values.setdefault("speed", steps.tolist())
    conditions = combinations({"design": [plan.design], "seed": [seed], **values})
    for settings in conditions:
        if plan.staircase and reversible and is_short(settings):
            raise UserError(
                f"In a staircase, reversible videos need {SAFE_FRAMES} frames or more, and frames × speed of "
                f"{SAFE_LENGTH} or more, not {settings.frames} × {settings.speed:g}. Shorter ones can be "
                "answered without tracking, which would move the threshold. Give more --frames."
            )
    return [TestFile(f"test-{settings.condition}.h5", settings) for settings in conditions]


def as_ladders(tests: list[TestFile], factor: str) -> tuple[list[TestFile], list[float]]:
    """The files from easy to hard, for each combination of the other settings in turn; and the levels."""
    ladders: dict[str, dict[float, TestFile]] = {}
    for test in tests:
        others = test.settings.stored()
        if (level := others.pop(factor, None)) is None:
            raise UserError(f"{test.copy_of} has no fixed number of {factor}, so it is no level.")
        if ladders.setdefault(repr(others), {}).setdefault(level, test) is not test:
            raise UserError(f"{test.copy_of} and another file are both the level {factor} = {level:g}.")
    levels = sorted({level for ladder in ladders.values() for level in ladder})
    if len(levels) < 3 or any(len(ladder) < len(levels) for ladder in ladders.values()):
        raise UserError(
            f"A staircase needs three or more values of {factor}, each with every one of the other "
            f"settings. Repeat --{factor}, or leave it out for the usual levels."
        )
    return [ladder[level] for ladder in ladders.values() for level in levels], levels


def own_files(data: Sequence[PathLike], seed: int, folder: Path) -> list[TestFile]:
    tests: list[TestFile] = []
    for path in (path for source in data for path in resolve(source)):
        with open_dataset(path) as own:
            settings = _nearest_settings(own, seed)
            stem = f"test-{own.condition}"
            verify(own)  # People's answers are stored by id, so each must be the right one.
        names = itertools.chain([f"{stem}.h5"], (f"{stem}-{number}.h5" for number in itertools.count(2)))
        if path.resolve().parent == (folder / "stimuli").resolve() and path.name.startswith("test"):
            names = itertools.chain([path.name], names)  # It is in its place already.
        name = next(name for name in names if name not in [test.name for test in tests])
        tests.append(TestFile(name, settings, path))
    _refuse_overlap([test.copy_of for test in tests if test.copy_of])
    return tests


def _refuse_overlap(paths: list[Path]) -> None:
    """Now, and not in `evaluate` once people have answered. One condition would lose the shared videos."""
    with ExitStack() as stack:
        datasets = [stack.enter_context(open_dataset(path)) for path in paths]
        try:
            distinct_datasets(datasets)
        except UserError as error:
            raise UserError(f"{error} For one study, draw each from videos of another --seed.") from None


def _nearest_settings(own: Dataset, seed: int) -> Settings:
    """For practice and catch videos that look like the user's own."""
    if own.design in design_names():
        design = str(own.design)
    else:
        design = "reversible" if own.targets > 1 else Settings.design
    known = only_given(distractors=own.distractors, speed=own.speed)
    try:
        return Settings(frames=own.frames, design=design, seed=seed, **known, **own.factors)
    except UserError as error:
        raise UserError(f"No practice videos can be made to match {own.path}. {error}") from None
