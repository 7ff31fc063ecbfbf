from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch

from baselines.mot import (
    Detector,
    Rows,
    SceneSettings,
    Sort,
    find_sequences,
    observer,
    read_rows,
    score_rows,
    train_mo3tr,
)
from baselines.mot.generate import draw_sequence, write_sequences
from baselines.mot.mo3tr.architecture import HISTORY, SIZES
from baselines.mot.mo3tr.assignment import Truth, match_initiations, rebind
from baselines.mot.mo3tr.clips import Folders, FreshScenes, stack
from baselines.mot.mo3tr.losses import Tally
from baselines.mot.mo3tr.network import MO3TR, Guess
from baselines.mot.mo3tr.rollout import Rollout
from baselines.mot.mo3tr.schedules import SCHEDULES
from baselines.mot.mo3tr.task import DETECTION, TRACKING, TrackingTask, idf1
from baselines.training.task import Draw
from pathtracker import Settings, generate, write_dataset

A, B, C = ([x, 0.125, 0.125, 0.125] for x in (0.125, 0.375, 0.875))  # at the first row of reference boxes
PLAIN = replace(SCHEDULES["paper"], drop=0, false_positives=0)
BLACK = torch.zeros(1, 64, 64, 3, dtype=torch.uint8)


def truth_of(*boxes, visibility=1.0):
    shape = (1, len(boxes))
    return Truth(np.array([boxes], np.float32), np.ones(shape, bool), np.full(shape, visibility, np.float32))


def network(score=0.0, **changes):
    """Untrained: each box is its reference, and a high `score` makes every query find an object."""
    torch.manual_seed(0)
    model = MO3TR(replace(SIZES["small"], **changes))
    model.heads.classes.bias.data[1] = score
    return model


def task_of(schedule, stage=TRACKING, **changes):
    task = TrackingTask(FreshScenes(SceneSettings()), replace(SCHEDULES[schedule], batch_size=2, **changes))
    task.stage = stage
    return task


def batch_of(task, step=0):
    return task.batch(Draw(0, step, task.stage, slice(None)))


@pytest.mark.parametrize("piq", [True, False])
@pytest.mark.parametrize(("schedule", "anchored"), [("small", True), ("paper", False)])
def test_the_temporal_transformer_gets_gradient_in_stage_2_only(schedule, anchored, piq):
    model = network(3, anchored=anchored, piq=piq)
    for stage in (DETECTION, TRACKING):
        task = task_of(schedule, stage, detection_batch_size=2, rollout=3, future=2, windows=1)
        task.loss(model, batch_of(task))[0].backward()
        reached = [p.grad is not None and bool(p.grad.any()) for p in model.temporal.layers.parameters()]
        assert set(reached) == {stage == TRACKING}


def test_a_loss_reaches_back_through_the_history_to_an_earlier_frame():
    rollout = Rollout(network(3, piq=False), PLAIN, 1, 1, np.random.default_rng(0))
    rollout.step(BLACK, truth_of(A), None)
    history, tally = rollout.tracks.embeddings, Tally(0.25)
    assert history.grad_fn is not None
    rollout.step(BLACK, truth_of(A), tally)
    assert torch.autograd.grad(tally.losses()["class_loss"], history)[0][:, -1].any()


def test_the_papers_clips_are_a_roll_out_of_1_to_30_frames_and_10_more():
    task = task_of("paper")
    lengths = {batch_of(task, step)["video"].shape[1] for step in range(25)}
    assert min(lengths) >= 11 and max(lengths) <= 40 and len(lengths) > 10


def test_tracks_are_carried_along_a_clip_and_a_resume_can_start_anywhere():
    task, model = task_of("small", drop=0), network(3)
    for step in range(2):
        task.loss(model, batch_of(task, step))[0].backward()
    (rollout,) = task._carried.values()
    assert rollout.tracks.filled.sum(1).max() == 6
    resumed = task_of("small")
    assert torch.equal(batch_of(resumed, 2)["video"], batch_of(task, 2)["video"])
    assert resumed.loss(model, batch_of(resumed, 2))[0].isfinite()


