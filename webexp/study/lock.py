"""Tying a database to a design, and refusing to change the design under people's data."""

import json
from sqlite3 import Connection
from typing import Any

from pathtracker.support.errors import UserError
from webexp.study.database import read_meta, write_meta
from webexp.study.stimuli import Stimuli


def is_locked(db: Connection) -> bool:
    return db.execute("SELECT 1 FROM participants WHERE started IS NOT NULL").fetchone() is not None


def adopt_design(db: Connection, stimuli: Stimuli, lock: bool) -> None:
    """Make the database match the study. Without `lock`, data from another design is discarded."""
    design, stored = stimuli.design(), read_meta(db, "design")
    if not is_locked(db):
        write_meta(db, "exclusion", stimuli.study.config.exclusion.model_dump())
    if stored == design:
        return
    if lock:
        refuse_changes(db, stimuli)
    else:
        db.execute("DELETE FROM participants")
    db.execute("DELETE FROM files")
    db.execute("DELETE FROM videos")
    db.executemany(
        "INSERT INTO files VALUES (?, ?, ?, ?, ?, ?)",
        [
            (file, data.condition, data.design, data.distractors, data.frames, data.speed)
            for file, data in stimuli.datasets.items()
        ],
    )
    db.executemany(
        "INSERT INTO videos (file, row, stimulus, label, rank, crossings) VALUES (?, ?, ?, ?, ?, ?)",
        stimuli.catalogue(),
    )
    write_meta(db, "design", design)


def refuse_changes(db: Connection, stimuli: Stimuli) -> None:
    design, stored = stimuli.design(), read_meta(db, "design")
    if is_locked(db) and stored != design:
        raise UserError(
            f"People have taken part in {stimuli.study.folder}, so its design cannot change:\n"
            + "".join(f"  {change}\n" for change in _changes(stored, design))
            + "Put that back, or start a new study. Quotas, texts, [recruitment] and [exclusion] may change."
        )


def _changes(before: dict[str, Any], after: dict[str, Any]) -> list[str]:
    return [
        f"{key} holds other videos"
        if key.startswith("stimuli/")
        else f"{key} was {json.dumps(before[key])}, and is now {json.dumps(after[key])}"
        for key in before
        if key in after and before[key] != after[key]
    ]
