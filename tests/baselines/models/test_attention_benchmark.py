"""The measure of attention on maps whose answer is known."""

import runpy
from pathlib import Path

import numpy as np

from pathtracker.stimuli.scenes import Scenes

SCRIPT = Path(__file__).parents[3] / "benchmarks/attention.py"


def test_a_distractor_that_takes_activity_along():
    # The target stands still. One distractor passes it at 2 px, in frame 12, and another stays far away.
    tracks = np.empty((1, 3, 17, 2), np.float32)
    tracks[0, 0], tracks[0, 2] = (16.5, 16.5), (2.5, 2.5)
    tracks[0, 1] = [(18.5, 4.5 + frame) for frame in range(17)]
    maps = np.full((1, 17, 32, 32), 0.25)
    maps[0, :, 16, 16], maps[0, :, 18, 17:] = 1.25, 0.75
    script = runpy.run_path(str(SCRIPT))
    table = script["summary"](script["readings"](Scenes(tracks, np.ones(1, np.uint8)), maps), 1)
    assert table.groupby("role")["mean"].agg(set).to_dict() == {
        "target": {1},
        "distractor, approaching": {0},
        "distractor, leaving": {0.5},
    }
    leaving = table[table["role"] == "distractor, leaving"]
    assert leaving["distance"].tolist() == [2.25, 2.75, 3.5, 4.5]  # At √5, √8, √13 and √20.
