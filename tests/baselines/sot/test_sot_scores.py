"""Scores against the got10k toolkit's, and against cases that are worked out here."""

import json

import numpy as np
import pandas as pd
import pytest
import sot_folders as made
from scipy import stats

from baselines import sot
from baselines.sot.geometry import polygon_overlap
from pathtracker import UserError

COLUMNS = ["AUC", "precision", "normalised_precision", "AO", "SR50", "SR75"]
SQUARE = np.array([10.0, 10, 20, 20])


def combined(sequences, results, **options):
    return sot.score_sequences(sequences, results, **options).table.iloc[-1].drop("sequence").to_dict()


def assert_has(scores, expected, within=1e-9):
    assert {name: scores[name] for name in expected} == pytest.approx(expected, abs=within)


@pytest.fixture(scope="module")
def got(tmp_path_factory):
    """A GOT-10k split, and the results of a good and a poor tracker."""
    root = tmp_path_factory.mktemp("got")
    for name, boxes in made.got10k(root).items():
        made.save(root / "good" / f"{name}.txt", made.guess(boxes, 0.3))
        made.save(root / "poor" / f"{name}.txt", made.guess(boxes, 1.0))
        for run in (1, 2, 3):
            made.save(root / "thrice" / name / f"{name}_00{run}.txt", made.guess(boxes, run / 3))
    return root


def test_a_real_clip_scores_as_in_the_toolkit(reference_data, tmp_path):
    clip = reference_data / "vot15_bag"
    expected = json.loads((clip / "expected.json").read_text())["results"]
    np.savetxt(tmp_path / "never_moving", [sot.find_sequences(clip)[0].boxes[0]] * 196)
    keys = {"AUC": "success_auc", "precision": "precision_20px", "AO": "ao", "SR50": "sr_50", "SR75": "sr_75"}
    for file in (clip / "boxes.txt", tmp_path / "never_moving"):
        assert_has(
            combined(clip, file), {ours: 100 * expected[file.name][k] for ours, k in keys.items()}, 1e-5
        )


def test_otb_averages_sequences_under_any_toolkits_names(tmp_path):
    other_names = {"Jogging.1": "jogging-1", "Jogging.2": "Jogging_2", "Human4": "Human4_2"}
    for name, boxes in made.otb(tmp_path / "otb").items():
        made.save(tmp_path / "a" / f"{other_names.get(name, name)}.txt", made.guess(boxes))
    assert_has(combined(tmp_path / "otb", tmp_path / "a"), made.TOOLKIT["otb"])


def test_got10k_pools_the_frames_that_show_the_target(got):
    assert_has(combined(got / "val", got / "thrice"), made.TOOLKIT["got10k"])


def test_vot_restarts_after_failures(tmp_path, cli):
    made.vot(tmp_path / "vot")
    sot.track_sequences(made.Drifting(), tmp_path / "vot", tmp_path / "a", restart=True)
    assert_has(combined(tmp_path / "vot", tmp_path / "a"), made.TOOLKIT["vot"], 1e-3)  # Files are rounded.
    marks = "".join("b" if "," in line else line for line in (tmp_path / "a/ball1.txt").read_text().split())
    assert marks == f"1{'b' * 16}200001bbb200001bb200001bbbbb"
    for _ in range(2):
        result = cli(
            "sot", "score", tmp_path / "vot", tmp_path / "a", "--out", tmp_path / "s.csv", "--overwrite"
        )
        assert result.code == 0 and "failures" in result.out
    sot.track_sequences(made.Drifting(), tmp_path / "vot", tmp_path / "b")
    with pytest.raises(UserError, match="Score them apart"):
        sot.score_sequences(tmp_path / "vot", tmp_path / "a", tmp_path / "b")


def test_rotated_boxes_overlap_within_the_image():
    diamond = np.array([20.0, 10, 30, 20, 20, 30, 10, 20])
    assert polygon_overlap(SQUARE, diamond, None) == pytest.approx(0.5)
    assert polygon_overlap(SQUARE, diamond.reshape(4, 2)[::-1].ravel(), (15, 99)) == pytest.approx(25 / 100)
    assert polygon_overlap(np.array([10.0, 10, 4, 4]), diamond, None) == 0


