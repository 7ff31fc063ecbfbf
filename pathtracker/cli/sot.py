"""`pathtracker sot`: following one object through natural video."""

import typer

from pathtracker.cli import sot_generate, sot_score, sot_track, sot_train

app = typer.Typer(
    no_args_is_help=True, help="Single-object tracking: TransT with the InT, and the benchmarks' scores."
)
app.command("train")(sot_train.command)
app.command("generate")(sot_generate.command)
app.command("track")(sot_track.command)
app.command("score")(sot_score.command)
