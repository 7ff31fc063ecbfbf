"""Running a tracker over sequences or a video, and writing its results."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import xxhash
from numpy.typing import ArrayLike

from baselines.sot.box_files import TRACKED, box_line
from baselines.sot.clips import Clip, find_clips
from baselines.sot.following import Step, check_start, steps, steps_with_restarts
from baselines.sot.geometry import has_area
from baselines.sot.perturbations import Perturbation
from baselines.sot.protocol import Tracker
from baselines.sot.registry import as_tracker
from baselines.sot.results_folder import MadeBy, ResultsFolder, boxes_file, claimed, times_file
from baselines.sot.submissions import server_for, write_submission
from pathtracker.support.errors import UserError
from pathtracker.support.files import PathLike, written_aside
from pathtracker.support.progress import Advance, no_progress


@dataclass
class Tracked:
    """What `track_sequences` did."""

    files: list[Path]  # each sequence's boxes
    submission: Path | None = None
    can_be_scored: bool = False  # Is the truth of every frame known?
    resumed: int = 0  # sequences that an earlier call had finished
    frames: int = 0  # tracked by this call, less those that the tracker was started on
    seconds: float = 0.0  # that the tracker took on those
    lost: int = 0  # those of them in which it gave no box


def track_sequences(
    tracker: Tracker | PathLike,
    sequences: PathLike,
    out: PathLike,
    *,
    box: ArrayLike | str | None = None,
    weights: PathLike | None = None,
    device: str | None = None,
    perturb: str | None = None,
    seed: int = 0,
    restart: bool = False,
    video: bool = False,
    zip: str | None = None,
    overwrite: bool = False,
    advance: Advance = no_progress,
) -> Tracked:
    """Write `out/<sequence>.txt` for each sequence, or for the one video whose first `box` is given.

    `tracker` is a name, a run's folder or an object. The same call again finishes an interrupted one.
    """
    clips, out = find_clips(sequences, box), Path(out)
    server = server_for(clips, zip)
    known = all(clip.sequence is not None and not clip.sequence.is_withheld for clip in clips)
    if restart and (server or not known):
        raise UserError("--restart needs the truth of every frame, and gives nothing that a server takes.")
    wanted = _wanted(clips, out, video, server)
    perturbation = None if perturb is None else Perturbation(perturb, seed)
    chosen = as_tracker(tracker, weights, device, perturbation)
    options = (f", {perturbation}" if perturbation else "") + (", with restarts" if restart else "")
    made_by = MadeBy(chosen.identity() + options, chosen.name + options)
    done = Tracked([out / boxes_file(clip.name) for clip in clips], can_be_scored=known)
    total = sum(clip.length() for clip in clips) * (2 if video else 1)

    with claimed(out, made_by, wanted, overwrite) as work:
        for clip in clips:
            boxes, times, movie = boxes_file(clip.name), times_file(clip.name), f"{clip.name}.mp4"
            meter = _Meter(advance, total, clip.length())
            if work.has(boxes) and work.has(times):
                done.resumed += 1
            else:
                with work.writing([boxes, times], wanted[boxes]):
                    _write_steps(_steps(chosen, clip, restart), work, clip.name, done, meter)
            meter.finish()
            if video:
                from baselines.sot.overlay import write_overlay

                if not work.has(movie):
                    with work.writing([movie], wanted[movie]):
                        write_overlay(clip, work.path / boxes, chosen.name, work.path / movie, meter)
                meter.finish()
        if server:
            name = f"{server}.zip"
            with work.writing([name], wanted[name]):
                write_submission(server, work.path, [clip.name for clip in clips], work.path / name)
            done.submission = out / name
    return done


def _wanted(clips: list[Clip], out: Path, video: bool, server: str | None) -> dict[str, str]:
    """The files to write, each with its clip's fingerprint. A faulty sequence shows now, not hours later."""
    wanted: dict[str, str] = {}
    for clip in clips:
        if not has_area(clip.box):
            check_start(clip.box, next(clip.frames()), clip.name)
        names = [boxes_file(clip.name), times_file(clip.name), *([f"{clip.name}.mp4"] if video else [])]
        if video and (out / names[-1]).resolve() == clip.files()[0].resolve():
            raise UserError(
                f"{out / names[-1]} is the video itself, so it is never replaced. Choose another --out."
            )
        wanted |= dict.fromkeys(names, clip.fingerprint())
    if server:
        sources = [wanted[boxes_file(clip.name)] for clip in clips]
        wanted[f"{server}.zip"] = xxhash.xxh3_64_hexdigest(" ".join(sources).encode())
    return wanted


def _steps(tracker: Tracker, clip: Clip, restart: bool) -> Iterator[Step]:
    if restart and clip.sequence is not None:
        return steps_with_restarts(tracker, clip.frames(), clip.sequence.truth())
    return steps(tracker, clip.frames(), clip.box, clip.name)


def _write_steps(
    taken: Iterator[Step], work: ResultsFolder, name: str, done: Tracked, meter: Advance
) -> None:
    """A line is written as each frame is tracked, so memory does not grow with the video."""
    with (
        written_aside(work.path / boxes_file(name)) as boxes_path,
        written_aside(work.path / times_file(name)) as times_path,
        boxes_path.open("w", encoding="ascii", newline="") as boxes,
        times_path.open("w", encoding="ascii", newline="") as times,
    ):
        for index, (box, seconds, event, is_lost) in enumerate(taken):
            boxes.write(box_line(box) if event == TRACKED else f"{event}\n")
            times.write(f"{max(seconds, 1e-8):.8f}\n")  # The server divides by it.
            if index and event == TRACKED:
                done.frames += 1
                done.seconds += seconds
                done.lost += is_lost
            meter(1)


@dataclass
class _Meter:
    """Turns one clip's frames into shares of the whole, though a video's length is only about known."""

    advance: Advance
    total: int
    length: int
    count: float = 0

    def __call__(self, frames: float) -> None:
        frames = min(frames, self.length - self.count)
        self.count += frames
        self.advance(frames / self.total)

    def finish(self) -> None:
        """End a pass over the clip."""
        self(self.length)
        self.count = 0
