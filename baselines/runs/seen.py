"""Which videos a run was trained or selected on, so that it is never scored on them."""

from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import xxhash
from numpy.typing import NDArray
from safetensors import SafetensorError
from safetensors.numpy import load, save

from baselines.runs.entries import require_entries
from baselines.runs.folder import IDS, Run
from pathtracker.formats.dataset import Dataset
from pathtracker.stimuli.generator import BLOCK, draw_block
from pathtracker.stimuli.render import render_pieces, video_id
from pathtracker.stimuli.settings import Settings
from pathtracker.support.errors import UserError
from pathtracker.support.files import written_aside

USES = {"training": "trained", "validation": "selected"}
FRESH_VIDEOS_DRAWN_AGAIN = 25_000
"""Of each stream. No command writes fresh videos, and a file written from Python starts at the first."""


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


def _numbers(ids: Iterable[str]) -> NDArray[np.uint64]:
    """The videos' ids in eight bytes each."""
    return np.array([xxhash.xxh3_64_intdigest(name.encode()) for name in ids], np.uint64)


def write_ids(folder: Path, ids: dict[str, NDArray[np.uint64]]) -> None:
    """Keep the ids of the videos behind each of `USES`."""
    with written_aside(folder / IDS) as partial:
        partial.write_bytes(save(ids))


def read_ids(run: Run) -> dict[str, NDArray[np.uint64]]:
    """What `write_ids` kept, or nothing for a run that read no dataset."""
    if not run.record.get("data"):
        return {}
    try:
        ids = load((run.folder / IDS).read_bytes())
    except (OSError, SafetensorError) as error:
        raise UserError(
            f"{run.folder / IDS}, which lists the videos that the run saw, is unreadable."
        ) from error
    # An export may lack the ids of generated videos, which can be drawn again.
    imported = [use for use, source in run.record["data"].items() if not source["generator"]]
    require_entries(run.folder / IDS, ids, imported)
    return ids


def joint_fingerprint(datasets: list[Dataset]) -> str:
    """One dataset's own, or a hash of those of several, in their order."""
    joined = "".join(dataset.fingerprint for dataset in datasets)
    return joined if len(datasets) == 1 else xxhash.xxh3_64_hexdigest(joined.encode())


def _describe_all(name: str, datasets: list[Dataset]) -> dict[str, Any]:
    """A mixture reads like one imported dataset, with its datasets as `parts`."""
    if len(datasets) == 1:
        return describe(datasets[0])
    # A suite's files are temporary, and an export must hold no path.
    parts = [{key: value for key, value in describe(each).items() if key != "path"} for each in datasets]
    whole = {"fingerprint": joint_fingerprint(datasets), "videos": sum(map(len, datasets)), "condition": name}
    return whole | {"split": None, "generator": None, "parts": parts}


def record_data(run: Run, name: str, datasets: dict[str, list[Dataset]], fresh: list[dict[str, Any]]) -> None:
    """Note the files behind each of `USES`, the ids of their videos, and the streams of fresh videos."""
    ids = {use: np.concatenate([_numbers(each.ids) for each in files]) for use, files in datasets.items()}
    write_ids(run.folder, ids)
    run.update(data={use: _describe_all(name, files) for use, files in datasets.items()}, fresh=fresh)


def refuse_seen(run: Run, dataset: Dataset) -> None:
    """Stop if `dataset` holds any video from the run's training or validation data."""
    here, numbers, ids = describe(dataset), _numbers(dataset.ids), read_ids(run)
    sources = [
        (use, source, ids.get(use))
        for use, whole in run.record.get("data", {}).items()
        for source in whole.get("parts", [whole])
    ]
    for stream in run.record.get("fresh", []):
        drawn = run.record.get("step", 0) * run.settings["batch_size"]
        sources.append(("training", stream | {"videos": min(drawn, FRESH_VIDEOS_DRAWN_AGAIN)}, None))
    for use, source, seen in sources:
        if seen is None:
            seen = _ids_that_could_be_in(dataset, source)
        shared = int(np.isin(numbers, seen).sum())
        # Every file of one random stream starts with the same videos, whatever its size.
        same_stream = here["generator"] and all(here[key] == source[key] for key in ("generator", "split"))
        if shared or same_stream or here["fingerprint"] == source.get("fingerprint"):
            which = f"{shared:,} of the {len(dataset):,} videos" if shared else "Videos"
            raise UserError(
                f"{which} in {dataset.path} belong to the {use} data that {run.name} was {USES[use]} on, "
                "so its score there would mislead. Evaluate it on a test split."
            )


def _ids_that_could_be_in(dataset: Dataset, source: dict[str, Any]) -> NDArray[np.uint64]:
    """The ids of a generated source, drawn again. A generated dataset needs none: its settings tell."""
    settings = Settings.from_stored(source["generator"])
    if settings is None or dataset.settings or dataset.frames != settings.frames:
        return _numbers([])
    return _drawn_again(settings, source["split"], source["videos"])


@lru_cache(maxsize=16)
def _drawn_again(settings: Settings, split: str, count: int) -> NDArray[np.uint64]:
    ids = []
    for first in range(0, count, BLOCK):
        for videos in render_pieces(draw_block(settings, split, first // BLOCK)[: count - first]):
            ids += [video_id(video) for video in videos]
    return _numbers(ids)
