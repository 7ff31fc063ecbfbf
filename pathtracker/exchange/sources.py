"""Finding the files to import, without ever mixing splits or conditions by accident."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from pathtracker.formats.dataset import SPLITS
from pathtracker.support.errors import UserError

_SPLIT = re.compile(r"(?<![a-z])(train|val|test)(?:ing|id|idation)?(?![a-z])")
_SHARD = re.compile(r"(?P<set>.+)-(?P<number>\d{1,6})-of-(?P<total>\d{1,6})(?P<rest>.*)")
_VIDEO_FILE = re.compile(r".*\.(npy|tfrecords?(\.gz)?)|.+-\d+-of-\d+(\.gz)?|(train|val|test)-\d+")
# Folders that divide one dataset by label or by split, such as `1_train`.
_PART_FOLDER = re.compile(r"[01]|([01][_-])?(train|val|test)(ing|id|idation)?")


def split_in(name: str) -> str | None:
    """The split that a file or folder is named after."""
    found = set(_SPLIT.findall(name.lower()))
    return found.pop() if len(found) == 1 else None


def find_files(sources: Sequence[Path], split: str | None, out: Path) -> tuple[list[Path], str | None]:
    """The video files of one split under `sources`, in order, and that split's name where it is known."""
    if split is not None and split not in SPLITS:
        raise UserError(f"--split must be train, val or test, not {split!r}.")
    by_split: dict[str | None, list[Path]] = defaultdict(list)
    for source in sources:
        if not source.exists():
            raise UserError(f"{source} does not exist.")
        for path in _search(source) if source.is_dir() else [source]:
            by_split[split_in(path.name) or _folder_split(path.parent)].append(path)
    names = ", ".join(map(str, sources[:3])) + (", ..." if len(sources) > 3 else "")
    present = " and ".join(sorted(name or "unnamed" for name in by_split))
    if len(by_split) == 1 and (split is None or None in by_split):
        ((found, files),) = by_split.items()
        split = found or split or split_in(out.stem)
    else:
        split = split or split_in(out.stem)
        if split is None:
            raise UserError(f"{names} holds {present} videos, which must not be mixed. Choose with --split.")
        if split not in by_split:
            raise UserError(f"{names} holds no {split} videos, only {present} ones.")
        files = by_split[split]
    # Shards that are named one by one are a deliberate choice; a gap in a folder is a failed download.
    named = set(sources)
    _require_all_shards([path for path in files if path not in named])
    return sorted(set(files), key=_order), split


def _folder_split(folder: Path) -> str | None:
    if folder.name in ("0", "1"):
        folder = folder.parent
    return split_in(folder.name) if _PART_FOLDER.fullmatch(folder.name.lower()) else None


def _visible(folder: Path) -> list[Path]:
    return [path for path in folder.iterdir() if not path.name.startswith(".")]


def _video_files(folder: Path, depth: int = 2) -> list[Path]:
    files = []
    for path in _visible(folder):
        if _VIDEO_FILE.fullmatch(path.name.lower()):
            files.append(path)
        elif depth and _PART_FOLDER.fullmatch(path.name.lower()) and path.is_dir():
            files += _video_files(path, depth - 1)
    return files


def _search(folder: Path) -> list[Path]:
    if files := _video_files(folder):
        return files
    entries = sorted(_visible(folder))
    if inner := [str(path) for path in entries if path.is_dir() and _video_files(path)]:
        raise UserError(
            f"{folder} holds folders of videos. Import them one at a time: {', '.join(inner[:8])}"
        )
    seen = f" It holds: {', '.join(path.name for path in entries[:5])}" if entries else ""
    raise UserError(
        f"{folder} holds no .npy videos and no TFRecord shards such as test-00000-of-00002.{seen}"
    )


def _require_all_shards(files: Sequence[Path]) -> None:
    present = {path: match for path in files if (match := _SHARD.fullmatch(path.name))}
    sets: dict[tuple[Path, str, str, str], set[int]] = defaultdict(set)
    for path, match in present.items():
        sets[path.parent, match["set"], match["total"], match["rest"]].add(int(match["number"]))
    for (folder, name, total, rest), numbers in sets.items():
        first = 1 if int(total) in numbers else 0
        if missing := sorted(set(range(first, first + int(total))) - numbers):
            example = folder / f"{name}-{missing[0]:0{len(total)}}-of-{total}{rest}"
            raise UserError(
                f"{example} is missing ({len(missing)} of {int(total)} shards are). "
                "To import only some shards, name them instead of their folder."
            )


def _order(path: Path) -> tuple[list[int], str]:
    """By the numbers in the name, last first: by sample and then by label, so that the labels alternate."""
    return [int(number) for number in re.findall(r"[0-9]+", path.name)[::-1]], str(path)
