import numpy as np
import pytest
import torch

import baselines
import pathtracker
from baselines.classification.logits import as_input
from baselines.runs.shipped import shipped_runs
from pathtracker.stimuli.suites import SUITES


@pytest.mark.parametrize(("name", "folder"), shipped_runs().items(), ids=shipped_runs())
def test_the_weights_are_small(name, folder):
    assert sum(path.stat().st_size for path in folder.iterdir()) < (5e6 if "transt" in name else 1e6)


@pytest.mark.parametrize("name", shipped_runs("classification"))
def test_shipped_weights_track_new_videos_whatever_the_batch(name, tmp_path):
    trained = baselines.read_run(shipped_runs()[name]).record["data"]["training"]
    settings = pathtracker.Settings(**trained.get("parts", [trained])[0]["generator"] | {"seed": 99})
    data = pathtracker.write_dataset(
        tmp_path / "test.h5", settings, 12 if name in ("int", "int-original") else 40
    )
    table = baselines.evaluate(name, data)
    assert table["correct"].mean() > 0.8

    network = baselines.load_run(name)
    with torch.no_grad():
        videos = as_input(torch.from_numpy(pathtracker.generate(settings, 3).videos))
        alone = [float(network(video[None]).sigmoid()) for video in videos]
    np.testing.assert_allclose(table["score"][:3], alone, atol=1e-4)


def test_the_convgru_tracks_in_every_condition_of_the_benchmark(tmp_path):
    name, tracks = "convgru-small-reversible", SUITES["tracking-1"].tracks
    files = [pathtracker.write_dataset(tmp_path / f"{track}.h5", tracks[track], 16) for track in tracks]
    table = baselines.evaluate(name, files)
    assert set(table["trained_on"]) == {"tracking-1"}
    assert table["correct"].mean() > 0.75 and table.groupby("condition")["correct"].mean().min() > 0.5

    # With the videos around it, the colours that the fused loop numbers change too.
    network = baselines.load_run(name)
    videos = as_input(torch.from_numpy(pathtracker.generate(tracks["recoloured"], 4).videos))
    with torch.no_grad():
        alone = torch.cat([network(video[None]) for video in videos])
        np.testing.assert_allclose(network(videos).sigmoid(), alone.sigmoid(), atol=1e-4)
