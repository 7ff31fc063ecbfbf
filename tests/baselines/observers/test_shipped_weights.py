import numpy as np
import pytest
import torch

import baselines
import pathtracker
from baselines.classification.logits import as_input
from baselines.runs.shipped import FOLDER, shipped_runs


def test_the_weights_are_small():
    assert sum(path.stat().st_size for path in FOLDER.rglob("*")) < 2_000_000


@pytest.mark.parametrize("name", shipped_runs())
def test_shipped_weights_track_new_videos_whatever_the_batch(name, tmp_path):
    trained = baselines.read_run(shipped_runs()[name]).record["data"]["training"]["generator"]
    settings = pathtracker.Settings(**trained | {"seed": 99})
    data = pathtracker.write_dataset(tmp_path / "test.h5", settings, 40)
    table = baselines.evaluate(name, data)
    assert table["correct"].mean() > 0.8

    network = baselines.load_run(name)
    with torch.no_grad():
        videos = as_input(torch.from_numpy(pathtracker.generate(settings, 3).videos))
        alone = [float(network(video[None]).sigmoid()) for video in videos]
    np.testing.assert_allclose(table["score"][:3], alone, atol=1e-4)
