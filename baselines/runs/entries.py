"""The entries that a run's files must hold, so that a missing one is never taken for a default."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from pathtracker.support.errors import UserError

_PROGRESS = ("step", "seconds", "seen", "best")
_OF_EVERY_RUN = (*_PROGRESS, "best.step", "hardware", "settings.steps", "settings.minutes", "settings.seed")
_GENERATOR = [f"generator.{name}" for name in ("distractors", "frames", "design", "speed", "seed")]
_DATASET = ("fingerprint", "videos", "condition", "split", *_GENERATOR)
_OF_KIND = {
    "classification": [
        *(f"settings.{name}" for name in ("model", "parameters", "frames", "recipe", "lr", "batch_size")),
        *("settings.stages", "settings.data"),
        *(f"data.{use}.{name}" for use in ("training", "validation") for name in _DATASET),
        *(f"fresh.{name}" for name in ("split", *_GENERATOR)),
        *("options", "validation_videos", "best.accuracy", "best.loss"),
    ],
    "mo3tr": ["settings.model", "settings.architecture", "settings.schedule", "best.IDF1"],
    "transt": ["settings.model", "settings.architecture", "settings.schedule", "best.IoU"],
}


def require_entries(path: Path, entries: Any, names: Iterable[str]) -> None:
    """Stop unless the JSON read from `path` has these entries. `a.b` is b in a, or in each item of a."""
    for name in names:
        if name not in entries and not _holds(entries, name.split(".")):
            raise UserError(f"{path} is damaged: it has no {name}.")


def _holds(value: Any, keys: list[str]) -> bool:
    if not keys or value is None:  # Such as the generator of an imported file.
        return True
    if isinstance(value, list):
        return all(_holds(item, keys) for item in value)
    return isinstance(value, dict) and keys[0] in value and _holds(value[keys[0]], keys[1:])


def check_record(path: Path, record: dict[str, Any]) -> None:
    """Stop if a run.json lacks an entry of its kind. A run that has only just begun has no progress yet."""
    names = [*_OF_EVERY_RUN, *_OF_KIND.get(record["kind"], [])]
    if record["status"] == "unfinished" and not record.keys() & _PROGRESS:
        names = [name for name in names if name.startswith("settings.")]
    require_entries(path, record, names)
