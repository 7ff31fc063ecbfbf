"""Scores, resuming, and the folder's safety."""

import os
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
import pytest

import analysis
from baselines import run_benchmark, train
from baselines.observers import CannotAnswer, Observer
from pathtracker import UserError, read_trials

pytestmark = pytest.mark.usefixtures("draw_once")


class Brightness:
    """It ignores the order of the frames."""

    def __init__(self, modulus=2):
        self.modulus = modulus

    def answer(self, videos):
        return (np.count_nonzero(videos.reshape(len(videos), -1), axis=1) % self.modulus == 0).astype(float)


class Picky(Observer):
    """It declines the long track, and says yes to the first three videos of the others."""

    name = "picky"

    def check(self, dataset):
        if dataset.frames > 128:
            raise CannotAnswer(f"{dataset.path} is too long.")

    def answer(self, shown):
        return np.where(np.arange(len(shown.ids)) < 3, 1.0, np.nan)


class Interrupted(Observer):
    name = "interrupted"

    def __init__(self, calls=None):
        self.calls, self.seen = calls, []

    def identity(self):
        return "always the same"

    def answer(self, shown):
        if len(self.seen) == self.calls:
            raise KeyboardInterrupt
        self.seen.append(shown.ids.tolist())
        return shown.videos[:, 1, :16, :, 1].sum(axis=(1, 2)) % 2.0


def test_the_files_agree_with_plain_arithmetic_on_the_trials(whole):
    scores = pd.read_csv(whole.folder / "scores.csv").set_index("track")
    trials = pd.read_csv(whole.folder / "trials.csv")
    assert list(scores.reset_index())[:7] == [
        "track",
        "observer",
        "n",
        "accuracy",
        "low",
        "high",
        "pair_accuracy",
    ]
    trials["right"] = trials["response"] == trials["label"]
    by_track = trials.groupby("track")["right"].mean()
    both = trials.groupby(["track", "scene"])["right"].all().groupby("track").mean()
    assert scores["accuracy"].to_dict() == pytest.approx({**by_track, "all": by_track.mean()})
    assert scores["pair_accuracy"].to_dict() == pytest.approx({**both, "all": both.mean()})
    assert scores["n"].tolist() == [1000] * 9 + [9000] and not scores["partial"].any()
    assert ((scores["low"] < scores["accuracy"]) & (scores["accuracy"] < scores["high"])).all()


def test_ignoring_order_gets_exactly_half_and_never_a_pair():
    results = run_benchmark(Brightness(), "out", videos=20)
    assert results.trials["response"].nunique() == 2
    assert (results.scores[["accuracy", "low", "high"]] == 0.5).all(axis=None)
    assert (results.scores["pair_accuracy"] == 0).all() and results.scores["partial"].all()
    assert len(analysis.analyze(read_trials("out/trials.csv")).conditions) == 9


def test_no_answer_and_a_declined_track_are_half_right():
    results = run_benchmark(Picky(), "out", videos=10)
    scores = results.scores.set_index("track")
    third_is_yes = results.trials.groupby("track")["label"].agg(lambda labels: labels.iloc[2])
    expected = ((1 + third_is_yes + 7 / 2) / 10).to_dict() | {"long": 0.5}
    assert scores["accuracy"].drop("all").to_dict() == pytest.approx(expected)
    assert scores.loc[["core", "long", "all"], "unanswered"].tolist() == [7, 10, 66]
    assert results.entries[0].declined == {"long": "this track is too long."}


def test_an_interrupted_run_goes_on_within_its_track(monkeypatch):
    monkeypatch.setattr("baselines.observers.answering.FRAMES_PER_READ", 256)
    first, second, unbroken = Interrupted(calls=4), Interrupted(), Interrupted()
    with pytest.raises(KeyboardInterrupt):
        run_benchmark(first, "out", videos=8)
    said = []
    assert run_benchmark("sort", "out", videos=8, say=said.append).scores["observer"].nunique() == 1
    assert "unfinished: interrupted" in said[0]
    run_benchmark(second, "out", videos=8)
    run_benchmark([unbroken, "sort"], "other", videos=8)
    assert first.seen + second.seen == unbroken.seen
    for name in ("scores.csv", "trials.csv"):
        assert Path("out", name).read_bytes() == Path("other", name).read_bytes()


def test_a_changed_model_never_takes_over_anothers_answers():
    before = run_benchmark([Brightness(2), "sort"], "out", videos=6).trials
    with pytest.raises(UserError, match="Brightness, and its weights, code or settings have changed"):
        run_benchmark(Brightness(3), "out", videos=6)
    with pytest.raises(UserError, match="answers of Brightness and sort to 6 videos"):
        run_benchmark("sort", "out", videos=8)
    after = run_benchmark(Brightness(1), "out", videos=6, overwrite=True).trials
    assert (after.query("observer == 'Brightness'")["response"] == 1).all()
    assert after.query("observer == 'sort'").equals(before.query("observer == 'sort'"))
    assert run_benchmark("sort", "out", suite="paper", videos=2, overwrite=True).scores["n"].sum() == 24
    assert not Path("out/videos/core.h5").exists()


