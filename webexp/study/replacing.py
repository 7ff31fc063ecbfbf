"""Making a study again in its folder, without losing anything that people answered or the user made."""

import filecmp
import itertools
from collections.abc import Collection
from pathlib import Path

from pathtracker.formats.dataset import Dataset, is_dataset
from pathtracker.support.errors import UserError
from pathtracker.support.files import refuse_overwrite
from webexp.study.database import snapshot
from webexp.study.folder import refuse_lost_database
from webexp.study.lock import is_locked


def refuse_replacing(folder: Path, overwrite: bool) -> None:
    refuse_lost_database(folder)
    if (answers := folder / "private" / "people.sqlite").exists():
        with snapshot(answers) as db:
            if is_locked(db):
                raise UserError(
                    f"{folder} holds people's answers, and is never replaced. Choose another folder."
                )
    refuse_overwrite(folder, overwrite)
    if not (folder / "study.toml").exists() and any(
        (folder / name).exists() for name in ("stimuli", "texts")
    ):
        raise UserError(f"{folder} is not a study, and has its own stimuli or texts. Choose another folder.")


def _was_generated_for_a_study(path: Path) -> bool:
    if not is_dataset(path):
        return False
    with Dataset(path) as dataset:
        return dataset.split == "study-catch" or (
            str(dataset.split).startswith("study-") and "seed" in dataset.attrs
        )


def earlier_stimuli(folder: Path, test_names: Collection[str], data: Collection[Path]) -> list[Path]:
    """The files that an earlier `init` generated. Any other may be the user's only copy, and stays."""
    inputs = [path.resolve() for path in data]
    earlier = []
    for path in sorted(folder.glob("stimuli/*.h5")):
        if _was_generated_for_a_study(path) and path.resolve() not in inputs:
            earlier.append(path)
        elif path.name.startswith("test") and path.name not in test_names:
            raise UserError(
                f"{path} is yours, so it is never removed, and it would pass for a test file of the new "
                "study. Pass it as --data, move it away, or choose another folder."
            )
    return earlier


def refuse_users_file(path: Path, new: Path) -> None:
    if path.exists() and not _was_generated_for_a_study(path) and not filecmp.cmp(path, new, shallow=False):
        raise UserError(f"{path} is yours, so it is never replaced. Move it away, or choose another folder.")


def unused_backup_name(folder: Path) -> str:
    """The settings that are replaced may hold the user's edits, such as a recruiter's codes."""
    names = (f"study.toml.{number}.old" for number in itertools.count(1))
    return next(name for name in names if not (folder / name).exists())
