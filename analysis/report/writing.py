"""Writing the tables, the figures and the HTML report."""

import base64
from importlib.resources import files
from pathlib import Path

import jinja2

from analysis.figures import FIGURES, save_figure
from analysis.figures.style import caveats
from analysis.report import summaries
from analysis.report.findings import data_notes, findings
from analysis.stats.ceiling import SPLITS
from analysis.stats.results import Results
from analysis.trials.published import SOURCE
from analysis.wording import sentence
from pathtracker.formats.tables import write_csv
from pathtracker.support.errors import UserError
from pathtracker.support.files import PathLike, refuse_overwrite, written_aside
from pathtracker.support.progress import Advance, no_progress
from pathtracker.support.wording import counted, listed
from pathtracker.version import __version__

REPORT = "report.html"
TABLES = ("accuracy", "agreement", "tests", "comparisons", "crossings", "consistency", "left_out")
OUTPUTS = (
    REPORT,
    *(f"{name}.csv" for name in TABLES),
    *(f"{name}.{kind}" for name in FIGURES for kind in ("png", "pdf")),
)
MOST_ROWS = 2000  # Of one table in the report; its CSV file has them all.


def check_folder(folder: PathLike, overwrite: bool) -> None:
    """Stop if writing a report into `folder` would replace something."""
    if Path(folder).is_file():
        raise UserError(f"{folder} is a file; give a folder for the report.")
    for name in OUTPUTS:
        refuse_overwrite(Path(folder, name), overwrite)


def write_report(
    results: Results,
    folder: PathLike,
    overwrite: bool = False,
    advance: Advance = no_progress,
) -> Path:
    """Write everything into `folder` and return the report's path. Other files there are left alone."""
    folder = Path(folder)
    check_folder(folder, overwrite)
    # An earlier run's figure must not pass for one of this run's.
    for name in OUTPUTS:
        (folder / name).unlink(missing_ok=True)
    for name in TABLES:
        table = getattr(results, name)
        if len(table) or name == "agreement":
            write_csv(
                table.reset_index(allow_duplicates=True) if table.index.name else table,
                folder / f"{name}.csv",
            )
    images = {}
    for name, draw in FIGURES.items():
        if figure := draw(results):
            for kind in ("png", "pdf"):
                save_figure(figure, folder / f"{name}.{kind}")
            data = base64.b64encode((folder / f"{name}.png").read_bytes()).decode()
            images[name] = {"data": data, "width": round(figure.get_figwidth() * 125)}
        advance(1 / len(FIGURES))
    with written_aside(folder / REPORT) as partial:
        partial.write_text(_html(results, images), encoding="utf-8")
    return folder / REPORT


def _html(results: Results, images: dict[str, dict[str, object]]) -> str:
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters["sentence"] = sentence
    template = environment.from_string(
        files("analysis.report").joinpath("report.html.jinja").read_text("utf-8")
    )
    who = [group.label for group in results.groups if group.kind != "model"]
    if results.models:
        who.append(counted(len(results.models), "model"))
    sizes = (len(results.trials), "trial"), (results.trials["stimulus"].nunique(), "video")
    amounts = [counted(*size) for size in (*sizes, (len(results.conditions), "condition"))]
    return template.render(
        results=results,
        reference=results.reference,
        overview=f"{listed(who)}: {amounts[0]} on {amounts[1]} in {amounts[2]}.",
        caveats=caveats(results),
        findings=findings(results),
        notes=data_notes(results),
        images=images,
        summaries=summaries,
        published=SOURCE if any(condition.published for condition in results.conditions) else None,
        most_rows=MOST_ROWS,
        splits=SPLITS,
        version=__version__,
    )