class Counting:
    """It counts its calls, and fails at one of them while `broken` exists."""

    def __init__(self, note=""):
        self.calls, self.note = 0, note

    def answer(self, videos):
        self.calls += 1
        if self.calls == 3 and Path("broken.log").exists():
            raise RuntimeError("out of memory")
        return np.ones(len(videos))


def test_an_object_that_counts_its_calls_goes_on_until_somebody_else_changes_it():
    model, said = Counting(), []
    Path("broken.log").touch()
    with pytest.raises(UserError, match="out of memory"):
        run_benchmark(model, "out", videos=2)
    for again in (model, model, Counting()):
        run_benchmark(again, "out", videos=2, say=said.append)
    assert model.calls == 10 and again.calls == 0
    assert "earlier answers to 2 tracks" in said[0] and "to 9 tracks" in said[1]
    model.note = "trained further"
    with pytest.raises(UserError, match="have changed"):
        run_benchmark(model, "out", videos=2)


def test_a_user_may_vouch_for_a_change_and_half_a_track_is_never_dropped_unasked(monkeypatch):
    monkeypatch.setattr("baselines.observers.answering.FRAMES_PER_READ", 64)
    Path("broken.log").touch()
    with pytest.raises(UserError, match="out of memory"):
        run_benchmark(Counting(), "out", videos=4)
    Path("broken.log").unlink()
    mended = Counting("mended")
    for other, message in (({"videos": 2}, "to 4 videos"), ({"videos": 4}, "--same-model")):
        with pytest.raises(UserError, match=message):
            run_benchmark(mended, "out", **other)
    run_benchmark(mended, "out", videos=4, same_model=True)
    assert mended.calls == 34
    assert len(run_benchmark(Counting("mended"), "out", videos=4).trials) == 36


def test_a_plain_object_declines_a_track_by_raising_and_loses_no_other(workplace):
    class Short:
        name = "kalman"

        def track(self, video, starts):
            if len(video) > int(os.environ["LONGEST"]):
                raise CannotAnswer(f"{workplace / 'weights.pt'} takes 1/2 of {len(video)}.")
            return np.repeat(starts[:, None], len(video), axis=1)

    def declined(longest):
        with mock.patch.dict(os.environ, LONGEST=longest):
            (entry,) = run_benchmark(Short(), "out", videos=2).entries
        assert entry.unanswered() == 2 * len(entry.declined) and entry.trained_on == "not stated"
        return entry.declined

    assert declined("64") == {"slow": "weights.pt takes 1/2 of 128.", "long": "weights.pt takes 1/2 of 256."}
    assert list(declined("128")) == list(declined("0")) == ["long"]


def test_evaluate_takes_the_scene_as_the_unit_too(cli, whole):
    row = whole.scores.set_index("track").loc["fast"]
    trials = whole.trials.query("track == 'fast'")
    trials[["stimulus", "response"]].to_csv("mine.csv")
    result = cli("evaluate", "mine.csv", whole.folder / "videos/fast.h5")
    assert f"{row.accuracy:.1%}     {row.low:.1%} to {row.high:.1%}" in result.out


def test_nothing_trains_on_the_benchmarks_videos():
    run_benchmark([], "out", videos=8)
    Path("data").mkdir()
    for split, track in (("train", "core"), ("val", "fast")):
        Path(f"data/{split}.h5").write_bytes(Path(f"out/videos/{track}.h5").read_bytes())
    with pytest.raises(UserError, match="holds the benchmark's videos"):
        train("nets:tiny", "data", "run", steps=1, batch_size=2)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("sort --videos 7", "must be even"),
        ("sort --videos 1002", "from 2 to 1,000"),
        ("sort --suite tracking-2", "Choose tracking-1 or paper"),
        ("sort sort", "Two observers are named sort"),
        ("sort kalman --name one", "a different --name for each"),
        ("sort --overwrite --same-model", "Choose one"),
        ("srot", "Did you mean sort"),
    ],
)
def test_a_mistake_gets_a_message_and_writes_nothing(cli, words, message):
    result = cli("benchmark", *words.split(), "--out", "out")
    assert result.code == 1 and message in result.err and not Path("out").exists()


def test_another_commands_folder_is_never_replaced(cli):
    Path("out").mkdir()
    Path("out/report.html").write_text("mine")
    assert "never replaced" in cli("benchmark", "sort", "--out", "out", "--overwrite").err
    assert [path.name for path in Path("out").iterdir()] == ["report.html"]


def test_answers_from_elsewhere_may_cover_only_some_videos(cli):
    assert "export" in cli("benchmark", "--videos", 4, "--out", "out").out
    index = pd.read_csv("out/videos/index.csv").query("track == 'core'")
    answers = {"id": index["stimulus"], "answer": index["label"].map({0: "no", 1: "yes"})}
    pd.DataFrame(answers | {"Trained_on": ["", "kittens", "", ""]}).to_csv("mine.csv")
    result = cli("benchmark", "mine.csv", "--videos", 4, "--out", "out")
    assert "kittens" in Path("out/report.html").read_text("utf-8")
    assert "left 32 videos unanswered" in result.out and "partial run" in result.out
    assert pd.read_csv("out/scores.csv")["accuracy"].tolist() == pytest.approx([1, *[0.5] * 8, 5 / 9])