def test_only_free_objects_go_to_the_initiation_queries():
    guess = Guess(torch.zeros(1, 1, 3), torch.tensor([[[C, A, B]]]))
    free = np.array([[False, True, True]])
    assert match_initiations(guess, truth_of(A, B, C), free, 0.25).tolist() == [[[2, -1, 1]]]


@pytest.mark.parametrize(("calibrated", "target"), [(False, True), (True, False)])
def test_a_track_is_bound_to_its_object_however_well_another_query_fits(calibrated, target):
    rollout = Rollout(
        network(50, piq=False), replace(PLAIN, calibrated=calibrated), 1, 1, np.random.default_rng(0)
    )
    rollout.step(BLACK, truth_of(A), None)
    (own,) = rollout.tracks.slot[rollout.identity == 0]
    tally = Tally(0.25)
    rollout.step(BLACK, truth_of(C), tally)
    targets = tally.classes[0][1].reshape(2, -1)
    assert targets.sum() == 2 * target and targets[:, own].tolist() == [target] * 2
    assert [boxes.tolist() for boxes in tally.boxes[0]] == [[A, A], [C, C]]


def test_clear_matching_keeps_overlapping_pairs_and_follows_a_swap():
    boxes, found = np.array([[B, A, C, C]], np.float32), np.ones((1, 4), bool)
    on_target = np.array([[False, False, False, True]])
    assert rebind(np.array([[0, 1, -1, 2]]), boxes, found, on_target, truth_of(A, B, C)).tolist() == [
        [1, 0, -1, 2]
    ]


@pytest.mark.parametrize(("visibility", "bound"), [(0, True), (1, False)])
def test_a_missed_object_stays_bound_while_it_is_hidden(visibility, bound):
    model = network(50, piq=False)
    rollout = Rollout(model, PLAIN, 1, 1, np.random.default_rng(0))
    rollout.step(BLACK, truth_of(A), None)
    model.heads.classes.bias.data[1] = -50
    for _ in range(5):
        rollout.step(BLACK, truth_of(A, visibility=visibility), None)
    assert (0 in rollout.identity) == bound


@torch.no_grad()
def test_the_three_augmentations():
    def rolled(score, frames, **changes):
        rollout = Rollout(
            network(score, piq=False), replace(PLAIN, **changes), 64, 1, np.random.default_rng(0)
        )
        for _ in range(frames):
            rollout.step(BLACK.expand(64, -1, -1, -1), Truth(*(x.repeat(64, 0) for x in truth_of(A))), None)
        return rollout

    assert rolled(50, 2).tracks.filled[:, -1].all()
    dropped = rolled(50, 2, drop=0.4).tracks.filled
    assert dropped[dropped[:, -2], -1].mean() == pytest.approx(0.6, abs=0.1)
    assert not len(rolled(-50, 1).identity)
    false = rolled(-50, 1, false_positives=1).identity
    assert 20 < len(false) < 44 and (false == -1).all()
    assert (
        set(rolled(0, 0).tracks.lengths) == {HISTORY}
        and len(set(rolled(0, 0, shortened=1).tracks.lengths)) > 20
    )


def test_clips_from_folders_keep_boxes_on_their_pixels_when_scaled(scenes):
    sequences = find_sequences(scenes)
    source = Folders(sequences, [], 128)
    batch = stack(source.draw(np.random.default_rng(0), 4, 5))
    clip, frame, _ = whole = torch.nonzero(batch["present"] & (batch["visibility"] == 1), as_tuple=True)
    x, y = (batch["boxes"][whole][:, :2] * 128).long().T
    assert source.object_size == 16 and len(x) > 10 and (batch["video"][clip, frame, y, x, 1] == 255).all()


def test_the_validation_score_is_the_official_idf1():
    drawn = (draw_sequence(SceneSettings(frames=60), Detector(noise=1), 0, n) for n in range(3))
    pairs = [(scene.truth(), Sort().link(detections)) for scene, detections in drawn]
    assert idf1(pairs) == pytest.approx(score_rows(("", *pair) for pair in pairs).IDF1.iloc[-1])


