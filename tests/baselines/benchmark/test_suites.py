"""The suites' videos, their card, and the answers and tables that are published with them."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from baselines import evaluate, run_benchmark
from baselines.benchmark.stored import stored_entries
from baselines.runs.shipped import shipped_runs
from baselines.shortcuts import SHORTCUTS
from pathtracker import Dataset, UserError, draw_scenes
from pathtracker.stimuli.suites import SUITES, Suite

ROOT = Path(__file__).parents[3]
TRACKING = SUITES["tracking-1"]
CONDITIONS = {
    "core": "reversible-14d-64f-x2",
    "slow": "reversible-14d-128f",
    "fast": "reversible-14d-64f-x4",
    "crowd": "reversible-40d-64f-x2",
    "long": "reversible-14d-256f-x2",
    "close": "reversible-14d-64f-x2-6e",
    "occluded": "reversible-14d-64f-x2-2o",
    "recoloured": "reversible-14d-64f-x2-swapped",
    "several": "reversible-14d-64f-x2-3t",
}


@pytest.mark.parametrize("track", CONDITIONS)
def test_a_track_is_500_scenes_forwards_and_backwards(whole, track):
    with Dataset(whole.folder / "videos" / f"{track}.h5") as dataset:
        assert (dataset.condition, len(set(dataset.ids))) == (CONDITIONS[track], 1000)
        assert len(set(dataset.scenes)) == 500 and (dataset.scenes[::2] == dataset.scenes[1::2]).all()
        videos = dataset.read(slice(960, None))
        assert (videos[::2, ::-1] == videos[1::2]).all()
        assert (dataset.labels[::2] != dataset.labels[1::2]).all()
        # The labels again, from the paths and the markers alone.
        first, last = np.floor(dataset.tracks()[:, :, [0, -1]]).transpose(2, 0, 1, 3)
        is_target = (first[:, :, None] == dataset.starts[:, None]).all(axis=-1).any(axis=-1)
        in_goal = (last == dataset.goal[:, None]).all(axis=-1)
        assert ((is_target & in_goal).any(axis=1) == dataset.labels).all()
        assert is_target[:, 0].all() and (is_target.sum(axis=1) == dataset.targets).all()
        assert track != "close" or set(dataset.encounters) == {6}


@pytest.mark.parametrize("split", ["train", "test", "fresh", "suite", "tracking-1", 'suite", "tracking-1'])
def test_no_split_holds_the_suites_scenes(drawn, split):
    def places(scenes):
        return {track.tobytes() for track in scenes.tracks[:, 1, 0]}

    assert not places(draw_scenes(TRACKING.tracks["core"], 256, split)) & places(drawn["tracking-1", "core"])


def test_other_videos_than_the_pinned_ones_are_refused_even_past_a_partial_runs_end(
    drawn, monkeypatch, tmp_path
):
    def one_video_differs(suite, track):
        return drawn[suite.name, track][np.r_[0:999, 0]]

    monkeypatch.setattr(Suite, "draw", one_video_differs)
    with pytest.raises(UserError, match="draws other videos for the track"):
        run_benchmark("sort", tmp_path, videos=2)
    assert not (tmp_path / "scores.csv").exists()


def test_the_card_is_valid_reads_its_videos_and_is_the_published_one(whole):
    import mlcroissant

    path = whole.folder / "videos" / "croissant.json"
    card = mlcroissant.Dataset(jsonld=path)
    assert not card.metadata.issues.errors and not card.metadata.issues.warnings
    videos = pd.DataFrame(card.records("videos"))  # This also checks the index's SHA-256.
    assert videos["videos/stimulus"].str.decode("ascii").tolist() == whole.trials["stimulus"].tolist()
    assert videos["videos/label"].tolist() == whole.trials["label"].tolist()
    assert len(list(card.records("tracks"))) == 9
    assert json.loads(path.read_bytes()) == json.loads((ROOT / "docs/croissant.json").read_bytes())


def test_sort_gives_its_stored_answers(whole):
    (stored,) = (entry for entry in stored_entries(TRACKING) if entry.name == "sort")
    assert whole.entries[0].answers_as(stored)


@pytest.mark.parametrize("suite", SUITES.values(), ids=SUITES)
def test_the_other_stored_answers_are_todays(suite, draw_once):
    videos = run_benchmark([], "out", suite=suite.name, videos=12).folder / "videos"
    stored = stored_entries(suite)
    assert {entry.name for entry in stored} > {"sort", "kalman", *SHORTCUTS}
    for entry in stored:
        if entry.name == "kalman" or entry.name in shipped_runs():
            track = list(suite.tracks)[2]
            again = evaluate(entry.name, videos / f"{track}.h5")
            clear = (again["score"] - 0.5).abs() > 0.01  # Processors round differently.
            assert (again["correct"] == entry.correct[track][:12])[clear].all(), entry.name


def test_no_shortcut_answers_a_track_and_those_without_order_get_exactly_half():
    shortcuts = {entry.name: entry for entry in stored_entries(TRACKING) if entry.name in SHORTCUTS}
    for track in TRACKING.tracks:
        assert max(entry.accuracy(track).value for entry in shortcuts.values()) <= 0.57
    for name in ("shortcut-markers", "shortcut-collapsed"):
        assert shortcuts[name].accuracy() == (0.5, 0.5, 0.5) and shortcuts[name].pair_accuracy() == 0


def test_the_manuals_leaderboards_are_those_of_the_stored_answers(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    from leaderboard import tables

    for (page, mark), table in tables().items():
        assert f"<!-- leaderboard {mark} -->\n{table}\n<!-- end -->" in (ROOT / page).read_text("utf-8")
