"""The benchmark's page: the user's observers among the baselines. It holds its pictures."""

import base64
from collections.abc import Mapping
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple

import jinja2

from baselines.benchmark import wording
from baselines.benchmark.checksums import CHECKSUMS
from baselines.benchmark.entries import Entry
from baselines.benchmark.intervals import Estimate
from baselines.benchmark.mistakes import animation, some_mistakes
from baselines.benchmark.stored import stored_entries
from baselines.shortcuts.registry import SHORTCUTS
from pathtracker.formats.dataset import Dataset
from pathtracker.published import SOURCE, Published, published_accuracy
from pathtracker.stimuli.suites import VIDEOS_PER_TRACK, Suite
from pathtracker.support.files import written_aside
from pathtracker.version import __version__


class Comparison(NamedTuple):
    """An observer against another, on the same scenes."""

    other: Entry
    overall: Estimate
    by_track: dict[str, Estimate]


def with_baselines(entries: list[Entry]) -> list[Entry]:
    """These and the stored ones, on as many videos, the best first. One that was run again appears once."""
    baselines = [stored.first(entries[0].videos) for stored in stored_entries(entries[0].suite)]
    others = [
        baseline
        for baseline in baselines
        if not any(entry.name == baseline.name and entry.answers_as(baseline) for entry in entries)
    ]
    return sorted([*entries, *others], key=lambda entry: -entry.accuracy().value)


def write_page(entries: list[Entry], tracks: Mapping[str, Dataset], path: Path) -> None:
    suite, ranked = entries[0].suite, with_baselines(entries)
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters.update(percent=wording.percent, points=wording.points, interval=wording.interval)
    source = files(__package__).joinpath("page.html.jinja").read_text("utf-8")
    html = environment.from_string(source).render(
        suite=suite,
        videos=entries[0].videos,
        whole=VIDEOS_PER_TRACK,
        entries=entries,
        ranked=ranked,
        own_names=[entry.name for entry in entries],
        comparisons={entry: _comparisons(entry, ranked) for entry in entries},
        mistakes={entry: _mistakes(entry, tracks) for entry in entries},
        shortcuts=SHORTCUTS,
        published=_published(suite),
        published_source=SOURCE,
        checksums=CHECKSUMS[suite.name],
        version=__version__,
    )
    with written_aside(path) as partial:
        partial.write_text(html, encoding="utf-8")


def _comparisons(entry: Entry, ranked: list[Entry]) -> list[Comparison]:
    return [
        Comparison(
            other, entry.lead_over(other), {track: entry.lead_over(other, track) for track in entry.correct}
        )
        for other in ranked
        if other is not entry
    ]


def _mistakes(entry: Entry, tracks: Mapping[str, Dataset]) -> str | None:
    chosen = some_mistakes(entry)
    return base64.b64encode(animation(chosen, tracks)).decode() if chosen else None


def _published(suite: Suite) -> list[list[Published]]:
    """Each published observer's value on every track, the best first. Only the paper's tracks have any."""
    by_name: dict[str, dict[str, Published]] = {}
    for track, settings in suite.tracks.items():
        values = published_accuracy(settings.design, settings.distractors, settings.frames, settings.speed)
        for value in values.values():
            by_name.setdefault(value.name, {})[track] = value
    rows = [list(values.values()) for values in by_name.values()]
    return sorted(rows, key=lambda row: -sum(value.accuracy for value in row))
