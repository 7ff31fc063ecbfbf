"""Finding the sequences that a path stands for: one, a benchmark's split, or those in a list."""

import os
import re
from collections import Counter
from pathlib import Path

from baselines.mot.text import read_text
from baselines.sot.sequences import Sequence
from pathtracker.support.errors import UserError
from pathtracker.support.files import PathLike
from pathtracker.support.wording import listed

LIST, LASOT_TEST_LIST = "list.txt", "testing_set.txt"
_TRUTH = re.compile(r"groundtruth(?:_rect)?(?:\.(\d+))?\.txt", re.IGNORECASE)
_SPLIT = re.compile(r"(train|val|test)(_\d+)?", re.IGNORECASE)


def find_sequences(path: PathLike) -> list[Sequence]:
    """The sequences of one folder, of a folder of them, or that a text file beside them names."""
    path = Path(path)
    if path.is_file() and path.suffix.lower() == ".txt" and not _TRUTH.fullmatch(path.name):
        found = _listed(path)
    elif not path.is_dir():
        raise UserError(f"{path} is not a folder. Give a sequence's folder, or a folder of them.")
    else:
        found = _search(path, depth=2)  # LaSOT puts each class in a folder.
        _refuse_mixed_lasot(path, found)
    if not found:
        raise UserError(
            f"{path} holds no sequence: a folder with groundtruth.txt or groundtruth_rect.txt, "
            "or TrackingNet's anno/ and frames/."
        )
    name, count = Counter(sequence.name.lower() for sequence in found).most_common(1)[0]
    if count > 1:
        twins = [sequence.truth_file for sequence in found if sequence.name.lower() == name]
        raise UserError(f"{listed(twins)} are of sequences with one name, so their results would collide.")
    return found


def _search(folder: Path, depth: int, by_list: bool = True) -> list[Sequence]:
    if found := _targets(folder) or _trackingnet(folder):
        return found
    if by_list and (folder / LIST).is_file():
        return _listed(folder / LIST)
    if not depth:
        return []
    children = sorted(
        child for child in folder.iterdir() if child.is_dir() and not child.name.startswith(".")
    )
    inside = {child: _search(child, depth - 1) for child in children}
    splits = [child for child in children if inside[child] and _SPLIT.fullmatch(child.name)]
    if len({child.name.lower().split("_")[0] for child in splits}) > 1:
        raise UserError(f"{folder} holds several splits. Give one of {listed(splits)}.")
    return [sequence for found in inside.values() for sequence in found]


def _whole(folder: Path) -> Path:
    """A path whose name and parents can be read, also if it was given as `.`."""
    return Path(os.path.abspath(folder))  # noqa: PTH100 (a link keeps its own name)


def _targets(folder: Path) -> list[Sequence]:
    """A folder's own sequence, or one for each target: OTB's Jogging.1 and Jogging.2."""
    matches = filter(None, map(_TRUTH.fullmatch, sorted(os.listdir(folder))))  # noqa: PTH208
    files = {folder / match[0]: match[1] for match in matches}
    if len(files) > 1:  # Human4's first file is empty.
        files = {file: number for file, number in files.items() if read_text(file).strip()}
    name = _whole(folder).name
    return [
        Sequence(f"{name}.{number}" if number and len(files) > 1 else name, folder, file)
        for file, number in files.items()
    ]


def _trackingnet(folder: Path) -> list[Sequence]:
    """The sequences of a chunk such as TEST, of TEST/frames, or of one folder in that."""
    whole = _whole(folder)
    if whole.parent.name == "frames" and (file := whole.parents[1] / "anno" / f"{whole.name}.txt").is_file():
        return [Sequence(whole.name, folder, file)]
    chunk = whole.parent if whole.name == "frames" else folder
    files = sorted((chunk / "anno").glob("[!.]*.txt"))
    return [Sequence(file.stem, chunk / "frames" / file.stem, file) for file in files]


def _names(path: Path) -> dict[str, int]:
    """The names in a list, with their lines."""
    lines = enumerate(read_text(path).split("\n"), 1)
    return {name: n for n, line in lines if (name := line.strip().strip('",;/')) and not name.startswith("#")}


def _listed(path: Path) -> list[Sequence]:
    names = _names(path)
    if all((path.parent / name).is_dir() for name in names):  # So that one name costs no search of thousands.
        by_name = {name: _search(path.parent / name, depth=0) for name in names}
    else:
        by_name = {}
        for sequence in _search(path.parent, depth=2, by_list=False):
            for name in {sequence.name, sequence.folder.name}:
                by_name.setdefault(name, []).append(sequence)
    if missing := [name for name in names if not by_name.get(name)]:
        raise UserError(
            f"{path}, line {names[missing[0]]}: there is no sequence {missing[0][:80]!r} in {path.parent} "
            f"({len(missing):,} of {len(names):,} are missing). To take only some, give a list of those."
        )
    return [sequence for name in names for sequence in by_name[name]]


def _refuse_mixed_lasot(folder: Path, found: list[Sequence]) -> None:
    """LaSOT's folder holds both its splits. Scores on all of it, or training on it, would mislead."""
    if (folder / LASOT_TEST_LIST).is_file():
        tested = _names(folder / LASOT_TEST_LIST)
        if len({sequence.name in tested for sequence in found}) > 1:
            raise UserError(
                f"{folder} holds training and test sequences. Give a list in its place: "
                f"{folder / LASOT_TEST_LIST} or {folder / 'training_set.txt'}."
            )
