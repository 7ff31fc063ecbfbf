"""Writing the tables, the figures and the HTML report."""

from pathlib import Path

from analysis.figures import FIGURES, save_figure
from analysis.figures.style import png_of
from analysis.report.folder import FIGURE_KINDS, REPORT, TABLES, TITLE, reserved_report
from analysis.report.page import Picture, page
from analysis.stats.results import Results
from pathtracker.formats.tables import write_csv
from pathtracker.support.files import PathLike, written_aside
from pathtracker.support.progress import Advance, no_progress


def write_report(
    results: Results,
    folder: PathLike,
    overwrite: bool = False,
    advance: Advance = no_progress,
) -> Path:
    """Write everything into `folder`, all or nothing, and return the report's path.

    `overwrite` replaces an earlier report there, and never any other file.
    """
    with reserved_report(folder, overwrite) as place:
        write_files(results, place, advance)
    return Path(folder, REPORT)


def write_files(results: Results, place: Path, advance: Advance = no_progress) -> None:
    """Fill the empty `place` that `reserved_report` yields."""
    for name in TABLES:
        table = getattr(results, name)
        if table.index.name:
            table = table.reset_index(allow_duplicates=True)
        if len(table) or name == "agreement":
            write_csv(table, place / f"{name}.csv")
    pictures = {}
    for name, draw in FIGURES.items():
        if (wide := draw(results, False)) and (narrow := draw(results, True)):
            for kind in FIGURE_KINDS:
                save_figure(wide, place / f"{name}.{kind}", creator=TITLE)
            pictures[name] = {
                "wide": Picture.of(wide, (place / f"{name}.png").read_bytes()),
                "narrow": Picture.of(narrow, png_of(narrow)),
            }
        advance(1 / len(FIGURES))
    files = {path.name for path in place.iterdir()}
    with written_aside(place / REPORT) as partial:
        partial.write_text(page(results, pictures, files), encoding="utf-8")
