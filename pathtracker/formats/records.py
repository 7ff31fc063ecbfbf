"""The JSON file that says what a run's or a sweep's folder holds."""

import json
from pathlib import Path
from typing import Any

from pathtracker.support.checks import refuse_newer_format
from pathtracker.support.errors import UserError
from pathtracker.support.files import written_aside


def read_record(path: Path, newest_format: int, required: dict[str, type]) -> dict[str, Any]:
    """The record's entries, among which are the `required` ones, each of its type."""
    try:
        record = json.loads(path.read_bytes())
    except ValueError as error:
        raise UserError(f"{path} is damaged: it is not JSON ({error}).") from None
    if not isinstance(record, dict) or not isinstance(record.get("format_version"), int):
        raise UserError(f"{path} is damaged, or pathtracker did not write it: it has no format_version.")
    refuse_newer_format(path, record["format_version"], newest_format)
    for name, kind in required.items():
        if not isinstance(record.get(name), kind):
            raise UserError(f"{path} is damaged: it has no {name}.")
    return record


def write_record(path: Path, record: dict[str, Any]) -> None:
    """Replace the file, whole or not at all."""
    with written_aside(path) as partial:
        partial.write_text(json.dumps(record, indent=2, default=str) + "\n", encoding="utf-8")