def test_lasot_counts_absence_as_failure(tmp_path):
    truth = [SQUARE, SQUARE, SQUARE, [0, 10, 20, 20], SQUARE]
    folder = made.lasot(tmp_path, "cat-1", truth, occluded=[2])
    results = made.save(tmp_path / "a.txt", [SQUARE, [0, 0, 0, 0], *truth[2:]])
    # Frame 2 keeps frame 1's box. Frame 3 is hidden, and frame 4 touches the edge. No overlap exceeds 1.
    assert_has(combined(folder, results), {"AUC": 60 * 20 / 21, "precision": 60, "normalised_precision": 80})
    assert_has(combined(folder, results, rules="OTB"), {"AUC": 80 * 20 / 21, "AO": 200 / 3})


def test_trackingnet_rounds_and_takes_areas(tmp_path):
    made.trackingnet(tmp_path / "TRAIN_0", "a", [SQUARE, SQUARE])
    results = made.save(tmp_path / "a.txt", [SQUARE, SQUARE + [5.4, 0, 0, 0]])
    # Rounded, frame 2 overlaps by 0.6, and is 5 pixels or 0.25 sizes away. A trapezoid spans each step.
    expected = {
        "AUC": (97.5 + 57.5) / 2,
        "precision": (100 + 92.5) / 2,
        "normalised_precision": (100 + 52.5) / 2,
    }
    assert_has(combined(tmp_path / "TRAIN_0", results), expected)


def test_frames_without_truth_are_left_out_and_without_an_answer_are_missed(tmp_path, cli):
    nothing = np.full(4, np.nan)
    made.save(tmp_path / "clip/groundtruth.txt", [SQUARE, nothing, SQUARE, SQUARE])
    results = made.save(tmp_path / "a.txt", [nothing, SQUARE, SQUARE, nothing])
    assert_has(combined(tmp_path / "clip", results), {"precision": 200 / 3, "AO": 50})
    assert "not clipped" in cli("sot", "score", tmp_path / "clip", results).out


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([SQUARE] * 2, "2 boxes, but clip has 3 frames"),
        ([[10, 10, 30, 30]] * 3, "two corners"),
        ([[20, 20, 20, 20]] * 3, "a centre"),
        ([SQUARE / 100] * 3, "shares of the image"),
        ([SQUARE, 2, SQUARE], "line 2: one number"),
        ([SQUARE * 2] * 3, "starts on 20,20,40,40, but the truth of clip on 10,10,20,20"),
    ],
)
def test_results_that_would_mislead_are_refused(tmp_path, rows, message):
    made.save(tmp_path / "clip/groundtruth.txt", [SQUARE] * 3)
    with pytest.raises(UserError, match=message):
        sot.score_sequences(tmp_path / "clip", made.save(tmp_path / "a.txt", rows))


def test_results_of_other_scenes_of_the_same_name_are_refused(got, tmp_path):
    made.save(tmp_path / "clip/groundtruth.txt", [SQUARE] * 2)
    results = made.save(tmp_path / "a.txt", [SQUARE + [4, 0, 0, 0], SQUARE])
    assert combined(tmp_path / "clip", results)["AO"] == 100  # A first box that was drawn anew will do.
    (tmp_path / "clip/scene.json").touch()
    with pytest.raises(UserError, match="another video"):
        combined(tmp_path / "clip", results)
    first, *_ = sot.find_sequences(got / "val")
    with pytest.raises(UserError, match="a starts on"):
        sot.score_boxes([first], {"a": [first.boxes[::-1]]})


def test_missing_results_and_test_sets_are_refused(got, tmp_path):
    with pytest.raises(UserError, match="3 of 3 files are missing"):
        sot.score_sequences(got / "val", tmp_path)
    with pytest.raises(UserError, match="given twice"):
        sot.score_sequences(got / "val", got / "good", got / "poor/../good")
    made.got10k(tmp_path, "test", [3])
    with pytest.raises(UserError, match="only the first box"):
        sot.score_sequences(tmp_path / "test", got / "good")


