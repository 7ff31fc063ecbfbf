import json
import shutil

import imageio_ffmpeg
import numpy as np
import pandas as pd
import pytest
import trackeval

from baselines.mot import Rows, Sort, find_sequences, score_rows, score_sequences, track_sequences, write_rows
from pathtracker import UserError

SHARES, COUNTS = ["MOTA", "MOTP", "IDF1", "HOTA"], ["MT", "ML", "FP", "FN", "IDs"]


@pytest.mark.parametrize("name", ["sort_original.txt", "test.txt"])
def test_the_official_scores_of_tud_campus(cli, reference_data, campus, tmp_path, name):
    expected = json.loads((reference_data / "TUD-Campus" / "expected.json").read_text())[name]
    assert (
        cli("mot", "score", campus, reference_data / "TUD-Campus" / name, "--out", tmp_path / "s.csv").code
        == 0
    )
    table = pd.read_csv(tmp_path / "s.csv")
    assert list(table) == ["sequence", *SHARES, *COUNTS] and list(table.sequence) == [
        "TUD-Campus",
        "COMBINED",
    ]
    for _, row in table.iterrows():
        assert list(row[SHARES]) == pytest.approx([100 * expected[key] for key in SHARES], abs=1e-9)
        assert list(row[COUNTS]) == [expected[key] for key in COUNTS]


def test_sort_from_detections_alone_gives_the_originals_tracks(cli, reference_data, campus, tmp_path):
    shutil.rmtree(campus / "gt")
    assert cli("mot", "track", "sort", campus, "--out", tmp_path / "out").code == 0
    files = (tmp_path / "out" / "TUD-Campus.txt", reference_data / "TUD-Campus" / "sort_original.txt")
    ours, theirs = (sorted(np.loadtxt(file, delimiter=",").tolist()) for file in files)
    np.testing.assert_allclose(ours, theirs, atol=0.011)


@pytest.mark.parametrize("benchmark", ["MOT17", "MOT20"])
def test_the_official_program_reads_our_folders_and_agrees(scenes, tmp_path, benchmark):
    folder = shutil.copytree(scenes, tmp_path / "gt")
    # The last sequence gets a static person, a vehicle and an unscored box, which have rules of their own.
    last = find_sequences(folder)[-1]
    truth = last.truth()
    truth.classes[truth.ids == 1], truth.classes[truth.ids == 2], truth.confidence[truth.ids == 3] = 7, 6, 0
    write_rows(truth, last.folder / "gt" / "gt.txt", "truth")
    track_sequences(Sort(), folder, tmp_path / "trackers" / "sort" / "data")

    quiet = {"PRINT_CONFIG": False}
    places = {"GT_FOLDER": str(folder), "TRACKERS_FOLDER": str(tmp_path / "trackers"), "SKIP_SPLIT_FOL": True}
    names = dict.fromkeys(sequence.name for sequence in find_sequences(folder))
    dataset = trackeval.datasets.MotChallenge2DBox(
        {**quiet, **places, "SEQ_INFO": names, "BENCHMARK": benchmark}
    )
    off = ("PRINT_RESULTS", "TIME_PROGRESS", "OUTPUT_SUMMARY", "OUTPUT_DETAILED", "PLOT_CURVES")
    evaluator = trackeval.Evaluator({**quiet, **dict.fromkeys(off, False), "LOG_ON_ERROR": None})
    metrics = [trackeval.metrics.HOTA(), trackeval.metrics.CLEAR(), trackeval.metrics.Identity()]
    official = evaluator.evaluate([dataset], metrics)[0]["MotChallenge2DBox"]["sort"]

    table = score_sequences(folder, tmp_path / "trackers" / "sort" / "data", mot20=benchmark == "MOT20")
    for row, name in zip(table.itertuples(), [*names, "COMBINED_SEQ"], strict=True):
        hota, clear, identity = (official[name]["pedestrian"][key] for key in ("HOTA", "CLEAR", "Identity"))
        shares = 100 * np.array([clear["MOTA"], clear["MOTP"], identity["IDF1"], hota["HOTA"].mean()])
        assert row[2:] == pytest.approx(
            [*shares, *(clear[k] for k in ("MT", "ML", "CLR_FP", "CLR_FN", "IDSW"))]
        )


