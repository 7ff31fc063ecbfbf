"""Making a new study: its settings, its texts and its stimuli."""

import math
import secrets
import shutil
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from pathtracker.formats.writer import write_dataset
from pathtracker.support.checks import only_given, whole_number
from pathtracker.support.errors import UserError
from pathtracker.support.files import PathLike
from pathtracker.support.progress import Advance, no_progress, part_of
from pathtracker.support.staging import staged
from pathtracker.support.toml import read_config
from webexp.study.conditions import TestFile, as_ladders, generated_files, own_files
from webexp.study.config import FORMAT_VERSION, Config, Group, Response
from webexp.study.folder import Study
from webexp.study.keys import key_code
from webexp.study.practice import write_practice_and_catch
from webexp.study.presets import Preset, find_preset
from webexp.study.replacing import earlier_stimuli, refuse_replacing, refuse_users_file, unused_backup_name
from webexp.study.starter_files import TITLES, find_language, render_starter, starter_texts
from webexp.study.stimuli import Stimuli, sources

SPARE = 0.5  # when no video is shown twice, drop-outs use some up
MAX_VIDEOS = 1_000_000
FIRST_FRAME_MS, MS_PER_FURTHER_TARGET = 1000, 500  # to find one's dots before they move


def init_study(
    folder: PathLike,
    preset: str = "pilot",
    *,
    seed: int | None = None,
    people: int | None = None,
    trials: int | None = None,
    viewers: int | str | None = None,
    design: str | None = None,
    distractors: Sequence[int] | None = None,
    frames: Sequence[int] | None = None,
    speed: Sequence[float] | None = None,
    encounters: Sequence[int] | None = None,
    targets: Sequence[int] | None = None,
    occluders: Sequence[int] | None = None,
    appearance: Sequence[str] | None = None,
    mix_frames: bool = False,
    staircase: str | None = None,
    language: str = "en",
    keys: Sequence[str] | None = None,
    counterbalance: bool = False,
    confidence: int = 0,
    data: Sequence[PathLike] = (),
    recruiter: str = "lab",
    overwrite: bool = False,
    advance: Advance = no_progress,
) -> Study:
    """Write a study into `folder`. Arguments that are not None replace the preset's values.

    Each length becomes a group, unless `mix_frames` is set, and a group's people see every combination of
    the other settings. With `data`, the test videos are copies of those datasets. `keys` are those for no
    and for yes, and `confidence` is the number of levels on its scale.
    """
    folder, language = Path(folder), find_language(language)
    given = only_given(
        frames=frames or None,
        distractors=distractors or None,
        speed=speed,
        encounters=encounters,
        targets=targets,
        occluders=occluders,
        appearance=appearance,
    )
    if data and (design or given):
        raise UserError("Your own datasets bring their design and settings; leave those options out.")
    asked = only_given(people=people, trials=trials, viewers=viewers, design=design)
    plan = _plan(find_preset(preset), staircase, asked)
    seed = secrets.randbelow(10**9) if seed is None else seed
    tests = own_files(data, seed, folder) or generated_files(plan, seed, given)
    tests, levels = as_ladders(tests, plan.staircase) if plan.staircase else (tests, [])
    texts = starter_texts(folder, [test.settings for test in tests], language)
    texts["study.toml"] = _starter_settings(
        tests,
        plan=plan,
        groups=_groups(tests, plan, mix_frames),
        levels=levels,
        seed=seed,
        recruiter=recruiter.lower(),
        language=language,
        title=TITLES[language],
        response=_response(keys),
        counterbalance=counterbalance,
        confidence=confidence,
    )
    with staged(folder) as stage:
        refuse_replacing(folder, overwrite)
        stage.outdated += earlier_stimuli(
            folder, [test.name for test in tests], [test.copy_of for test in tests if test.copy_of]
        )
        for name, text in texts.items():
            (stage.path / name).parent.mkdir(exist_ok=True)
            (stage.path / name).write_text(text, encoding="utf-8")
        try:
            new = Study(stage.path, read_config(stage.path / "study.toml", Config, FORMAT_VERSION))
        except UserError as error:
            raise UserError(str(error).removeprefix(f"{stage.path / 'study.toml'}: ")) from None
        _write_stimuli(new, {test.name: test for test in tests}, advance)
        Stimuli(new).close()  # which checks that the user's own files are large enough
        for path in new.stimuli.iterdir():
            refuse_users_file(folder / "stimuli" / path.name, path)
        stage.outdated += folder.glob("private/simulated.sqlite*")
        if (folder / "study.toml").exists():
            shutil.copyfile(folder / "study.toml", stage.path / unused_backup_name(folder))
    return Study(folder, new.config)


