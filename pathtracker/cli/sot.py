"""`pathtracker sot`: following one object through natural video."""

import typer

app = typer.Typer(
    no_args_is_help=True, help="Single-object tracking: TransT with the InT, and the benchmarks' scores."
)
