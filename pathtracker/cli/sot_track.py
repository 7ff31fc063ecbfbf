"""`pathtracker sot track`: follow one object through sequences, or through a video of the user's."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from pathtracker.cli.common import Overwrite, progress, suggest
from pathtracker.cli.train import Device
from pathtracker.support.errors import UserError
from pathtracker.support.wording import counted


def command(
    tracker: Annotated[
        str,
        typer.Argument(
            help="transt-small, transt-int-small, transt, transt-int, sam2, csrt, a run's folder, "
            "or mymodule:factory."
        ),
    ],
    sequences: Annotated[
        Path,
        typer.Argument(
            help="A sequence's folder, a folder of them, or a text file that lists some. "
            "With --box, a video file or a folder of pictures."
        ),
    ],
    out: Annotated[Path, typer.Option(help="The folder for <sequence>.txt.")],
    box: Annotated[
        str | None, typer.Option(help="The object in the first frame: LEFT,TOP,WIDTH,HEIGHT in pixels.")
    ] = None,
    video: Annotated[
        bool, typer.Option("--video", help="Also write <sequence>.mp4, with the box drawn.")
    ] = False,
    weights: Annotated[Path | None, typer.Option(help="The tracker's weights, such as transt.pth.")] = None,
    perturb: Annotated[
        str | None,
        typer.Option(
            help="Change the frames after the first: invert, uniform, gaussian or stripe. "
            "The first three take -random, for half of the frames."
        ),
    ] = None,
    seed: Annotated[int | None, typer.Option(help="Of --perturb's draws (0).")] = None,
    restart: Annotated[
        bool, typer.Option("--restart", help="VOT's protocol: start again five frames after each failure.")
    ] = False,
    zip_for: Annotated[
        str | None,
        typer.Option(
            "--zip",
            help="got10k or trackingnet: pack the results for that server. Their test sets always are.",
        ),
    ] = None,
    device: Device = None,
    overwrite: Overwrite = False,
) -> None:
    """Follow one object from its first box. After Ctrl-C the same command goes on."""
    from baselines.sot.submissions import SERVERS
    from baselines.sot.tracking import track_sequences

    if seed is not None and perturb is None:
        raise UserError("--seed goes with --perturb. Nothing else is drawn at random.")
    try:
        with progress("Tracking") as advance:
            done = track_sequences(
                tracker,
                sequences,
                out,
                box=box,
                weights=weights,
                device=device,
                perturb=perturb,
                seed=seed or 0,
                restart=restart,
                video=video,
                zip=zip_for,
                overwrite=overwrite,
                advance=advance,
            )
    except KeyboardInterrupt:
        print(
            "Stopped. Finished sequences are kept, and the same command goes on from them.", file=sys.stderr
        )
        raise
    count = len(done.files)
    if count == 1:
        print(f"Wrote {done.files[0]}" + (f" and {done.files[0].with_suffix('.mp4')}" if video else ""))
    else:
        print(f"Wrote the {'boxes and videos' if video else 'boxes'} of {count:,} sequences to {out}")
    if done.resumed:
        print(f"Kept the boxes of {counted(done.resumed, 'sequence')} from an earlier run.")
    if done.seconds:
        print(
            f"The tracker took {counted(done.frames, 'frame')} at {done.frames / done.seconds:,.1f} a second."
        )
    if done.lost:
        print(f"It gave no box in {done.lost:,} of them, where its last box stands.")
    if done.submission:
        expected = SERVERS[done.submission.stem]
        partial = (
            "" if count == expected else f" Its test set has {expected} sequences; this holds {count:,}."
        )
        print(f"Wrote {done.submission}, to upload to the benchmark's server.{partial}")
    if done.can_be_scored:
        suggest("sot", "score", sequences, out, "--out", out / "scores.csv")
    elif not video and not done.submission:
        print("To see the result, run the same command with --video.")
