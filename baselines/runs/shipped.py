"""Trained weights that come with the package: slim run folders, found by name."""

from pathlib import Path

from baselines.runs.folder import BEST, FILES, IDS, LOCK, RECORD, Run, is_run, read_run
from baselines.runs.opening import refuse_other_run
from baselines.runs.seen import read_ids, write_ids
from pathtracker.support.errors import UserError
from pathtracker.support.files import PathLike, refuse_overwrite
from pathtracker.support.locks import locked
from pathtracker.support.staging import staged

FOLDER = Path(__file__).parent.parent / "weights"
_EXPORTED = (RECORD, BEST, IDS)


def shipped_runs(kind: str | None = None) -> dict[str, Path]:
    """The folder of each set of shipped weights, or of each of one kind of run, by name."""
    folders = [folder for folder in sorted(FOLDER.glob("*")) if is_run(folder)]
    return {folder.name: folder for folder in folders if kind is None or read_run(folder).kind == kind}


def find_run(name: PathLike) -> Run | None:
    """The run in a folder, or else the shipped one of that name."""
    if is_run(name):
        return read_run(name)
    shipped = shipped_runs().get(str(name))
    return read_run(shipped) if shipped else None


def export_run(run: PathLike, out: PathLike, half: bool = True, overwrite: bool = False) -> Run:
    """Copy a run's record and best weights to a small folder that `evaluate` takes like the run.

    `half` stores the weights as float16; they are used as float32. `overwrite` replaces only an export.
    """
    from baselines.runs.weights import load_tensors, save_tensors

    source, out = read_run(run), Path(out)
    if out.is_file():
        raise UserError(f"{out} is a file; an exported run needs a folder.")
    if out.exists() and out.samefile(source.folder):
        raise UserError(f"{out} is the run itself. Export it to another folder.")
    weights, note = load_tensors(source.best_weights())
    if half:
        weights = {
            name: value.half() if value.is_floating_point() and value.half().isfinite().all() else value
            for name, value in weights.items()
        }
    data = source.record.get("data", {})
    pathless = {use: {k: v for k, v in entry.items() if k != "path"} for use, entry in data.items()}
    with locked(out / LOCK, f"Another process is writing a run in {out}."), staged(out) as stage:
        _refuse_all_but_an_export(out, source.kind)
        refuse_overwrite(out, overwrite)
        write_ids(stage.path, read_ids(source))
        save_tensors(stage.path / BEST, weights, note)
        Run(stage.path, {}).update(**source.record | {"data": pathless})
    return read_run(out)


def _refuse_all_but_an_export(out: Path, kind: str) -> None:
    refuse_other_run(out, kind)
    for name in FILES:
        if (out / name).exists() and not (is_run(out) and name in _EXPORTED):
            raise UserError(f"{out} holds {name} and is not an export, so it is never replaced.")
