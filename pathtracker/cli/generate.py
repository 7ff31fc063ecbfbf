"""`pathtracker generate`"""

import atexit
import gc
import signal
from pathlib import Path
from typing import Annotated, Any

import typer

from pathtracker.cli.common import Appearance, Encounters, Occluders, Overwrite, Targets, progress, suggest
from pathtracker.stimuli.designs import design_names
from pathtracker.stimuli.settings import PAPER_CONDITIONS, Settings, combinations
from pathtracker.support.checks import only_given
from pathtracker.support.errors import UserError

PREVIEW = "preview.gif"


def _option(text: str, default: object) -> Any:
    return typer.Option(help=text, show_default=str(default))


def command(
    distractors: Annotated[
        list[int] | None, _option("Dots besides the target, 1–100.", Settings.distractors)
    ] = None,
    frames: Annotated[list[int] | None, _option("Length of a video, 8–512.", Settings.frames)] = None,
    design: Annotated[
        list[str] | None,
        _option(f"{', '.join(design_names())}. Only reversible needs tracking.", Settings.design),
    ] = None,
    speed: Annotated[
        list[float] | None, _option("A multiple of 0.3 pixels per frame, 0.5–4.", "1; reversible 2")
    ] = None,
    encounters: Encounters = None,
    targets: Targets = None,
    occluders: Occluders = None,
    appearance: Appearance = None,
    seed: Annotated[list[int] | None, _option("The same settings and seed give the same videos.", 0)] = None,
    train: Annotated[int, typer.Option(help="Training videos.")] = 20_000,
    val: Annotated[int, typer.Option(help="Validation videos.")] = 2_000,
    test: Annotated[int, typer.Option(help="Test videos.")] = 5_000,
    preset: Annotated[str | None, typer.Option(help="paper: its six conditions, a folder each.")] = None,
    out: Annotated[Path | None, _option("Folder to write.", "data/CONDITION")] = None,
    overwrite: Overwrite = False,
) -> None:
    """Generate training, validation and test videos. Repeat a setting to get a folder for each value."""
    from pathtracker.formats.splits import check_folder, split_sizes

    given = only_given(distractors=distractors, frames=frames, design=design, speed=speed, seed=seed)
    given |= only_given(encounters=encounters, targets=targets, occluders=occluders, appearance=appearance)
    conditions, counts = _conditions(given, preset), split_sizes(train, val, test)
    if out and len(conditions) == 1:
        folders = {out: conditions[0]}
    else:
        folders = {(out or Path("data")) / settings.name: settings for settings in conditions}

    signal.signal(signal.SIGTERM, signal.default_int_handler)  # Unwind as on Ctrl-C, and so tidy up.
    atexit.register(gc.freeze)  # Spares Python's last search for garbage, a tenth of the start-up's cost.
    for folder, settings in folders.items():  # Before any work, so that several do not stop halfway.
        check_folder(folder, settings, counts, overwrite)
    for folder, settings in folders.items():
        _write(folder, settings, counts, overwrite)
        if settings.leak:
            print(f"Note: {settings.leak}")
    if test:
        suggest("audit", folder)
    if train and val:
        suggest("train", "int-small", "--data", folder)
    elif not test:
        suggest("info", folder / f"{next(iter(counts))}.h5")


def _conditions(given: dict[str, list[Any]], preset: str | None) -> list[Settings]:
    if preset is None:
        return combinations(given)
    if preset.lower() != "paper":
        raise UserError(f"There is no preset {preset!r}; the only one is paper.")
    if both := [name for name in given if name in PAPER_CONDITIONS]:
        raise UserError(f"--preset paper sets --{both[0]} itself; leave one of the two out.")
    return combinations(given | PAPER_CONDITIONS)


def _write(folder: Path, settings: Settings, counts: dict[str, int], overwrite: bool) -> None:
    """The splits and their preview, all or nothing."""
    from pathtracker.formats.splits import split_paths, staged_splits
    from pathtracker.formats.writer import write_generated
    from pathtracker.preview import write_preview

    written = [f"{split}.h5 ({count:,} videos)" for split, count in counts.items()]
    with staged_splits(folder, settings, counts, overwrite) as stage, progress(settings.condition) as advance:
        paths = split_paths(stage.path, counts)
        write_generated(paths, settings, counts, advance)
        # A preview stays unless it may show videos that are being replaced.
        if not (folder / PREVIEW).exists() or any(
            path.exists() for path in split_paths(folder, counts).values()
        ):
            write_preview(next(iter(paths.values())), stage.path / PREVIEW)
            written.append(PREVIEW)
    print(f"Wrote {folder}: {', '.join(written)}")
