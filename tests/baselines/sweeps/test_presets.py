"""The presets, from their own files to their figure, on a few videos and for one step a run."""

import gc
import re
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest
import torch
from torch import nn

from baselines.models import MODELS
from baselines.sweeps import read_sweep, run_sweep
from baselines.sweeps.plan import PRESETS
from baselines.sweeps.results import collect
from pathtracker import UserError, read_trials

pytestmark = pytest.mark.usefixtures("workplace", "no_curve")
CONDITIONS = {f"original-{dots}d-{frames}f" for dots in (1, 15, 26) for frames in (32, 64)}


def run_briefly(cli, monkeypatch, preset, left_out, conditions):
    text = re.sub(rf"minutes = \d+\n|{left_out}", "", PRESETS[preset].read_text())
    Path("brief.toml").write_text(
        f"steps = 1\nbatch_size = 1\n{text}[videos]\ntrain = 2\nval = 1\ntest = 1\n"
    )
    monkeypatch.setitem(PRESETS, preset, Path("brief.toml"))
    monkeypatch.setattr(gc, "collect", lambda: 0)  # It frees a GPU, and takes longer than these runs.
    result = cli("sweep", preset, "--out", "out", "--device", "cpu")
    assert result.code == 0, result.err
    assert Path("out/report/accuracy.png").stat().st_size > 10_000
    trials, models = read_trials("out/trials.csv"), read_sweep(preset).config.models
    assert trials.groupby("observer")["condition"].agg(set).to_dict() == dict.fromkeys(models, conditions)
    return pd.read_csv("out/runs.csv"), trials


def test_quick_with_its_real_networks(cli, monkeypatch):
    assert len(read_sweep("quick").jobs) == 16
    # Two thirds of the time would go to the longer videos, which `paper` takes to their figure below.
    longer, conditions = r"\[\[data\]\]\n.*frames = 64.*\n.*\n", {c for c in CONDITIONS if "32f" in c}
    runs, _ = run_briefly(cli, monkeypatch, "quick", longer, conditions)
    assert runs["status"].tolist() == ["finished"] * 8


def test_paper_with_two_of_its_rates_and_small_networks_under_the_real_names(cli, monkeypatch):
    def small(frames, pretrained):
        torch.rand(frames)  # So that another seed may win on each dataset.
        return nn.Sequential(nn.AdaptiveAvgPool3d(1), nn.Flatten(), nn.Linear(3, 1), nn.Flatten(0))

    for name, spec in list(MODELS.items()):
        monkeypatch.setitem(MODELS, name, replace(spec, build=small))
    assert len(read_sweep("paper").jobs) == 362
    runs, trials = run_briefly(cli, monkeypatch, "paper", ", 1e-4, 1e-2, 1e-5", CONDITIONS)
    assert runs["status"].tolist() == ["finished"] * 146 and runs["picked"].sum() == 26
    # A model's two picks are one observer, which has a seed only if they share one.
    seeds = runs.query("picked == 1").groupby("model")["seed"].nunique()
    assert (seeds == 2).any()
    assert trials.groupby("observer")["seed"].count().gt(0).to_dict() == (seeds == 1).to_dict()
    assert set(trials["run"]) == set(runs.query("picked == 1")["run"])


def toy(preset, monkeypatch, **changes):
    text = re.sub(r"(minutes|steps) = \d+\n", "steps = 1\nbatch_size = 1\n", PRESETS[preset].read_text())
    for key, value in ({"train": 2, "val": 1, "test": 2} | changes).items():
        text = re.sub(rf"^{key} = (\d+|\[[\de, -]+\])$", f"{key} = {value}", text, flags=re.MULTILINE)
    Path("toy.toml").write_text(text)
    monkeypatch.setattr(gc, "collect", lambda: 0)
    return "toy.toml"


def test_rescue_ends_in_an_interval_over_seeds_for_each_recipe_and_read_out(cli, monkeypatch):
    result = cli("sweep", toy("rescue", monkeypatch, learning_rates=1e-3), "--out", "out", "--device", "cpu")
    assert result.code == 0, result.err
    pooled = pd.read_csv("out/report/accuracy.csv").query("level == 'group' and condition != 'all'")
    assert len(pooled.groupby(["model", "recipe", "condition"])) == len(pooled) == 2 * 4 * 2
    assert (pooled["observers"] == 3).all() and (pooled["low"] < pooled["high"]).all()
    assert result.out.count("(3 seeds)") == len(pooled)
    assert "convgru-32ch-3x3, fast-adam (3 seeds)" in set(pooled["observer"])


@pytest.mark.parametrize(("preset", "networks", "tests"), [("lesions", 8, 2), ("generalisation", 4, 8)])
def test_the_other_claims_score_every_network_on_every_test(monkeypatch, preset, networks, tests):
    assert len(read_sweep(preset).jobs) == 3 * networks + 2
    sweep = read_sweep(toy(preset, monkeypatch, seeds=0), "out")
    assert run_sweep(sweep, device="cpu") == {}
    assert collect(sweep).trials.groupby("model")["condition"].nunique().tolist() == [tests] * (networks + 2)


def test_sizes_are_for_the_recurrent_networks_alone():
    rest = "channels = [16, 24]\nkernel = 5\n[[data]]\ntrain = { frames = 8 }\n"
    Path("sizes.toml").write_text(f'models = ["int-small", "r3d", "nets:tiny"]\n{rest}')
    models = [job.model for job in read_sweep("sizes.toml").jobs]
    assert models == ["int-small-5x5", "int-small-24ch-5x5", "r3d", "nets:tiny"]
    Path("sizes.toml").write_text(f'models = "r3d"\n{rest}')
    with pytest.raises(UserError, match="Only the recurrent networks"):
        read_sweep("sizes.toml")
