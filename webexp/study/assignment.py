"""Who sees what: groups and their quotas, balanced trials, and what a time-out gives back.

The table `videos` keeps two counts. `held` is a video's viewers: the people who have a place in the study
and are assigned it. `uses` also counts anyone who was shown it before losing their place.
"""

import random
from collections import Counter
from sqlite3 import Connection
from typing import NamedTuple

import numpy as np

from pathtracker.assignment import next_videos
from webexp.study.config import Config, Group
from webexp.study.stimuli import LABELS, Source, sources


class Trial(NamedTuple):
    phase: str
    file: str
    label: int
    video: int


def open_group(db: Connection, config: Config, quotas: bool) -> Group | None:
    """The emptiest group that has a place and videos for one more person."""
    taken = Counter(
        dict(
            db.execute(
                "SELECT group_name, count(*) FROM participants "
                "WHERE status IN ('active', 'finished') GROUP BY group_name"
            ).fetchall()
        )
    )
    for group in sorted(config.groups, key=lambda group: taken[group.name] / group.people):
        if not quotas or (taken[group.name] < group.people and _has_videos(db, config, group)):
            return group
    return None


def assign(db: Connection, config: Config, group: Group, participant: int) -> None:
    """Lay out a person's trials: every round of practice, then the test with its catch trials."""
    rng = random.Random(f"{config.seed} {participant}")
    drawn: dict[tuple[str, int], list[Trial]] = {}
    for source in sources(config, group):
        for label in LABELS:
            videos = [video for video, _ in _choose(db, source, label, shown=set())]
            rng.shuffle(videos)
            trials = [Trial(source.phase, source.file, label, video) for video in videos]
            drawn.setdefault((source.phase, label), []).extend(trials)

    def shuffled(phase: str, part: slice = slice(None)) -> list[Trial]:
        trials = [trial for label in LABELS for trial in drawn.get((phase, label), [])[part]]
        return rng.sample(trials, len(trials))

    rounds = config.practice.rounds
    practice = [
        trial for round_ in range(rounds) for trial in shuffled("practice", slice(round_, None, rounds))
    ]
    test, catch = shuffled("test"), shuffled("catch")
    for number, trial in reversed(list(enumerate(catch))):
        # One catch trial falls somewhere in each equal stretch of the test.
        test.insert(int((number + rng.random()) * config.test.trials / len(catch)), trial)
    db.executemany(
        "INSERT INTO trials (participant, position, phase, file, label, video) VALUES (?, ?, ?, ?, ?, ?)",
        [(participant, position, *trial) for position, trial in enumerate(practice + test)],
    )
    _add_to_counts(db, participant, viewers=1, uses=1)


def expire(db: Connection, idle_since: float) -> None:
    """Free the place of everyone who has been silent for too long."""
    idle = db.execute("SELECT id FROM participants WHERE status = 'active' AND last_seen < ?", [idle_since])
    for (participant,) in idle.fetchall():
        release(db, participant)
        db.execute("UPDATE participants SET status = 'timed_out' WHERE id = ?", [participant])


def release(db: Connection, participant: int) -> None:
    """Give back the videos that a person has not been shown. The others stay used."""
    _add_to_counts(db, participant, viewers=-1, uses=-1)
    db.execute(
        "UPDATE trials SET video = NULL WHERE participant = :id "
        "AND position NOT IN (SELECT position FROM showings WHERE participant = :id)",
        {"id": participant},
    )
    _add_to_counts(db, participant, viewers=0, uses=1)


def restore(db: Connection, config: Config, group: Group, participant: int) -> None:
    """Give someone who comes back after a time-out videos for their remaining trials."""
    rng = random.Random(f"{config.seed} {participant} late")
    own = db.execute("SELECT * FROM trials WHERE participant = ?", [participant]).fetchall()
    shown = {trial["video"] for trial in own}
    _add_to_counts(db, participant, viewers=0, uses=-1)
    for source in sources(config, group):
        for label in LABELS:
            empty = [t for t in own if (t["file"], t["label"], t["video"]) == (source.file, label, None)]
            choices = _choose(db, source, label, shown)[: len(empty)]
            rng.shuffle(choices)
            for trial, (video, uses) in zip(empty, choices, strict=False):
                # Finishing matters more than a fresh video, so an exhausted file is used again, flagged.
                db.execute(
                    "UPDATE trials SET video = ?, reused = ? WHERE participant = ? AND position = ?",
                    [video, source.pool is None and uses > 0, participant, trial["position"]],
                )
    _add_to_counts(db, participant, viewers=1, uses=1)


def unused(db: Connection, file: str, label: int) -> int:
    query = "SELECT count(*) FROM videos WHERE file = ? AND label = ? AND held = 0 AND uses = 0"
    return db.execute(query, [file, label]).fetchone()[0]


def _has_videos(db: Connection, config: Config, group: Group) -> bool:
    return all(
        unused(db, source.file, label) >= source.each
        for source in sources(config, group)
        for label in LABELS
        if source.pool is None
    )


def _choose(db: Connection, source: Source, label: int, shown: set[int | None]) -> list[tuple[int, int]]:
    """The ids and uses of a person's videos from one file and label, besides those already `shown`."""
    query = "SELECT id, uses, held FROM videos WHERE file = ? AND label = ? "
    if source.pool is None:
        # Nobody shares a video, so the first unused ones will do, and the index finds those at once.
        rows = db.execute(query + "ORDER BY held, uses, rank LIMIT ?", [source.file, label, source.each])
        return [(video, uses) for video, uses, _ in rows if video not in shown]
    pool = db.execute(query + "AND rank < ? ORDER BY rank", [source.file, label, source.pool]).fetchall()
    viewers = np.array([video["held"] for video in pool])
    shown_places = [place for place, video in enumerate(pool) if video["id"] in shown]
    return [
        (pool[place]["id"], pool[place]["uses"]) for place in next_videos(viewers, source.each, shown_places)
    ]


def _add_to_counts(db: Connection, participant: int, viewers: int, uses: int) -> None:
    db.execute(
        "UPDATE videos SET held = held + ?, uses = uses + ? "
        "WHERE id IN (SELECT video FROM trials WHERE participant = ?)",
        [viewers, uses, participant],
    )
