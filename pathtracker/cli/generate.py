"""`pathtracker generate`"""

import signal
from pathlib import Path
from typing import Annotated, Any

import typer

from pathtracker.cli.common import Overwrite, progress, suggest
from pathtracker.stimuli.designs import design_names
from pathtracker.stimuli.settings import PAPER_CONDITIONS, Settings
from pathtracker.support.checks import only_given
from pathtracker.support.errors import UserError


def _option(text: str, default: object) -> Any:
    return typer.Option(help=text, show_default=str(default))


def command(
    distractors: Annotated[
        int | None, _option("Dots besides the target, 1–100.", Settings.distractors)
    ] = None,
    frames: Annotated[int | None, _option("Length of a video, 8–512.", Settings.frames)] = None,
    design: Annotated[
        str | None,
        _option(f"{' or '.join(design_names())}. The paper's, original, leaks its label.", Settings.design),
    ] = None,
    speed: Annotated[float, typer.Option(help="A multiple of 0.3 pixels per frame, 0.5–4.")] = 1,
    seed: Annotated[int, typer.Option(help="The same settings and seed give the same videos.")] = 0,
    train: Annotated[int, typer.Option(help="Training videos.")] = 20_000,
    val: Annotated[int, typer.Option(help="Validation videos.")] = 2_000,
    test: Annotated[int, typer.Option(help="Test videos.")] = 5_000,
    preset: Annotated[str | None, typer.Option(help="paper: its six conditions, a folder each.")] = None,
    out: Annotated[Path | None, _option("Folder to write.", "data/CONDITION")] = None,
    overwrite: Overwrite = False,
) -> None:
    """Generate training, validation and test videos."""
    given = only_given(distractors=distractors, frames=frames, design=design)
    if preset is None:
        settings = Settings(**given, speed=speed, seed=seed)
        folders = {out or Path("data", settings.name): settings}
    elif preset.lower() != "paper":
        raise UserError(f"There is no preset {preset!r}; the only one is paper.")
    elif given:
        raise UserError(f"--preset paper sets --{next(iter(given))} itself; leave one of the two out.")
    else:
        conditions = [Settings(*condition, "original", speed, seed) for condition in PAPER_CONDITIONS]
        folders = {(out or Path("data")) / settings.name: settings for settings in conditions}

    from pathtracker.formats.dataset import Dataset
    from pathtracker.formats.writer import split_paths, write_splits
    from pathtracker.preview import write_preview
    from pathtracker.support.files import refuse_overwrite

    signal.signal(signal.SIGTERM, signal.default_int_handler)  # Unwind as on Ctrl-C, and so tidy up.
    for folder in folders:  # Before any work, so that a preset does not stop halfway.
        split_paths(folder, overwrite)
        refuse_overwrite(folder / "preview.gif", overwrite)
    sizes = {"train": train, "val": val, "test": test}
    for folder, settings in folders.items():
        with progress(settings.condition) as advance:
            written = write_splits(folder, settings, train, val, test, overwrite, advance)
        with Dataset(next(iter(written.values()))) as dataset:
            write_preview(dataset, folder / "preview.gif", overwrite=True)
        files = ", ".join(f"{path.name} ({sizes[split]:,} videos)" for split, path in written.items())
        print(f"Wrote {folder}: {files}, preview.gif")
    if test:
        suggest("audit", folder)
    if train and val:
        suggest("train", "int-small", "--data", folder)
    elif not test:
        suggest("info", next(iter(written.values())))
