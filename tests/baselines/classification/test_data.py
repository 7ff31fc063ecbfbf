import shutil

import numpy as np
import pytest
import torch

import baselines
from baselines.classification.data import FixedVideos, FreshVideos, apply_symmetry, fresh_split, open_splits
from baselines.classification.logits import as_input
from baselines.models import build_model
from baselines.training.devices import World
from baselines.training.task import Draw
from pathtracker import Settings, UserError, generate, write_dataset
from pathtracker.stimuli.render import video_id


def ids(batch):
    return [video_id(video) for video in batch["videos"].numpy()]


def test_each_epoch_shows_every_video_once_with_its_label(small_data):
    training, _ = open_splits(small_data)
    source, truth = (
        FixedVideos(training),
        dict(zip(training.dataset.ids, training.dataset.labels, strict=True)),
    )
    batches = [source.batch(Draw(0, step, 0, slice(None)), 16) for step in range(5)]
    shown = [name for batch in batches for name in ids(batch)]
    assert sorted(shown[:40]) == sorted(shown[40:]) == sorted(truth) and shown[:40] != shown[40:]
    assert torch.cat([batch["labels"] for batch in batches]).tolist() == [truth[name] for name in shown]
    assert ids(source.batch(Draw(1, 0, 0, slice(None)), 16)) != shown[:16]


def test_a_step_reads_only_its_own_videos(small_data, monkeypatch):
    training, _ = open_splits(small_data)
    read, asked = training.dataset.read, []
    monkeypatch.setattr(training.dataset, "read", lambda rows: asked.append(len(rows)) or read(rows))
    FixedVideos(training).batch(Draw(0, 3, 0, slice(2, 6)), 8)
    assert asked == [4]


def test_fresh_videos_are_the_generators_across_blocks_and_processes():
    settings = Settings(1, 8)
    expected, source = generate(settings, 300, fresh_split(5)), FreshVideos(settings)
    draws = [Draw(5, step, 0, World(rank, 3).share(100)) for step in range(3) for rank in range(3)]
    batches = [source.batch(draw, 100) for draw in draws]
    assert [name for batch in batches for name in ids(batch)] == expected.ids.tolist()
    assert torch.cat([batch["labels"] for batch in batches]).tolist() == expected.labels.tolist()


def test_the_symmetries_are_the_squares_eight():
    video = generate(Settings(3, 8), 1).videos[0]
    shown = apply_symmetry(torch.from_numpy(np.stack([video] * 8)), torch.arange(8)).numpy()
    expected = {video_id(np.rot90(side, k, (1, 2))) for side in (video, video[:, ::-1]) for k in range(4)}
    assert {video_id(one) for one in shown} == expected and len(expected) == 8


def test_the_input_is_in_torchvisions_order():
    videos = generate(Settings(3, 8), 2).videos
    expected = videos.transpose(0, 4, 1, 2, 3).astype(np.float32) / 255
    np.testing.assert_array_equal(as_input(torch.from_numpy(videos)).numpy(), expected, strict=True)


def test_without_a_validation_file_some_training_videos_are_held_out(small_data):
    training, validation = open_splits(small_data / "train.h5")
    assert len(validation) == 4 and sorted([*training.rows, *validation.rows]) == list(range(40))


def test_validation_is_never_on_training_or_test_videos(small_data, tmp_path):
    for name in ("train.h5", "val.h5"):
        shutil.copy(small_data / "train.h5", tmp_path / name)
    with pytest.raises(UserError, match="a different one to validate on"):
        open_splits(tmp_path)
    shutil.copy(small_data / "test.h5", tmp_path / "val.h5")
    for data in (tmp_path, small_data / "test.h5"):
        with pytest.raises(UserError, match="test split"):
            baselines.train("int-small", data, tmp_path / "run", steps=1)


@pytest.mark.parametrize("factor", [{}, {"occluders": 2}, {"appearance": "distinct"}])
def test_a_recurrent_network_trains_on_the_pixels_that_it_is_scored_on(tmp_path, factor):
    """Its quick path for pure colours would show it no bars, and few of the coloured dots."""
    settings, draw = Settings(14, 8, **factor), Draw(0, 0, 0, slice(None))
    training, _ = open_splits(write_dataset(tmp_path / "train.h5", settings, 8, "train"))
    model = build_model("int-small", 8).eval()
    for source in (FreshVideos(settings), FixedVideos(training)):
        batch = source.batch(draw, 2)
        assert ("mixed_colours" in batch) == bool(factor)
        in_training = model(as_input(batch["videos"], pure="mixed_colours" not in batch))
        assert torch.allclose(in_training, model(as_input(batch["videos"])))
