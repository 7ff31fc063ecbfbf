import shutil
import signal
import threading
from contextlib import nullcontext
from pathlib import Path

import pandas as pd
import pytest

import baselines
from baselines.runs.opening import reserve_for_training
from baselines.sweeps import collect, estimate, hours, read_sweep, run_sweep
from baselines.sweeps.folder import taking_turns
from baselines.training.interrupts import Interrupted
from pathtracker import Settings, UserError, generate, read_trials, write_videos

pytestmark = pytest.mark.usefixtures("workplace", "no_curve")

GRID = """
models = ["nets:tiny", "sort"]
learning_rates = [1e-2, 1e-5]
seeds = [0, 1]
steps = 4
batch_size = 8

[[data]]
train = { distractors = 2, frames = 8 }
test = [{}, { distractors = 4 }]

[videos]
train = 16
val = 30
test = 6
"""


def sweep_of(text=GRID):
    Path("grid.toml").write_text(text)
    return read_sweep("grid.toml")


def test_the_command_trains_picks_by_validation_and_plots(cli):
    sweep_of()
    result = cli("sweep", "grid.toml", "--device", "cpu")
    assert result.code == 0, result.err
    found = [baselines.read_run(folder) for folder in Path("sweeps/grid/runs").glob("nets*")]
    table = pd.DataFrame([{"run": run.name, "lr": run.settings["lr"], **run.best} for run in found])
    means = table.groupby("lr")[["accuracy", "loss"]].mean()
    rate = means.sort_values(["accuracy", "loss"], ascending=[False, True]).index[0]
    trials = read_trials("sweeps/grid/trials.csv")
    assert len(table) == 4 and set(trials["observer"]) == {"sort", *table["run"][table["lr"] == rate]}
    assert trials.groupby(["observer", "condition"]).size().tolist() == [6] * 6
    assert Path("sweeps/grid/report/accuracy.png").is_file() and "5 of 5 jobs are done" in result.out


@pytest.mark.parametrize(
    ("rule", "expected"), [("rate", ["1e-05-seed0", "1e-05-seed1"]), ("run", ["0.01-seed1"])]
)
def test_a_rate_is_picked_by_its_mean_and_a_run_by_itself(monkeypatch, rule, expected):
    scores = iter([0.5, 0.8, 0.9, 0.7])

    def validate(task, model):
        return {"accuracy": next(scores), "loss": 1.0}

    monkeypatch.setattr("baselines.classification.task.Classification.validate", validate)
    sweep = sweep_of(f'pick = "{rule}"' + GRID.replace("steps = 4", "steps = 1").replace(', "sort"', ""))
    run_sweep(sweep, device="cpu")
    results = collect(sweep)
    assert [name.split("-lr")[1] for name in results.runs["run"][results.runs["picked"] == 1]] == expected
    assert (set(results.trials["observer"]) == {"nets:tiny"}) == (rule == "run")


def test_the_report_names_a_model_that_diverged_on_one_of_its_datasets(cli):
    sweep = sweep_of("""
        models = ["nets:tiny"]
        steps = 1
        batch_size = 2
        data = [{ train = { distractors = 2, frames = 8 } }, { train = { distractors = 3, frames = 8 } }]
        videos = { train = 4, val = 2, test = 4 }
    """)
    run_sweep(sweep, device="cpu")
    baselines.read_run(sweep.jobs[0].folder).update(status="diverged")
    assert cli("sweep", "grid.toml", "--partial").code == 0
    statuses = read_trials("sweeps/grid/trials.csv").groupby("run")["status"].first()
    assert statuses.tolist() == ["diverged", "finished"]
    assert "diverged in training: nets:tiny" in Path("sweeps/grid/report/report.html").read_text()


def test_the_printed_accuracies_keep_different_sources_apart(cli):
    write_videos("mine.h5", [generate(Settings(2, 8), 4, "mine")], {"design": "balanced", "distractors": 2})
    sweep_of("""
        models = ["sort"]
        data = [
            { train = { distractors = 2, frames = 8 } },
            { train = { distractors = 3, frames = 8 }, test = ["mine.h5"] },
        ]
        videos = { train = 4, val = 2, test = 4 }
    """)
    lines = [line.split() for line in cli("sweep", "grid.toml").out.splitlines() if line.startswith("sort")]
    assert sorted(line[1][:19] for line in lines) == ["balanced-2d-8f", "balanced-2d-8f-file"]


def test_a_stopped_sweep_has_partial_results_and_resumes():
    sweep, started = sweep_of(), []

    def stop_in_the_third_job(name):
        return nullcontext(lambda event: name == sweep.jobs[2].name and signal.raise_signal(signal.SIGINT))

    with pytest.raises(Interrupted):
        run_sweep(sweep, device="cpu", watch=stop_in_the_third_job)
    partial = collect(sweep)
    assert partial.runs["status"].tolist() == ["finished"] * 2 + ["unfinished"] + ["not started"] * 2
    assert set(partial.trials["run"]) == set(partial.runs["run"][:2])
    run_sweep(sweep, device="cpu", say=started.append)
    assert [line[:5] for line in started] == ["[3/5]", "[4/5]", "[5/5]"] and collect(sweep).left == 0


