"""`pathtracker analyze`"""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from pathtracker.cli.common import Overwrite, progress
from pathtracker.support.errors import UserError
from pathtracker.support.progress import part_of

if TYPE_CHECKING:
    from analysis.stats.results import Source


def _rule(text: str, *flag: str) -> Any:
    return typer.Option(*flag, help=text, rich_help_panel="Exclusions")


def command(
    sources: Annotated[
        list[Path], typer.Argument(metavar="TABLE_OR_STUDY...", help="Trial tables (.csv) and study folders.")
    ],
    out: Annotated[Path, typer.Option(help="Folder for the report, figures and tables.")] = Path("report"),
    resamples: Annotated[int, typer.Option(help="For the intervals of agreement.")] = 2000,
    seed: Annotated[int, typer.Option(help="The same tables and seed give the same intervals.")] = 0,
    chance: Annotated[
        float | None, typer.Option(help="Accuracy of guessing.", show_default="0.5 with labels")
    ] = None,
    exclude: Annotated[list[str] | None, _rule("Leave out this observer. Repeatable.")] = None,
    min_accuracy: Annotated[float | None, _rule("Leave out participants below this share, 0–1.")] = None,
    min_rt: Annotated[float | None, _rule("Leave out responses faster than this, in ms.")] = None,
    max_rt: Annotated[float | None, _rule("Leave out responses slower than this, in ms.")] = None,
    drop_flag: Annotated[
        list[str] | None, _rule("Leave out trials with this quality flag. Repeatable.")
    ] = None,
    keep_excluded: Annotated[
        bool, _rule("Keep the rows that a study's own rules exclude.", "--keep-excluded")
    ] = False,
    first_of_repeats: Annotated[
        bool, _rule("Where an observer answered a video twice, use the first.", "--first-of-repeats")
    ] = False,
    overwrite: Overwrite = False,
) -> None:
    """Compare people and models: accuracy, thresholds, confidence, agreement, and a report."""
    from analysis.report.findings import data_notes, findings
    from analysis.report.folder import REPORT, reserved_report
    from analysis.report.writing import write_files
    from analysis.stats.results import analyze
    from analysis.trials.cleaning import Exclusions

    exclusions = Exclusions(
        exclude or (), min_accuracy, min_rt, max_rt, drop_flag or (), keep_excluded, first_of_repeats
    )
    with _seldom_collecting(), reserved_report(out, overwrite) as place, progress("Analysing") as advance:
        tables = [_table(source) for source in sources]
        results = analyze(
            tables,
            exclusions=exclusions,
            resamples=resamples,
            seed=seed,
            chance=chance,
            advance=part_of(advance, 0.5),
        )
        write_files(results, place, part_of(advance, 0.5))
    for finding in findings(results):
        print(f"- {finding}")
    for note in data_notes(results):
        print(f"Note: {note}")
    print(f"\nWrote the report, its figures (PNG and PDF) and its tables (CSV) to {out}.")
    print(f"Next: open {out / REPORT} in a browser.")


@contextmanager
def _seldom_collecting() -> Iterator[None]:
    """Drawing sets off the garbage collector often. It is also spared the libraries just loaded."""
    usual = gc.get_threshold()
    gc.freeze()
    gc.set_threshold(50_000)
    try:
        yield
    finally:
        gc.set_threshold(*usual)
        gc.unfreeze()


def _table(source: Path) -> "Source":
    if source.suffix.lower() in (".h5", ".xlsx", ".xls", ".ods"):
        advice = "Run `pathtracker evaluate` on it" if source.suffix == ".h5" else 'Save it as "CSV UTF-8"'
        raise UserError(f"{source} is not a trial table. {advice} first.")
    if not source.is_dir():
        return source
    if not (source / "study.toml").is_file():
        raise UserError(f"{source} is a folder but not a study. Name its trial tables, as in {source}/*.csv.")
    import webexp

    table = webexp.trial_table(source)
    table.attrs["name"] = str(source)
    return table
