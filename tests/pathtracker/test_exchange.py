import gzip
import pickle
import shutil
import struct
from pathlib import Path

import imageio_ffmpeg
import numpy as np
import pandas as pd
import pytest
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from PIL import Image, ImageSequence
from tensorboard.compat.tensorflow_stub.pywrap_tensorflow import PyRecordReader_New
from tensorboard.summary.writer.record_writer import RecordWriter

from pathtracker import Settings, UserError, generate, open_dataset, write_dataset, write_splits
from pathtracker.exchange import export_videos, exporter, import_videos, importer
from pathtracker.exchange.tfrecord import read_shard

SETTINGS = Settings(distractors=3, frames=8)


def example_class():
    """tf.train.Example, built by the protobuf library from its published schema."""
    field = descriptor_pb2.FieldDescriptorProto
    file = descriptor_pb2.FileDescriptorProto(name="example.proto", syntax="proto3")
    schema = {
        "BytesList": [("value", 1, field.TYPE_BYTES, True)],
        "FloatList": [("value", 1, field.TYPE_FLOAT, True)],
        "Int64List": [("value", 1, field.TYPE_INT64, True)],
        "Feature": [
            ("bytes_list", 1, "BytesList", False),
            ("float_list", 2, "FloatList", False),
            ("int64_list", 3, "Int64List", False),
        ],
        "Entry": [("key", 1, field.TYPE_STRING, False), ("value", 2, "Feature", False)],
        "Features": [("feature", 1, "Entry", True)],
        "Example": [("features", 1, "Features", False)],
    }
    for name, fields in schema.items():
        message = file.message_type.add(name=name)
        for key, number, kind, repeated in fields:
            typed = {"type_name": kind} if isinstance(kind, str) else {"type": kind}
            label = field.LABEL_REPEATED if repeated else field.LABEL_OPTIONAL
            message.field.add(name=key, number=number, label=label, **typed)
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("Example"))


Example = example_class()


def example(**features):
    message = Example()
    for name, value in features.items():
        feature = message.features.feature.add(key=name).value
        kinds = {bytes: feature.bytes_list, int: feature.int64_list, float: feature.float_list}
        kinds[type(value)].value.append(value)
    return message.SerializeToString()


def write_records(path, records, opener=gzip.open):
    with opener(path, "wb") as file:
        for record in records:
            RecordWriter(file).write(record)
    return path


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")
    write_splits(folder, SETTINGS, train=6, val=2, test=12)
    return folder


@pytest.fixture(scope="module")
def videos():
    return generate(SETTINGS, 12)


@pytest.fixture
def refused(cli, tmp_path):
    """Import, expecting one message and no output file; gives the message."""

    def run(*arguments):
        result = cli("import", *arguments, "--out", tmp_path / "out" / "x.h5")
        assert result.code == 1 and result.err.startswith("Error: ")
        assert not list(tmp_path.glob("out/*"))
        return result.err

    return run


@pytest.mark.parametrize(("name", "distractors"), [("1-distractor", 1), ("15-distractors", 15)])
def test_the_authors_npy_videos(reference_data, cli, tmp_path, name, distractors):
    source = reference_data / "authors-videos" / name
    assert cli("import", source, "--out", tmp_path / "a.h5", "--design", "original").code == 0
    files = [source / f"{label}_sample_{number}.npy" for number in range(2799, 2804) for label in (0, 1)]
    dataset = open_dataset(tmp_path / "a.h5")
    np.testing.assert_array_equal(dataset.read(), [np.load(path) for path in files])
    assert dataset.labels.tolist() == [0, 1] * 5
    assert dataset.condition == f"original-{distractors}d-64f"
    for video, start, goal in zip(dataset.read(), dataset.start, dataset.goal, strict=True):
        assert video[0, *start].tolist() == video[-1, *goal].tolist() == [0, 255, 0]
    export_videos(dataset.path, "npy", tmp_path / "out", count=1)
    assert (tmp_path / "out" / "0_sample_0.npy").read_bytes() == files[0].read_bytes()


