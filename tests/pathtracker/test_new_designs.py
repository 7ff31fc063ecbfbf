"""Adding a design is adding one module, and adding a setting changes no existing video."""

import sys
from dataclasses import dataclass

import h5py
import numpy as np
import pytest

import baselines
import webexp
from pathtracker import Settings, UserError, generate, open_dataset, write_dataset
from pathtracker.stimuli import designs

STILL = """
import numpy as np

from pathtracker import UserError
from pathtracker.stimuli.designs import Design


def draw_tracks(rng, settings, labels):
    places = rng.uniform(2, 30, (len(labels), settings.distractors + 1, 1, 2))
    return places.repeat(settings.frames, axis=2).astype(np.float32)


def check(settings):
    if settings.frames > 20:
        raise UserError("Too long for dots that stand still.")


DESIGN = Design(draw_tracks, check, options=("wobble",), fewest_distractors=2)
"""


@dataclass(frozen=True)
class LaterSettings(Settings):
    wobble: int = 0


@pytest.fixture
def still(tmp_path, monkeypatch):
    (tmp_path / "still.py").write_text(STILL)
    monkeypatch.setattr(designs, "__path__", [*designs.__path__, str(tmp_path)])
    monkeypatch.chdir(tmp_path)
    yield
    designs.find_design.cache_clear()
    sys.modules.pop(f"{designs.__name__}.still", None)


def test_one_module_serves_generating_training_and_studies(still, cli):
    sizes = ["--train", 8, "--val", 4, "--test", 4]
    assert cli("generate", "--design", "still", "--frames", 10, "--distractors", 3, *sizes).code == 0
    with open_dataset("data/still-3d-10f") as dataset:
        assert np.ptp(dataset.read(), axis=1).max() == 0
    run = baselines.train("int-small", "data/still-3d-10f", steps=1, batch_size=2, device="cpu")
    assert run.settings["stages"] == ["fresh still-2d-8f", "fresh still-3d-10f"]
    webexp.init_study("study", "pilot", design="still", frames=[8], seed=0)
    with open_dataset("study/stimuli/catch-8f.h5") as catch:
        assert catch.condition == "still-2d-8f"


def test_a_design_states_its_limits_and_options(still):
    assert "Too long" in str(pytest.raises(UserError, Settings, 2, 21, "still").value)
    assert "2 distractors" in str(pytest.raises(UserError, Settings, 1, 8, "still").value)
    assert "no option wobble" in str(pytest.raises(UserError, LaterSettings, wobble=1).value)


def test_a_new_setting_at_its_default_changes_nothing(tmp_path):
    assert generate(LaterSettings(), 4).ids.tolist() == generate(Settings(), 4).ids.tolist()
    assert LaterSettings().stored() == Settings().stored()
    with open_dataset(write_dataset(tmp_path / "old.h5", Settings(2, 8), 2)) as old:
        assert LaterSettings.from_stored(old.attrs) == LaterSettings(2, 8)


def test_a_new_setting_in_use_is_stored_and_has_a_stream_of_its_own(still):
    plain, wobbly = LaterSettings(2, 8, "still"), LaterSettings(2, 8, "still", wobble=1)
    assert not set(generate(plain, 4).ids) & set(generate(wobbly, 4).ids)
    with open_dataset(write_dataset("new.h5", wobbly, 2)) as new:
        assert LaterSettings.from_stored(new.attrs) == wobbly


def test_a_file_may_name_a_design_that_is_unknown_here(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_dataset("theirs.h5", Settings(2, 10), 40, "train")
    with h5py.File("theirs.h5", "r+") as file:
        file.attrs["design"] = "spiral"
    assert "spiral-2d-10f" in cli("info", "theirs.h5").out
    assert cli("preview", "theirs.h5").code == 0
    assert set(baselines.evaluate("sort", "theirs.h5")["condition"]) == {"spiral-2d-10f"}
    run = baselines.train("int-small", "theirs.h5", steps=1, batch_size=2, device="cpu")
    assert run.settings["stages"] == ["fresh balanced-1d-8f", "spiral-2d-10f"]
    assert cli("experiment", "init", "study", "--preset", "pilot", "--data", "theirs.h5").code == 0
