"""`pathtracker audit`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from pathtracker.cli.common import Overwrite, print_table, progress, suggest

FITTING = {
    "train": "fitted on {:,} training videos",
    "fresh": "fitted on {:,} fresh videos",
    "cross-fitted": "cross-fitted on {:,} at a time",
}


def command(
    data: Annotated[Path, typer.Argument(help="A .h5 file, a folder from `generate`, or a study.")],
    out: Annotated[Path, typer.Option(help="The trial table to write.")] = Path("audit.csv"),
    train: Annotated[
        Path | None, typer.Option(help="Fit on this file, or this folder's train.h5, of the same condition.")
    ] = None,
    fresh: Annotated[int | None, typer.Option(help="Fit on this many new videos like the data.")] = None,
    overwrite: Overwrite = False,
) -> None:
    """Score observers that do not track: the floor under every model's accuracy."""
    from baselines.shortcuts import audit, summarize
    from pathtracker.formats.trials import reserved_trials, save_trials

    with reserved_trials(out, overwrite), progress("Fitting and scoring the shortcuts") as advance:
        trials = audit(data, train, fresh, advance)
        save_trials(trials, out)
    for _, rows in summarize(trials).groupby("condition", sort=False):
        _print_condition(rows.to_dict("records"))
    print(f"Wrote {out}.")
    suggest("analyze", out, "--out", "report")


def _print_condition(rows: list[dict[Any, Any]]) -> None:
    from baselines.shortcuts.examples import FULL_FIT

    first = rows[0]
    fitting = FITTING[first["fitting"]].format(first["fitted_on"])
    print(f"{first['condition']}: {first['n']:,} held-out videos, {fitting}")
    print_table(["observer", "accuracy", "95% interval", "sees"], map(_cells, rows))
    if first["fitted_on"] < FULL_FIT:
        print(f"This floor is likely lower than a full fit's, which takes {FULL_FIT:,} videos.")
    print()


def _cells(row: dict[Any, Any]) -> list[str]:
    from baselines.shortcuts import SHORTCUTS

    sees = SHORTCUTS[row["observer"]].sees
    if row["frames_chosen"]:
        sees += f" ({', '.join(map(str, row['frames_chosen']))})"
    return [row["observer"], f"{row['accuracy']:.1%}", f"{100 * row['low']:.1f}–{row['high']:.1%}", sees]