def test_the_authors_shards_hold_their_npy_videos(reference_data, tmp_path):
    dataset = open_dataset(import_videos(reference_data / "authors-tfrecord", tmp_path / "a.h5"))
    files = (reference_data / "authors-videos" / "15-distractors").iterdir()
    expected = {np.load(path).tobytes(): int(path.name[0]) for path in files}
    assert {video.tobytes(): label for video, label in dataset} == expected
    assert (len(dataset), dataset.split, dataset.distractors) == (10, "test", 15)


def test_export_writes_the_bytes_that_tensorflow_wrote(reference_data, tmp_path):
    shard = reference_data / "authors-tfrecord" / "test-00000-of-00002"
    export_videos(import_videos(shard, tmp_path / "a.h5"), "tfrecord", tmp_path / "out")
    ours = (tmp_path / "out" / "test-00000-of-00001").read_bytes()
    assert gzip.decompress(ours) == gzip.decompress(shard.read_bytes())


def test_tensorboard_and_protobuf_read_an_export(folder, videos, tmp_path):
    export_videos(folder, "tfrecord", tmp_path, count=3)
    plain = tmp_path / "plain"
    plain.write_bytes(gzip.decompress((tmp_path / "test-00000-of-00001").read_bytes()))
    reader = PyRecordReader_New(str(plain))
    for video, label in zip(videos.videos[:3], videos.labels, strict=False):
        reader.GetNext()  # Checks both checksums.
        features = {entry.key: entry.value for entry in Example.FromString(reader.record()).features.feature}
        assert features["image"].bytes_list.value == [video.tobytes()]
        assert features["label"].bytes_list.value == [bytes([label])]
        assert features["height"].int64_list.value == features["width"].int64_list.value == [32]


@pytest.mark.parametrize("opener", [gzip.open, open])
def test_shards_from_another_writer(videos, tmp_path, opener):
    pixels = videos.videos
    records = [
        example(width=32, weight=0.5, label=b"\x01", image=pixels[0].tobytes(), height=32),
        example(image=pixels[1].tobytes(), label=0),
    ]
    dataset = open_dataset(import_videos(write_records(tmp_path / "s", records, opener), tmp_path / "a.h5"))
    np.testing.assert_array_equal(dataset.read(), pixels[:2])
    assert dataset.labels.tolist() == [1, 0]


@pytest.mark.parametrize("format", ["npy", "tfrecord"])
@pytest.mark.parametrize("settings", [SETTINGS, Settings(100, 300, "original")], ids=["small", "large"])
def test_round_trip(tmp_path, monkeypatch, format, settings):
    monkeypatch.setattr(exporter, "SHARD_VIDEOS", 3)
    before = open_dataset(write_dataset(tmp_path / "a.h5", settings, 31))
    shares = []
    assert export_videos(before.path, format, tmp_path / "out", advance=shares.append) == 31
    after = open_dataset(import_videos(tmp_path / "out", tmp_path / "b.h5", advance=shares.append))
    assert after.fingerprint == before.fingerprint
    assert after.distractors == (3 if settings is SETTINGS else None)
    np.testing.assert_array_equal(after.read(), before.read())
    np.testing.assert_array_equal([after.start, after.goal], [before.start, before.goal])
    assert sum(shares) == pytest.approx(2)


@pytest.mark.parametrize("format", ["npy", "tfrecord"])
def test_splits_stay_apart(cli, refused, folder, tmp_path, format):
    source = tmp_path / "all"
    assert cli("export", folder, "--format", format, "--split", "all", "--out", source).code == 0
    assert "--split" in refused(source)
    assert cli("import", source, "--out", tmp_path / "train.h5").code == 0
    assert cli("import", source, "--out", tmp_path / "b.h5", "--split", "val").code == 0
    for name, split in (("train.h5", "train"), ("b.h5", "val")):
        imported = open_dataset(tmp_path / name)
        assert (imported.fingerprint, imported.split) == (open_dataset(folder, split).fingerprint, split)


def test_folders_by_label_with_clutter(videos, tmp_path):
    for row, (video, label) in enumerate(zip(videos.videos, videos.labels, strict=True)):
        path = tmp_path / "in" / f"{label}_train" / f"{label}_Sample_{row}.NPY"
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("wb") as file:
            np.save(file, np.asfortranarray(video) if row % 2 else video)
        path.with_name(f"._{path.name}").write_bytes(b"left by a Mac")
    (tmp_path / "in" / "README.txt").write_text("notes")
    dataset = open_dataset(import_videos(tmp_path / "in", tmp_path / "a.h5"))
    assert (dataset.ids.tolist(), dataset.split) == (videos.ids.tolist(), "train")


