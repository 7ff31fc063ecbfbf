"""Trained weights that come with the package: slim run folders, found by name."""

from pathlib import Path

from baselines.runs.folder import BEST, Run, is_run, read_run
from baselines.runs.seen import read_ids, write_ids
from pathtracker.support.files import PathLike, refuse_overwrite

FOLDER = Path(__file__).parent.parent / "weights"


def shipped_runs() -> dict[str, Path]:
    """The folder of each set of shipped weights, by name."""
    return {folder.name: folder for folder in sorted(FOLDER.glob("*")) if is_run(folder)}


def find_run(name: PathLike) -> Run | None:
    """The run in a folder, or else the shipped one of that name."""
    if is_run(name):
        return read_run(name)
    shipped = shipped_runs().get(str(name))
    return read_run(shipped) if shipped else None


def export_run(run: PathLike, out: PathLike, half: bool = True, overwrite: bool = False) -> Run:
    """Copy a run's record and best weights to a small folder that `evaluate` takes like the run.

    `half` stores the weights as float16; they are used as float32. Generated data is recognised by its
    settings, so ids are kept only for the validation videos and for imported data.
    """
    from baselines.runs.weights import load_tensors, save_tensors

    source, out = read_run(run), Path(out)
    refuse_overwrite(out, overwrite)
    weights, note = load_tensors(source.best_weights())
    if half:
        weights = {
            name: value.half() if value.is_floating_point() and value.half().isfinite().all() else value
            for name, value in weights.items()
        }
    data = source.record.get("data", {})
    ids = read_ids(source)
    write_ids(out, {use: ids[use] for use in ids if use == "validation" or not data[use]["generator"]})
    save_tensors(out / BEST, weights, note)
    slim = Run(out, {})
    pathless = {use: {k: v for k, v in entry.items() if k != "path"} for use, entry in data.items()}
    slim.update(**source.record | {"data": pathless})
    return slim
