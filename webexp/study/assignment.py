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

SILENT_SECONDS = 60
"""Longer than any trial: someone who is silent for less is surely still there."""


class Trial(NamedTuple):
    phase: str
    file: str
    label: int
    video: int | None
    reused: bool = False
    ladder: int | None = None


def open_group(db: Connection, config: Config, quotas: bool) -> Group | None:
    """The emptiest group, unless its quota is met."""
    query = "SELECT group_name, count(*) FROM participants WHERE status IN ('active', 'finished') GROUP BY 1"
    taken = Counter(dict(db.execute(query).fetchall()))
    group = min(config.groups, key=lambda group: taken[group.name] / group.people)
    return None if quotas and taken[group.name] >= group.people else group


def assign(db: Connection, config: Config, group: Group, participant: int) -> None:
    """Lay out a person's trials: every round of practice, then the test with its catch trials."""
    rng = random.Random(f"{config.seed} {participant}")
    ladders = [files[0] for files in config.ladders(group)]
    drawn: dict[tuple[str, int], list[Trial]] = {}
    for source in sources(config, group):
        for label in LABELS:
            trials = drawn.setdefault((source.phase, label), [])
            if not _is_chosen_later(config, source):
                videos = _choose(db, source, label, shown=set())
                rng.shuffle(videos)
                trials += [Trial(source.phase, source.file, label, *video) for video in videos]
            elif source.file in ladders:
                trial = Trial("test", source.file, label, video=None, ladder=ladders.index(source.file))
                trials += [trial] * source.each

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
        f"INSERT INTO trials (participant, position, {', '.join(Trial._fields)}) "
        "VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
        [(participant, position, *trial) for position, trial in enumerate(practice + test)],
    )
    _add_to_counts(db, participant, viewers=1, uses=1)


def counterbalance(db: Connection, group: Group, participant: int) -> None:
    """Give a person the rarer way round of the keys: among those with their videos, else in their group.

    Plain alternation would tie the keys to the videos wherever the number of sets is even.
    """
    query = "SELECT min(video) FROM trials WHERE participant = ? AND phase = 'test'"
    (video_set,) = db.execute(query, [participant]).fetchone()
    excess = db.execute(
        "SELECT total(sign * (video_set = ?)), total(sign * (group_name = ?)), total(sign) FROM "
        "(SELECT video_set, group_name, 2 * swapped_keys - 1 AS sign FROM participants "
        "WHERE status IN ('active', 'finished') AND id != ?)",
        [video_set, group.name, participant],
    ).fetchone()
    db.execute(
        "UPDATE participants SET video_set = ?, swapped_keys = ? WHERE id = ?",
        [video_set, tuple(excess) < (0, 0, 0), participant],
    )


def expire(db: Connection, idle_since: float, most: int = -1) -> None:
    """Free the place of everyone who has been silent for too long, or of the `most` who have been longest."""
    query = "SELECT id FROM participants WHERE status = 'active' AND last_seen < ? ORDER BY last_seen LIMIT ?"
    for (participant,) in db.execute(query, [idle_since, most]).fetchall():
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
        if _is_chosen_later(config, source):
            continue
        for label in LABELS:
            empty = [t for t in own if (t["file"], t["label"], t["video"]) == (source.file, label, None)]
            choices = _choose(db, source, label, shown)[: len(empty)]
            rng.shuffle(choices)
            for trial, (video, reused) in zip(empty, choices, strict=False):
                db.execute(
                    "UPDATE trials SET video = ?, reused = ? WHERE participant = ? AND position = ?",
                    [video, reused, participant, trial["position"]],
                )
    _add_to_counts(db, participant, viewers=1, uses=1)


def fresh_videos_for(db: Connection, config: Config, group: Group) -> int | None:
    """How many more people can get videos that nobody was shown. None where videos are shared anyway."""
    if config.test.viewers_per_video != 1:
        return None
    cells = db.execute("SELECT file, sum(uses = 0) FROM videos GROUP BY file, label").fetchall()
    unused = [count for file, count in cells if file in group.test]
    return min(unused) * len(unused) // config.test.trials if unused else None


def _is_chosen_later(config: Config, source: Source) -> bool:
    return source.phase == "test" and bool(config.staircase.factor)


def _choose(db: Connection, source: Source, label: int, shown: set[int | None]) -> list[tuple[int, bool]]:
    """A person's videos from one file and label, besides those `shown`, and whether each is reused."""
    where = "FROM videos WHERE file = ? AND label = ?"
    if source.pool is None:
        # Nobody shares a video, so the first unused ones will do, and the index finds those at once.
        # Taking part matters more than a fresh video, so after them come those that only drop-outs saw.
        query = f"SELECT id, uses {where} ORDER BY held, uses, rank LIMIT ?"
        rows = db.execute(query, [source.file, label, source.each])
        return [(video, uses > 0) for video, uses in rows if video not in shown]
    where, pool = f"{where} AND rank < ?", [source.file, label, source.pool]
    if not shown:
        # What `next_videos` gives, from the index: while a whole pool is read, everyone's answers wait.
        rows = db.execute(f"SELECT id {where} ORDER BY held, rank LIMIT ?", [*pool, source.each])
        return [(video, False) for (video,) in rows]
    rows = db.execute(f"SELECT id, held {where} ORDER BY rank", pool)
    ids, viewers = np.array(rows.fetchall(), int).reshape(-1, 2).T
    shown_places = np.flatnonzero(np.isin(ids, [video for video in shown if video is not None])).tolist()
    return [(int(ids[place]), False) for place in next_videos(viewers, source.each, shown_places)]


def _add_to_counts(db: Connection, participant: int, viewers: int, uses: int) -> None:
    db.execute(
        "UPDATE videos SET held = held + ?, uses = uses + ? "
        "WHERE id IN (SELECT video FROM trials WHERE participant = ?)",
        [viewers, uses, participant],
    )
