"""Videos go out through `export`, and answers come back as a table."""

import shlex
from pathlib import Path

import imageio_ffmpeg
import numpy as np
import pandas as pd
import pytest
from PIL import Image

import baselines
import pathtracker
from baselines.observers import find_observer
from pathtracker import Settings, UserError, export_videos, open_dataset
from pathtracker.exchange.prompt import PROMPT

SETS = {
    "plain": Settings(2, 8),
    "hard": Settings(design="reversible", targets=3, occluders=2, appearance="swapped"),
}


@pytest.fixture(scope="module")
def sets(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sets")
    for name, settings in SETS.items():
        pathtracker.write_dataset(folder / f"{name}.h5", settings, 6, "mine")
    return folder


@pytest.fixture
def ids(sets, workplace):
    return open_dataset(sets / "plain.h5").ids.tolist()


def read_back(path):
    if path.is_dir():
        return np.array([Image.open(frame) for frame in sorted(path.iterdir())])
    about, *frames = imageio_ffmpeg.read_frames(path)
    return np.frombuffer(b"".join(frames), np.uint8).reshape(-1, *about["size"], 3)


@pytest.mark.parametrize(("format", "scale", "tolerance"), [("frames", 3, 0), ("mp4", 8, 16)])
def test_an_export_shows_every_dot_and_says_where_the_markers_are(sets, tmp_path, format, scale, tolerance):
    assert export_videos(sets, format, tmp_path, scale=scale, count=3) == 6
    dataset, markers = open_dataset(sets / "hard.h5"), pd.read_csv(tmp_path / "hard/markers.csv")
    assert markers["stimulus"].tolist() == sorted(dataset.ids[:3]) and "label" not in markers
    assert (tmp_path / "hard/prompt.txt").read_text() == PROMPT
    for row in markers.to_dict("records"):
        shown = read_back(tmp_path / "hard" / row["file"]).astype(int)
        video = dataset[dataset.ids.tolist().index(row["stimulus"])][0]
        assert np.abs(shown - video.repeat(scale, axis=1).repeat(scale, axis=2)).max() <= tolerance
        for marker, frame, colour in [("goal", -1, 2), ("start", 0, 0), ("start2", 0, 0), ("start3", 0, 0)]:
            x, y = row[f"{marker}_x"], row[f"{marker}_y"]
            square = shown[frame, y - scale : y + scale + 1 : scale, x - scale : x + scale + 1 : scale] > 127
            assert square[1, 1, 1] and (square[..., colour] | square[..., 1]).all()


def test_the_files_dates_follow_the_ids_and_not_the_dataset(sets, ids):
    export_videos(sets / "plain.h5", "mp4", "out")
    dates = [Path(f"out/{name}.mp4").stat().st_mtime_ns for name in sorted(ids)]
    assert ids != sorted(ids) and dates == sorted(dates)


def test_frames_are_replaced_only_when_asked_and_a_users_files_never(sets, ids):
    export_videos(sets / "plain.h5", "frames", "out")
    with pytest.raises(UserError, match="--overwrite"):
        export_videos(sets / "plain.h5", "frames", "out")
    export_videos(sets / "plain.h5", "gif", "out", count=1, scale=2)
    export_videos(sets / "plain.h5", "frames", "out", count=1, overwrite=True)
    assert sorted(path.name for path in Path("out").glob("v*")) == [ids[0], f"{ids[0]}.gif"]
    markers = pd.read_csv("out/markers.csv")
    assert markers["scale"].tolist() == [8, 2]
    markers.assign(answer="yes").to_csv("out/markers.csv", index=False)
    with pytest.raises(UserError, match="never replaced"):
        export_videos(sets / "plain.h5", "frames", "out", overwrite=True)


def test_training_videos_do_not_pass_for_a_folder_of_test_sets(tmp_path):
    for split in ("train", "test"):
        pathtracker.write_dataset(tmp_path / f"my-{split}.h5", Settings(1, 8), 2, split)
    with pytest.raises(UserError, match="holds no test.h5"):
        export_videos(tmp_path, "gif", tmp_path / "out")


def test_the_labels_come_back_as_a_perfect_score(cli, sets, workplace):
    assert cli("export", sets, "--format", "mp4", "--out", "out").code == 0
    labels = pd.concat(map(pd.read_csv, Path("out").glob("*/index.csv"))).sample(9, random_state=0)
    labels[["file", "label"]].rename(columns={"label": "answer"}).to_csv("answers.csv", index=False)
    result = cli("evaluate", "answers.csv", sets)
    assert "answers 9 of these 12 videos" in result.out and "Left out" not in result.out
    table = pd.read_csv("answers-trials.csv")
    assert len(table) == 12 and table["correct"].count() == table["correct"].sum() == 9
    assert "never replaced" in cli("evaluate", "answers.csv", sets, "--out", "answers.csv", "--overwrite").err


@pytest.mark.parametrize(
    "text",
    [
        "stimulus,answer\n{0},yes\n{1},No.\n{2},0.25\n{3},\n",
        "\ufeffMy run\r\n\r\nFile;Probability\r\nC:\\out\\{2}.mp4;0,25\r\n;\r\n{0}.mp4;1\r\n{1};0\r\n",
        '"","id","response"\n"1","{0}",TRUE\n"2","{1}",FALSE\n"3","{2}",25%\n"4","{3}",NA\n',
        "video\tanswer\tscore\n{0}/\t\t1\n{0}/\t\t1.0\n{1}\t\t0\n{2}\t\t\n{2}\t\t2.5e-1\n",
    ],
)
def test_a_table_is_read_as_people_save_it(sets, ids, text):
    Path("a.csv").write_bytes(text.format(*ids).encode())
    scores = baselines.evaluate("a.csv", sets / "plain.h5")["score"]
    np.testing.assert_equal(scores.to_numpy(), [1, 0, 0.25, np.nan, np.nan, np.nan])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("stimulus,answer\n{0},yes\n{1},no\n{0}.mp4,no\n", r"different answers to {0} \(see rows 2 and 4"),
        ("stimulus,answer\n{0},maybe\n", "row 2: answer is 'maybe'"),
        ("stimulus,answer\n{0},75\n", "row 2: answer is '75'"),
        ("stimulus,answer\n{0},yes\nclip7,no\n", "row 3: stimulus is 'clip7'"),
        ("stimulus,answer\nv0123456789abcdef,yes\n", r"None of the ids in a.csv \(v0123456789abcdef\)"),
        ("stimulus,label\n{0},1\n", "no column named answer"),
        ("stimulus,answer\n", "nothing in its column"),
        ("{0},yes\n", "no header line with the columns stimulus and answer"),
    ],
)
def test_a_tables_mistake_is_named(sets, ids, text, message):
    Path("a.csv").write_text(text.format(*ids))
    with pytest.raises(UserError, match=message.format(*ids)):
        baselines.evaluate("a.csv", sets)


