"""A generated folder: `train.h5`, `val.h5` and `test.h5`, all of the same settings."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from pathtracker.formats.dataset import SPLITS, Dataset
from pathtracker.formats.writer import is_generated, write_generated
from pathtracker.stimuli.generator import MAX_VIDEOS
from pathtracker.stimuli.settings import Settings
from pathtracker.support.checks import whole_number
from pathtracker.support.errors import UserError
from pathtracker.support.files import PathLike, refuse_other_kind, refuse_overwrite
from pathtracker.support.progress import Advance, no_progress
from pathtracker.support.staging import staged


def write_splits(
    folder: PathLike,
    settings: Settings,
    train: int = 20_000,
    val: int = 2_000,
    test: int = 5_000,
    overwrite: bool = False,
    advance: Advance = no_progress,
) -> dict[str, Path]:
    """Generate the splits whose size is not 0, all or nothing, and return their files."""
    counts = split_sizes(train, val, test)
    with staged(folder) as stage:
        check_folder(folder, settings, counts, overwrite)
        write_generated(split_paths(stage.path, counts), settings, counts, advance)
    return split_paths(folder, counts)


def split_sizes(train: int, val: int, test: int) -> dict[str, int]:
    """The size of each split that is to be written."""
    sizes = zip(SPLITS, (train, val, test), strict=True)
    counts = {split: size for split, size in sizes if whole_number(split, size, 0, MAX_VIDEOS)}
    if not counts:
        raise UserError("All three splits have size 0, so there is nothing to generate.")
    return counts


def split_paths(folder: PathLike, splits: Iterable[str]) -> dict[str, Path]:
    return {split: Path(folder, f"{split}.h5") for split in splits}


def check_folder(folder: PathLike, settings: Settings, counts: Mapping[str, int], overwrite: bool) -> None:
    """Stop unless the splits in `counts` may be written, and the folder's other splits go with them."""
    if Path(folder).is_file() or Path(folder).suffix == ".h5":
        raise UserError(f"{folder} names a file; the splits need a folder.")
    for split, path in split_paths(folder, SPLITS).items():
        if split in counts:
            refuse_other_kind(path, "a generated dataset", is_generated)
            refuse_overwrite(path, overwrite)
        elif path.exists():
            with Dataset(path) as kept:
                if kept.settings != settings:
                    theirs = kept.settings.name if kept.settings else "videos that were not generated"
                    raise UserError(
                        f"{path} holds {theirs}, and would pass for a split of {settings.name}. "
                        "Choose another folder, or move that file away."
                    )
