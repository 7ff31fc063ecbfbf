"""`pathtracker export`."""

from pathlib import Path
from typing import Annotated

import typer

from pathtracker.cli.common import Overwrite, progress, suggest
from pathtracker.support.wording import counted


def command(
    data: Annotated[Path, typer.Argument(help="A .h5 file, a folder from `generate`, or a study.")],
    format: Annotated[str, typer.Option(help="npy, tfrecord, gif or mp4.")],
    out: Annotated[Path, typer.Option(help="The folder to write.")],
    split: Annotated[str, typer.Option(help="Of a folder: train, val, test or all.")] = "test",
    count: Annotated[int | None, typer.Option(help="Only this many videos of each file.")] = None,
    scale: Annotated[int, typer.Option(help="Enlargement in a GIF or MP4.")] = 8,
    fps: Annotated[float, typer.Option(help="Frames per second in a GIF or MP4.")] = 15,
    overwrite: Overwrite = False,
) -> None:
    """Write videos in the authors' layouts, or as one GIF or MP4 each."""
    from pathtracker.exchange import export_videos

    with progress("Exporting") as advance:
        videos = export_videos(
            data,
            format,
            out,
            split=split,
            count=count,
            scale=scale,
            fps=fps,
            overwrite=overwrite,
            advance=advance,
        )
    print(f"Wrote {counted(videos, 'video')} to {out} as {format.lower()}.")
    if format.lower() in ("gif", "mp4"):
        print("Next: look up each file's label and id in the index.csv beside it.")
    elif split == "test" and (data / "train.h5").is_file():
        print("That is the test split. The authors' training script also reads the training split.")
        place = out if format.lower() == "tfrecord" else f"{out.resolve()}-train"
        suggest("export", data, "--format", format, "--split", "train", "--out", place)
    else:
        print("Next: point the authors' loader at it. `pathtracker import` reads it back.")
