"""`pathtracker export`."""

from pathlib import Path
from typing import Annotated

import typer

from pathtracker.cli.common import Overwrite, progress, suggest
from pathtracker.support.wording import counted


def command(
    data: Annotated[Path, typer.Argument(help="A .h5 file, a folder of them, or a study.")],
    format: Annotated[str, typer.Option(help="mp4, frames, gif, npy or tfrecord.")],
    out: Annotated[Path, typer.Option(help="The folder to write.")],
    split: Annotated[str, typer.Option(help="Of a folder: train, val, test or all.")] = "test",
    count: Annotated[int | None, typer.Option(help="Only this many videos of each file.")] = None,
    scale: Annotated[int, typer.Option(help="Enlargement of movies and frames.")] = 8,
    fps: Annotated[float, typer.Option(help="Frames per second in a GIF or MP4.")] = 15,
    overwrite: Overwrite = False,
) -> None:
    """Write videos as movies or frames for other programs, or in the authors' layouts."""
    from pathtracker.exchange.exporter import NAMED_BY_ID, export_videos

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
    if format.lower() in NAMED_BY_ID:
        print(
            "Beside them are markers.csv and prompt.txt, and the labels in index.csv: keep that from a model."
        )
        print("Collect its answers in answers.csv, with the columns stimulus and answer.")
        _suggest_scoring(data, split)
    elif split == "test" and (data / "train.h5").is_file():
        print("That is the test split. The authors' training script also reads the training split.")
        place = out if format.lower() == "tfrecord" else f"{out.resolve()}-train"
        suggest("export", data, "--format", format, "--split", "train", "--out", place)
    else:
        print("Next: point the authors' loader at it. `pathtracker import` reads it back.")


def _suggest_scoring(data: Path, split: str) -> None:
    from pathtracker.exchange.folders import resolve_sets
    from pathtracker.formats.dataset import Dataset
    from pathtracker.stimuli.suites import VIDEOS_PER_TRACK

    if split != "test":
        suggest("evaluate", "answers.csv", "FILE.h5")
        return
    with Dataset(resolve_sets(data)[0]) as first:
        if first.suite and data.is_dir():
            partial = ["--videos", len(first)] if len(first) < VIDEOS_PER_TRACK else []
            suggest("benchmark", "answers.csv", "--suite", first.suite, *partial, "--out", data.parent)
        else:
            suggest("evaluate", "answers.csv", data)
