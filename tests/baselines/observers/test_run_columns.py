"""What a trial table says about the run behind it."""

import shutil

import pytest

import baselines
from analysis.trials.cleaning import clean
from analysis.trials.observers import group_observers
from baselines.runs.shipped import shipped_runs
from pathtracker import Settings, read_trials, write_dataset


@pytest.fixture
def videos(tmp_path):
    write_dataset(tmp_path / "test.h5", Settings(distractors=2, frames=8), 4)
    return tmp_path / "test.h5"


def altered_run(folder, settings, **record):
    shutil.copytree(shipped_runs()["int-small"], folder)
    run = baselines.read_run(folder)
    run.update(settings=run.settings | settings, **record)
    return folder


@pytest.mark.parametrize(
    ("settings", "record", "groups"),
    [
        ({}, {}, 1),
        ({"steps": 3, "minutes": None}, {}, 2),
        ({}, {"hardware": "NVIDIA H100"}, 2),
        ({"batch_size": 64}, {}, 2),
        ({"data": {"training": "other"}}, {}, 2),
        ({"stages": []}, {}, 2),
    ],
)
def test_runs_are_seeds_only_if_nothing_else_differs(tmp_path, videos, settings, record, groups):
    other = altered_run(tmp_path / "other", settings | {"seed": 1}, **record)
    tables = [baselines.evaluate(run, videos, device="cpu") for run in ("int-small", other)]
    assert len(group_observers(clean(tables).trials)) == groups


@pytest.mark.parametrize("status", ["finished", "unfinished", "diverged"])
def test_evaluate_says_when_a_run_was_cut_short(cli, tmp_path, videos, status):
    run = altered_run(tmp_path / "mine", {}, status=status)
    result = cli("evaluate", run, videos, "--out", tmp_path / "t.csv", "--device", "cpu")
    assert ("Note:" in result.out and status in result.out) == (status != "finished")
    table = read_trials(tmp_path / "t.csv")
    assert set(table["status"]) == {status} and set(table["budget"]) == {"30 min on 1-thread CPU"}
