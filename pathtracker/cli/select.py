"""`pathtracker select`."""

from pathlib import Path
from typing import Annotated

import typer

from pathtracker.cli.common import Overwrite, progress, suggest


def command(
    data: Annotated[Path, typer.Argument(help="A .h5 file, or a folder from `generate`.")],
    count: Annotated[int, typer.Option(help="Videos to keep, half of each label.")],
    condition: Annotated[str, typer.Option(help="The name to report them under.")],
    out: Annotated[Path, typer.Option(help="The .h5 file to write.")],
    disagree: Annotated[
        tuple[Path, Path] | None,
        typer.Option(metavar="A.csv B.csv", help="Keep those on which two trial tables disagree most."),
    ] = None,
    where: Annotated[
        str | None, typer.Option(help='Keep only videos such that, say, "crossings >= 2".')
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """Make a dataset of the videos that tell two observers apart, or that meet a condition."""
    from pathtracker.exchange.selection import select_videos

    with progress("Selecting") as advance:
        chosen = select_videos(
            data,
            out,
            count=count,
            condition=condition,
            disagree=disagree,
            where=where,
            overwrite=overwrite,
            advance=advance,
        )
    print(f"Wrote {out}: {len(chosen):,} videos, condition {condition}.")
    if disagree:
        opposite = chosen[(chosen["first_answer"] - chosen["second_answer"]).abs() == 1]
        first = (opposite["first_answer"] == opposite["label"]).sum()
        others = len(chosen) - len(opposite)
        print(
            f"Only {disagree[0]} is right on {first:,} of them, only {disagree[1]} on "
            f"{len(opposite) - first:,}, and on {others:,} their answers are not opposite."
        )
    suggest("experiment", "init", "STUDY", "--data", out)
