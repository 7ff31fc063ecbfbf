"""`pathtracker preview`."""

from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pathtracker.cli.common import Overwrite, suggest
from pathtracker.support.errors import UserError
from pathtracker.support.wording import counted

if TYPE_CHECKING:
    import numpy as np

    from baselines.models.int_circuit import InT
    from pathtracker.preview.clips import Insight, Inspector


def command(
    data: Annotated[Path, typer.Argument(help="A .h5 file, a folder from `generate`, or a study.")],
    out: Annotated[Path, typer.Option(help="A .gif, .mp4, .png or .pdf file.")] = Path("preview.gif"),
    model: Annotated[
        str | None, typer.Option(metavar="RUN", help="A trained InT: show its attention and activity too.")
    ] = None,
    count: Annotated[int | None, typer.Option(help="How many videos to show; 4, or 2 with --model.")] = None,
    index: Annotated[list[int] | None, typer.Option(help="Show this video, from 0. Repeatable.")] = None,
    scale: Annotated[int, typer.Option(help="Enlargement in a GIF or MP4.")] = 6,
    fps: Annotated[float, typer.Option(help="Frames per second.")] = 15,
    overwrite: Overwrite = False,
) -> None:
    """Look at a few videos: enlarged in a GIF or MP4, or with their paths drawn in a PNG."""
    from pathtracker.preview import write_preview

    inspect = None if model is None else _inspector(model)
    shown = write_preview(
        data, out, count=count, indices=index, scale=scale, fps=fps, inspect=inspect, overwrite=overwrite
    )
    print(f"Wrote {out}, which shows {counted(len(shown), 'video')}.")
    suggest("audit", data)


def _inspector(run: str) -> "Inspector":
    """Looks inside the InT of `run`. It loads on first use, so that other mistakes are reported at once."""

    @cache
    def network() -> "InT":
        from baselines import load_run
        from baselines.models.int_circuit import InT

        if not isinstance(loaded := load_run(run), InT):
            raise UserError(f"{run} is not an InT, so it has no attention to show. Try `evaluate` instead.")
        return loaded

    def inspect(video: "np.ndarray") -> "Insight":
        import torch

        from baselines.classification.logits import as_input
        from pathtracker.preview import Insight

        circuit, batch = network(), as_input(torch.from_numpy(video[None]))
        with torch.no_grad():
            maps = {name: values[0].numpy() for name, values in circuit.trace(batch).items()}
            return Insight(circuit(batch).sigmoid().item(), maps)

    return inspect
