"""What may replace a run, and what a damaged one says."""

import json
import shutil
import signal
import sys
from pathlib import Path

import pytest

import baselines
from baselines.mot import load_mo3tr, train_mo3tr
from baselines.runs.opening import reserve_for_training
from baselines.runs.weights import load_tensors, save_tensors
from baselines.sweeps import collect, read_sweep, run_sweep
from baselines.training.interrupts import Interrupted
from baselines.training.task import Task
from pathtracker import Settings, UserError, write_dataset

pytestmark = pytest.mark.usefixtures("workplace", "no_curve")


def train(data, out="run", **options):
    return baselines.train("nets:tiny", data, out, **{"steps": 2, "batch_size": 4, "device": "cpu"} | options)


def files(folder="run"):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def stop(event):
    signal.raise_signal(signal.SIGTERM)


@pytest.fixture
def tracker(monkeypatch):
    monkeypatch.setattr("baselines.mot.mo3tr.task.TrackingTask.validate", lambda *arguments: {"IDF1": 1.0})
    return train_mo3tr("tracker", steps=1, batch_size=1, device="cpu").folder


def test_a_run_is_replaced_only_by_its_own_kind(small_data, tracker):
    train(small_data)
    Path("theirs").mkdir()
    Path("theirs/run.json").write_text('{"experiment": "sacred", "status": "COMPLETED"}')
    Path("theirs/metrics.jsonl").write_text("{}\n")
    before = files(".")
    for attempt in (
        lambda: train(small_data, tracker, overwrite=True),
        lambda: train(small_data, "theirs", overwrite=True),
        lambda: train_mo3tr("run", steps=1, overwrite=True),
        lambda: train_mo3tr("theirs", steps=1, overwrite=True),
    ):
        with pytest.raises(UserError, match="run.json"):
            attempt()
    assert files(".") == before


def test_a_mistake_that_shows_in_training_leaves_the_earlier_run(small_data, monkeypatch):
    train(small_data)
    before = files()
    with pytest.raises(ValueError, match="more than 1 value"):  # Batch norm's complaint.
        train(small_data, batch_size=1, overwrite=True)
    with pytest.raises(UserError, match="diverged.*is kept"):
        train(small_data, recipe="paper", lr=1e37, steps=30, batch_size=2, overwrite=True)
    monkeypatch.setattr(Task, "rate", lambda *arguments: stop(None) or 1.0)
    with pytest.raises(Interrupted, match="is kept"):
        train(small_data, steps=30, overwrite=True)
    assert files() == before


def test_a_replacement_equals_a_run_in_a_new_folder_and_can_be_resumed(small_data):
    train(small_data, tensorboard=True)
    (old_events,) = Path("run/tensorboard").iterdir()
    Path("run/notes.txt").write_text("mine")
    with pytest.raises(Interrupted, match="without --overwrite"):
        train(small_data, steps=25, overwrite=True, listener=stop)
    resumed, whole = train(small_data, steps=25), train(small_data, "whole", steps=25)
    assert Path("run/last.safetensors").read_bytes() == Path("whole/last.safetensors").read_bytes()
    lines = [len((run.folder / "metrics.jsonl").read_text().splitlines()) for run in (resumed, whole)]
    assert lines[0] == lines[1] and not old_events.exists()
    assert {path.name for path in files()} == {path.name for path in files("whole")} | {"notes.txt"}


def test_an_export_replaces_only_an_export(small_data, monkeypatch):
    train(small_data), train(small_data, "other", seed=1)
    Path("mine").mkdir()
    Path("mine/best.safetensors").write_text("mine")
    baselines.export_run("run", "slim")
    Path("slim/README").write_text("mine")
    before = files(".")
    for source, out in (
        ("run", "./run"),
        ("slim", "slim"),
        ("run", "other"),
        ("run", "mine"),
        ("run", "nets.py"),
    ):
        with pytest.raises(UserError, match="itself|not an export|is a file"):
            baselines.export_run(source, out, overwrite=True)
    with reserve_for_training(Path("slim")), pytest.raises(UserError, match="Another process"):
        baselines.export_run("other", "slim", overwrite=True)
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr("baselines.runs.folder.write_record", lambda *arguments: 1 / 0)
        baselines.export_run("other", "slim", overwrite=True)
    assert files(".") == before
    assert baselines.export_run("other", "slim", overwrite=True).settings["seed"] == 1
    assert Path("slim/README").exists()


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_a_resumed_run_replaces_no_file_that_it_has_mapped_as_windows_requires(small_data, monkeypatch):
    with pytest.raises(Interrupted):
        train(small_data, recipe="fast", steps=30, listener=stop)
    mapped = []

    def look_and_stop(*arguments):
        mapped.append(str(Path("run").resolve()) in Path("/proc/self/maps").read_text())
        stop(None)
        return 1.0

    monkeypatch.setattr("baselines.classification.fast_recipe.FastRecipe.rate", look_and_stop)
    with pytest.raises(Interrupted):
        train(small_data, recipe="fast", steps=30)
    assert mapped == [False]