def test_ids_beyond_those_shown_are_named_and_identity_follows_the_answers(cli, sets, ids):
    def identity(rows):
        Path("a.csv").write_text("\n".join(["stimulus,answer", *rows]))
        return find_observer("a.csv").identity()

    rows = [f"{ids[0]},yes", "v0123456789abcdef,no"]
    assert identity(rows) == identity(rows[::-1]) != identity([f"{ids[0]},no", rows[1]])
    result = cli("evaluate", "a.csv", sets)
    assert result.code == 0 and "no video here has the id: v0123456789abcdef" in result.out


def test_a_shared_run_answers_as_the_run_does(cli, workplace, small_data, no_curve):
    baselines.train("nets:tiny", small_data, "run", steps=2, batch_size=4)
    result = cli("share", "run", "--out", "copy", "--float32")
    assert "evaluate nets:tiny DATA --weights copy" in result.out
    run, copy = (baselines.evaluate("nets:tiny", small_data, weights=name) for name in ("run", "copy"))
    assert run["score"].tolist() == copy["score"].tolist()
    assert "--overwrite" in cli("share", "run", "--out", "copy").err


def test_a_benchmark_goes_out_and_comes_back_by_the_suggested_commands(cli, workplace):
    def follow(result):
        assert result.code == 0, result.err
        return cli(*shlex.split(result.out.splitlines()[-1])[2:])

    written = cli("benchmark", "--videos", 2, "--out", "b")
    rows = ["stimulus,answer", "v0123456789abcdef,yes"]
    for dataset in map(open_dataset, ["b/videos/core.h5", "b/videos/long.h5"]):
        rows += [f"{video},{label}" for video, label in zip(dataset.ids, dataset.labels, strict=True)]
    Path("answers.csv").write_text("\n".join(rows))
    assert "answers 4 of these 18 videos" in follow(follow(written)).out
    accuracy = pd.read_csv("b/scores.csv").set_index("track")["accuracy"]
    assert accuracy[["core", "long", "fast", "all"]].tolist() == pytest.approx([1, 1, 0.5, 5.5 / 9], abs=1e-4)