def test_empty_frames_zero_size_boxes_and_huge_ids():
    box, point = [0, 0, 10, 10], [5, 5, 0, 0]
    truth = Rows.of([1, 5, 900_000, 900_000], [1, 1, 1, 2], [box, box, box, point])
    tracks = Rows.of([1, 3, 5, 900_000], [10**15, 7, 10**15, 0], [box, point, box, box])
    nothing = Rows.of([], [], [])
    table = score_rows([("a", truth, tracks), ("b", truth, nothing)])
    assert table[["FP", "FN", "IDs"]].values.tolist() == [[1, 1, 1], [0, 4, 0], [1, 5, 1]]
    with pytest.raises(UserError, match="ground truth of c holds no boxes"):
        score_rows([("c", nothing, tracks)])
    assert table.MOTA[0] == 25


def test_sort_passes_over_boxes_with_no_area_or_too_little_confidence():
    detections = Rows.of([1, 1, 1], -1, [[0, 0, 0, 0], [5, 5, 4, 4], [20, 5, 4, 4]], [1, -1, 0.9])
    assert Sort().link(detections).boxes[:, 0].tolist() == [5, 20]
    assert Sort(min_confidence=0.5).link(detections).boxes[:, 0].tolist() == [20]
    assert not len(Sort().link(Rows.of([], [], [])))


@pytest.mark.parametrize("images", [True, False])
def test_the_video_shows_each_frames_boxes(cli, scenes, tmp_path, images):
    folder = shutil.copytree(scenes / "scene-7-001", tmp_path / "clip.v2")
    if not images:
        shutil.rmtree(folder / "img1")
    (folder / "det" / "det.txt").write_text("2,-1,8,16,40,24,1\n")
    assert cli("mot", "track", "sort", folder, "--out", tmp_path / "out", "--video").code == 0
    reader = imageio_ffmpeg.read_frames(str(tmp_path / "out" / "clip.v2.mp4"))
    assert next(reader)["size"] == (512, 512)
    top_edge = np.array(
        [np.frombuffer(f, np.uint8).reshape(512, 512, 3)[129, 70:380, 2].min() for f in reader]
    )
    assert len(top_edge) == 24 and np.flatnonzero(top_edge > 180).tolist() == [1]


def test_mistakes_get_one_message(cli, scenes, tmp_path):
    out = tmp_path / "out"
    assert "no results at" in cli("mot", "score", scenes, out).err
    assert "no tracker 'srot'" in cli("mot", "track", "srot", scenes, "--out", out).err
    assert "MO3TR only" in cli("mot", "track", "sort", scenes, "--out", out, "--history", 3).err
    assert "holds no sequence" in cli("mot", "track", "sort", tmp_path, "--out", out).err
    assert cli("mot", "track", "sort", scenes, "--out", out).code == 0
    assert "--overwrite" in cli("mot", "track", "sort", scenes, "--out", out).err
    (out / "scene-7-002.txt").write_text("1,1,0,0,5,5,-1\n0,1,0,0,5,5,-1\n")
    assert "scene-7-002.txt, line 2: frame 0" in cli("mot", "score", scenes, out).err


def test_several_trackers_are_scored_as_each_is_alone(cli, scenes, tmp_path):
    places = [tmp_path / "short" / "sort", tmp_path / "long" / "sort"]
    for place, max_age in zip(places, (1, 20), strict=True):
        track_sequences(Sort(max_age=max_age, min_hits=max_age), scenes, place)
    result = cli("mot", "score", scenes, *places, "--out", tmp_path / "s.csv")
    assert [line.split()[0] for line in result.out.splitlines()[:3]] == ["tracker", "short/sort", "long/sort"]
    for place, (_, rows) in zip(
        places, pd.read_csv(tmp_path / "s.csv").groupby("tracker", sort=False), strict=True
    ):
        pd.testing.assert_frame_equal(
            rows.drop(columns="tracker").reset_index(drop=True), score_sequences(scenes, place)
        )
