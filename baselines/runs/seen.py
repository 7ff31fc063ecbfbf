"""Which videos a run was trained or selected on, so that it is never scored on them."""

from pathlib import Path
from typing import Any

import numpy as np
import xxhash
from numpy.typing import NDArray
from safetensors import SafetensorError
from safetensors.numpy import load, save

from baselines.runs.folder import IDS, Run
from pathtracker.formats.dataset import Dataset
from pathtracker.support.errors import UserError
from pathtracker.support.files import written_aside

USES = {"training": "trained", "validation": "selected"}


def describe(dataset: Dataset) -> dict[str, Any]:
    """What identifies a dataset in a run's record."""
    return {
        "path": str(dataset.path),
        "fingerprint": dataset.fingerprint,
        "videos": len(dataset),
        "condition": dataset.condition,
        "split": dataset.split,
        "generator": dataset.settings.stored() if dataset.settings else None,
    }


def _numbers(dataset: Dataset) -> NDArray[np.uint64]:
    """The videos' ids in eight bytes each."""
    return np.array([xxhash.xxh3_64_intdigest(name.encode()) for name in dataset.ids], np.uint64)


def write_ids(folder: Path, ids: dict[str, NDArray[np.uint64]]) -> None:
    """Keep the ids of the videos behind each of `USES`."""
    with written_aside(folder / IDS) as partial:
        partial.write_bytes(save(ids))


def read_ids(run: Run) -> dict[str, NDArray[np.uint64]]:
    """What `write_ids` kept, or nothing for a run that read no dataset."""
    if not run.record.get("data"):
        return {}
    try:
        return load((run.folder / IDS).read_bytes())
    except (OSError, SafetensorError) as error:
        raise UserError(
            f"{run.folder / IDS}, which lists the videos that the run saw, is unreadable."
        ) from error


def record_data(run: Run, datasets: dict[str, Dataset], fresh: list[dict[str, Any]]) -> None:
    """Note the file behind each of `USES`, the ids of its videos, and the streams of fresh videos."""
    write_ids(run.folder, {use: _numbers(dataset) for use, dataset in datasets.items()})
    run.update(data={use: describe(dataset) for use, dataset in datasets.items()}, fresh=fresh)


def refuse_seen(run: Run, dataset: Dataset) -> None:
    """Stop if `dataset` holds any video from the run's training or validation data."""
    here = describe(dataset)
    ids = read_ids(run)
    numbers = _numbers(dataset)
    sources = [*run.record.get("data", {}).items(), *(("training", s) for s in run.record.get("fresh", []))]
    for use, source in sources:
        shared = int(np.isin(numbers, ids[use]).sum()) if use in ids else 0
        # Every file of one random stream starts with the same videos, whatever its size.
        same_stream = here["generator"] and all(here[key] == source[key] for key in ("generator", "split"))
        if shared or same_stream or here["fingerprint"] == source.get("fingerprint"):
            which = f"{shared:,} of the {len(dataset):,} videos" if shared else "Videos"
            raise UserError(
                f"{which} in {dataset.path} belong to the {use} data that {run.name} was {USES[use]} on, "
                "so its score there would mislead. Evaluate it on a test split."
            )