def each_without_one_key(whole):
    """Copies of nested JSON, each with one key removed. Of a list, the first item stands for all."""
    if isinstance(whole, list) and whole:
        yield from ([part, *whole[1:]] for part in each_without_one_key(whole[0]))
    elif isinstance(whole, dict):
        for key, value in whole.items():
            yield {name: kept for name, kept in whole.items() if name != key}
            yield from (whole | {key: part} for part in each_without_one_key(value))


def same_or_named(use, expected, file):
    try:
        assert use() == expected
    except UserError as error:
        assert file in str(error)
        return False
    return True


@pytest.mark.parametrize("with_kind", [True, False])
def test_without_any_one_key_a_run_answers_as_before_or_names_its_record(cli, small_data, with_kind):
    run = train(small_data, recipe="fast")
    test = write_dataset("test.h5", Settings(2, 10), 2)
    record = {key: value for key, value in run.record.items() if with_kind or key != "kind"}

    def use():
        with pytest.raises(UserError, match="would mislead|run.json"):
            baselines.evaluate("nets:tiny", small_data / "val.h5", weights="run")
        scores = baselines.evaluate("nets:tiny", test, weights="run")["score"].tolist()
        options = ("--recipe", "fast", "--steps", 2, "--batch-size", 4, "--out", "run")
        if (repeated := cli("train", "nets:tiny", "--data", small_data, *options)).code:
            raise UserError(repeated.err)
        return scores

    expected, outcomes = use(), set()
    for damaged in each_without_one_key(record):
        Path("run/run.json").write_text(json.dumps(damaged))
        outcomes.add(same_or_named(use, expected, "run.json"))
    assert outcomes == {True, False}


def test_without_any_one_key_a_tracker_is_as_before_or_names_its_record(tracker):
    expected = load_mo3tr(tracker).size
    for damaged in each_without_one_key(baselines.read_run(tracker).record):
        (tracker / "run.json").write_text(json.dumps(damaged))
        same_or_named(lambda: load_mo3tr(tracker).size, expected, "run.json")


@pytest.mark.parametrize(("name", "recipe"), [("resume.safetensors", "fast"), ("best.safetensors", "paper")])
def test_without_any_one_key_of_its_note_a_checkpoint_is_named(small_data, name, recipe):
    def resume():
        return train(small_data, recipe=recipe, steps=13).best

    with pytest.raises(Interrupted):
        train(small_data, "stopped", recipe=recipe, steps=13, listener=stop)
    tensors, note = load_tensors(Path("stopped", name))
    shutil.copytree("stopped", "run")
    expected, outcomes = resume(), []
    for damaged in each_without_one_key(note):
        shutil.copytree("stopped", "run", dirs_exist_ok=True)
        save_tensors(Path("run", name), tensors, damaged)
        outcomes.append(same_or_named(resume, expected, name))
    assert outcomes.count(False) >= 3


def test_a_sweep_keeps_a_run_until_its_replacement_has_weights(cli, small_data):
    def sweep(**values):
        lines = {"models": "'nets:tiny'", "data": f"'{small_data}'", "steps": 1} | values
        Path("s.toml").write_text("\n".join(f"{key} = {value}" for key, value in lines.items()))
        return read_sweep("s.toml")

    run_sweep(sweep(), device="cpu")
    before = files("sweeps/s/runs")
    with pytest.raises(ValueError, match="more than 1 value"):
        run_sweep(sweep(batch_size=1), device="cpu", overwrite=True)
    assert files("sweeps/s/runs") == before and collect(sweep()).left == 0

    run_sweep(sweep(learning_rates=1e37), device="cpu")
    diverging = sweep(learning_rates=1e37, steps=20, batch_size=2)
    assert run_sweep(diverging, device="cpu", overwrite=True) == {}
    assert collect(diverging).runs["status"].tolist() == ["diverged"]

    Path("sweeps/s/trials.csv").write_text("observer,kind,stimulus,correct\np1,human,v1,1\n")
    with pytest.raises(UserError, match="trials.csv .* never replaced"):
        collect(diverging)
