import itertools
import os
import pickle
import resource
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import h5py
import numpy as np
import pytest
import torch
from torch.utils.data import DataLoader, IterableDataset

import pathtracker
from pathtracker import Settings, UserError, Videos, open_dataset
from pathtracker.formats import writer
from pathtracker.formats.dataset import FORMAT_VERSION
from pathtracker.stimuli.generator import BLOCK

SMALL = Settings(3, 10)
COMMAND = [sys.executable, "-m", "pathtracker"]


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    return pathtracker.write_dataset(tmp_path_factory.mktemp("data") / "val.h5", SMALL, BLOCK + 30, "val")


def test_plain_h5py_reads_what_was_generated(stored):
    expected = pathtracker.generate(SMALL, BLOCK + 30, "val")
    with open_dataset(stored), h5py.File(stored) as file:
        for name in ("videos", "labels", "start", "goal", "tracks", "crossings"):
            assert np.array_equal(file[name][:], getattr(expected, name)), name
        assert list(file["ids"].asstr()[:]) == list(expected.ids)
        assert file["videos"].chunks == (1, 10, 32, 32, 3)
        assert dict(file.attrs) == {
            "format_version": 1,
            "package_version": pathtracker.__version__,
            "split": "val",
            **{"distractors": 3, "frames": 10, "design": "balanced", "speed": 1, "seed": 0},
        }


@pytest.mark.parametrize("cores", [1, 3])
def test_the_number_of_workers_does_not_change_the_videos(tmp_path, monkeypatch, cores):
    monkeypatch.setattr(writer, "usable_cores", lambda: cores)
    for split, path in pathtracker.write_splits(tmp_path, SMALL, 3 * BLOCK + 2, 4, BLOCK).items():
        dataset = open_dataset(path)
        expected = pathtracker.generate(SMALL, len(dataset), split)
        assert np.array_equal(dataset.read(), expected.videos)
        assert np.array_equal(dataset.tracks(), expected.tracks)


@pytest.mark.parametrize(
    ("fail", "error"), [(lambda: 1 / 0, ZeroDivisionError), (lambda: os._exit(1), OSError)]
)
def test_a_failed_worker_is_reported_and_leaves_no_file(tmp_path, monkeypatch, fail, error):
    monkeypatch.setattr(writer, "usable_cores", lambda: 2)
    monkeypatch.setattr(writer, "draw_block", lambda *arguments: fail())
    with pytest.raises(error):
        pathtracker.write_dataset(tmp_path / "test.h5", SMALL, 4 * BLOCK)
    assert not list(tmp_path.iterdir())


def test_threads_may_read_videos_and_tracks_at_once(tmp_path):
    settings = Settings(14, 32)
    videos = pathtracker.generate(settings, 300).videos
    with open_dataset(pathtracker.write_dataset(tmp_path / "a.h5", settings, 300)) as dataset:
        tracks = dataset.tracks()

        def is_right(job):
            if job % 2:
                return np.array_equal(dataset.read(), videos)
            return all(np.array_equal(dataset.tracks(), tracks) for _ in range(10))

        with ThreadPoolExecutor(4) as threads:
            assert all(threads.map(is_right, range(16)))


def test_indexing(stored):
    expected = pathtracker.generate(SMALL, BLOCK + 30, "val")
    with open_dataset(stored.parent, "val") as dataset:
        assert dataset.settings == SMALL
        assert np.array_equal(dataset.read([9, 2, 9, -1]), expected.videos[[9, 2, 9, -1]])
        assert np.array_equal(dataset.tracks([9, 2, 9]), expected.tracks[[9, 2, 9]])
        assert np.array_equal(np.concatenate(list(dataset.batches(100))), expected.videos)
        video, label = pickle.loads(pickle.dumps(dataset))[5]
        assert np.array_equal(video, expected.videos[5]) and label == expected.labels[5]
        with pytest.raises(IndexError):
            dataset[len(dataset)]


def test_a_file_that_another_tool_repacked_reads_the_same(stored, tmp_path):
    with h5py.File(stored) as source, h5py.File(tmp_path / "repacked.h5", "w") as copy:
        copy.attrs.update(source.attrs)
        for name in source:
            copy.create_dataset(name, data=source[name][:], compression="gzip", shuffle=True)
    assert np.array_equal(open_dataset(tmp_path / "repacked.h5").read([7]), open_dataset(stored).read([7]))


def test_a_loader_with_workers_sees_every_video_once(stored):
    dataset = open_dataset(stored)
    expected = dataset.read()  # The parent holds the file open when the workers start.
    videos, labels = zip(*DataLoader(dataset, batch_size=50, num_workers=2), strict=True)
    assert np.array_equal(torch.cat(videos), expected)
    assert np.array_equal(torch.cat(labels), dataset.labels)


class Fresh(IterableDataset):
    def __iter__(self):
        return (list(map(str, batch.ids)) for batch in pathtracker.stream(SMALL, 20))


def test_workers_and_epochs_of_a_loader_get_different_fresh_videos():
    loader = DataLoader(Fresh(), batch_size=None, num_workers=2)
    ids = [name for _ in range(2) for batch in itertools.islice(loader, 4) for name in batch]
    assert len(set(ids)) == len(ids) == 160


