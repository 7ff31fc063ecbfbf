"""The audit: what the shortcuts are fitted on, and what they find."""

import subprocess
import sys

import h5py
import numpy as np
import pandas as pd
import pytest
from statsmodels.stats.proportion import proportion_confint

import baselines
from baselines.observers import answering
from baselines.shortcuts import SHORTCUTS, audit, examples, fitting, summarize
from pathtracker import (
    Settings,
    UserError,
    Videos,
    generate,
    open_dataset,
    read_trials,
    write_dataset,
    write_splits,
    write_videos,
)
from pathtracker.stimuli.render import video_id

SHORT = Settings(distractors=3, frames=8)


@pytest.fixture
def small_fits(monkeypatch):
    """Limits that are reached quickly: a full fit takes 100 videos, and 40 imported ones are enough."""
    monkeypatch.setattr(examples, "FULL_FIT", 100)
    monkeypatch.setattr(examples, "FEWEST_IMPORTED", 40)


def accuracies(trials):
    return trials.groupby("observer")["correct"].mean().rename(lambda name: name.removeprefix("shortcut-"))


def fits(trials):
    return set(zip(trials["fitting"], trials["fitted_on"].astype(int), strict=True))


def store(path, videos, labels, **attrs):
    return write_videos(path, [Videos.from_pixels(videos, labels)], attrs)


def imported(path, count, split="test", **attrs):
    made = generate(SHORT, count, split)
    return store(path, made.videos, made.labels, **attrs)


def test_the_original_leak_is_found_and_reported(cli, tmp_path):
    write_splits(tmp_path, Settings(15, 32, "original"), train=3000, val=0, test=1500)
    result = cli("audit", tmp_path, "--train", tmp_path, "--out", tmp_path / "audit.csv")
    assert result.code == 0, result.err
    trials = read_trials(tmp_path / "audit.csv")
    found = accuracies(trials)
    assert found["markers"] == pytest.approx(0.8, abs=0.035)
    assert found["collapsed"] > found["best-frame"] > found["markers"] + 0.03
    assert trials["stimulus"].tolist() == open_dataset(tmp_path).ids.tolist() * len(SHORTCUTS)
    assert (trials["model"] == trials["observer"]).all() and set(trials["kind"]) == {"model"}
    low, high = proportion_confint(round(found["markers"] * 1500), 1500, method="wilson")
    assert f"{found['markers']:.1%}     {100 * low:.1f}–{high:.1%}" in result.out
    assert "fitted on 3,000 training videos" in result.out and "lower than a full fit" in result.out
    assert "--overwrite" in cli("audit", tmp_path, "--out", tmp_path / "audit.csv").err


def test_a_small_study_gets_the_floor_of_a_full_fit(cli, tmp_path):
    cli("experiment", "init", tmp_path / "study", "--preset", "pilot", "--seed", 1)
    result = cli("audit", tmp_path / "study", "--out", tmp_path / "audit.csv")
    trials = read_trials(tmp_path / "audit.csv")
    assert fits(trials) == {("fresh", 20_000)} and "lower than" not in result.out
    # Fitted on these 32 videos themselves, the markers reach 87.5%.
    assert accuracies(trials)["markers"] < 0.7 and accuracies(trials)["collapsed"] > 0.8


def test_balanced_videos_yield_only_to_the_middle_frames(tmp_path):
    found = accuracies(audit(write_dataset(tmp_path / "a.h5", Settings(1, 32), 1500), fresh=1500))
    assert max(found["markers"], found["first-last"]) < 0.545
    assert found["best-frame"] > 0.72 and found["collapsed"] > 0.9


def test_a_leak_in_one_frame_is_found_there(tmp_path, small_fits):
    made = generate(Settings(1, 12), 400)
    labels = np.random.default_rng(0).permutation(made.labels)
    made.videos[labels == 1, 8, 0, 0] = (0, 255, 0)
    trials = audit(store(tmp_path / "a.h5", made.videos, labels))
    assert accuracies(trials)["best-frame"] > 0.95
    assert set(trials["frame_chosen"].dropna()) == {9}


def test_copies_of_a_video_do_not_teach_its_label(tmp_path, small_fits):
    videos = np.tile(generate(SHORT, 60).videos, (10, 1, 1, 1, 1))
    labels = np.tile(np.random.default_rng(0).permutation(60) % 2, 10)
    trials = audit(store(tmp_path / "a.h5", videos, labels))
    assert fits(trials) == {("cross-fitted", 48)} and len(trials) == 60 * len(SHORTCUTS)
    assert accuracies(trials).max() < 0.7


def test_only_pixels_and_training_labels_count(tmp_path, small_fits):
    write_splits(tmp_path, SHORT, train=200, val=0, test=50)
    before = audit(tmp_path)
    with h5py.File(tmp_path / "test.h5", "r+") as file:
        file["labels"][:] = 1 - file["labels"][:]
        file["start"][:] = file["goal"][:] = 0
        del file["tracks"]
    after = audit(tmp_path)
    assert before[["score", "frame_chosen"]].equals(after[["score", "frame_chosen"]])


def test_audited_videos_are_dropped_from_the_training_file(tmp_path):
    data, more = (write_dataset(tmp_path / f"{count}.h5", SHORT, count) for count in (20, 50))
    assert fits(audit(data, train=more)) == {("train", 30)}
    with pytest.raises(UserError, match="Besides the videos to be audited"):
        audit(data, train=data)


