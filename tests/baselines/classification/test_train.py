import signal
import tracemalloc

import pytest
import torch
from safetensors.torch import load_file

import baselines
from baselines.classification import fast_recipe, speed
from baselines.classification import logits as scoring
from baselines.classification import task as classification
from baselines.runs.history import read_history
from baselines.training.interrupts import Interrupted
from baselines.training.task import Health, Task
from pathtracker import Settings, UserError, Videos, generate, write_splits, write_videos

pytestmark = pytest.mark.usefixtures("workplace", "no_curve")


def train(model, data, out="run", **options):
    return baselines.train(model, data, out, **{"steps": 2, "batch_size": 4, "device": "cpu"} | options)


def weights(run):
    return {name: value.tolist() for name, value in load_file(run.folder / "last.safetensors").items()}


@pytest.fixture
def brisk_curriculum(monkeypatch):
    """One easy stage, left at the first review."""

    def review(curriculum, *arguments, needed):
        curriculum.stage = arguments[-1]
        return Health.SOUND

    monkeypatch.setattr(fast_recipe, "LADDER", [(1, 8)])
    monkeypatch.setattr(fast_recipe.Curriculum, "review", review)


@pytest.fixture
def imported(workplace):
    videos = generate(Settings(2, 10, "original"), 30, "train")
    return write_videos(workplace / "theirs.h5", [Videos.from_pixels(videos.videos, videos.labels)], {})


def test_the_paper_recipe_is_the_papers(small_data, workplace):
    write_splits("more", Settings(1, 8), train=360, val=4, test=0)
    run = train("nets:tiny", "more", steps=5, batch_size=None)
    assert {key: run.settings[key] for key in ("recipe", "lr", "batch_size")} == {
        "recipe": "paper",
        "lr": 3e-4,
        "batch_size": 180,
    }
    assert run.record["seen"] == {"balanced-1d-8f": 900}
    events = read_history(run.folder)
    assert [event["step"] for event in events if event["event"] == "validation"] == [2, 4, 5]
    assert {event["rate"] for event in events if event["event"] == "train"} == {3e-4}


def test_a_network_learns_its_training_videos(small_data):
    run = train("nets:plain", small_data, steps=20, batch_size=40, lr=1e-3)
    assert [e["accuracy"] for e in read_history(run.folder) if e["event"] == "train"][-1] == 1


def test_validation_agrees_with_the_saved_weights(small_data):
    run = train("nets:tiny", small_data, steps=25)
    network, videos = baselines.load_run("run", model="nets:tiny"), generate(Settings(2, 10), 12, "val")
    logits = network(torch.from_numpy(videos.videos).permute(0, 4, 1, 2, 3) / 255).detach().numpy()
    assert run.best["accuracy"] == ((logits > 0) == videos.labels).mean()


def test_fast_is_the_default_for_recurrent_networks_alone(small_data):
    assert train("int-small", small_data, "a").settings["recipe"] == "fast"
    assert train("timesformer", small_data, "b").settings["recipe"] == "paper"


def test_the_curriculum_is_balanced_and_leads_up_to_the_dataset():
    write_splits("original", Settings(15, 32, "original"), train=2, val=2, test=0)
    *early, last = train("nets:tiny", "original", recipe="fast").settings["stages"]
    assert early and all(stage.startswith("fresh balanced") for stage in early)
    assert last == "fresh original-15d-32f"
    assert train("nets:plain", "original", "fixed", recipe="fast").settings["stages"] == [last]


def test_long_stages_rehearse_short_videos_and_count_them(monkeypatch):
    monkeypatch.setattr(fast_recipe, "LADDER", [])
    lengths, as_input = [], classification.as_input
    monkeypatch.setattr(classification, "as_input", lambda v, pure: lengths.append(v.shape[1]) or as_input(v))
    write_splits("long", Settings(3, 32), train=2, val=2, test=0)
    run = train("int-small", "long", steps=7, batch_size=2)
    assert lengths == [32, 32, 32, 8, 32, 32, 32]
    assert run.record["seen"] == {"fresh balanced-3d-32f": 12, "fresh balanced-3d-8f": 2}


def test_both_recipes_work_on_imported_videos(imported, brisk_curriculum):
    assert train("nets:tiny", imported, "paper").record["seen"] == {"10f": 8}
    run = train("nets:tiny", imported, "fast", recipe="fast", steps=15)
    assert run.record["seen"] == {"fresh balanced-1d-8f": 40, "10f": 20}


@pytest.mark.parametrize(
    ("model", "recipe"), [("nets:tiny", "paper"), ("nets:tiny", "fast"), ("int-small", "fast")]
)
def test_a_resumed_run_equals_an_unbroken_one(imported, brisk_curriculum, model, recipe):
    options = {"recipe": recipe, "steps": 14, "batch_size": 2}
    whole = train(model, imported, "whole", **options)

    def stop(event):
        if event["step"] == 10:
            signal.raise_signal(signal.SIGTERM)

    with pytest.raises(Interrupted, match="after step 11 "):
        train(model, imported, "broken", listener=stop, **options)
    assert weights(train(model, imported, "broken", **options)) == weights(whole)


