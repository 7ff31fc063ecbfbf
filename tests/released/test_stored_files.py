"""What users stored opens whole, resumes and finishes. The right answers are the release's own."""

from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
from safetensors.numpy import load_file

import baselines
import pathtracker
from baselines import mot
from pathtracker import Settings, UserError, open_dataset, read_trials
from pathtracker.info import verify

pytestmark = pytest.mark.usefixtures("released")


def test_every_dataset_opens_whole(released):
    assert len(released.fingerprints) == 11
    for path, fingerprint in released.fingerprints.items():
        with open_dataset(path) as dataset, h5py.File(path) as plain:
            verify(dataset)
            assert dataset.fingerprint == fingerprint
            assert np.array_equal(dataset.read(), plain["videos"][:])


@pytest.mark.parametrize(
    ("path", "settings", "condition"),
    [
        ("generated/train.h5", Settings(2, 10, seed=3), "balanced-2d-10f"),
        ("original/test.h5", Settings(14, 8, "original", 2), "original-14d-8f-x2"),
    ],
)
def test_generated_files_know_their_settings_which_give_the_same_videos(path, settings, condition):
    with open_dataset(path) as dataset:
        assert (dataset.settings, dataset.condition) == (settings, condition)
        again = pathtracker.generate(settings, len(dataset), dataset.split)
        assert np.array_equal(dataset.read(), again.videos)
        assert np.array_equal(dataset.tracks(), again.tracks)
        assert np.array_equal(dataset.crossings, again.crossings)


def test_an_imported_file_stays_imported():
    with open_dataset("imported.h5") as dataset, open_dataset("original") as source:
        assert (dataset.settings, dataset.tracks(), dataset.condition) == (None, None, "original-14d-8f")
        assert sorted(dataset.ids) == sorted(source.ids)


@pytest.mark.parametrize("model", ["finished-fast", "exported", "mo3tr", "int-small", "kalman", "sort"])
def test_runs_shipped_weights_and_trackers_answer_as_they_did(model):
    then, now = read_trials(f"tables/{model}.csv"), baselines.evaluate(model, "generated")
    assert now["score"].tolist() == pytest.approx(then["score"].tolist(), abs=1e-4)
    columns = then.columns.drop("score")
    assert now[columns].to_csv() == then[columns].to_csv()


@pytest.mark.parametrize("run", ["finished-fast", "exported"])
@pytest.mark.parametrize("split", ["train", "val"])
def test_a_run_still_knows_the_videos_that_it_saw(run, split):
    with pytest.raises(UserError, match="would mislead"):
        baselines.evaluate(run, f"generated/{split}.h5")


def train(folder, recipe):
    return baselines.train(
        "int-small", "generated", folder, recipe=recipe, steps=16, batch_size=4, device="cpu"
    )


def weights(folder):
    return np.concatenate(
        [part.ravel() for _, part in sorted(load_file(f"{folder}/last.safetensors").items())]
    )


@pytest.mark.parametrize("recipe", ["fast", "paper"])
def test_an_interrupted_run_ends_where_the_releases_unbroken_one_did(recipe):
    folder, unbroken = f"interrupted-{recipe}", f"finished-{recipe}"
    left_to_go = np.abs(weights(unbroken) - weights(folder)).mean()
    history = Path(folder, "metrics.jsonl").read_bytes()
    run = train(folder, recipe)
    assert (run.status, run.record["seen"]) == ("finished", baselines.read_run(unbroken).record["seen"])
    assert Path(folder, "metrics.jsonl").read_bytes().startswith(history)
    # Not to the bit, as processors round differently.
    assert np.abs(weights(unbroken) - weights(folder)).mean() < 0.05 * left_to_go


def test_repeating_a_finished_run_changes_nothing(cli):
    def files():
        return {
            path: path.read_bytes() for run in ("finished-fast", "mo3tr") for path in Path(run).glob("[!.]*")
        }

    before = files()
    assert train("finished-fast", "fast").status == "finished"
    assert cli("mot", "train", "--steps", 150, "--batch-size", 4, "--out", "mo3tr").code == 0
    assert files() == before


def test_scenes_are_tracked_and_scored_as_they_were():
    for name, tracker in (("sort", mot.Sort()), ("mo3tr", mot.Mo3tr("mo3tr"))):
        (file,) = mot.track_sequences(tracker, "scenes", f"again/{name}")
        then, now = (mot.read_rows(path, "tracks") for path in (Path("tracks", name, file.name), file))
        assert len(then) and now.ids.tolist() == then.ids.tolist()
        assert now.boxes == pytest.approx(then.boxes, abs=0.05)
    scores = mot.score_sequences("scenes", "tracks/sort")
    pd.testing.assert_frame_equal(scores, pd.read_csv("tracks/sort.csv"), check_dtype=False)


def test_the_same_settings_give_the_same_scenes():
    (new,) = mot.write_sequences("again", mot.SceneSettings(frames=12), 1)
    (then,), (now,) = mot.find_sequences("scenes"), mot.find_sequences(new)
    assert np.array_equal(now.truth().boxes, then.truth().boxes)
    assert np.array_equal(now.image(12), then.image(12))


def test_a_sweep_keeps_its_runs_and_takes_more(cli):
    (record,) = Path("sweep/runs").glob("*/run.json")
    before, then = record.read_bytes(), read_trials("sweep/trials.csv")
    Path("sweep.toml").write_text("seeds = [0, 1]\n" + Path("sweep.toml").read_text())
    result = cli("sweep", "sweep.toml", "--out", "sweep")
    assert result.code == 0, result.err
    assert record.read_bytes() == before and "3 of 3 jobs are done" in result.out
    now = read_trials("sweep/trials.csv")
    assert now[now["run"].isin(then["run"])]["score"].tolist() == pytest.approx(
        then["score"].tolist(), abs=1e-4
    )


def test_trial_tables_keep_every_row_and_are_analysed(cli):
    tables = [
        *sorted(Path("tables").glob("*.csv")),
        Path("sweep/trials.csv"),
        *Path("study/export").glob("*trials.csv"),
    ]
    for path in tables:
        plain, ours = pd.read_csv(path), read_trials(path)
        assert list(ours) == list(plain) and ours["correct"].tolist() == plain["correct"].tolist()
    result = cli("analyze", "tables/study.csv", "tables/audit.csv", "tables/kalman.csv", "--out", "report")
    assert result.code == 0, result.err
    accuracy = (
        pd.read_csv("report/accuracy.csv").query("condition == 'all'").set_index("observer")["accuracy"]
    )
    assert accuracy["kalman"] == pytest.approx(pd.read_csv("tables/kalman.csv")["correct"].mean())
