"""`sot track`: what it writes, what it keeps, and what it never replaces."""

import subprocess
import weakref
import zipfile
from contextlib import closing

import numpy as np
import pytest
import sot_folders as made
from imageio_ffmpeg import get_ffmpeg_exe, read_frames
from PIL import Image

from baselines import sot
from pathtracker import UserError
from pathtracker.preview.movie import write_mp4

DRIFTING = "sot_folders:Drifting"


class Counting(made.Drifting):
    """Counts its starts, and is interrupted in the video of one of them."""

    def __init__(self, stop_in=None, step=(2.5, 1.25)):
        super().__init__(step)
        self.stop_in, self.starts = stop_in, 0

    def start(self, frame, box):
        super().start(frame, box)
        self.starts += 1

    def update(self, frame):
        if self.starts == self.stop_in:
            raise KeyboardInterrupt
        return super().update(frame)


class Brightest(sot.Tracker):
    """Boxes the bright pixels, and notes how many frames are in memory."""

    def start(self, frame, box):
        self.seen, self.most_alive, self.shape = [], 0, frame.shape

    def update(self, frame):
        self.seen.append(weakref.ref(frame))
        self.most_alive = max(self.most_alive, sum(each() is not None for each in self.seen))
        rows, columns = np.nonzero(frame[..., 0] > 128)
        return columns.min(), rows.min(), np.ptp(columns) + 1, np.ptp(rows) + 1


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def ffmpeg(*words):
    subprocess.run([get_ffmpeg_exe(), "-v", "error", *map(str, words)], check=True)


@pytest.fixture(scope="module")
def val(tmp_path_factory):
    root = tmp_path_factory.mktemp("got")
    made.got10k(root, lengths=(4, 5, 6))
    return root / "val"


@pytest.fixture(scope="module")
def movie(tmp_path_factory):
    """A red square that moves two pixels to the right in each of 20 frames."""
    frames = np.zeros((20, 48, 64, 3), np.uint8)
    for index, frame in enumerate(frames):
        frame[20:30, 2 * index : 2 * index + 10, 0] = 255
    path = tmp_path_factory.mktemp("movie") / "my clip.mp4"
    write_mp4(path, frames, (48, 64), 10)
    return path


def test_a_video_file_is_tracked_a_frame_at_a_time_and_drawn(movie, tmp_path):
    tracker, shares = Brightest(), []
    done = sot.track_sequences(
        tracker, movie, tmp_path, box="0, 20, 10, 10", video=True, advance=shares.append
    )
    assert sot.read_boxes(done.files[0]).tolist() == [[2 * index, 20, 10, 10] for index in range(20)]
    assert tracker.most_alive <= 2 and sum(shares) == pytest.approx(1)
    with closing(read_frames(str(tmp_path / "my clip.mp4"))) as reader:
        header, *frames = reader
    assert (header["size"], header["fps"], len(frames)) == ((320, 240), 10, 20)
    red, green, blue = np.frombuffer(frames[-1], np.uint8).reshape(240, 320, 3)[101, 5 * 43]
    assert red > 200 > green > 100 > blue  # The box's top edge is orange.


def test_a_phones_video_is_upright_and_has_each_frame_once(movie, tmp_path, caplog):
    uneven = ("-bsf:v", "setts=ts=TS*(1+gt(N\\,9))-mod(N\\,2)*DURATION*0.9")  # late frames, and early ones
    ffmpeg("-display_rotation", 90, "-i", movie, "-c", "copy", *uneven, tmp_path / "phone.mov")
    tracker = Brightest()
    done = sot.track_sequences(tracker, tmp_path / "phone.mov", tmp_path / "out", box=(20, 54, 10, 10))
    assert tracker.shape == (64, 48, 3) and not caplog.records
    assert sot.read_boxes(done.files[0]).tolist() == [[20, 54 - 2 * index, 10, 10] for index in range(20)]


def save_frames(folder, kind):
    """A bright square on grey, one pixel further right in each of three frames."""
    folder.mkdir()
    for index in range(3):
        pixels = np.full((24, 32), 100, np.uint8)
        pixels[8:16, index : index + 8] = 200
        picture, exif = Image.fromarray(pixels), Image.Exif()
        if kind in ("12 bits", "16 bits"):
            picture = Image.fromarray(pixels.astype(np.uint16) << int(kind[:2]) - 8)
        if kind == "fractions":
            picture = Image.fromarray(pixels / np.float32(255))
        if kind == "on its side":
            picture, exif[0x0112] = picture.rotate(90, expand=True), 6
        if kind == "two sizes" and index:
            picture = picture.reduce(2)
        picture.save(folder / f"{index}.{'png' if kind in ('16 bits', 'on its side') else 'tif'}", exif=exif)
    return folder


