"""`pathtracker import`."""

from pathlib import Path
from typing import Annotated

import typer

from pathtracker.cli.common import Overwrite, progress, suggest


def command(
    source: Annotated[list[Path], typer.Argument(help="Folders or files: .npy videos or TFRecord shards.")],
    out: Annotated[Path, typer.Option(help="The .h5 file to write.")],
    design: Annotated[str | None, typer.Option(help="original (the authors' videos) or balanced.")] = None,
    distractors: Annotated[
        int | None, typer.Option(help="Dots besides the target. Counted from the pixels unless given.")
    ] = None,
    split: Annotated[str | None, typer.Option(help="train, val or test, if the source has several.")] = None,
    condition: Annotated[str | None, typer.Option(help="A name to report these videos under.")] = None,
    overwrite: Overwrite = False,
) -> None:
    """Turn the authors' .npy folders or TFRecord shards into a dataset file."""
    from pathtracker.exchange import import_videos
    from pathtracker.formats.dataset import Dataset

    with progress("Importing") as advance:
        import_videos(
            source,
            out,
            design=design,
            distractors=distractors,
            split=split,
            condition=condition,
            overwrite=overwrite,
            advance=advance,
        )
    with Dataset(out) as dataset:
        which = f"{dataset.split} " if dataset.split else ""
        yes = int(dataset.labels.sum())
        print(f"Wrote {out}: {len(dataset):,} {which}videos ({yes:,} yes), condition {dataset.condition}.")
    suggest("preview", out)
