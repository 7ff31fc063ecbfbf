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

    differences = out.with_name(f"{out.stem}-differences.csv") if out and len(results) > 1 else None
    with ExitStack() as claims, progress("Scoring") as advance:
        if out:
            claims.enter_context(
                reserved_table(out, overwrite, "a table of scores", ("sequence", *_keys(out)))
            )
        if differences:
            names = ("tracker", "baseline", "measure")
            claims.enter_context(reserved_table(differences, overwrite, "a table of differences", names))
        scores = score_sequences(sequences, *results, rules=rules, advance=advance)
        if out and not plot and scores.has_curves:
            plot = out.with_suffix(".png")
        if plot:
            _write_plots(scores, plot, out, overwrite)
        if out:
            write_csv(scores.table, out)
        if differences:
            write_csv(scores.differences(), differences)
    _print(scores)
    if out or plot:
        print(f"Wrote {listed(filter(None, [out, differences, plot]))}")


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