@pytest.mark.parametrize("kind", ["8 bits", "12 bits", "16 bits", "on its side"])
def test_pictures_are_seen_as_a_viewer_shows_them(tmp_path, kind):
    done = sot.track_sequences(Brightest(), save_frames(tmp_path / "a", kind), tmp_path, box=(0, 8, 8, 8))
    assert sot.read_boxes(done.files[0]).tolist() == [[index, 8, 8, 8] for index in range(3)]


@pytest.mark.parametrize(("kind", "message"), [("fractions", "8 or 16 bits"), ("two sizes", "has the size")])
def test_pictures_that_would_mislead_are_refused(tmp_path, kind, message):
    with pytest.raises(UserError, match=message):
        sot.track_sequences(Brightest(), save_frames(tmp_path / "a", kind), tmp_path, box=(0, 8, 8, 8))


def test_any_object_with_the_two_methods_is_tracked_and_perturbed(tmp_path):
    class Plain:
        start, update = Brightest.start, Brightest.update

    frames = save_frames(tmp_path / "a", "8 bits")
    done = sot.track_sequences(Plain(), frames, tmp_path, box=(0, 8, 8, 8), perturb="invert")
    assert sot.read_boxes(done.files[0])[-1].tolist() == [0, 0, 32, 24]  # Now the ground is bright.


def test_mistakes_get_a_message_and_leave_nothing(movie, val, tmp_path, cli):
    (tmp_path / "cut.mp4").write_bytes(movie.read_bytes()[:-60])
    (tmp_path / "text.mp4").write_text("hello")
    box = ("--box", "1,2,10,10")
    for words, message in [
        ([movie], "--box LEFT"),
        ([movie, "--box", "1,2,3"], "such as"),
        ([movie, "--box", "0.1,0.2,0.3,0.4"], "in pixels"),
        ([movie, "--box", "70,2,10,10"], "covers nothing of its 64 × 48"),
        ([movie, *box, "--restart"], "truth of every frame"),
        ([tmp_path / "cut.mp4", *box], "cut short or damaged"),
        ([tmp_path / "text.mp4", *box], "not a video"),
        ([val, *box], "holds none"),
        ([val, "--zip", "lasot"], "got10k or trackingnet"),
        ([val, "--perturb", "blur"], "no perturbation"),
        ([val, "--seed", 1], "goes with --perturb"),
    ]:
        result = cli("sot", "track", DRIFTING, *words, "--out", tmp_path / "out")
        assert result.code == 1 and message in result.err
        assert not (tmp_path / "out").exists()
    result = cli("sot", "track", DRIFTING, movie, *box, "--out", movie.parent, "--video", "--overwrite")
    assert "the video itself" in result.err


def test_a_folder_of_pictures_gets_the_perturbation(tmp_path, cli, monkeypatch):
    made.pictures(tmp_path / "clip", [10, 11, 12])
    monkeypatch.setattr(made.Drifting, "update", lambda self, frame: [frame[0, 0, 0], 0, 5, 5])
    command = ("sot", "track", DRIFTING, tmp_path / "clip", "--box", "1 1 5 5", "--out", tmp_path)
    assert cli(*command, "--perturb", "invert").code == 0
    assert sot.read_boxes(tmp_path / "clip.txt")[:, 0].tolist() == [1, 255 - 11, 255 - 12]
    assert "other options (drifting, Perturbation('invert'" in cli(*command).err


def test_a_lost_target_keeps_its_box_and_nonsense_is_refused(val, monkeypatch):
    footage, tracker = sot.find_sequences(val)[0], made.Drifting()
    answers = iter([(1, 2, 3, 4), None, [np.nan, np.nan, 5, 5], (True, (1, 2, 3, 4))])
    monkeypatch.setattr(tracker, "update", lambda frame: next(answers))
    assert sot.follow(tracker, footage)[1:].tolist() == [[1, 2, 3, 4]] * 3
    with pytest.raises(UserError, match="in frame 2 of GOT-10k_Val_000001"):
        sot.follow(tracker, footage)


def test_frames_without_an_answer_are_counted(val, tmp_path, cli, monkeypatch):
    monkeypatch.setattr(made.Drifting, "update", lambda self, frame: [np.nan] * 4)
    assert "no box in 12 of them" in cli("sot", "track", DRIFTING, val, "--out", tmp_path).out


