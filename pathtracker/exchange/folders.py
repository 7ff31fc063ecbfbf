"""A folder of test sets under names of their own, such as a benchmark's videos."""

from pathlib import Path

from pathtracker.formats.dataset import SPLITS, Dataset, resolve
from pathtracker.support.files import PathLike


def resolve_sets(data: PathLike, split: str = "test") -> list[Path]:
    """Like `resolve`, but a folder without splits, conditions or a study gives all its .h5 files."""
    folder = Path(data)
    files = sorted(folder.glob("[!.]*.h5"))
    is_other_kind = (folder / "study.toml").exists() or any(folder.glob("[!.]*/test.h5"))
    if split == "test" and files and not is_other_kind and not any(map(_is_split, files)):
        return files
    return resolve(data, split)


def _is_split(path: Path) -> bool:
    """Training videos under another name must not slip into a test."""
    if path.stem in SPLITS:
        return True
    with Dataset(path) as dataset:
        return dataset.split in ("train", "val")
