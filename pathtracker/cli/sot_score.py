"""`pathtracker sot score`: the benchmarks' scores, plots, and differences between trackers."""

from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pathtracker.cli.common import Overwrite, print_table, progress
from pathtracker.cli.mot import Results, print_scores
from pathtracker.support.errors import UserError
from pathtracker.support.files import reserved
from pathtracker.support.wording import counted, listed

if TYPE_CHECKING:
    from baselines.sot.scores import Scores

DIFFERENCES = ("tracker", "baseline", "measure", "difference")  # the columns that tell that table
RULES_IN_WORDS = {
    "lasot": "By LaSOT's rules, frames in which the target is absent count as failures.",
    "trackingnet": "By TrackingNet's rules, both precisions are areas under their curves.",
}


def command(
    sequences: Annotated[
        Path, typer.Argument(help="A sequence's folder, a folder of them, or a text file that lists some.")
    ],
    results: Results,
    out: Annotated[
        Path | None,
        typer.Option(help="Write the table to this CSV file, and the plots and differences beside it."),
    ] = None,
    plot: Annotated[Path | None, typer.Option(help="Write the plots to this PNG, PDF or SVG file.")] = None,
    rules: Annotated[
        str | None, typer.Option(help="otb, lasot or trackingnet. By default the folders' layout decides.")
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """Score one tracker, or compare several with the first, by the benchmarks' rules."""
    from baselines.sot.scoring import score_sequences
    from pathtracker.formats.tables import reserved_table, write_csv

    differences = _differences_beside(out) if out and len(results) > 1 else None
    with ExitStack() as claims, progress("Scoring") as advance:
        if out:
            claims.enter_context(
                reserved_table(out, overwrite, "a table of scores", ("sequence", *_keys(out)))
            )
        if differences:
            claims.enter_context(
                reserved_table(differences, overwrite, "a table of differences", DIFFERENCES)
            )
        scores = score_sequences(sequences, *results, rules=rules, advance=advance)
        if out and not plot and scores.has_curves:
            plot = out.with_suffix(".png")
        if plot:
            _write_plots(scores, plot, out, overwrite)
        if out:
            write_csv(scores.table, out)
        if differences:
            write_csv(scores.differences(), differences)
        removed = _remove_outdated(out, [differences, plot]) if out and overwrite else []
    _print(scores)
    if out or plot:
        print(f"Wrote {listed(filter(None, [out, differences, plot]))}")
    if removed:
        print(f"Removed {listed(removed)}, which belonged to the earlier scores.")


def _differences_beside(table: Path) -> Path:
    return table.with_name(f"{table.stem}-differences.csv")


def _remove_outdated(table: Path, written: list[Path | None]) -> list[Path]:
    """The earlier table's companions that were not written anew would pass for the new one's."""
    from baselines.sot.plots import is_our_plot
    from pathtracker.formats.tables import has_columns

    is_ours = {
        _differences_beside(table): lambda path: has_columns(path, DIFFERENCES),
        table.with_suffix(".png"): is_our_plot,
    }
    found = [path for path, check in is_ours.items() if path.is_file() and check(path)]
    outdated = [path for path in found if not any(new and new.samefile(path) for new in written)]
    for path in outdated:
        path.unlink()
    return outdated


def _keys(out: Path) -> tuple[str]:
    """The column that shows an earlier file to be ours: one of a run with restarts, or of one without."""
    from pathtracker.formats.tables import has_columns

    return ("failures",) if out.is_file() and has_columns(out, ["failures"]) else ("auc",)


def _write_plots(scores: "Scores", path: Path, table: Path | None, overwrite: bool) -> None:
    from baselines.sot.plots import SUFFIXES, is_our_plot, save_plots

    if path.suffix.lower() not in SUFFIXES or path == table:
        raise UserError(
            f"The plots cannot go to {path}. Give --out a CSV file, and --plot a PNG, PDF or SVG."
        )
    with reserved(path, overwrite, "a plot from `sot score`", is_our_plot):
        save_plots(scores.figure(), path)


def _print(scores: "Scores") -> None:
    print_scores(scores.table)
    for name in scores.rules:
        if name in RULES_IN_WORDS and scores.has_curves:
            print(RULES_IN_WORDS[name])
    if scores.unclipped:
        print(
            f"The boxes of {listed(scores.unclipped, 3)} are not clipped to the image, whose size is unknown."
        )
    if len(scores.measured) < 2:
        return
    differences = scores.differences()
    has_intervals = len(scores.sequences) > 1
    note = f"with 95% intervals over {counted(len(scores.sequences), 'sequence')}"
    if not has_intervals:
        note = "with no intervals, as there is one sequence"
    print(f"\nDifferences from {differences.baseline[0]}, {note}:")
    form = "{:+.1f} [{:+.1f}, {:+.1f}]" if has_intervals else "{:+.1f}"
    rows = [
        [tracker, *(form.format(*values) for values in part[["difference", "low", "high"]].to_numpy())]
        for tracker, part in differences.groupby("tracker", sort=False)
    ]
    print_table(["tracker", *scores.measures], rows)
