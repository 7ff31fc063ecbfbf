"""Several datasets or a suite in one run, the ladder that leads up to them, and networks of other sizes."""

import shutil
import signal
from collections import Counter
from dataclasses import replace

import pytest
import torch
from safetensors.torch import load_file

import baselines
from baselines.classification import fast_recipe, mixtures
from baselines.classification.curriculum import LADDER, rung
from baselines.classification.data import FreshVideos
from baselines.classification.mixtures import Mixture, mixture_name
from baselines.models import model_spec
from baselines.models.registry import sized_name
from baselines.runs.folder import read_run
from baselines.runs.seen import refuse_seen
from baselines.training.interrupts import Interrupted
from baselines.training.soap import Soap
from baselines.training.task import Draw
from pathtracker import (
    Settings,
    UserError,
    Videos,
    generate,
    open_dataset,
    write_dataset,
    write_splits,
    write_videos,
)
from pathtracker.stimuli.suites import SUITES

pytestmark = pytest.mark.usefixtures("workplace", "no_curve")
SHORT, LONG = Settings(2, 10), Settings(3, 20, speed=2)


def train(model, data, out="run", **options):
    return baselines.train(model, data, out, **{"steps": 6, "batch_size": 2, "device": "cpu"} | options)


@pytest.fixture
def both():
    for name, settings in (("short", SHORT), ("long", LONG)):
        write_splits(name, settings, train=8, val=4, test=4)
    return ["short", "long"]


def imported(path, settings, split, count=4):
    videos = generate(settings, count, split)
    return write_videos(path, [Videos.from_pixels(videos.videos, videos.labels)], {})


def stop(event):
    signal.raise_signal(signal.SIGTERM)


def ladder(settings):
    with open_dataset(write_dataset("own.h5", settings, 2, "train", overwrite=True)) as dataset:
        return [rung(dataset, *size).condition for size in LADDER]


def test_the_ladder_has_the_datasets_speed_and_factors():
    assert ladder(Settings(15, 64, "original", 4))[::8] == ["balanced-1d-8f-x4", "balanced-15d-48f-x4"]
    assert ladder(Settings(40, design="reversible", occluders=2, appearance="swapped", targets=2))[6:] == [
        "balanced-37d-28f-x2-2o-swapped",
        "reversible-40d-32f-x2-2t-2o-swapped",
        "reversible-40d-48f-x2-2t-2o-swapped",
    ]
    assert ladder(Settings(design="reversible", encounters=6))[7] == "reversible-14d-32f-x2-6e"
    # At this speed a loop needs 64 frames.
    assert ladder(Settings(design="reversible", speed=1))[-1] == "balanced-14d-48f"


def test_each_condition_gets_equal_time_and_no_video_twice():
    mixture = Mixture([FreshVideos(Settings(2, frames)) for frames in (8, 16, 32)], "three")
    batches = [mixture.batch(Draw(0, step, 0, slice(None)), 2)["videos"] for step in range(21)]
    assert Counter(batch.shape[1] for batch in batches) == {8: 12, 16: 6, 32: 3}
    assert [batch.shape[1] for batch in batches] == [mixture.source(step).frames for step in range(21)]
    shown = torch.cat([batch for batch in batches if batch.shape[1] == 16])
    assert (shown.numpy() == generate(Settings(2, 16), 12, "fresh-training-0").videos).all()


def test_rehearsal_takes_no_conditions_turn(monkeypatch):
    monkeypatch.setattr(fast_recipe, "LADDER", [])
    for dots in range(1, 5):
        write_splits(f"d{dots}", Settings(dots, 32), train=2, val=1, test=0)
    seen = train("int-small", ["d1", "d2", "d3", "d4"], steps=16, batch_size=1).record["seen"]
    assert seen == {f"fresh balanced-{dots}d-32f": 3 for dots in range(1, 5)} | {"fresh mixture-14d-8f": 4}


def test_fast_dots_in_a_mixture_are_rehearsed_more(monkeypatch):
    monkeypatch.setattr(fast_recipe, "LADDER", [])
    for speed in (1, 4):
        write_splits(f"x{speed}", Settings(2, 32, speed=speed), train=2, val=1, test=0)
    record = train("int-small", ["x1", "x4"], steps=4, batch_size=1).record
    assert record["seen"] == {"fresh balanced-2d-32f": 1, "fresh balanced-2d-32f-x4": 1, "fresh rehearsal": 2}
    assert Settings(2, 18, speed=4).stored() in [stream["generator"] for stream in record["fresh"]]


def test_a_mixture_by_the_command(cli, both):
    result = cli("train", "nets:tiny", "--data", "short", "--data", "long", "--steps", 6, "--batch-size", 4)
    name = "balanced-2d-10f+balanced-3d-20f-x2"
    run = read_run(f"runs/nets-tiny-{name}-paper-seed0")
    assert run.record["seen"] == {"balanced-2d-10f": 16, "balanced-3d-20f-x2": 8}
    each = [run.best[f"accuracy on {settings.condition}"] for settings in (SHORT, LONG)]
    assert run.best["accuracy"] == sum(each) / 2
    assert "Wrote 8 trials" in cli(*result.out.split("Next: pathtracker ")[1].split()).out
    assert set(baselines.evaluate("nets:tiny", "long", weights=run.folder)["trained_on"]) == {name}


def test_a_mixture_and_its_export_know_every_video_that_they_saw(both):
    run = train("nets:tiny", both, recipe="fast")
    seen = [f"{folder}/{split}.h5" for folder in both for split in ("train", "val")]
    seen += [imported("val.h5", LONG, "val"), imported("fresh.h5", LONG, "fresh-training-0")]
    seen += [write_dataset("rung.h5", Settings(1, 8, speed=2), 2, "fresh-training-0")]
    for each in (run, baselines.export_run(run.folder, "slim")):
        for path in seen:
            with open_dataset(path) as dataset, pytest.raises(UserError, match="would mislead"):
                refuse_seen(each, dataset)
    assert len(baselines.evaluate("nets:tiny", both, weights="slim")) == 8