def _plan(preset: Preset, staircase: str | None, asked: dict[str, Any]) -> Preset:
    plan = replace(preset, **asked)
    if staircase is not None:
        if staircase.lower() not in ("speed", "encounters"):
            raise UserError(f"A staircase varies speed or encounters, not {staircase!r}.")
        plan = replace(plan, staircase=staircase.lower())
    if plan.staircase and asked.get("viewers", "all") != "all":
        raise UserError("In a staircase, people's answers decide who sees a video; leave --viewers out.")
    return replace(plan, viewers="all") if plan.staircase else plan


def _groups(tests: list[TestFile], plan: Preset, mix_frames: bool) -> list[Group]:
    members: dict[str, list[str]] = {}
    for test in tests:
        members.setdefault("mixed" if mix_frames else str(test.settings.frames), []).append(test.name)
    people = whole_number("people", plan.people, len(members), 100_000)
    return [
        Group(
            name=f"{length}-frames",
            people=len(range(number, people, len(members))),
            test=names,
            practice="practice.h5" if mix_frames else f"practice-{length}f.h5",
            catch="catch.h5" if mix_frames else f"catch-{length}f.h5",
        )
        for number, (length, names) in enumerate(members.items())
    ]


def _response(keys: Sequence[str] | None) -> Response:
    if keys is None:
        return Response()
    if len(keys) != 2:
        raise UserError("Give two keys, the one for no and then the one for yes, as in --keys F J.")
    try:
        no_key, yes_key = map(key_code, keys)
    except ValueError as error:
        raise UserError(str(error)) from None
    return Response.model_construct(no_key=no_key, yes_key=yes_key)  # It is checked with the whole file.


def _starter_settings(tests: list[TestFile], **values: Any) -> str:
    # Hexadecimal has no O or I to misread, and the letter keeps a spreadsheet from seeing a number.
    codes = [f"C{secrets.token_hex(4).upper()[1:]}" for _ in range(3)]
    further_targets = max(test.settings.targets for test in tests) - 1
    first_frame_ms = FIRST_FRAME_MS + MS_PER_FURTHER_TARGET * further_targets
    return render_starter("study.toml", codes=codes, first_frame_ms=first_frame_ms, **values)


def _write_stimuli(study: Study, tests: dict[str, TestFile], advance: Advance) -> None:
    counts = _test_counts(study.config)
    if (total := sum(count for name, count in counts.items() if not tests[name].copy_of)) > MAX_VIDEOS:
        raise UserError(f"This design needs {total:,} videos; a study holds at most {MAX_VIDEOS:,}.")
    study.stimuli.mkdir()
    for name, test in tests.items():
        if test.copy_of:
            shutil.copyfile(test.copy_of, study.stimuli / name)
        else:
            share = part_of(advance, counts[name] / total)
            write_dataset(study.stimuli / name, test.settings, counts[name], "study-test", advance=share)
    for group in study.config.groups:
        conditions = [tests[name].settings for name in group.test]
        if study.config.staircase.factor:  # Practice is at the level at which the staircase starts.
            conditions = [tests[ladder[0]].settings for ladder in study.config.ladders(group)]
        write_practice_and_catch(study.stimuli / group.practice, study.stimuli / group.catch, conditions)


def _test_counts(config: Config) -> dict[str, int]:
    return {
        source.file: 2
        * (source.pool or source.needed + max(math.ceil(SPARE * source.needed), 5 * source.each))
        for group in config.groups
        for source in sources(config, group)
        if source.phase == "test"
    }
