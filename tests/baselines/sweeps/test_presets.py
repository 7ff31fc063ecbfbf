"""Both presets, from their own files to their figure, on a few videos and for one step a run."""

import gc
import re
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest
import torch
from torch import nn

from baselines.models import MODELS
from baselines.sweeps import read_sweep
from baselines.sweeps.plan import PRESETS
from pathtracker import read_trials

pytestmark = pytest.mark.usefixtures("workplace", "no_curve")
CONDITIONS = {f"original-{dots}d-{frames}f" for dots in (1, 15, 26) for frames in (32, 64)}


def run_briefly(cli, monkeypatch, preset):
    text = re.sub(r"minutes = \d+\n", "", PRESETS[preset].read_text())
    Path("brief.toml").write_text(
        f"steps = 1\nbatch_size = 1\n{text}[videos]\ntrain = 2\nval = 1\ntest = 1\n"
    )
    monkeypatch.setitem(PRESETS, preset, Path("brief.toml"))
    monkeypatch.setattr(gc, "collect", lambda: 0)  # It frees a GPU, and takes longer than these runs.
    result = cli("sweep", preset, "--out", "out", "--device", "cpu")
    assert result.code == 0, result.err
    assert Path("out/report/accuracy.png").stat().st_size > 10_000
    trials, models = read_trials("out/trials.csv"), read_sweep(preset).config.models
    assert trials.groupby("observer")["condition"].agg(set).to_dict() == dict.fromkeys(models, CONDITIONS)
    return pd.read_csv("out/runs.csv"), trials


def test_quick_with_its_real_networks(cli, monkeypatch):
    runs, _ = run_briefly(cli, monkeypatch, "quick")
    assert runs["status"].tolist() == ["finished"] * 16


def test_paper_with_its_whole_grid_and_small_networks_under_the_real_names(cli, monkeypatch):
    def small(frames, pretrained):
        torch.rand(frames)  # So that another seed may win on each dataset.
        return nn.Sequential(nn.AdaptiveAvgPool3d(1), nn.Flatten(), nn.Linear(3, 1), nn.Flatten(0))

    for name, spec in list(MODELS.items()):
        monkeypatch.setitem(MODELS, name, replace(spec, build=small))
    runs, trials = run_briefly(cli, monkeypatch, "paper")
    assert runs["status"].tolist() == ["finished"] * 362 and runs["picked"].sum() == 26
    # A model's two picks are one observer, which has a seed only if they share one.
    seeds = runs.query("picked == 1").groupby("model")["seed"].nunique()
    assert (seeds == 2).any()
    assert trials.groupby("observer")["seed"].count().gt(0).to_dict() == (seeds == 1).to_dict()
    assert set(trials["run"]) == set(runs.query("picked == 1")["run"])


@pytest.mark.parametrize(
    ("preset", "groups", "tests"), [("lesions", 8, 3), ("rescue", 8, 2), ("generalisation", 4, 8)]
)
def test_the_claims_end_in_intervals_over_three_seeds(cli, monkeypatch, preset, groups, tests):
    text = re.sub(r"minutes = \d+\n", "steps = 1\nbatch_size = 1\n", PRESETS[preset].read_text())
    Path("brief.toml").write_text(re.sub(r"(train|val|test) = \d+\n", r"\1 = 2\n", text))
    monkeypatch.setattr(gc, "collect", lambda: 0)
    result = cli("sweep", "brief.toml", "--out", "out", "--device", "cpu")
    assert result.code == 0, result.err
    pooled = pd.read_csv("out/report/accuracy.csv").query("level == 'group' and condition != 'all'")
    assert len(pooled) == groups * tests and (pooled["observers"] == 3).all()
    assert (pooled["low"] < pooled["high"]).all() and result.out.count("(3 seeds)") == len(pooled)
    assert not pooled["observer"].str.contains("setup-").any()
