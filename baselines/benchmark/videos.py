"""A suite's videos on disk: drawn on demand, and checked against the published checksums."""

from pathlib import Path

import numpy as np

from baselines.benchmark.checksums import CHECKSUMS
from pathtracker.formats.dataset import Dataset, fingerprint, is_dataset
from pathtracker.formats.writer import write_scenes
from pathtracker.stimuli.render import render_pieces, video_id
from pathtracker.stimuli.suites import VIDEOS_PER_TRACK, Suite
from pathtracker.support.checks import whole_number
from pathtracker.support.errors import UserError
from pathtracker.support.processes import map_in_processes
from pathtracker.support.progress import Advance
from pathtracker.support.threads import usable_cores

_MOST_WORKERS = 3  # Each takes up to 250 MB.


def checked_count(suite: Suite, videos: int | None) -> int:
    """How many of each track's videos to show."""
    if videos is None:
        return VIDEOS_PER_TRACK
    videos = whole_number("--videos", videos, 2, VIDEOS_PER_TRACK)
    if videos % 2:
        reason = "each scene is shown both ways" if suite.videos_per_scene == 2 else "half of them are yes"
        raise UserError(f"--videos must be even, as {reason}; not {videos}.")
    return videos


def track_files(suite: Suite, folder: Path) -> dict[str, Path]:
    return {track: folder / f"{track}.h5" for track in suite.tracks}


def write_tracks(suite: Suite, count: int, folder: Path, advance: Advance) -> None:
    """Write the first `count` videos of each track, unless they are there."""
    paths = track_files(suite, folder)
    missing = [track for track in paths if not _holds_the_track(suite, track, count, paths[track])]
    missing.sort(key=lambda track: -suite.tracks[track].frames)  # The long ones start first.

    def write(track: str) -> list[str]:
        _write_track(suite, track, count, paths[track])
        return [track]

    advance(1 - len(missing) / len(paths))
    with map_in_processes(write, missing, min(usable_cores(), _MOST_WORKERS)) as written:
        for _ in written:
            advance(1 / len(paths))


def _holds_the_track(suite: Suite, track: str, count: int, path: Path) -> bool:
    """Only a whole track can be told by its checksum, so part of one is always drawn again."""
    if count < VIDEOS_PER_TRACK or not path.exists() or not is_dataset(path):
        return False
    with Dataset(path) as dataset:
        return dataset.suite == suite.name and dataset.fingerprint == CHECKSUMS[suite.name][track]


def _write_track(suite: Suite, track: str, count: int, path: Path) -> None:
    scenes = suite.draw(track)
    attrs = {"split": suite.name, "suite": suite.name, "videos_per_scene": suite.videos_per_scene}
    write_scenes(path, scenes[:count], suite.tracks[track].stored() | attrs)
    with Dataset(path) as dataset:
        ids = list(dataset.ids)
    if count < len(scenes):
        ids += [video_id(video) for piece in render_pieces(scenes[count:]) for video in piece]
    found = fingerprint(np.array(ids), scenes.labels)
    if found != CHECKSUMS[suite.name][track]:
        path.unlink()
        raise UserError(
            f"This installation draws other videos for the track {track} than {suite.name} has (checksum "
            f"{found}, not {CHECKSUMS[suite.name][track]}), so its scores could not be compared with any "
            f"others. Please report this, with your system and your version of NumPy ({np.__version__})."
        )