def test_foreign_cut_and_newer_files_are_named(stored, tmp_path):
    (tmp_path / "text.h5").write_text("hello")
    (tmp_path / "cut.h5").write_bytes(stored.read_bytes()[:50_000])
    h5py.File(tmp_path / "other.h5", "w").close()
    with h5py.File(tmp_path / "newer.h5", "w") as file:
        file.attrs["format_version"] = FORMAT_VERSION + 1
    causes = {"text": "not a PathTracker", "cut": "damaged", "other": "format_version", "newer": "Upgrade"}
    for name, cause in {**causes, "missing": "does not exist"}.items():
        with pytest.raises(UserError, match=f"{name}.h5.*{cause}"):
            open_dataset(tmp_path / f"{name}.h5")


def test_a_damaged_video_is_never_returned(stored, tmp_path):
    with h5py.File(stored) as file:
        chunk = file["videos"].id.get_chunk_info(4)
    content = bytearray(stored.read_bytes())
    content[chunk.byte_offset + chunk.size // 2] ^= 0x10
    (tmp_path / "bad.h5").write_bytes(content)
    with pytest.raises(UserError, match="video 4"):
        open_dataset(tmp_path / "bad.h5").read()


@pytest.mark.parametrize("label", [2, 0.5, -1, 256])
def test_other_labels_are_refused(label):
    with pytest.raises(UserError, match="0 or 1"):
        Videos.from_pixels(pathtracker.generate(SMALL, 1).videos, np.array([label]))


def test_the_command_names_its_folder_and_keeps_results(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    arguments = ["generate", "--distractors", 2, "--frames", 8, "--train", 6, "--test", 4]
    folder = tmp_path / "data" / "balanced-2d-8f"
    assert cli(*arguments, "--val", 2).code == 0
    refused = cli(*arguments, "--val", 0)
    assert refused.code == 1 and "--overwrite" in refused.err and (folder / "val.h5").exists()
    assert cli(*arguments, "--val", 0, "--overwrite").code == 0
    assert sorted(path.name for path in folder.iterdir()) == ["preview.gif", "test.h5", "train.h5", "val.h5"]
    assert open_dataset(folder).labels.sum() == 2


def test_the_paper_preset(cli, tmp_path):
    assert (
        cli("generate", "--preset", "paper", "--train", 0, "--val", 0, "--test", 2, "--out", tmp_path).code
        == 0
    )
    made = {(d.design, d.distractors, d.frames) for d in map(open_dataset, tmp_path.iterdir())}
    assert made == set(itertools.product(["original"], (1, 15, 26), (32, 64)))
    assert "--frames" in cli("generate", "--preset", "paper", "--frames", 32).err


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_an_interrupted_run_leaves_no_dataset(tmp_path, stop):
    process = subprocess.Popen(
        [*COMMAND, "generate", "--train", "60000", "--out", tmp_path], stderr=subprocess.PIPE
    )
    while process.poll() is None and not any(
        path.stat().st_size > 1e6 for path in tmp_path.rglob("*.partial")
    ):
        time.sleep(0.02)
    process.send_signal(stop)
    assert b"Traceback" not in process.communicate()[1]  # Returns only when the workers have gone too.
    assert process.returncode != 0
    left = list(tmp_path.iterdir())
    assert bool(left) == (stop == signal.SIGKILL)
    assert all(path.name.startswith(".") for path in left)
    for path in filter(Path.is_file, tmp_path.rglob("*")):
        with pytest.raises(UserError):
            open_dataset(path)
    pathtracker.write_splits(tmp_path, SMALL, 0, 0, 2)
    assert [path.name for path in tmp_path.iterdir()] == ["test.h5"]


@pytest.mark.parametrize("room", [1_000, 300_000, 4_000_000])
def test_running_out_of_room_gives_one_message_and_keeps_the_old_dataset(tmp_path, room):
    before = open_dataset(pathtracker.write_splits(tmp_path, SMALL, 0, 0, 2)["test"]).fingerprint
    result = subprocess.run(
        [
            *COMMAND,
            "generate",
            "--train",
            "2",
            "--test",
            "1000",
            "--val",
            "0",
            "--out",
            tmp_path,
            "--overwrite",
        ],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)),
        capture_output=True,
        text=True,
    )
    assert result.returncode == 1
    assert "Could not write" in result.stderr and len(result.stderr.splitlines()) == 1
    assert [path.name for path in tmp_path.iterdir()] == ["test.h5"]
    assert open_dataset(tmp_path).fingerprint == before


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [(["--help"], "numpy"), (["generate", "--train=2", "--val=0", "--test=0"], "torch pandas flask scipy")],
)
def test_light_commands_import_nothing_heavy_nor_the_users_modules(tmp_path, arguments, unwanted):
    (tmp_path / "analysis.py").write_text("raise SystemExit('the wrong analysis')")
    command = [sys.executable, "-X", "importtime", "-m", "pathtracker", *arguments]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip() for line in result.stderr.splitlines()}
    assert "typer" in imported and not imported & set(unwanted.split())