@pytest.mark.parametrize("split", ["test", "audit"])
def test_fresh_videos_are_never_the_audited_ones(tmp_path, monkeypatch, split):
    data, reduce, seen = write_dataset(tmp_path / "a.h5", SHORT, 20, split), fitting.reduce_videos, []

    def noting(videos):
        seen.extend(map(video_id, videos))
        return reduce(videos)

    monkeypatch.setattr(fitting, "reduce_videos", noting)
    audit(data, fresh=30)
    assert len(seen) == len(set(seen)) == 50  # And each was reduced once for all the shortcuts.


def test_a_file_larger_than_the_limit_is_answered_in_full(tmp_path, monkeypatch, small_fits):
    monkeypatch.setattr(answering, "FRAMES_PER_READ", 8 * 64)
    made = generate(Settings(1, 8, "original"), 300)
    by_label = made.labels.argsort()
    trials = audit(store(tmp_path / "a.h5", made.videos[by_label], made.labels[by_label]))
    assert len(trials) == len(SHORTCUTS) * 300 and fits(trials) == {("cross-fitted", 80)}
    assert accuracies(trials)["markers"] > 0.9


def test_each_condition_of_a_folder_has_its_own_fit(tmp_path, small_fits):
    for frames, train in ((8, 100), (9, 99), (70, 0)):
        write_splits(tmp_path / f"{frames}", Settings(1, frames), train=train, val=0, test=12)
    shares = []
    summary = summarize(audit(tmp_path, advance=shares.append))
    assert sum(shares) == pytest.approx(1) and min(shares) > 0
    assert summary["observer"].tolist() == [*SHORTCUTS] * 3
    assert (summary["n"] == 12).all() and (summary["fitted_on"] == 100).all()
    assert dict(zip(summary["condition"], summary["fitting"], strict=True)) == {
        "balanced-1d-8f": "train",
        "balanced-1d-9f": "fresh",
        "balanced-1d-70f": "fresh",
    }
    assert fits(audit(tmp_path / "9", train=tmp_path)) == {("train", 99)}


def test_different_sources_stay_apart(tmp_path, small_fits):
    write_dataset(tmp_path / "native" / "test.h5", SHORT, 12)
    imported(tmp_path / "other" / "test.h5", 50, "elsewhere", design="balanced", distractors=3)
    imported(tmp_path / "other" / "train.h5", 60, "train", design="balanced", distractors=3)
    summary = summarize(audit(tmp_path)).groupby("condition")[["n", "fitting"]].first()
    assert summary.to_numpy().tolist() == [[12, "fresh"], [50, "train"]]


@pytest.mark.parametrize("name", SHORTCUTS)
def test_evaluate_gives_the_audits_answers(name, tmp_path, small_fits):
    data, shares = write_dataset(tmp_path / "a.h5", SHORT, 20), []
    alone = baselines.evaluate(name, data, advance=shares.append)
    together = audit(data).query("observer == @name").reset_index(drop=True)
    pd.testing.assert_frame_equal(alone, together[alone.columns], check_dtype=False)
    assert sum(shares) == pytest.approx(1) and len(shares) > 2
    assert summarize(alone)["n"].tolist() == [20]


def test_too_few_imported_videos_give_no_floor(cli, tmp_path):
    few, train = imported(tmp_path / "few.h5", 500), imported(tmp_path / "other.h5", 1000, "train")
    for command in (["audit", few], ["audit", few, "--train", train], ["evaluate", "shortcut-markers", few]):
        result = cli(*command, "--out", tmp_path / "floor.csv")
        assert result.code and "floor that is too low" in result.err
        assert not (tmp_path / "floor.csv").exists()


@pytest.mark.parametrize(
    "other", [Settings(3, 9), Settings(4, 8), Settings(3, 8, "original"), Settings(3, 8, speed=2)], ids=str
)
def test_training_videos_of_another_condition_are_refused(tmp_path, other):
    data = write_dataset(tmp_path / "a.h5", SHORT, 20)
    with pytest.raises(UserError, match=f"holds {other.condition}, and .* holds balanced-3d-8f"):
        audit(data, train=write_dataset(tmp_path / "b.h5", other, 20))


def test_another_seed_is_the_same_condition_and_another_name_is_not(tmp_path):
    train = write_dataset(tmp_path / "train.h5", Settings(3, 8, seed=1), 20)
    assert fits(audit(write_dataset(tmp_path / "a.h5", SHORT, 20), train=train)) == {("train", 20)}
    attrs = {"design": "balanced", "distractors": 3}
    assert fits(audit(imported(tmp_path / "b.h5", 20, **attrs), train=train)) == {("train", 20)}
    with pytest.raises(UserError, match="another condition"):
        audit(imported(tmp_path / "c.h5", 20, condition="painted", **attrs), train=train)


def test_mistakes(tmp_path):
    few = imported(tmp_path / "few.h5", 8)
    for options, cause in [
        ({"fresh": 100}, "imported"),
        ({"fresh": 10**6}, "20,000"),
        ({"train": few, "fresh": 100}, "not both"),
    ]:
        with pytest.raises(UserError, match=cause):
            audit(few, **options)


@pytest.mark.parametrize(
    ("module", "unwanted"),
    [("observers.registry", {"torch", "numba", "sklearn"}), ("shortcuts.auditing", {"torch"})],
)
def test_heavy_libraries_are_imported_only_where_needed(module, unwanted):
    script = f"import sys, baselines.{module}; print({unwanted} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"
