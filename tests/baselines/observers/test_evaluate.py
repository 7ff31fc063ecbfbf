import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
import torch
from safetensors.torch import save_file

import baselines
from baselines.observers import answering
from baselines.runs import shipped
from baselines.trackers import TRACKERS
from pathtracker import (
    Settings,
    UserError,
    Videos,
    generate,
    open_dataset,
    read_trials,
    write_dataset,
    write_videos,
)

pytestmark = pytest.mark.usefixtures("workplace", "no_curve")
SETTINGS = Settings(2, 10)


@pytest.fixture(scope="module")
def run(small_data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs") / "first"
    return baselines.train(
        "int-small", small_data, folder, steps=2, batch_size=4, seed=3, device="cpu"
    ).folder


def one_by_one(network, data):
    with open_dataset(data) as dataset, torch.no_grad():
        videos = torch.from_numpy(dataset.read()).permute(0, 4, 1, 2, 3).contiguous() / 255
        return [network.eval()(video[None]).sigmoid().item() for video in videos]


def users_network(workplace, factory):
    space = {}
    exec((workplace / "nets.py").read_text(), space)
    return space[factory](10)


def reimported(path, split, first=0):
    videos = generate(SETTINGS, 4, split, first)
    return write_videos(path, [Videos.from_pixels(videos.videos, videos.labels)], {})


def test_every_video_gets_one_row_whatever_the_batch(cli, run, small_data, monkeypatch):
    monkeypatch.setattr(answering, "FRAMES_PER_READ", 70)
    overlapping = write_dataset("fewer.h5", SETTINGS, 6)
    result = cli("evaluate", run, small_data, overlapping, "--out", "trials.csv")
    table, truth = read_trials("trials.csv"), generate(SETTINGS, 20)
    assert table["stimulus"].tolist() == truth.ids.tolist()
    assert table["label"].tolist() == truth.labels.tolist()
    assert table["score"].tolist() == pytest.approx(one_by_one(baselines.load_run(run), small_data), abs=1e-5)
    about = table[["observer", "model", "seed", "recipe", "condition"]].drop_duplicates()
    assert about.to_numpy().tolist() == [["first", "int-small", 3, "fast", "balanced-2d-10f"]]
    assert f"{np.mean((table['score'] > 0.5) == truth.labels):.1%}" in result.out


def test_other_lengths_and_distractor_counts(run, small_data):
    other = write_dataset("other.h5", Settings(5, 17), 4)
    baselines.train("timesformer", small_data, "attention", steps=1, batch_size=2, device="cpu")
    for folder in (run, "attention"):
        table = baselines.evaluate(folder, [small_data, other])
        assert table["condition"].value_counts().to_dict() == {"balanced-2d-10f": 20, "balanced-5d-17f": 4}


def test_a_tracker_and_a_study(workplace, small_data):
    (workplace / "study/stimuli").mkdir(parents=True)
    (workplace / "study/study.toml").touch()
    for dots in (1, 3):
        write_dataset(f"study/stimuli/test-{dots}.h5", Settings(dots, 10), 4, "study-test")
    table = baselines.evaluate("sort", "study", name="mine")
    videos = np.concatenate([generate(Settings(dots, 10), 4, "study-test").videos for dots in (1, 3)])
    assert table["score"].tolist() == TRACKERS["sort"](videos).tolist()
    assert set(table["observer"]) == {"mine"} and set(table["model"]) == {"sort"}


def test_a_tracker_needs_no_torch():
    code = "import sys, baselines.observers.evaluation; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_videos_that_the_run_saw_are_refused_under_any_name(run, small_data):
    seen = {
        small_data / "train.h5": "40 of the 40 .* trained on",
        small_data / "val.h5": "selected on",
        reimported("again.h5", "train", first=39): "1 of the 4 .* trained on",
        write_dataset("fresh.h5", SETTINGS, 4, "fresh-training-3"): "trained on",
    }
    for path, message in seen.items():
        with pytest.raises(UserError, match=message):
            baselines.evaluate(run, [small_data, path])
    with pytest.raises(UserError, match="selected on"):
        baselines.evaluate("int-small", small_data / "val.h5", weights=run / "last.safetensors")


def test_shipped_weights_are_found_by_name_and_know_what_they_saw(run, small_data, workplace, monkeypatch):
    monkeypatch.setattr(shipped, "FOLDER", workplace / "weights")
    with pytest.raises(UserError, match="no trained weights"):
        baselines.evaluate("int-small", small_data)
    slim = baselines.export_run(run, "weights/int-small")
    table = baselines.evaluate("int-small", small_data)
    assert set(table["observer"]) == {"int-small"}
    assert table["score"].tolist() == pytest.approx(
        baselines.evaluate(run, small_data)["score"].tolist(), abs=0.01
    )
    assert slim.best_weights().stat().st_size < 0.6 * (run / "best.safetensors").stat().st_size
    assert str(small_data) not in (slim.folder / "run.json").read_text()
    for path in (write_dataset("longer.h5", SETTINGS, 50, "train"), reimported("again.h5", "val")):
        with pytest.raises(UserError, match="would mislead"):
            baselines.evaluate("int-small", path)


@pytest.mark.parametrize("form", ["safetensors", "state dict", "checkpoint of a wrapped model"])
def test_weights_from_a_users_own_loop(workplace, small_data, form):
    network = users_network(workplace, "tiny")
    state, path = network.state_dict(), "mine.safetensors" if form == "safetensors" else "mine.pt"
    wrapped = {"epoch": 3, "state_dict": {f"module.{name}": value for name, value in state.items()}}
    (save_file if form == "safetensors" else torch.save)(wrapped if "wrapped" in form else state, path)
    table = baselines.evaluate("nets:tiny", small_data, weights=path)
    assert table["score"].tolist() == pytest.approx(one_by_one(network, small_data), abs=1e-6)


def test_a_network_that_looks_across_its_batch_is_scored_one_video_at_a_time(workplace, small_data):
    network = users_network(workplace, "centred")
    torch.save(network.state_dict(), "mine.pt")
    table = baselines.evaluate("nets:centred", small_data, weights="mine.pt")
    assert table["score"].tolist() == pytest.approx(one_by_one(network, small_data), abs=1e-6)


def test_a_rule_needs_no_weights(small_data):
    table, rows = baselines.evaluate("nets:blue_is_low", small_data), generate(SETTINGS, 20).goal[:, 0]
    assert table["response"].tolist() == (rows >= 16).tolist()


def test_a_run_folder_never_causes_an_import(workplace, run, small_data):
    shutil.copytree(run, "theirs")
    record = json.loads((run / "run.json").read_text())
    record["settings"]["model"] = "nets:tiny"
    (workplace / "theirs/run.json").write_text(json.dumps(record))
    for use in (lambda: baselines.evaluate("theirs", small_data), lambda: baselines.load_run("theirs")):
        with pytest.raises(UserError, match="never causes an import"):
            use()
    assert "nets" not in sys.modules


def test_mistakes_get_one_message_and_write_nothing(cli, run, small_data, workplace):
    torch.save(torch.nn.Linear(2, 1), "whole.pt")
    torch.save(torch.nn.Linear(2, 1).state_dict(), "other.pt")
    (workplace / "cut.safetensors").write_bytes((run / "best.safetensors").read_bytes()[:-9])
    mistakes = {
        ("nets:tiny",): "random weights",
        ("nets:noisy",): "different scores each time",
        ("nets:tiny", "--weights", "whole.pt"): "never unpickled",
        ("nets:tiny", "--weights", "nets.py"): "not a file of plain weights",
        ("nets:tiny", "--weights", "other.pt"): "do not fit",
        ("nets:tiny", "--weights", "absent.pt"): "no weights file",
        ("int-small", "--weights", "cut.safetensors"): "damaged",
        ("int-no-mu", "--weights", run): "weights of int-small",
        ("sort", "--weights", "other.pt"): "neither",
        ("kalmann",): "Did you mean kalman",
        (run / "best.safetensors",): "is a file",
        (small_data,): "no run.json",
    }
    for (model, *options), message in mistakes.items():
        result = cli("evaluate", model, small_data, *options, "--out", "trials.csv")
        assert (result.code, result.err.count("\n")) == (1, 1) and message in result.err
    assert not (workplace / "trials.csv").exists()


def test_results_are_not_replaced_unasked(cli, run, small_data, workplace):
    assert cli("evaluate", "sort", small_data, "--out", "first.csv").code == 0
    assert "--overwrite" in cli("evaluate", run, small_data).err
    assert set(read_trials("first.csv")["observer"]) == {"sort"}
    assert cli("evaluate", run, small_data, "--overwrite").code == 0 and len(read_trials("first.csv")) == 20
