"""Taking the benchmark: from observers to their scores."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from baselines.benchmark.card import write_card
from baselines.benchmark.entries import Entry, scores_table
from baselines.benchmark.folder import PAGE, SCORES, TRIALS, VIDEOS, Folder, open_folder
from baselines.benchmark.page import write_page
from baselines.benchmark.resuming import Resuming
from baselines.benchmark.videos import checked_count, track_files, write_tracks
from baselines.observers.answering import answer_dataset
from baselines.observers.protocol import CannotAnswer, Observer
from baselines.observers.registry import find_observer
from pathtracker.formats.dataset import Dataset
from pathtracker.formats.tables import write_csv
from pathtracker.formats.trials import save_trials, trial_table
from pathtracker.stimuli.suites import find_suite
from pathtracker.support.errors import UserError
from pathtracker.support.files import PathLike
from pathtracker.support.progress import Advance, no_progress, part_of
from pathtracker.support.wording import listed

_DRAWING = 0.05  # Its share of the progress.

Say = Callable[[str], None]
Tracks = Mapping[str, Dataset]


@dataclass(frozen=True)
class BenchmarkResults:
    """Of every observer that has finished in the folder, now or earlier."""

    folder: Path
    entries: list[Entry]
    scores: pd.DataFrame
    trials: pd.DataFrame


def run_benchmark(
    observers: Sequence[object] | Mapping[str, object] | object,
    out: PathLike,
    *,
    suite: str = "tracking-1",
    videos: int | None = None,
    overwrite: bool = False,
    advance: Advance = no_progress,
    say: Say = print,
) -> BenchmarkResults:
    """Score observers on a suite, going on from what `out` holds. With none, write only its videos.

    Each is anything that `evaluate` takes. A mapping gives them other names. `videos` is the number in each
    track, for a partial run. With `overwrite`, these observers start afresh.
    """
    chosen = find_suite(suite)
    count, named = checked_count(chosen, videos), _by_name(observers)
    # Before anything else, as checking a network may change the object.
    identities = {name: observer.identity() for name, observer in named.items()}
    with open_folder(out, chosen, count, overwrite) as folder, ExitStack() as stack:
        if not overwrite:
            for name, identity in identities.items():
                folder.refuse_another(name, identity)
        drawing = _DRAWING if named else 1
        write_tracks(chosen, count, folder.path / VIDEOS, part_of(advance, drawing))
        paths = track_files(chosen, folder.path / VIDEOS)
        tracks = {track: stack.enter_context(Dataset(path)) for track, path in paths.items()}
        write_card(chosen, tracks, folder.path / VIDEOS)

        # Every mistake shows before any earlier answers are discarded.
        declined = {name: _introduce(observer, tracks, say) for name, observer in named.items()}
        for name in named:
            folder.enrol(name, identities[name], declined[name], afresh=overwrite)
        _answer(folder, named, tracks, part_of(advance, 1 - drawing))
        return _write_results(folder, tracks, say)


def _by_name(given: Sequence[object] | Mapping[str, object] | object) -> dict[str, Observer]:
    if isinstance(given, Mapping):
        pairs = [(str(name), find_observer(model)) for name, model in given.items()]
    else:
        found = map(find_observer, given if isinstance(given, list | tuple) else [given])
        pairs = [(observer.name, observer) for observer in found]
    names = [name.strip() for name, _ in pairs]
    if not all(names):
        raise UserError("An observer's name is empty.")
    if twice := [name for name in names if names.count(name) > 1]:
        raise UserError(f"Two observers are named {twice[0]}. Give each a --name of its own.")
    return {name.strip(): observer for name, observer in pairs}


def _introduce(observer: Observer, tracks: Tracks, say: Say) -> dict[str, str]:
    """Let an observer check the tracks and announce itself. Gives those that it declines, with why."""
    declined = {}
    for track, dataset in tracks.items():
        try:
            observer.check(dataset)
        except CannotAnswer as reason:
            # Without the folder's name, which would be private on a page that is shared.
            declined[track] = str(reason).replace(str(dataset.path), "this track")
    accepted = [dataset for track, dataset in tracks.items() if track not in declined]
    if accepted and (line := observer.announce(accepted)):
        say(line)
    return declined


def _answer(folder: Folder, observers: Mapping[str, Observer], tracks: Tracks, advance: Advance) -> None:
    """Track by track, so that each is read once for all the observers that have yet to take it."""
    frames = sum(dataset.frames for dataset in tracks.values())
    for track, dataset in tracks.items():
        tables, taking = {}, []
        for name, observer in observers.items():
            if track not in folder.tracks_left(name):
                continue
            if track in folder.observers[name]["declined"]:
                tables[name] = trial_table(dataset, name, scores=np.full(len(dataset), np.nan), may_skip=True)
            else:
                taking.append(Resuming(name, observer, folder.notes_of(name, track)))
        if taking:
            answered = answer_dataset(taking, dataset, part_of(advance, dataset.frames / frames))
            tables.update(zip([observer.name for observer in taking], answered, strict=True))
        else:
            advance(dataset.frames / frames)
        for name, table in tables.items():
            save_trials(table.assign(track=track), folder.table_of(name, track))
            folder.notes_of(name, track).unlink(missing_ok=True)


def _write_results(folder: Folder, tracks: Tracks, say: Say) -> BenchmarkResults:
    tables = {name: folder.trials_of(name) for name in folder.observers if not folder.tracks_left(name)}
    if unfinished := [name for name in folder.observers if name not in tables]:
        say(f"Left out, as unfinished: {listed(unfinished)}. Name an observer again to let it go on.")
    entries = [
        Entry.from_trials(table, folder.suite, folder.observers[name]["declined"])
        for name, table in tables.items()
    ]
    scores, trials = scores_table(entries), pd.DataFrame()
    if entries:
        trials = pd.concat(tables.values(), ignore_index=True)
        save_trials(trials, folder.path / TRIALS)
        write_csv(scores, folder.path / SCORES)
        write_page(entries, tracks, folder.path / PAGE)
    return BenchmarkResults(folder.path, entries, scores, trials)