def test_each_end_is_the_t_tests_with_one_more_sequence_won_outright(monkeypatch):
    monkeypatch.setattr("baselines.sot.intervals.UNSEEN", 1)  # SciPy takes only whole sequences.
    a, b = np.random.default_rng(0).normal(50, 10, (2, 12))
    _, low, high = sot.paired_interval(a, b, level=0.9)
    assert low == pytest.approx(stats.ttest_rel([*a, 0], [*b, 100]).confidence_interval(0.9).low)
    assert high == pytest.approx(stats.ttest_rel([*a, 100], [*b, 0]).confidence_interval(0.9).high)


@pytest.mark.parametrize("sequences", [10, 30, 100])
def test_intervals_hold_where_one_tracker_wins_rarely_and_by_far(sequences):
    """Student's interval covers 65% at ten sequences: a third of such samples hold no win."""
    wins = np.arange(sequences // 2)
    ends = [sot.paired_interval(60 * (np.arange(sequences) < n), np.zeros(sequences))[1:] for n in wins]
    low, high = np.transpose(ends)
    assert stats.binom.pmf(wins, sequences, 0.1) @ ((low <= 6) & (high >= 6)) > 0.95


def test_intervals_keep_to_what_is_possible():
    assert sot.paired_interval([100, 100, 90], [0, 0, 0]).high == 100
    difference, *ends = sot.paired_interval([3, np.nan], [1, np.nan], [5, 0])
    assert difference == 2 and np.isnan(ends).all()
    with pytest.raises(UserError, match="from 0 to 100"):
        sot.paired_interval([300, 2], [1, 1])


def test_differences_match_the_table_where_restarts_leave_other_frames(tmp_path):
    made.vot(tmp_path / "vot", (40, 25, 30))
    for name, step in (("a", (2.5, 1.25)), ("b", (3, 2))):
        sot.track_sequences(made.Drifting(step), tmp_path / "vot", tmp_path / name, restart=True)
    scores = sot.score_sequences(tmp_path / "vot", tmp_path / "a", tmp_path / "b")
    for row in scores.differences().itertuples():
        expected = scores.combined("b")[row.measure] - scores.combined("a")[row.measure]
        assert row.difference == pytest.approx(expected) and row.low < expected < row.high


def test_differences_are_those_of_the_combined_scores_also_in_memory(got):
    scores = sot.score_sequences(got / "val", {"a": got / "poor", "b": got / "good"})
    gain = scores.differences().set_index("measure")
    for measure in COLUMNS:
        expected = scores.combined("b")[measure] - scores.combined("a")[measure]
        assert gain.difference[measure] == pytest.approx(expected)
    assert (gain.low < gain.difference).all() and scores.differences("b").high.tolist() == list(-gain.low)

    footage = sot.find_sequences(got / "val")
    boxes = {name: [made.guess(f.boxes, spread) for f in footage] for name, spread in (("a", 1), ("b", 0.3))}
    pd.testing.assert_frame_equal(sot.score_boxes(footage, boxes).table, scores.table)

    success, _, _, legend = scores.figure().axes[:4]
    assert success.lines[1].get_ydata().mean() == pytest.approx(scores.combined("b")["AUC"])
    assert legend.get_legend().get_texts()[0].get_text() == f"{scores.combined('b')['AUC']:.1f}  b"


def test_the_command_writes_the_table_differences_and_plots(got, tmp_path, cli):
    out = tmp_path / "scores.csv"
    command = ("sot", "score", got / "val", got / "poor")
    result = cli(*command, got / "good", "--out", out)
    assert "95% intervals over 3 sequences" in result.out
    assert pd.read_csv(out).tracker.tolist() == ["poor"] * 4 + ["good"] * 4
    assert pd.read_csv(tmp_path / "scores-differences.csv").measure.tolist() == COLUMNS
    assert (tmp_path / "scores.png").read_bytes().startswith(b"\x89PNG")

    assert "--overwrite" in cli(*command, "--out", out).err
    assert cli(*command, "--out", out, "--plot", tmp_path / "plots.svg", "--overwrite").code == 0
    assert {path.name for path in tmp_path.iterdir()} == {"scores.csv", "plots.svg"}  # Nothing stale is left.
    assert list(pd.read_csv(out)) == ["sequence", *COLUMNS]
    (tmp_path / "mine.png").write_text("mine")
    assert "never replaced" in cli(*command, "--out", tmp_path / "mine.csv", "--overwrite").err
    assert not (tmp_path / "mine.csv").exists()
