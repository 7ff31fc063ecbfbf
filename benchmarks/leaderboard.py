"""Keep the baselines' stored answers, and the leaderboards and the Croissant card that are made from them.

With no arguments it writes the manual's tables again. To add or renew baselines, run `pathtracker benchmark`
on them and give its trials.csv here. `audit` on each of its videos' files fits all six shortcuts at once.
"""

import argparse
import re
import shutil
import tempfile
from pathlib import Path

import pandas as pd
from results import markdown

from baselines.benchmark import run_benchmark
from baselines.benchmark.card import CARD, INDEX
from baselines.benchmark.entries import Entry
from baselines.benchmark.folder import VIDEOS
from baselines.benchmark.stored import store, stored_entries
from baselines.benchmark.wording import interval, percent
from baselines.shortcuts import SHORTCUTS
from baselines.trackers import TRACKERS
from pathtracker import read_trials
from pathtracker.stimuli.suites import SUITES, Suite

ROOT = Path(__file__).parent.parent


def store_answers(trials: pd.DataFrame, suite: Suite, index: pd.DataFrame) -> None:
    """Store each observer that has a row for every video of the suite."""
    for name, own in trials[trials["stimulus"].isin(index["stimulus"])].groupby("observer"):
        if len(own) != len(index):
            raise SystemExit(f"{name} has {len(own):,} rows for the {len(index):,} videos of {suite.name}.")
        in_order = index[["stimulus", "track"]].merge(own.drop(columns="track", errors="ignore"))
        if name in TRACKERS:  # Only the benchmark's own table says it.
            in_order["trained_on"] = TRACKERS[name].trained_on
        store(Entry.from_trials(in_order, suite, declined={}))


def leaderboard(suite: Suite) -> str:
    rows = [
        [
            f"`{entry.name}`",
            f"**{percent(entry.accuracy().value)}** ({interval(entry.accuracy())})",
            *(percent(entry.accuracy(track).value) for track in suite.tracks),
            entry.trained_on,
        ]
        for entry in stored_entries(suite)
    ]
    tracks = [track.removeprefix("original-") for track in suite.tracks]
    return markdown(["Observer", "Score (95% interval)", *tracks, "Trained on"], rows)


def headlines(suite: Suite) -> str:
    """Of the shortcuts, only the best."""
    entries = stored_entries(suite)
    weaker = [entry for entry in entries if entry.name in SHORTCUTS][1:]
    rows = [
        [
            f"`{entry.name}`" + (", the best that does not track" if entry.name in SHORTCUTS else ""),
            f"**{percent(entry.accuracy().value)}**",
            interval(entry.accuracy()),
            percent(entry.pair_accuracy()),
            entry.trained_on,
        ]
        for entry in entries
        if entry not in weaker
    ]
    return markdown(["Observer", "Score", "95% interval", "Right both ways", "Trained on"], rows)


def tables() -> dict[tuple[str, str], str]:
    """Each generated table, by its page and its mark there."""
    found = {("docs/benchmark.md", name): leaderboard(suite) for name, suite in SUITES.items()}
    return found | {("README.md", "tracking-1"): headlines(SUITES["tracking-1"])}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trials", nargs="*", type=Path, help="trial tables whose observers become baselines")
    given = [read_trials(path) for path in parser.parse_args().trials]
    for suite in SUITES.values():
        with tempfile.TemporaryDirectory() as folder:
            videos = run_benchmark([], folder, suite=suite.name).folder / VIDEOS
            if given:
                store_answers(pd.concat(given), suite, pd.read_csv(videos / INDEX))
            if suite.name == "tracking-1":
                shutil.copyfile(videos / CARD, ROOT / "docs" / CARD)
    for (page, mark), table in tables().items():
        between = rf"(<!-- leaderboard {mark} -->\n).*?(<!-- end -->)"
        text = (ROOT / page).read_text("utf-8")
        (ROOT / page).write_text(re.sub(between, rf"\g<1>{table}\n\2", text, flags=re.DOTALL), "utf-8")


if __name__ == "__main__":
    main()
