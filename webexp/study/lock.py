"""Tying a database to a study's settings and stimuli, and refusing to change those under people's data."""

import json
from collections import Counter
from sqlite3 import Connection
from typing import Any

from pathtracker.support.errors import UserError
from webexp.study.config import Config
from webexp.study.database import insert, read_meta, write_meta
from webexp.study.stimuli import Stimuli


def is_locked(db: Connection) -> bool:
    return db.execute("SELECT 1 FROM participants WHERE started IS NOT NULL").fetchone() is not None


def stored_settings(db: Connection, config: Config) -> dict[str, Any] | None:
    """The settings under which the answers were collected. A key that came later had its default then."""
    stored = read_meta(db, "design")
    return None if stored is None else config.locked_defaults() | stored


def adopt_settings(db: Connection, stimuli: Stimuli, lock: bool) -> None:
    """Make the database match the study. Without `lock`, data from other settings is discarded."""
    config, settings = stimuli.study.config, stimuli.locked_settings()
    if not is_locked(db):
        write_meta(db, "exclusion", config.exclusion.model_dump())
    if stored_settings(db, config) == settings:
        return
    if lock:
        refuse_changes(db, stimuli)
    else:
        db.execute("DELETE FROM participants")
    if not is_locked(db):
        db.execute("DELETE FROM files")
        db.execute("DELETE FROM videos")
    for file, dataset in stimuli.datasets.items():
        own = {"file": file, "arranged_encounters": dataset.factors.get("encounters")}
        insert(db, "files", own | dataset.condition_columns(), "REPLACE")
    _add_new_videos(db, stimuli)
    write_meta(db, "design", settings)


def refuse_changes(db: Connection, stimuli: Stimuli) -> None:
    settings, stored = stimuli.locked_settings(), stored_settings(db, stimuli.study.config)
    if not stored or not is_locked(db):
        return
    for file in stimuli.datasets:
        key = f"stimuli/{file}"
        if stored.get(key, settings[key]) != settings[key] and _has_only_grown(db, stimuli, file):
            stored[key] = settings[key]
    if stored != settings:
        raise UserError(
            f"People have taken part in {stimuli.study.folder}, so its design cannot change:\n"
            + "".join(f"  {change}\n" for change in _changes(stored, settings))
            + "Put that back, or start a new study. Quotas, texts, [recruitment] and [exclusion] may change."
        )


def _has_only_grown(db: Connection, stimuli: Stimuli, file: str) -> bool:
    """Whether a test file holds more videos than it did, with the earlier ones in their places."""
    dataset = stimuli.datasets[file]
    earlier = db.execute("SELECT row, stimulus, label FROM videos WHERE file = ?", [file]).fetchall()
    if not file.startswith("test") or len(dataset) <= 1 + max(row for row, _, _ in earlier):
        return False
    return all((dataset.ids[row], dataset.labels[row]) == (id_, label) for row, id_, label in earlier)


def _add_new_videos(db: Connection, stimuli: Stimuli) -> None:
    """They rank after those that the database has, so nobody's set changes."""
    known = db.execute("SELECT stimulus, file, label FROM videos").fetchall()
    ids, ranked = {id_ for id_, _, _ in known}, Counter((file, label) for _, file, label in known)
    rows = []
    for file, row, id_, label, *facts in stimuli.catalogue():
        if id_ not in ids:
            rows.append((file, row, id_, label, ranked[file, label], *facts))
            ranked[file, label] += 1
    db.executemany(
        "INSERT INTO videos (file, row, stimulus, label, rank, crossings, encounters, scene) "
        "VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
        rows,
    )


def _changes(before: dict[str, Any], after: dict[str, Any]) -> list[str]:
    changes = []
    for key in before | after:
        if key not in after:
            changes.append(f"{key} was removed")
        elif key not in before:
            changes.append(f"{key} was added")
        elif before[key] != after[key] and key.startswith("stimuli/"):
            changes.append(f"{key} holds other videos")
        elif before[key] != after[key]:
            changes.append(f"{key} was {json.dumps(before[key])}, and is now {json.dumps(after[key])}")
    return changes
