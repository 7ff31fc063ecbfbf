"""Making a new study: its settings, its texts and its stimuli."""

import itertools
import math
import secrets
import shutil
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

from pathtracker.formats.conditions import distinct_datasets
from pathtracker.formats.dataset import Dataset, open_dataset, resolve
from pathtracker.formats.writer import write_dataset
from pathtracker.info import verify
from pathtracker.stimuli.designs import design_names
from pathtracker.stimuli.settings import Settings, combinations
from pathtracker.support.checks import only_given, whole_number
from pathtracker.support.errors import UserError
from pathtracker.support.files import PathLike
from pathtracker.support.progress import Advance, no_progress, part_of
from pathtracker.support.staging import staged
from pathtracker.support.toml import read_config
from webexp.study.config import FORMAT_VERSION, Config, Group
from webexp.study.folder import Study
from webexp.study.practice import write_practice_and_catch
from webexp.study.presets import Preset, find_preset
from webexp.study.replacing import earlier_stimuli, refuse_replacing, refuse_users_file, unused_backup_name
from webexp.study.starter_files import render_starter, starter_texts
from webexp.study.stimuli import Stimuli, sources

SPARE = 0.5  # when no video is shown twice, drop-outs use some up
MAX_VIDEOS = 1_000_000
FIRST_FRAME_MS, MS_PER_FURTHER_TARGET = 1000, 500  # to find one's dots before they move


@dataclass(frozen=True)
class _TestFile:
    name: str
    settings: Settings  # for the user's own file, the nearest that the generator has
    copy_of: Path | None = None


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
    data: Sequence[PathLike] = (),
    recruiter: str = "lab",
    overwrite: bool = False,
    advance: Advance = no_progress,
) -> Study:
    """Write a study into `folder`. Arguments that are not None replace the preset's values.

    Each length becomes a group, whose people see every combination of the other settings. With `data`, the
    test videos are copies of those datasets.
    """
    folder = Path(folder)
    varied = only_given(
        speed=speed, encounters=encounters, targets=targets, occluders=occluders, appearance=appearance
    )
    if data and (design or distractors or frames or varied):
        raise UserError("Your own datasets bring their design and settings; leave those options out.")
    asked = only_given(people=people, trials=trials, viewers=viewers, design=design)
    plan = replace(find_preset(preset), **asked)
    if plan.design.lower() == "reversible":  # At a preset's 32 frames, glimpses of the ends answer it.
        plan = replace(plan, frames=(Settings.frames,))
    seed = secrets.randbelow(10**9) if seed is None else seed
    varied = {"frames": frames or plan.frames, "distractors": distractors or plan.distractors, **varied}
    tests = _own_files(data, seed, folder) or [
        _TestFile(f"test-{settings.condition}.h5", settings)
        for settings in combinations({"design": [plan.design], "seed": [seed], **varied})
    ]
    texts = {"study.toml": _starter_settings(plan, tests, seed, recruiter.lower())}
    texts |= starter_texts(folder, [test.settings for test in tests])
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


def _own_files(data: Sequence[PathLike], seed: int, folder: Path) -> list[_TestFile]:
    tests: list[_TestFile] = []
    for path in (path for source in data for path in resolve(source)):
        with open_dataset(path) as own:
            settings = _nearest_settings(own, seed)
            stem = f"test-{own.condition}"
            verify(own)  # People's answers are stored by id, so each must be the right one.
        names = itertools.chain([f"{stem}.h5"], (f"{stem}-{number}.h5" for number in itertools.count(2)))
        if path.resolve().parent == (folder / "stimuli").resolve() and path.name.startswith("test"):
            names = itertools.chain([path.name], names)  # It is in its place already.
        name = next(name for name in names if name not in [test.name for test in tests])
        tests.append(_TestFile(name, settings, path))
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


def _groups(tests: list[_TestFile], plan: Preset) -> list[Group]:
    lengths = list(dict.fromkeys(test.settings.frames for test in tests))
    people = whole_number("people", plan.people, len(lengths), 100_000)
    return [
        Group(
            name=f"{length}-frames",
            people=len(range(number, people, len(lengths))),
            test=[test.name for test in tests if test.settings.frames == length],
            practice=f"practice-{length}f.h5",
            catch=f"catch-{length}f.h5",
        )
        for number, length in enumerate(lengths)
    ]


def _starter_settings(plan: Preset, tests: list[_TestFile], seed: int, recruiter: str) -> str:
    # Hexadecimal has no O or I to misread, and the letter keeps a spreadsheet from seeing a number.
    codes = [f"C{secrets.token_hex(4).upper()[1:]}" for _ in range(3)]
    further_targets = max(test.settings.targets for test in tests) - 1
    return render_starter(
        "study.toml",
        plan=plan,
        groups=_groups(tests, plan),
        seed=seed,
        recruiter=recruiter,
        codes=codes,
        first_frame_ms=FIRST_FRAME_MS + MS_PER_FURTHER_TARGET * further_targets,
    )


def _write_stimuli(study: Study, tests: dict[str, _TestFile], advance: Advance) -> None:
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
        write_practice_and_catch(study.stimuli / group.practice, study.stimuli / group.catch, conditions)


def _test_counts(config: Config) -> dict[str, int]:
    return {
        source.file: 2
        * (source.pool or source.needed + max(math.ceil(SPARE * source.needed), 5 * source.each))
        for group in config.groups
        for source in sources(config, group)
        if source.phase == "test"
    }
