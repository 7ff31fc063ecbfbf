"""`pathtracker audit`."""

from pathlib import Path
from typing import Annotated

import typer

from pathtracker.cli.common import Overwrite, print_table, suggest

FEW_VIDEOS = 2000
FITTING = {"train": "fitted on {:,} training videos", "fresh": "fitted on {:,} fresh videos"}


def command(
    data: Annotated[Path, typer.Argument(help="A .h5 file, a folder from `generate`, or a study.")],
    out: Annotated[Path, typer.Option(help="The trial table to write.")] = Path("audit.csv"),
    train: Annotated[Path | None, typer.Option(help="Fit on this file, or this folder's train.h5.")] = None,
    fresh: Annotated[int | None, typer.Option(help="Fit on this many new videos like the data.")] = None,
    overwrite: Overwrite = False,
) -> None:
    """Score observers that do not track: the floor under every model's accuracy."""
    from baselines.shortcuts import SHORTCUTS, audit, summarize
    from pathtracker.formats.trials import reserved_trials, save_trials

    with reserved_trials(out, overwrite):
        trials = audit(data, train, fresh)
        save_trials(trials, out)
    summary = summarize(trials)
    for condition, group in summary.groupby("condition", sort=False):
        rows = group.to_dict("records")
        fitting = FITTING.get(rows[0]["fitting"], "cross-fitted on {:,} at a time").format(
            rows[0]["fitted_on"]
        )
        print(f"{condition}: {rows[0]['n']:,} held-out videos, {fitting}")
        print_table(
            ["observer", "accuracy", "95% interval", "sees"],
            [
                [
                    row["observer"],
                    f"{row['accuracy']:.1%}",
                    f"{100 * row['low']:.1f}–{row['high']:.1%}",
                    SHORTCUTS[row["observer"]] + _listed(row["frames_chosen"]),
                ]
                for row in rows
            ],
        )
        print()
    if summary["fitted_on"].min() < FEW_VIDEOS:
        print("Shortcuts fitted on so few videos score too low. For the true floor give them more,")
        print("with --fresh 20000 (generated videos only) or --train FILE.h5.")
    print(f"Wrote {out}.")
    suggest("analyze", out, "--out", "report")


def _listed(frames: list[int]) -> str:
    return f" ({', '.join(map(str, frames))})" if frames else ""
