"""What a dataset file holds, in numbers."""

from typing import Any

import numpy as np

from pathtracker.formats.dataset import Dataset
from pathtracker.support.threads import map_ahead, usable_cores

_TRACKS_SAMPLED = 256
_CHECKED_AT_ONCE = 16


def describe(dataset: Dataset) -> dict[str, Any]:
    """Facts about a file, as plain values; None where one is unknown. No video is read."""
    distance = np.hypot(*(dataset.goal.astype(float) - dataset.start).T)
    tracks = dataset.tracks(slice(_TRACKS_SAMPLED))
    crossings, condition = dataset.crossings, dataset.condition_columns()
    return {
        "path": str(dataset.path),
        "bytes": dataset.path.stat().st_size,
        "condition": dataset.condition,
        "split": dataset.split,
        "videos": len(dataset),
        "yes": int(np.count_nonzero(dataset.labels)),
        "duplicates": len(dataset) - len(set(dataset.ids.tolist())),
        "frames": int(dataset.frames),
        "design": dataset.design,
        "distractors": dataset.distractors,
        "speed": dataset.speed,
        "seed": dataset.attrs.get("seed"),
        "targets": dataset.targets,
        "occluders": condition["occluders"],
        "appearance": condition["appearance"],
        "mean_encounters": None if dataset.encounters is None else _mean(dataset.encounters),
        "mean_step": None if tracks is None else _mean(np.linalg.norm(np.diff(tracks, axis=2), axis=3)),
        "mean_crossings": None if crossings is None else _mean(crossings),
        "share_with_crossing": None if crossings is None else _mean(crossings > 0),
        "marker_distance_yes": _mean(distance[dataset.labels == 1]),
        "marker_distance_no": _mean(distance[dataset.labels == 0]),
        "fingerprint": dataset.fingerprint,
        "format_version": dataset.attrs["format_version"],
        "package_version": dataset.attrs.get("package_version"),
    }


def verify(dataset: Dataset) -> None:
    """Read every video, and raise a UserError unless each one still matches its id."""

    def check(first: int) -> None:
        dataset.refuse_edited(dataset.read(slice(first, first + _CHECKED_AT_ONCE)), first)

    for _ in map_ahead(check, range(0, len(dataset), _CHECKED_AT_ONCE), min(usable_cores(), 4)):
        pass


def _mean(values: np.ndarray) -> float | None:
    return float(values.mean(dtype=float)) if values.size else None
