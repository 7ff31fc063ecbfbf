"""The files beside exported movies and frames: what a model may see, and apart from that the labels."""

from pathlib import Path

import pandas as pd

from pathtracker.exchange.prompt import PROMPT
from pathtracker.formats.dataset import Dataset
from pathtracker.formats.tables import has_columns, read_csv, write_csv
from pathtracker.support.files import refuse_other_kind

LABELS, MARKERS, QUESTION = "index.csv", "markers.csv", "prompt.txt"
_LABEL_COLUMNS = ["file", "stimulus", "label", "condition"]
_MARKER_COLUMNS = ["file", "stimulus", "frames", "scale", "goal_x", "goal_y"]


def _refuse_other_files(folder: Path) -> None:
    """Stop if the user has a file of their own under one of the three names."""
    refuse_other_kind(folder / LABELS, "the index of an export", lambda at: has_columns(at, _LABEL_COLUMNS))
    refuse_other_kind(folder / MARKERS, "an export's markers alone", _holds_only_markers)
    refuse_other_kind(folder / QUESTION, "an export's prompt", lambda at: at.read_bytes() == PROMPT.encode())


def _holds_only_markers(path: Path) -> bool:
    """A column of answers may have been added."""
    if not has_columns(path, _MARKER_COLUMNS):
        return False
    names = read_csv(path, ["file"]).columns
    return all(name in _MARKER_COLUMNS or name.startswith("start") for name in names)


def write_companions(
    dataset: Dataset, count: int, suffix: str, scale: int, folder: Path, stage: Path
) -> None:
    """Describe the first `count` videos, named ID`suffix`. `stage` will replace `folder`'s files."""
    _refuse_other_files(folder)
    ids = dataset.ids[:count]
    files = pd.DataFrame({"file": [f"{video_id}{suffix}" for video_id in ids], "stimulus": ids})
    labels = files.assign(label=dataset.labels[:count], condition=dataset.condition)
    write_csv(_after_other_formats(labels, folder / LABELS, suffix), stage / LABELS)

    markers = files.assign(frames=dataset.frames, scale=scale)
    places = {"goal": dataset.goal}
    for number, starts in enumerate(dataset.starts.swapaxes(0, 1), start=1):
        places["start" if number == 1 else f"start{number}"] = starts
    for name, centres in places.items():
        markers[[f"{name}_x", f"{name}_y"]] = centres[:count, ::-1] * scale + scale // 2
    # By id, which follows from the pixels: a dataset's own order may tell its labels and its pairs.
    markers = _after_other_formats(markers.astype(object), folder / MARKERS, suffix).sort_values("file")
    write_csv(markers, stage / MARKERS)
    (stage / QUESTION).write_bytes(PROMPT.encode())


def _after_other_formats(table: pd.DataFrame, earlier_file: Path, suffix: str) -> pd.DataFrame:
    """The files of other formats stay, and so do their rows."""
    if not earlier_file.exists() or not earlier_file.stat().st_size:
        return table
    earlier = read_csv(earlier_file, ["file", "stimulus"])
    others = earlier[[Path(name).suffix != suffix for name in earlier["file"]]]
    return pd.concat([others, table]) if len(others) else table
