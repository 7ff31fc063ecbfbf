import subprocess
import sys

import imageio_ffmpeg
import numpy as np
import pytest
from PIL import Image, ImageSequence

from pathtracker import Settings, Videos, generate, open_dataset, write_dataset, write_splits, write_videos
from pathtracker.preview import Insight, write_preview
from pathtracker.preview.board import arrange
from pathtracker.preview.clips import first_of_each_label, read_clips
from pathtracker.preview.figure import draw_figure
from pathtracker.preview.movie import index_colours

SETTINGS = Settings(distractors=25, frames=30)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")
    write_splits(folder, SETTINGS, train=4, val=0, test=40)
    return folder


@pytest.fixture(scope="module")
def imported(tmp_path_factory):
    made = generate(SETTINGS, 2)
    batches = [Videos.from_pixels(made.videos[[0, 1, 1]], made.labels[[0, 1, 1]])]
    return write_videos(tmp_path_factory.mktemp("imported") / "a.h5", batches, {})


def read_gif(path):
    with Image.open(path) as gif:
        pairs = [
            (np.array(frame.convert("RGB")), frame.info["duration"]) for frame in ImageSequence.Iterator(gif)
        ]
        assert gif.info["loop"] == 0
    return tuple(map(np.array, zip(*pairs, strict=True)))


def panels(frames, clips, scale):
    side = 32 * scale
    return [frames[:, top : top + side, left : left + side] for top, left in arrange(clips, scale).corners]


def enlarged(video, scale):
    return video.repeat(scale, axis=1).repeat(scale, axis=2)


@pytest.mark.parametrize("scale", [1, 5])
def test_the_gif_shows_every_pixel_at_the_right_rate(folder, tmp_path, scale):
    dataset = open_dataset(folder)
    shown = write_preview(dataset, tmp_path / "p.gif", count=6, scale=scale)
    assert dataset.labels[shown].tolist() == [1, 0] * 3
    frames, delays = read_gif(tmp_path / "p.gif")
    for panel, index in zip(panels(frames, read_clips(dataset, shown, None), scale), shown, strict=True):
        np.testing.assert_array_equal(panel, enlarged(dataset[index][0], scale))
    assert delays[1:-1].sum() == pytest.approx(28 * 1000 / 15, abs=10)


def test_the_mp4_is_sharp(cli, folder, tmp_path):
    assert cli("preview", folder, "--out", tmp_path / "p.MP4", "--index", 7, "--fps", 20).code == 0
    about, *raw = imageio_ffmpeg.read_frames(tmp_path / "p.MP4")
    frames = np.frombuffer(b"".join(raw), np.uint8).reshape(30, *about["size"][::-1], 3)
    clips = read_clips(open_dataset(folder), [7], None)
    assert about["fps"] == 20
    assert np.abs(panels(frames, clips, 6)[0].astype(int) - enlarged(clips[0].video, 6)).max() <= 16


def test_the_figure_draws_the_paths_and_marks_each_crossing(folder):
    dataset = open_dataset(folder)
    index = int(dataset.crossings.argmax())
    (clip,) = read_clips(dataset, [index], None)
    (above,) = [axes for axes in draw_figure([clip]).axes if axes.get_title() == "all frames"]
    *paths, crosses = above.lines
    np.testing.assert_array_equal([path.get_xydata()[:, ::-1] for path in paths], clip.tracks)
    assert len(crosses.get_xydata()) == dataset.crossings[index] > 0
    for column, row in crosses.get_xydata().astype(int):
        dots_there = (clip.tracks.astype(int) == (row, column)).all(axis=-1)
        assert (dots_there[0] & dots_there[1:].any(axis=0)).any()


def test_imported_videos_need_no_tracks(cli, imported, tmp_path):
    for name in ("p.png", "p.gif"):
        assert cli("preview", imported, "--out", tmp_path / name, "--count", 1).code == 0
        with Image.open(tmp_path / name) as image:
            assert {(255, 0, 0), (0, 255, 0), (0, 0, 255)} <= {
                c for _, c in image.convert("RGB").getcolors(1 << 24)
            }


def test_a_study_shows_every_condition(tmp_path):
    (tmp_path / "study.toml").touch()
    for frames in (8, 12):
        write_dataset(tmp_path / "stimuli" / f"test-{frames}.h5", Settings(1, frames), 4)
    assert len(write_preview(tmp_path, tmp_path / "p.gif")) == 8
    assert len(read_gif(tmp_path / "p.gif")[0]) == 12


def test_maps_stand_beside_their_video(folder, tmp_path):
    def inspect(video):
        return Insight(0.9, {"dots": video[..., 1] / 255, "flat": np.zeros(video.shape[:3])})

    dataset = open_dataset(folder)
    write_preview(dataset, tmp_path / "p.gif", indices=[3], scale=2, inspect=inspect)
    video, dots, flat = panels(read_gif(tmp_path / "p.gif")[0], read_clips(dataset, [3], inspect), 2)
    np.testing.assert_array_equal(dots.min(axis=-1) > 127, video[..., 1] > 0)
    assert flat.max() < 10


def test_a_trained_int_is_shown(cli, tmp_path):
    from baselines import evaluate, train
    from pathtracker.cli.preview import _inspector

    data, run = tmp_path / "data", tmp_path / "run"
    write_splits(data, Settings(1, 8), train=4, val=2, test=2)
    train("int-small", data, run, recipe="paper", steps=1, batch_size=2)
    insight = _inspector(str(run))(open_dataset(data)[0][0])
    assert insight.score == pytest.approx(evaluate(run, data)["score"][0], abs=1e-4)
    assert insight.maps["attention"].shape == (8, 32, 32)
    assert cli("preview", data, "--model", run, "--out", tmp_path / "p.gif").code == 0
    assert len(read_gif(tmp_path / "p.gif")[0]) == 8


def test_many_colours_are_rounded_to_fit():
    pixels = np.random.default_rng(0).integers(0, 256, (4, 32, 32, 3), np.uint8)
    indices, palette = index_colours(pixels, 200)
    assert len(palette) <= 200
    assert np.abs(palette[indices].astype(int) - pixels).max() < 64


def test_one_label_may_run_out():
    assert first_of_each_label(np.array([0, 0, 0, 1, 0]), 4) == [3, 0, 1, 2]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--out", "p.jpg"], ".gif, .mp4"),
        (["--index", 40], "0 to 39"),
        (["--count", 0], "1 to 24"),
        (["--count", 1000], "1 to 24"),
        (["--scale", 0], "--scale"),
        (["--fps", 0], "--fps"),
        (["--model", "missing"], "missing"),
        (["--out", "taken.gif"], "--overwrite"),
    ],
)
def test_mistakes(cli, folder, tmp_path, monkeypatch, options, cause):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "taken.gif").write_text("GIF89a")
    result = cli("preview", folder, *options)
    assert result.code == 1 and cause in result.err
    assert [path.read_text() for path in tmp_path.iterdir()] == ["GIF89a"]


def test_the_gif_needs_no_heavy_library(folder, tmp_path):
    script = (
        "import sys; from pathtracker.preview import write_preview; write_preview(*sys.argv[1:]);"
        "assert not {'matplotlib', 'pandas', 'torch'} & set(sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script, folder, tmp_path / "p.gif"]).returncode == 0