@pytest.mark.parametrize(("old", "new"), [("steps = 4", "steps = 3"), ("train = 16", "train = 18")])
def test_changed_settings_are_refused_until_overwrite(old, new):
    one = GRID.replace("[0, 1]", "0").replace("[1e-2, 1e-5]", "1e-2")
    run_sweep(sweep_of(one), device="cpu")
    changed = sweep_of(one.replace(old, new))
    for use in (run_sweep, collect):
        with pytest.raises(UserError, match="--overwrite"):
            use(changed)
    run_sweep(changed, device="cpu", overwrite=True)
    run = baselines.read_run(changed.jobs[1].folder)
    assert new in (f"steps = {run.record['step']}", f"train = {run.record['data']['training']['videos']}")
    assert collect(changed).left == 0


def test_new_test_videos_are_scored_without_training_again():
    one = GRID.replace("[0, 1]", "0").replace("[1e-2, 1e-5]", "1e-2")
    run_sweep(sweep_of(one), device="cpu")
    wider = sweep_of(one.replace("distractors = 4", "frames = 12"))
    before = (wider.jobs[1].folder / "best.safetensors").stat().st_mtime_ns
    run_sweep(wider, device="cpu")
    assert set(collect(wider).trials["condition"]) == {"balanced-2d-8f", "balanced-2d-12f"}
    assert (wider.jobs[1].folder / "best.safetensors").stat().st_mtime_ns == before


def test_failed_diverged_and_busy_runs_do_not_stop_the_rest(small_data):
    shutil.copytree(small_data, "mine")
    sweep = sweep_of("""
        models = ["nets:pair", "nets:tiny"]
        learning_rates = [1e36, 1e-3, 1e-4]
        steps = 12
        batch_size = 2
        data = "mine"
    """)
    with reserve_for_training(sweep.jobs[5].folder):
        (sweep.folder / "sweep.json").write_text('{"format_version": 1}')
        failures = run_sweep(sweep, device="cpu")
    assert len(failures) == 3 and all("returned a tuple" in reason for reason in failures.values())
    table = collect(sweep).runs.query("model == 'nets:tiny'")
    assert table["status"].tolist() == ["diverged", "finished", "not started"]
    assert table["picked"].tolist() == [0, 1, 0]


def test_a_dry_run_estimates_and_writes_nothing(cli, monkeypatch):
    assert estimate(sweep_of(), "cpu")[0].most_hours > 0
    monkeypatch.setattr(hours, "_seconds_per_frame", lambda *arguments: 1e-3)
    (row,) = estimate(sweep_of(GRID.replace("steps = 4", "")), "cpu")
    epoch = 16 * 8 * 1e-3 * hours.VALIDATION_ALLOWANCE / 3600
    assert (row.runs, row.least_hours, row.most_hours) == pytest.approx(
        (4, 4 * 201 * epoch, 4 * 2000 * epoch)
    )
    paper, quick = (cli("sweep", name, "--dry-run").out for name in ("paper", "quick"))
    assert "360 runs left" in paper and "picks on its 20,000 test videos" in paper
    assert "12 runs left: about 0.80 hours" in quick and not Path("sweeps").exists()


def test_the_paper_preset_is_figure_3():
    sweep = read_sweep("paper")
    tests = {wanted.settings.condition for wanted in sweep.generated.values() if wanted.split == "test"}
    assert tests == {f"original-{dots}d-{frames}f" for dots in (1, 15, 26) for frames in (32, 64)}
    assert {job.options.lr for job in sweep.jobs if job.options} == {1e-2, 1e-3, 3e-4, 1e-4, 1e-5}
    assert {job.options.recipe for job in sweep.jobs if job.options} == {"paper"}
    assert len({job.model for job in sweep.jobs}) == 13


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("seeds =", "sedes =", "Did you mean seeds"),
        ("test = 6", "test = 6\nminutes = 3", "minutes is in the wrong place"),
        ("frames = 8", "frame = 8", "Did you mean frames"),
        ("frames = 8", 'frames = "8"', "frames is '8'"),
        ("frames = 8", "frames = 2", "frames must be"),
        ("[0, 1]", "[0, 0]", "twice"),
        ("[0, 1]", "[]", "seeds is"),
        ("nets:tiny", "int-smal", "Did you mean int-small"),
        ("steps = 4", "steps = 4\nminutes = 1", "not both"),
        ("steps = 4", "steps = four", "not valid TOML"),
        ("steps = 4", "format_version = 2\nnovelty = 1", "Upgrade"),
        ("{ distractors = 2, frames = 8 }", '"absent"', "does not exist"),
    ],
)
def test_mistakes_in_the_file_are_named(old, new, message):
    with pytest.raises(UserError, match=f"grid.toml.*{message}"):
        sweep_of(GRID.replace(old, new))


def test_a_file_from_windows_reads_the_same():
    clean = sweep_of()
    Path("grid.toml").write_bytes(GRID.replace("\n", "\r\n").encode("utf-8-sig"))
    assert read_sweep("grid.toml") == clean


def test_a_folder_of_other_files_is_left_alone(workplace):
    sweep_of()
    with pytest.raises(UserError, match="not a sweep"):
        run_sweep(read_sweep("grid.toml", workplace))


def test_a_second_process_waits_its_turn_at_the_shared_files(monkeypatch):
    sweep, waiting, go_on = sweep_of(GRID.replace('"nets:tiny", ', "")), threading.Event(), threading.Event()
    monkeypatch.setattr("baselines.sweeps.folder.time.sleep", lambda seconds: waiting.set() or go_on.wait())
    second = threading.Thread(target=run_sweep, args=[sweep])
    with taking_turns(sweep):
        second.start()
        assert waiting.wait(60) and not (sweep.folder / "data").exists()
    go_on.set()
    second.join()
    assert collect(sweep).left == 0
