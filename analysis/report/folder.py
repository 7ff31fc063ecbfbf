"""The report's folder: which files in it are an earlier report's, and replacing them all or not at all."""

import base64
import csv
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from analysis.figures import FIGURES
from analysis.stats import accuracy, agreement, comparisons, confidence, effects, thresholds
from pathtracker.support.files import PathLike, refuse_other_kind, refuse_overwrite
from pathtracker.support.staging import staged

REPORT = "report.html"
TITLE = "PathTracker analysis"  # Of the page, and in the metadata of its figures.
TABLES = (
    "accuracy",
    "agreement",
    "tests",
    "comparisons",
    "crossings",
    "encounters",
    "thresholds",
    "psychometric",
    "confidence",
    "metacognition",
    "consistency",
    "left_out",
)
FIGURE_KINDS = ("png", "pdf")
OUTPUTS = (
    REPORT,
    *(f"{name}.csv" for name in TABLES),
    *(f"{name}.{kind}" for name in FIGURES for kind in FIGURE_KINDS),
)
# Every header that a table has had. One with a column more or less is somebody's own work.
_HEADERS: dict[str, set[tuple[str, ...]]] = {
    "accuracy": {accuracy.COLUMNS, accuracy.COLUMNS[: -len(accuracy.SHARED_COLUMNS)]},
    "agreement": {agreement.COLUMNS},
    "tests": {effects.COLUMNS},
    "comparisons": {comparisons.COLUMNS},
    **{name: {columns} for name, columns in accuracy.BY_COUNT_COLUMNS.items()},
    "thresholds": {thresholds.COLUMNS},
    "psychometric": {thresholds.POINT_COLUMNS},
    "confidence": {confidence.RATING_COLUMNS},
    "metacognition": {confidence.COLUMNS},
    "left_out": {("observer", "kind", "reason", "trials", "observer_removed")},
}


@contextmanager
def reserved_report(folder: PathLike, overwrite: bool) -> Iterator[Path]:
    """Claim `folder`, and yield the place to write in. What is written there replaces the earlier report.

    A trial table is never of a report's kind, so the inputs are safe under any name.
    """
    with staged(folder) as stage:
        earlier = [Path(folder, name) for name in OUTPUTS if Path(folder, name).exists()]
        _refuse_others(earlier)
        for path in earlier:
            refuse_overwrite(path, overwrite)
        yield stage.path
        # Again, as a file may have been saved there in the meantime.
        _refuse_others([Path(folder, name) for name in OUTPUTS])
        stage.outdated += earlier  # An earlier figure must not pass for one of this report's.


def _refuse_others(paths: list[Path]) -> None:
    for path in paths:
        refuse_other_kind(path, "part of a report of `pathtracker analyze`", _is_from_a_report)


def _is_from_a_report(path: Path) -> bool:
    if path.suffix == ".csv":
        return _is_our_table(path)
    if path.name == REPORT:
        return f"<title>{TITLE}</title>".encode() in path.read_bytes()
    return TITLE.encode() in path.read_bytes() or _is_unmarked_figure(path)


def _is_our_table(path: Path) -> bool:
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            rows = csv.reader(file)
            header = next(rows, [])
            if path.stem == "consistency":  # Its columns are named like its rows.
                return header[:1] == ["observer"] and header[1:] == [row[0] for row in rows if row]
            return tuple(header) in _HEADERS[path.stem]
    except (UnicodeDecodeError, csv.Error):
        return False


def _is_unmarked_figure(path: Path) -> bool:
    """Version 0.1.0 did not mark its figures. Its page holds each PNG, and its PDFs have no date."""
    page, png = path.with_name(REPORT), path.with_suffix(".png")
    if not page.is_file():
        return False
    if path == png:
        return base64.b64encode(png.read_bytes()) in page.read_bytes()
    content = path.read_bytes()
    undated = b"Matplotlib pdf backend" in content and b"/CreationDate" not in content
    return undated and f'id="figure-{path.stem}"'.encode() in page.read_bytes()
