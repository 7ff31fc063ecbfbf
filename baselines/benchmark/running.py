"""Taking the benchmark: from observers to their scores."""

import re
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
from baselines.benchmark.resuming import Resuming, identities_of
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
from pathtracker.support.wording import counted, listed

_DRAWING = 0.05  # Its share of the progress.
_FOLDERS = re.compile(r"""(?<![^\s'"(])([A-Z]:)?[/\\]\S*[/\\]""")  # Of an absolute path.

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
    same_model: bool = False,
    advance: Advance = no_progress,
    say: Say = print,
) -> BenchmarkResults:
    """Score observers on a suite, going on from what `out` holds. With none, write only its videos.

    Each is anything that `evaluate` takes. A mapping gives them other names. `videos` is the number in each
    track, for a partial run. With `overwrite`, these observers start afresh. With `same_model` they go on
    even if they seem to have changed.
    """
    if overwrite and same_model:
        raise UserError("--overwrite discards earlier answers and --same-model keeps them. Choose one.")
    chosen = find_suite(suite)
    count, named = checked_count(chosen, videos), _by_name(observers)
    with ExitStack() as stack:
        # Before anything else, as checking a network may change the object.
        identities = stack.enter_context(identities_of(named))
        folder = stack.enter_context(open_folder(out, chosen, count, overwrite))
        if not overwrite and not same_model:
            for name, identity in identities.items():
                folder.refuse_another(name, identity)
        drawing = _DRAWING if named else 1
        write_tracks(chosen, count, folder.path / VIDEOS, part_of(advance, drawing))
        paths = track_files(chosen, folder.path / VIDEOS)
        tracks = {track: stack.enter_context(Dataset(path)) for track, path in paths.items()}
        write_card(chosen, tracks, folder.path / VIDEOS)

        # Every mistake shows before any earlier answers are discarded.
        declined = {name: _introduce(observer, tracks, say) for name, observer in named.items()}
        for name, identity in identities.items():
            folder.enrol(name, identity, same_model or (folder.knows(name, identity) and not overwrite))
            if kept := len(tracks) - len(folder.tracks_left(name)):
                say(f"{name} keeps its earlier answers to {counted(kept, 'track')}. --overwrite asks again.")
        _answer(folder, named, declined, tracks, part_of(advance, 1 - drawing))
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
            declined[track] = str(reason)
    accepted = [dataset for track, dataset in tracks.items() if track not in declined]
    if accepted and (line := observer.announce(accepted)):
        say(line)
    return declined


def _answer(
    folder: Folder,
    observers: Mapping[str, Observer],
    declined: Mapping[str, Mapping[str, str]],
    tracks: Tracks,
    advance: Advance,
) -> None:
    """Track by track, so that each is read once for all the observers that have yet to take it."""
    frames = sum(dataset.frames for dataset in tracks.values())
    for track, dataset in tracks.items():
        taking = [
            Resuming(name, observer, folder.notes_of(name, track), declined[name].get(track))
            for name, observer in observers.items()
            if track in folder.tracks_left(name)
        ]
        if not taking:
            advance(dataset.frames / frames)
            continue
        tables = answer_dataset(taking, dataset, part_of(advance, dataset.frames / frames))
        for taker, table in zip(taking, tables, strict=True):
            if taker.declined is not None:
                folder.decline(taker.name, track, _without_folders(taker.declined, dataset))
                table = trial_table(dataset, taker.name, scores=np.full(len(dataset), np.nan), may_skip=True)
            save_trials(table.assign(track=track), folder.table_of(taker.name, track))
            taker.notes.unlink(missing_ok=True)


def _without_folders(reason: str, dataset: Dataset) -> str:
    """Their names are private, and the page may be shared."""
    return _FOLDERS.sub("", reason.replace(str(dataset.path), "this track"))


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