def test_a_resumed_mixture_equals_an_unbroken_one_and_refuses_another(both):
    whole = train("convgru-small", both, "whole", steps=12, channels=16)
    with pytest.raises(Interrupted):
        train("convgru-small", both, steps=12, channels=16, listener=stop)
    with pytest.raises(UserError, match="other settings"):
        train("convgru-small", both[:1], steps=12, channels=16)
    resumed = train("convgru-small-16ch", both, steps=12)
    first, second = (load_file(run.folder / "last.safetensors") for run in (whole, resumed))
    torch.testing.assert_close(first, second, atol=0, rtol=0)


def test_a_run_of_the_first_release_resumes_on_its_ladder_at_speed_1(both, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(Interrupted):
        patch.setattr(fast_recipe, "rung", lambda dataset, dots, frames: Settings(min(dots, 3), frames))
        patch.setattr("baselines.runs.opening.__version__", "0.1.0")
        train("nets:tiny", "long", recipe="fast", steps=12, listener=stop)
    assert train("nets:tiny", "long", recipe="fast", steps=12).settings["stages"][0] == "fresh balanced-1d-8f"


def test_a_suite_is_all_its_tracks(cli, monkeypatch):
    monkeypatch.setattr(mixtures, "SUITE_VALIDATION_VIDEOS", 2)
    result = cli("train", "int-small", "--data", "Tracking-1", "--steps", 1, "--batch-size", 1)
    assert "pathtracker benchmark runs/int-small-tracking-1-fast-seed0" in result.out
    run, tracks = read_run("runs/int-small-tracking-1-fast-seed0"), SUITES["tracking-1"].tracks.values()
    streams = [stream["generator"] for stream in run.record["fresh"]]
    for settings in tracks:
        assert settings.stored() in streams and f"accuracy on {settings.condition}" in run.best
    test = write_dataset("test.h5", next(iter(tracks)), 2)
    assert set(baselines.evaluate(run.folder, test)["trained_on"]) == {"tracking-1"}


def test_a_folder_comes_before_a_suite_of_its_name():
    write_splits("paper", SHORT, train=4, val=2, test=0)
    assert train("nets:tiny", "paper").record["data"]["training"]["condition"] == SHORT.condition


def test_mistakes_in_a_mixture(both, monkeypatch):
    monkeypatch.setitem(SUITES, "paper", replace(SUITES["paper"], tracks={"only": SHORT}))
    shutil.copytree("short", "again")
    for model, data, message in (
        ("nets:tiny", [], "at least one"),
        ("nets:tiny", ["short", "again"], "balanced-2d-10f twice"),
        ("nets:tiny", ["short", "long/test.h5"], "test split"),
        ("nets:tiny", ["short", imported("leak.h5", SHORT, "val", 200)], "Every validation video"),
        ("nets:plain", both, "one length only, and these have 10 and 20"),
        ("nets:tiny", "paper", "--recipe fast"),
    ):
        with pytest.raises(UserError, match=message):
            train(model, data)


def test_a_long_mixture_has_a_short_name():
    names = [Settings(dots).condition for dots in range(1, 10)]
    assert len(mixture_name(names)) < 25 and mixture_name(names) != mixture_name([*names[1:], "other"])


def test_a_size_is_part_of_the_name(cli, both):
    assert cli("train", "convgru", "--channels", 6, "--kernel", 3, "--data", "short", "--steps", 1).code == 0
    folder = "runs/convgru-6ch-3x3-balanced-2d-10f-fast-seed0"
    assert baselines.load_run(folder).kernels["r"].shape == (6, 12, 3, 3)
    assert set(baselines.evaluate(folder, "short")["model"]) == {"convgru-6ch-3x3"}
    assert sized_name("int-small-24ch", 16, 3) == sized_name("int-small-16ch-3x3") == "int-small"
    assert model_spec("int-16ch-3x3").fast_rate == pytest.approx(model_spec("int-small").fast_rate, rel=0.02)


@pytest.mark.parametrize(
    ("model", "size", "message"),
    [
        ("r3d", {"channels": 8}, "r3d is not one"),
        ("r3d-8ch", {}, "r3d is not one"),
        ("nets:tiny", {"kernel": 3}, "a factory for each size"),
        ("int", {"kernel": 4}, "must be odd"),
        ("int", {"channels": 0}, "channels"),
        ("int-3x5", {}, "no network called"),
        ("int-smal", {"channels": 8}, "Did you mean int-small"),
    ],
)
def test_impossible_sizes(model, size, message):
    with pytest.raises(UserError, match=message):
        train(model, "absent", **size)


@pytest.mark.parametrize(
    ("recipe", "soap", "curriculum"),
    [
        ("fast", True, True),
        ("fast-adam", False, True),
        ("fast-no-curriculum", True, False),
        ("fast-adam-no-curriculum", False, False),
    ],
)
def test_the_fast_recipe_with_a_part_taken_out(recipe, soap, curriculum, monkeypatch):
    steps = []
    monkeypatch.setattr(Soap, "step", steps.append)
    write_splits("data", Settings(2, 32), train=2, val=1, test=0)
    run = train("int-small", "data", recipe=recipe, steps=4, batch_size=1)
    assert len(steps) == 4 * soap
    assert list(run.record["seen"]) == ["fresh balanced-1d-8f" if curriculum else "fresh balanced-2d-32f"]
