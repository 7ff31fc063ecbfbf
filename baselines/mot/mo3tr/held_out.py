"""Choosing validation sequences that share no video with the training ones.

MOT17 holds each video three times, once for each detector, so different names prove nothing.
"""

import warnings
from collections import Counter, defaultdict
from typing import Any

import xxhash

from baselines.mot.sequences import Sequence, find_sequences
from pathtracker.support.errors import UserError
from pathtracker.support.files import PathLike

HELD_OUT = 10  # without validation sequences, one video in this many is set aside
MOST_SHARED = 0.1  # of the shorter one's frames; different videos may still share a blank one


def split_sequences(
    data: PathLike, val: PathLike | None, begun_with: dict[str, Any]
) -> tuple[list[Sequence], list[Sequence]]:
    """Training and validation sequences. `begun_with` holds their names if a run is resumed."""
    found = find_sequences(data)
    given = [] if val is None else find_sequences(val)
    video_of = _videos(found + given)
    if resumed := _as_begun(found, given, begun_with):
        training, validation = resumed
    elif given:
        training, validation = found, given
    else:
        one_of_each = [sequence for sequence in found if video_of[sequence] == sequence]
        if len(one_of_each) == 1:
            raise UserError(f"{data} is one video, so none can be set aside for validation. Pass --val.")
        validation = one_of_each[-max(1, len(one_of_each) // HELD_OUT) :]
        training = [sequence for sequence in found if video_of[sequence] not in validation]
    trained_on = {video_of[sequence]: sequence for sequence in training}
    if leaking := [sequence for sequence in validation if video_of[sequence] in trained_on]:
        leak = f"{leaking[0].folder} shows the same video as {trained_on[video_of[leaking[0]]].folder}"
        if not resumed:
            raise UserError(f"{leak}, which is trained on. Validate on other videos, or leave out --val.")
        warnings.warn(f"This run's validation score is too high: {leak}, which it trains on.", stacklevel=1)
    return training, validation


def _as_begun(
    found: list[Sequence], given: list[Sequence], names: dict[str, Any]
) -> tuple[list[Sequence], list[Sequence]] | None:
    """The division that a run began with, if these are its sequences. Version 0.1.0 overlooked copies."""
    training, validation = names.get("training", []), names.get("validation", [])
    if given:
        same = [s.name for s in found] == training and [s.name for s in given] == validation
        return (found, given) if same else None
    if [s.name for s in found] == training + validation:
        return found[: len(training)], found[len(training) :]
    return None


def _videos(sequences: list[Sequence]) -> dict[Sequence, Sequence]:
    """For each sequence, the first one that shows its video: by its frames, or by its ground truth."""
    video_of: dict[Sequence, Sequence] = {}
    holders: dict[int, list[Sequence]] = defaultdict(list)  # by a frame's hash
    frame_counts: dict[Sequence, int] = {}
    by_truth: dict[int, Sequence] = {}
    for sequence in dict.fromkeys(sequences):
        frames = {xxhash.xxh3_64_intdigest(path.read_bytes()) for path in sequence.images}
        shared = Counter(other for frame in frames for other in holders[frame])
        copies = [s for s, count in shared.items() if count > MOST_SHARED * min(len(frames), frame_counts[s])]
        if len(truth := sequence.truth()):  # A copy in another image format has other bytes.
            copies.append(by_truth.setdefault(xxhash.xxh3_64_intdigest(truth.boxes.tobytes()), sequence))
        video_of[sequence] = sequence
        joined = {video_of[copy] for copy in copies} | {sequence}
        if len(joined) > 1:  # It may join two parts of one video that shared no frame.
            first = next(video for video in video_of if video in joined)
            video_of = {s: first if video in joined else video for s, video in video_of.items()}
        frame_counts[sequence] = len(frames)
        for frame in frames:
            holders[frame].append(sequence)
    return video_of
