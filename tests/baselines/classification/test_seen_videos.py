"""No run is scored on videos that it saw, or trained on test videos, whatever their file is called."""

import shutil
import signal

import pytest

import baselines
from baselines.runs import seen
from baselines.runs.seen import read_ids, refuse_seen, write_ids
from baselines.runs.shipped import find_run, shipped_runs
from baselines.training.interrupts import Interrupted
from pathtracker import Settings, UserError, Videos, generate, open_dataset, write_dataset, write_videos

pytestmark = pytest.mark.usefixtures("workplace", "no_curve")
SETTINGS = Settings(2, 10)


def imported(path, stream, first=0, count=4, settings=SETTINGS, **attrs):
    videos = generate(settings, count, stream, first)
    return write_videos(path, [Videos.from_pixels(videos.videos, videos.labels)], attrs)


def train(data, out="run", **options):
    return baselines.train("nets:tiny", data, out, steps=3, batch_size=4, device="cpu", **options)


@pytest.mark.parametrize("as_first_released", [False, True])
def test_an_export_refuses_its_training_videos_after_export_and_import(cli, small_data, as_first_released):
    slim = baselines.export_run(train(small_data).folder, "slim")
    if as_first_released:
        write_ids(slim.folder, {"validation": read_ids(slim)["validation"]})
    assert cli("export", small_data / "train.h5", "--format", "npy", "--out", "videos").code == 0
    folder = next(slim.folder.parent.glob("videos/**/*.npy")).parent
    assert cli("import", folder, "--out", "again.h5").code == 0
    with pytest.raises(UserError, match="40 of the 40 videos .* trained on"):
        baselines.evaluate("nets:tiny", "again.h5", weights="slim")
    # The stream's next videos were never trained on.
    assert len(baselines.evaluate("nets:tiny", imported("later.h5", "train", 40), weights="slim")) == 4


def test_imported_fresh_videos_are_refused(small_data):
    train(small_data, recipe="fast", seed=5)
    with pytest.raises(UserError, match="2 of the 4 videos .* trained on"):
        baselines.evaluate("nets:tiny", imported("fresh.h5", "fresh-training-5", 10), weights="run")


@pytest.mark.parametrize("name", shipped_runs("classification"))
def test_shipped_weights_refuse_the_last_of_their_training_videos(name):
    run = find_run(name)
    # A suite has no training split to speak of, so its validation videos stand in.
    data = run.record["data"]
    for source in data["validation"].get("parts", [data["training"]]):
        settings = Settings(**source["generator"])
        path = imported(f"{settings.name}.h5", source["split"], source["videos"] - 3, settings=settings)
        with open_dataset(path) as dataset, pytest.raises(UserError, match="3 of the 4 videos"):
            refuse_seen(run, dataset)


def test_generated_test_files_and_other_lengths_need_no_drawing(monkeypatch):
    drawn = []
    monkeypatch.setattr(seen, "_drawn_again", lambda *source: drawn.append(source) or [])
    for path in (
        write_dataset("test.h5", Settings(), 2),
        imported("odd.h5", "test", settings=Settings(2, 11)),
    ):
        with open_dataset(path) as dataset:
            refuse_seen(find_run("int"), dataset)
    assert not drawn


def test_imported_test_splits_and_a_studys_stimuli_are_not_trained_on(workplace):
    (workplace / "study/stimuli").mkdir(parents=True)
    (workplace / "study/study.toml").touch()
    for path in (
        imported("theirs.h5", "a", split="test"),
        imported("my-test.h5", "b"),
        shutil.copy(write_dataset("given.h5", SETTINGS, 4, "val"), "study/stimuli/test-given.h5"),
    ):
        with pytest.raises(UserError, match="test split|test stimuli"):
            train(path)
    assert not (workplace / "run").exists()
    assert train(imported("latest.h5", "c")).status == "finished"


def test_a_run_that_began_on_an_imported_test_split_may_finish(monkeypatch):
    path = imported("test.h5", "a", count=8)
    with monkeypatch.context() as patch, pytest.raises(Interrupted):
        patch.setattr("baselines.classification.training.refuse_test_videos", lambda dataset: None)
        train(path, listener=lambda event: signal.raise_signal(signal.SIGTERM))
    assert train(path).status == "finished"
