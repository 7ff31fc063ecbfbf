"""The baselines' answers, which come with the package so that nobody has to run them again."""

from pathlib import Path

import numpy as np

from baselines.benchmark.checksums import CHECKSUMS
from baselines.benchmark.entries import Entry
from pathtracker.formats.records import read_record, write_record
from pathtracker.stimuli.suites import Suite

FOLDER = Path(__file__).parent / "answers"
_SIGNS = {"1": 1.0, "0": 0.0, "-": np.nan}
"""One for each video: right, wrong, or no answer."""


def stored_entries(suite: Suite) -> list[Entry]:
    """The baselines on a suite, the best first."""
    entries = []
    for path in sorted((FOLDER / suite.name).glob("*.json")):
        record = read_record(path, 1, {"observer": str, "trained_on": str, "correct": dict})
        if record["checksums"] != CHECKSUMS[suite.name]:
            raise RuntimeError(f"{path} holds answers to other videos than those of {suite.name}.")
        correct = {
            track: np.array([_SIGNS[sign] for sign in record["correct"][track]]) for track in suite.tracks
        }
        name, trained_on, declined = record["observer"], record["trained_on"], record["declined"]
        entries.append(Entry(name, suite, correct, trained_on, declined, is_baseline=True))
    return sorted(entries, key=lambda entry: -entry.accuracy().value)


def store(entry: Entry) -> None:
    """Make an entry one of the baselines."""
    signs = {
        track: "".join("-" if np.isnan(value) else str(int(value)) for value in correct)
        for track, correct in entry.correct.items()
    }
    record = {
        "format_version": 1,
        "observer": entry.name,
        "trained_on": entry.trained_on,
        "declined": entry.declined,
        "checksums": CHECKSUMS[entry.suite.name],
        "correct": signs,
    }
    write_record(FOLDER / entry.suite.name / f"{entry.name}.json", record)
