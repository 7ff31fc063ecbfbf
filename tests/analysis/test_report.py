import pandas as pd
import pytest

import webexp
from analysis import plan, write_report
from analysis.figures import FIGURES
from pathtracker import write_trials


def test_the_command_writes_tables_and_figures(study, cli, tmp_path):
    table = study(kind="simulated", conditions=["a", "b"], crossings=True)
    write_trials(table, tmp_path / "trials.csv")
    out = tmp_path / "out"
    done = cli("analyze", tmp_path / "trials.csv", "--out", out, "--exclude", "p3")
    assert done.code == 0 and "report.html" in done.out and "(excluded by name): p3" in done.out
    for name in FIGURES:
        assert (out / f"{name}.png").read_bytes().startswith(b"\x89PNG")
        assert b"/Type3" not in (out / f"{name}.pdf").read_bytes()
    accuracy, agreement = (pd.read_csv(out / f"{name}.csv") for name in ("accuracy", "agreement"))
    assert list(accuracy)[:7] == ["observer", "kind", "condition", "n", "accuracy", "low", "high"]
    assert list(agreement)[:7] == ["observer", "condition", "metric", "value", "low", "high", "n_stimuli"]
    assert set(accuracy.condition) == set(agreement.condition) == {"a", "b", "all"}
    assert "--overwrite" in cli("analyze", tmp_path / "trials.csv", "--out", out).err


def test_a_study_folder_is_a_source(cli, tmp_path, row):
    study = tmp_path / "study"
    webexp.init_study(study, "pilot", seed=0)
    webexp.simulate(study, people=3)
    assert cli("analyze", study, "--out", tmp_path / "out", "--resamples", 200).code == 0
    test = webexp.trial_table(study).query("phase == 'test'")
    found = row(pd.read_csv(tmp_path / "out/accuracy.csv"), "simulated")
    assert (found.n, found.accuracy) == pytest.approx((len(test), (test.label == test.response).mean()))


def test_models_alone_give_accuracy(study, quick, tmp_path):
    report = write_report(quick(study().query("observer == 'model-1'")), tmp_path)
    assert {path.name for path in tmp_path.glob("*.p*")} == {"accuracy.png", "accuracy.pdf"}
    assert pd.read_csv(tmp_path / "agreement.csv").empty
    assert "no participants" in report.read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("name", "message"),
    [("none.csv", "does not exist"), (".", "not a study"), ("test.h5", "evaluate"), ("a.xlsx", "CSV UTF-8")],
)
def test_something_that_is_no_table_gets_one_message(cli, tmp_path, name, message):
    done = cli("analyze", tmp_path / name, "--out", tmp_path / "out")
    assert done.code == 1 and message in done.err and not (tmp_path / "out").exists()


def test_four_times_the_videos_halve_the_planned_interval():
    small, large = (plan(12, videos, studies=8).set_index("statistic") for videos in (100, 400))
    name = "a model's r within labels"
    assert small.half_width[name] / large.half_width[name] == pytest.approx(2, rel=0.2)


def test_the_plan_command(cli, tmp_path):
    done = cli(
        "plan",
        "--people",
        6,
        "--videos",
        120,
        "--viewers",
        1,
        "--viewers",
        3,
        "--studies",
        3,
        "--out",
        tmp_path / "p.csv",
    )
    assert done.code == 0 and "20 trials each" in done.out and done.out.count("needs two viewers") == 2
    assert set(pd.read_csv(tmp_path / "p.csv").viewers) == {1, 3}
    assert "1 to 6 viewers" in cli("plan", "--people", 6, "--videos", 50, "--viewers", 7).err
    assert "at most" in cli("plan", "--people", 1000, "--videos", 1000).err