def test_other_data_is_a_changed_setting(small_data, imported):
    train("nets:tiny", small_data)
    with pytest.raises(UserError, match="other settings: data training"):
        train("nets:tiny", imported)


def test_a_batch_too_large_for_memory_is_accumulated(small_data, monkeypatch):
    whole = train("nets:plain", small_data, "whole", batch_size=20, micro_batch=20)
    one_video = 10 * 3072 * 4
    monkeypatch.setattr(speed, "memory", lambda device: 3.5 * one_video / speed.SHARE_FOR_ACTIVATIONS)
    split = train("nets:plain", small_data, "split", batch_size=20)
    assert split.record["micro_batch"] == 3
    assert split.best["loss"] == pytest.approx(whole.best["loss"], abs=1e-4)


def test_training_goes_on_when_compilation_fails(small_data, monkeypatch):
    def no_compiler(graph, inputs):
        raise RuntimeError("no C++ compiler")

    compile = torch.compile
    monkeypatch.setattr(torch, "compile", lambda forward, **options: compile(forward, backend=no_compiler))
    with pytest.warns(UserWarning, match="without compilation"):
        run = train("nets:plain", small_data, "asked", compile=True)
    assert weights(run) == weights(train("nets:plain", small_data))


@pytest.mark.parametrize(
    ("model", "message"),
    [
        ("nets:two_classes", r"returned float32 \(2, 2\) for 2 videos.*logits\[:, 1\] - logits\[:, 0\]"),
        ("nets:probabilities", "ends in a sigmoid"),
        ("nets:images", r"failed on a batch of shape \(2, 3, 10, 32, 32\)"),
        ("nets:pair", "returned a tuple"),
        ("nets:not_a_module", "must return a torch.nn.Module"),
        ("nets:no_frames", "gets the number of frames"),
        ("nets:blue_is_low", "no parameters"),
        ("nets:absent", "nets.py has no function absent"),
        ("absent:build", "Could not import absent"),
        ("nets:", "mymodule:factory"),
        ("int-smal", "Did you mean int-small"),
        ("sort", "needs no training"),
    ],
)
def test_a_network_that_breaks_the_contract_is_explained(small_data, workplace, model, message):
    with pytest.raises(UserError, match=message):
        train(model, small_data)
    assert not (workplace / "run").exists()


def test_the_command_reports_and_names_the_next_one(cli, small_data):
    result = cli("train", "nets:tiny", "--data", small_data, "--steps", 2)
    run = "runs/nets-tiny-balanced-2d-10f-paper-seed0"
    assert result.code == 0 and "paper recipe, 2 steps" in result.out and run in result.out
    follow = cli(*result.out.split("Next: pathtracker ")[1].split())
    assert follow.code == 0 and "Wrote 20 trials" in follow.out


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--steps", 2, "--minutes", 1], "not both"),
        (["--steps", 0], "steps must be"),
        (["--minutes", "nan"], "minutes must be"),
        (["--lr", 0], "lr must be"),
        (["--seed", -1], "seed must be"),
        (["--recipe", "slow"], "fast or paper"),
        (["--device", "cuda:99"], "no device cuda:99"),
        (["--lr", 1e36, "--steps", 30, "--batch-size", 2], "diverged"),
    ],
)
def test_mistakes_get_one_message(cli, small_data, options, message):
    result = cli("train", "nets:tiny", "--data", small_data, *options)
    assert result.code == 1 and message in result.err and result.err.count("\n") == 1


def test_a_dataset_streams_through_training_and_evaluation(monkeypatch):
    monkeypatch.setattr("baselines.observers.answering.FRAMES_PER_READ", 256)
    monkeypatch.setitem(scoring.FRAMES_AT_ONCE, "cpu", 256)
    write_splits("large", Settings(1, 32), train=600, val=600, test=600)
    train("nets:plain", "large", "warm-up", steps=1)
    tracemalloc.start()
    try:
        train("nets:plain", "large", steps=75, batch_size=8)
        rows = len(baselines.evaluate("nets:plain", "large", weights="run"))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert rows == 600 and peak < 600 * 32 * 3072 / 3


def test_ctrl_c_ends_the_command_with_advice_that_loses_nothing(cli, small_data, monkeypatch):
    arguments = ("train", "nets:tiny", "--data", small_data, "--steps", 3, "--out", "run")
    with monkeypatch.context() as patch:
        patch.setattr(Task, "rate", lambda *_: signal.raise_signal(signal.SIGINT) or 1.0)
        stopped = cli(*arguments, "--overwrite")
    assert stopped.code == 130 and "after step 1 " in stopped.err and "without --overwrite" in stopped.err
    assert cli(*arguments).code == 0 and baselines.read_run("run").record["step"] == 3