def test_a_tracker_that_follows_the_redrawn_dots_answers_the_question(monkeypatch):
    videos = generate(Settings(distractors=1, frames=16), 8)

    def follow(network, frames, sizes):
        for t, images in enumerate(frames):
            row, column = (videos.tracks[:, 0, t].astype(int) * 2 + 1).T
            assert images.shape[1:] == (64, 64, 3) and (images[range(8), row, column] == (0, 255, 0)).all()
        corners = videos.tracks[..., ::-1].reshape(8, -1, 2) - 1
        return [
            Rows.of(np.tile(range(1, 17), 2), np.repeat([1, 2], 16), np.hstack([c, 0 * c + 2]))
            for c in corners
        ]

    monkeypatch.setattr(observer, "track", follow)
    assert observer.answer(network(), videos.videos).tolist() == videos.labels.tolist()


@pytest.fixture(scope="module")
def unseen(tmp_path_factory):
    folder = tmp_path_factory.mktemp("unseen")
    write_sequences(folder, SceneSettings(frames=24), 3, seed=8)
    return folder


@pytest.fixture(scope="module")
def run(scenes, unseen, tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs") / "brief"
    return train_mo3tr(folder, data=scenes, val=unseen, steps=250, batch_size=3, device="cpu")


def test_a_brief_training_learns_to_track_through_the_command(cli, run, unseen, tmp_path):
    assert list(run.record["seen"]) == ["detection", "tracking"] and run.best["IDF1"] > 30
    assert cli("mot", "track", run.folder, unseen, "--out", tmp_path, "--device", "cpu").code == 0
    pairs = [(s.truth(), read_rows(tmp_path / f"{s.name}.txt", "tracks")) for s in find_sequences(unseen)]
    assert idf1(pairs) == pytest.approx(run.best["IDF1"], abs=2)
    options = ("--public", "IoU", "--history", 5, "--overwrite")
    assert cli("mot", "track", run.folder, unseen, "--out", tmp_path, *options).code == 0


def test_the_shipped_weights_track_new_scenes_by_name(cli, unseen, tmp_path):
    assert cli("mot", "track", "mo3tr-small", unseen, "--out", tmp_path, "--device", "cpu").code == 0
    pairs = [(s.truth(), read_rows(tmp_path / f"{s.name}.txt", "tracks")) for s in find_sequences(unseen)]
    assert idf1(pairs) > 90


def test_a_run_answers_the_pathtracker_question(cli, run, tmp_path):
    write_dataset(tmp_path / "test.h5", Settings(distractors=1, frames=16), 4)
    assert cli("evaluate", run.folder, tmp_path / "test.h5", "--out", tmp_path / "trials.csv").code == 0
    table = pd.read_csv(tmp_path / "trials.csv")
    assert table[["observer", "model"]].values.tolist() == [["brief", "mo3tr-small"]] * 4


def test_the_papers_size_takes_both_stages_through_the_command(cli, tmp_path, monkeypatch):
    monkeypatch.setitem(
        SIZES, "paper", replace(SIZES["paper"], encoder_layers=1, decoder_layers=1, queries=8)
    )
    monkeypatch.setattr(TrackingTask, "review_every", 1)
    monkeypatch.setitem(SCHEDULES, "paper", replace(SCHEDULES["paper"], detection_share=0.5))
    cli("mot", "generate", "--out", tmp_path / "data", "--sequences", 2, "--frames", 2)
    options = ("--data", tmp_path / "data", "--image-size", 32, "--steps", 2, "--batch-size", 1)
    result = cli("mot", "train", "--size", "paper", "--no-pretrained", *options, "--out", tmp_path / "run")
    assert result.code == 0 and "now on tracking" in result.out and "finished: 2 steps" in result.out


def test_training_mistakes_get_one_message(cli, scenes, tmp_path):
    for options, words in [
        (("--size", "huge"), "paper or small"),
        (("--lr", 0), "--lr"),
        (("--steps", 1, "--minutes", 1), "not both"),
        (("--data", scenes / "scene-7-001"), "Pass --val"),
    ]:
        result = cli("mot", "train", "--out", tmp_path / "run", *options)
        assert result.code == 1 and words in result.err