def test_no_cut_or_flipped_byte_of_a_shard_passes(folder, videos, tmp_path):
    export_videos(folder, "tfrecord", tmp_path, count=2)
    path = tmp_path / "test-00000-of-00001"
    packed = path.read_bytes()
    plain = gzip.decompress(packed)

    def flipped(data, at):
        return data[:at] + bytes([data[at] ^ 0x10]) + data[at + 1 :]

    edges = [*range(1, 60), 5000, *range(len(plain) // 2 - 6, len(plain) // 2 + 14), *range(-6, 0)]
    damaged = [packed[:at] for at in range(0, len(packed), 7)] + [
        packed[:-1],
        flipped(packed, len(packed) - 6),
    ]
    damaged += [flipped(packed, at) for at in range(12, len(packed) - 12, 31)]
    damaged += [plain[:at] for at in edges if at != len(plain) // 2]
    damaged += [flipped(plain, at % len(plain)) for at in edges]
    for data in damaged:
        path.write_bytes(data)
        try:
            read = [video for video, _ in read_shard(path)]
        except UserError as error:
            assert str(path) in str(error)
        else:  # In a run of zeros, another distance to copy from gives the same bytes.
            assert len(data) == len(packed) and np.array_equal(read, videos.videos[:2])


@pytest.mark.parametrize(
    ("record", "cause"),
    [
        (b"\xff" * 20, "not a tf.train.Example"),
        (example(label=1), "'image' is missing"),
        (example(image=bytes(3072), label=7), "label is 7"),
        (example(image=bytes(3072), label=b"yes"), "3 bytes long"),
        (example(image=bytes(3072), label=0.5), "expected types"),
        (example(image=bytes(1000), label=1), "not whole"),
        (example(image=bytes(128 * 128 * 3), label=1, height=128), "height is 128"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_foreign_shards(refused, tmp_path, record, cause):
    message = refused(write_records(tmp_path / "other.tfrecord", [record]))
    assert "other.tfrecord" in message and cause in message


def test_a_huge_record_is_refused_unread(refused, tmp_path):
    from tensorboard.compat.tensorflow_stub.pywrap_tensorflow import masked_crc32c

    length = struct.pack("<Q", 1 << 50)
    (tmp_path / "huge").write_bytes(length + struct.pack("<I", masked_crc32c(length)))
    assert "1,125,899,906,842,624 bytes" in refused(tmp_path / "huge")


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda path: path.write_bytes(path.read_bytes()[:-1]), "cut short"),
        (lambda path: path.write_bytes(path.read_bytes()[:40]), "cut short"),
        (lambda path: path.write_bytes(b""), "empty"),
        (lambda path: path.write_text("<html>Not found</html>"), "not a NumPy"),
        (lambda path: path.write_bytes(pickle.dumps(Trap(path.with_name("ran")))), "not a NumPy"),
        (lambda path: np.save(path, np.array([Trap(path.with_name("ran"))])), "holds object"),
        (lambda path: np.save(path, np.load(path) / 255), "holds float64"),
        (lambda path: np.save(path, np.load(path)[:, :16]), "(8, 16, 32, 3)"),
        (lambda path: np.save(path, np.load(path)[:4]), "4 frames"),
        (lambda path: np.save(path, generate(Settings(14, 8), 1).videos[0]), "dots"),
    ],
)
def test_bad_npy_files(refused, folder, tmp_path, spoil, cause):
    export_videos(folder, "npy", tmp_path / "in")
    (path,) = (tmp_path / "in").glob("*_11.npy")
    spoil(path)
    message = refused(tmp_path / "in")
    assert path.name in message and cause in message
    assert not path.with_name("ran").exists()


def test_a_bad_file_late_in_the_folder_leaves_nothing(refused, folder, tmp_path, monkeypatch):
    monkeypatch.setattr(importer, "_BATCH_FRAMES", 16)
    export_videos(folder, "npy", tmp_path / "in")
    (tmp_path / "in" / "1_sample_99.npy").touch()
    assert "1_sample_99.npy is empty" in refused(tmp_path / "in")


def test_mistaken_sources(refused, folder, videos, tmp_path, monkeypatch):
    monkeypatch.setattr(exporter, "SHARD_VIDEOS", 4)
    export_videos(folder, "tfrecord", tmp_path / "sets" / "a")
    assert "one at a time" in refused(tmp_path / "sets")
    assert "3 distractors, not 2" in refused(tmp_path / "sets" / "a", "--distractors", 2)
    assert "3 distractors, not 4" in refused(tmp_path / "sets" / "a", "--distractors", 4)
    assert "no train videos" in refused(tmp_path / "sets" / "a", "--split", "train")
    assert "--design" in refused(tmp_path / "sets" / "a", "--design", "new")
    (tmp_path / "sets" / "a" / "test-00001-of-00003").unlink()
    assert "test-00001-of-00003 is missing" in refused(tmp_path / "sets" / "a")
    assert "does not exist" in refused(tmp_path / "nothing")
    assert "no .npy videos" in refused(folder)
    assert "HDF5" in refused(folder / "test.h5")
    np.save(tmp_path / "10_video.npy", videos.videos[0])
    assert "10_video.npy has no label" in refused(tmp_path / "10_video.npy")


def test_overwriting_replaces_the_earlier_export_only(cli, folder, tmp_path):
    command = ("export", folder, "--format", "npy", "--out", tmp_path)
    (tmp_path / "notes.txt").write_text("mine")
    assert cli(*command).code == 0
    assert "--overwrite" in cli(*command, "--count", 2).err
    assert len(list(tmp_path.iterdir())) == 13
    assert cli(*command, "--count", 2, "--overwrite").code == 0
    assert sorted(path.suffix for path in tmp_path.iterdir()) == [".npy", ".npy", ".txt"]


@pytest.mark.parametrize("format", exporter.FORMATS)
def test_an_interrupted_export_changes_nothing(folder, tmp_path, format):
    export_videos(folder, format, tmp_path, count=1, scale=2)
    before = {path: path.is_dir() or path.read_bytes() for path in tmp_path.rglob("*")}

    def interrupt(share):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        export_videos(folder, format, tmp_path, overwrite=True, advance=interrupt)
    assert {path: path.is_dir() or path.read_bytes() for path in tmp_path.rglob("*")} == before


def test_a_study_exports_each_condition_apart(tmp_path):
    (tmp_path / "study.toml").touch()
    for frames in (8, 10):
        write_dataset(tmp_path / "stimuli" / f"test-{frames}.h5", Settings(1, frames), 2, "study-test")
    assert export_videos(tmp_path, "tfrecord", tmp_path / "out") == 4
    for frames in (8, 10):
        shard = tmp_path / "out" / f"test-{frames}" / "test-00000-of-00001"
        assert [len(video) for video, _ in read_shard(shard)] == [frames] * 2


def test_npy_that_would_fill_the_disk_is_refused(folder, tmp_path, monkeypatch):
    usage = shutil.disk_usage(tmp_path)._replace(free=1000)
    monkeypatch.setattr(shutil, "disk_usage", lambda path: usage)
    with pytest.raises(UserError, match="GB free"):
        export_videos(folder, "npy", tmp_path)


@pytest.mark.parametrize("format", ["gif", "mp4"])
def test_movies_show_each_video(folder, videos, tmp_path, format):
    out = tmp_path / "100% of -them"
    export_videos(folder, format, out, count=3, scale=4)
    index = pd.read_csv(out / "index.csv")
    assert index["stimulus"].tolist() == videos.ids[:3].tolist()
    assert index["label"].tolist() == videos.labels[:3].tolist()
    for name, video in zip(index["file"], videos.videos, strict=False):
        expected = video.repeat(4, axis=1).repeat(4, axis=2).astype(int)
        if format == "gif":
            with Image.open(out / name) as gif:
                frames = [np.array(frame.convert("RGB")) for frame in ImageSequence.Iterator(gif)]
            np.testing.assert_array_equal(frames, expected)
        else:
            about, *frames = imageio_ffmpeg.read_frames(out / name)
            assert about["fps"] == 15
            shown = np.frombuffer(b"".join(frames), np.uint8).reshape(expected.shape)
            assert np.abs(shown - expected).max() <= 16
