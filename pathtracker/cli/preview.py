"""`pathtracker preview`."""

from pathlib import Path
from typing import Annotated

import typer

from pathtracker.cli.common import Overwrite, suggest


def command(
    data: Annotated[Path, typer.Argument(help="A .h5 file, a folder from `generate`, or a study.")],
    out: Annotated[Path, typer.Option(help="A .gif, .mp4, .png or .pdf file.")] = Path("preview.gif"),
    count: Annotated[int | None, typer.Option(help="How many videos to show; 4 unless given.")] = None,
    index: Annotated[list[int] | None, typer.Option(help="Show this video, from 0. Repeatable.")] = None,
    scale: Annotated[int, typer.Option(help="Enlargement in a GIF or MP4.")] = 6,
    fps: Annotated[float, typer.Option(help="Frames per second.")] = 15,
    overwrite: Overwrite = False,
) -> None:
    """Look at a few videos: enlarged in a GIF or MP4, or with their paths drawn in a PNG."""
    from pathtracker.preview import write_preview

    shown = write_preview(data, out, count=count, indices=index, scale=scale, fps=fps, overwrite=overwrite)
    print(f"Wrote {out}, which shows {len(shown)} video{'s' * (len(shown) > 1)}.")
    suggest("audit", data)
