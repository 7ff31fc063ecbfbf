"""Choosing each test video's difficulty from a person's earlier answers.

The level is worked out afresh from the stored answers, so a session resumes exactly where it was.
"""

from collections.abc import Iterable
from sqlite3 import Connection

from webexp.study.config import Config, Group


def next_level(correct: Iterable[bool], levels: int, harder_after: int) -> int:
    """The level after these answers, from 0 for the easiest.

    An error makes it one easier, and `harder_after` right answers in a row one harder. Until the first
    error one right answer is enough, so that few trials are spent far below the threshold.
    """
    level, streak, needed = 0, 0, 1
    for right in correct:
        streak += 1
        if not right:
            level, streak, needed = max(level - 1, 0), 0, harder_after
        elif streak == needed:
            level, streak = min(level + 1, levels - 1), 0
    return level


def choose_video(db: Connection, config: Config, group: Group, participant: int, position: int) -> None:
    """Give a staircase's trial its video: the least seen at its level that is new to the person."""
    key = {"participant": participant, "position": position}
    this_trial = "participant = :participant AND position = :position"
    ladder, label = db.execute(f"SELECT ladder, label FROM trials WHERE {this_trial}", key).fetchone()
    earlier = db.execute(
        "SELECT response = label FROM trials JOIN answers USING (participant, position) "
        "WHERE participant = ? AND ladder = ? ORDER BY position",
        [participant, ladder],
    )
    files = config.ladders(group)[ladder]
    file = files[next_level((right for (right,) in earlier), len(files), config.staircase.harder_after)]
    (video,) = db.execute(
        "SELECT id FROM videos WHERE file = ? AND label = ? AND id NOT IN "
        "(SELECT video FROM trials WHERE participant = ? AND video IS NOT NULL) "
        "ORDER BY held, uses, rank LIMIT 1",
        [file, label, participant],
    ).fetchone()
    db.execute(
        f"UPDATE trials SET file = :file, video = :video WHERE {this_trial}",
        key | {"file": file, "video": video},
    )
    db.execute("UPDATE videos SET held = held + 1, uses = uses + 1 WHERE id = ?", [video])
