"""`pathtracker sot generate`."""

from pathlib import Path
from typing import Annotated

import typer

from pathtracker.cli.common import Overwrite, progress, suggest
from pathtracker.support.wording import counted


def command(
    out: Annotated[
        Path | None, typer.Option(help="The folder to write. By default data/sot-SPLIT-seedSEED.")
    ] = None,
    sequences: Annotated[int, typer.Option(help="How many scenes to write.")] = 20,
    frames: Annotated[int, typer.Option(help="Frames in each scene.")] = 100,
    width: Annotated[int, typer.Option(help="Of the frames, in pixels.")] = 320,
    height: Annotated[int, typer.Option(help="Of the frames, in pixels.")] = 240,
    distractors: Annotated[
        int | None, typer.Option(help="Objects that move like the target. By default 0 to 3, at random.")
    ] = None,
    likeness: Annotated[
        float | None, typer.Option(help="Of the distractors, from 0 to 1 (identical). By default at random.")
    ] = None,
    occluders: Annotated[
        int | None, typer.Option(help="Objects that pass in front. By default 0 to 2, at random.")
    ] = None,
    change: Annotated[float, typer.Option(help="How much the objects' looks change, from 0 to 2.")] = 1.0,
    speed: Annotated[float, typer.Option(help="Multiplies the objects' pace.")] = 1.0,
    split: Annotated[str, typer.Option(help="test or train. The two share no photograph.")] = "test",
    photographs: Annotated[
        Path | None, typer.Option(help="A folder of your own photographs. Every fifth is for the test split.")
    ] = None,
    seed: Annotated[int, typer.Option(help="Another seed gives other scenes.")] = 0,
    overwrite: Overwrite = False,
) -> None:
    """Write scenes of textured objects on photographs, in GOT-10k's layout."""
    from baselines.sot.scenes import SceneSettings, write_scenes

    settings = SceneSettings(
        width, height, frames, distractors, occluders, likeness, change, speed, split.lower(), photographs
    )
    out = out or Path("data", f"sot-{settings.split}-seed{seed}")
    with progress("Writing scenes") as advance:
        write_scenes(out, settings, sequences, seed=seed, overwrite=overwrite, advance=advance)
    print(f"Wrote {counted(sequences, f'{settings.split} scene')} of {frames:,} frames to {out}")
    suggest("sot", "track", "transt-small", out, "--out", Path("tracks", "transt-small"))