def test_trackers_of_one_name_do_not_share_a_folder(val, tmp_path, monkeypatch):
    monkeypatch.delattr(made.Drifting, "identity")
    tracker = made.Drifting()
    for name in ("GOT-10k_Val_000001", "GOT-10k_Val_000002"):  # Its state changes, and it is the same.
        sot.track_sequences(tracker, val / name, tmp_path)
    with pytest.raises(UserError, match="another tracker"):
        sot.track_sequences(made.Drifting((0, 0)), val, tmp_path)
    assert sot.track_sequences(made.Drifting(), val, tmp_path).resumed == 2


def test_test_sets_are_packed_for_their_servers(tmp_path, cli):
    (name,) = made.got10k(tmp_path, "test", [5])
    result = cli("sot", "track", DRIFTING, tmp_path / "test", "--out", tmp_path / "a")
    assert "180 sequences; this holds 1" in result.out
    with zipfile.ZipFile(tmp_path / "a/got10k.zip") as archive:
        assert archive.namelist() == [f"{name}/{name}_001.txt", f"{name}/{name}_time.txt"]
        boxes, times = (np.loadtxt(archive.open(each), delimiter=",") for each in archive.namelist())
    assert boxes == pytest.approx(made.path_of(1, 1) + np.arange(5)[:, None] * [2.5, 1.25, 0, 0])
    assert times.shape == (5,) and (times > 0).all()

    made.trackingnet(tmp_path / "TEST_0", "-x_0", [[1, 2, 3, 4]], count=3)
    done = sot.track_sequences(made.Drifting(), tmp_path / "TEST_0", tmp_path / "b")
    with zipfile.ZipFile(done.submission) as archive:
        assert archive.namelist() == ["-x_0.txt"] and archive.read("-x_0.txt").count(b"\n") == 3


def test_an_interrupted_run_goes_on(val, tmp_path):
    with pytest.raises(KeyboardInterrupt):
        sot.track_sequences(Counting(stop_in=3), val, tmp_path)
    assert len(list(tmp_path.glob("*.txt"))) == 2
    with pytest.raises(UserError, match="another tracker"):
        sot.track_sequences(Counting(step=(0, 0)), val, tmp_path)
    leftover = tmp_path / ".GOT-10k_Val_000002.txt.0123abcd.partial"
    leftover.touch()
    tracker = Counting()
    done = sot.track_sequences(tracker, val, tmp_path)
    assert (tracker.starts, done.resumed, done.frames) == (1, 2, 5) and not leftover.exists()
    for file, footage in zip(done.files, sot.find_sequences(val), strict=True):
        assert sot.read_boxes(file) == pytest.approx(sot.follow(made.Drifting(), footage))

    with pytest.raises(UserError, match="--overwrite"):
        sot.track_sequences(tracker, val, tmp_path)
    assert (
        sot.track_sequences(tracker, val, tmp_path, zip="GOT-10k").submission.exists() and tracker.starts == 1
    )


def test_overwriting_is_all_or_nothing_and_resumes(val, tmp_path):
    sot.track_sequences(Counting(), val, tmp_path, zip="got10k")
    sot.track_sequences(Counting(), val / "GOT-10k_Val_000001", tmp_path, video=True)
    (tmp_path / "notes.txt").write_text("mine")
    before = contents(tmp_path)
    with pytest.raises(KeyboardInterrupt):
        sot.track_sequences(Counting(3, (0, 0)), val, tmp_path, overwrite=True)
    assert before.items() <= contents(tmp_path).items()
    with pytest.raises(UserError, match="do not mix"):
        sot.track_sequences(Counting(step=(1, 1)), val / "GOT-10k_Val_000001", tmp_path, overwrite=True)

    tracker = Counting(step=(0, 0))
    done = sot.track_sequences(tracker, val, tmp_path, overwrite=True)
    assert tracker.starts == 1 and not any(np.ptp(sot.read_boxes(file), axis=0).any() for file in done.files)
    # The old tracker's video and zip are gone.
    assert {path.name for path in set(tmp_path.iterdir()) - set(done.files)} == {
        "notes.txt",
        "times",
        "tracking.json",
    }


def test_other_frames_and_other_peoples_files_are_not_taken_for_results(tmp_path):
    chunk = tmp_path / "TRAIN_0"
    made.trackingnet(chunk, "a", made.path_of(3))
    with pytest.raises(UserError, match="never replaced"):
        sot.track_sequences(Counting(), chunk, chunk / "anno", overwrite=True)
    sot.track_sequences(Counting(), chunk, tmp_path / "out")
    made.trackingnet(chunk, "b", made.path_of(3))
    (chunk / "frames/a/2.jpg").write_bytes(made.picture(99))
    with pytest.raises(UserError, match="other frames"):
        sot.track_sequences(Counting(), chunk, tmp_path / "out")
