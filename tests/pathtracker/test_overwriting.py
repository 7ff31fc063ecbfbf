"""`--overwrite` replaces only what the command would write, and two commands never write one output."""

import errno
import os
import resource
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import pytest
from PIL import Image

import pathtracker
import webexp
from pathtracker import Settings, UserError, Videos, open_dataset
from pathtracker.formats.trials import reserved_trials
from webexp.server.serving import open_app

SMALL = ["--distractors", 2, "--frames", 8]
INIT = ["experiment", "init", "s", "--preset", "pilot", "--trials", 4, "--people", 2]
COMMAND = [sys.executable, "-m", "pathtracker"]


@pytest.fixture(autouse=True)
def work_here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def files(folder="."):
    return {path.as_posix(): path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def own_videos(path, count=8):
    made = pathtracker.generate(Settings(2, 8), count, "mine")
    return pathtracker.write_videos(path, [Videos.from_pixels(made.videos, made.labels)], {})


def test_init_again_keeps_all_that_the_user_wrote(cli):
    assert cli(*INIT, *SMALL).code == 0
    mine = {"s/texts/consent.md": "Ours.", "s/texts/draft.md": "Notes", "s/stimuli/readme.txt": "Why"}
    for name, text in mine.items():
        Path(name).write_text(text)
    practice = own_videos("s/stimuli/my-practice.h5").read_bytes()
    settings = Path("s/study.toml").read_text().replace("Following a moving dot", "Our title")
    Path("s/study.toml").write_text(settings)

    assert cli(*INIT, "--frames", 10, "--overwrite").code == 0
    assert {name: Path(name).read_text() for name in mine} == mine
    assert Path("s/stimuli/my-practice.h5").read_bytes() == practice
    assert Path("s/study.toml.1.old").read_text() == settings
    made = {"test-balanced-14d-10f.h5", "practice-10f.h5", "catch-10f.h5", "my-practice.h5"}
    assert {path.name for path in Path("s/stimuli").glob("*.h5")} == made
    assert cli("experiment", "check", "s").code == 0


@pytest.mark.parametrize("name", ["test-mine.h5", "practice-8f.h5"])
def test_init_again_stops_at_a_users_dataset_that_is_in_its_way(cli, name):
    assert cli(*INIT, "--frames", 10).code == 0
    own_videos(f"s/stimuli/{name}")
    before = files()
    assert f"{name} is yours" in cli(*INIT, *SMALL, "--overwrite").err
    assert files() == before


def test_init_again_can_take_its_data_from_the_study_itself(cli):
    assert cli(*INIT, *SMALL).code == 0
    mine = own_videos("s/stimuli/test-mine.h5").read_bytes()
    assert cli(*INIT, "--data", "s/stimuli/test-mine.h5", "--overwrite").code == 0
    assert [path.read_bytes() for path in Path("s/stimuli").glob("test*")] == [mine]


def test_generating_one_split_keeps_the_others_and_never_mixes_settings(cli):
    generate = ["generate", *SMALL, "--out", "d"]
    assert cli(*generate, "--train", 4, "--val", 2, "--test", 0).code == 0
    kept = {name: content for name, content in files().items() if name.endswith(".h5")}
    assert cli(*generate, "--train", 0, "--val", 0, "--test", 2).code == 0
    assert cli(*generate, "--train", 0, "--val", 0, "--test", 6, "--overwrite").code == 0
    assert kept.items() <= files().items() and len(open_dataset("d")) == 6

    before = files()
    refused = cli(*generate, "--seed", 1, "--train", 0, "--val", 0, "--test", 2, "--overwrite")
    assert "train.h5 holds balanced-2d-8f" in refused.err and files() == before


def test_generate_never_replaces_imported_videos(cli):
    own_videos("d/test.h5")
    before = files()
    refused = cli("generate", *SMALL, "--train", 0, "--val", 0, "--test", 2, "--out", "d", "--overwrite")
    assert "not a generated dataset" in refused.err and files() == before


def test_movies_of_one_format_leave_the_other_formats_alone(cli):
    pathtracker.write_splits("d", Settings(2, 8), 0, 0, 3)
    assert cli("export", "d", "--format", "gif", "--out", "m%").code == 0
    for count in (3, 2):
        assert cli("export", "d", "--format", "mp4", "--count", count, "--out", "m%", "--overwrite").code == 0
    movies = sorted(path.name for path in Path("m%").glob("v*"))
    assert sorted(Path(name).suffix for name in movies) == [".gif"] * 3 + [".mp4"] * 2
    assert sorted(pd.read_csv("m%/index.csv")["file"]) == movies


@pytest.fixture
def things(cli):
    """A study with an export, a dataset, scenes with tracks, and files of the user's own."""
    webexp.simulate(webexp.init_study("s", "pilot", trials=4, frames=[8], distractors=[2]).folder, 1)
    webexp.export_study("s")
    pathtracker.write_splits("d", Settings(2, 8), 0, 2, 12)
    pathtracker.export_videos("d", "npy", "npy")
    assert cli("mot", "generate", "--sequences", 1, "--frames", 3, "--out", "scenes").code == 0
    Path("tracks.txt").write_text("1,1,0,0,8,8,1\n")
    Path("mine").mkdir()
    for name in ("index.csv", "simulated-trials.csv", "theirs.h5"):
        Path("mine", name).write_text("name,age\nAda,36\n")
    Image.new("RGB", (4, 4)).save("mine/photo.png")


def test_no_command_replaces_an_input_or_a_file_of_another_kind(cli, things):
    before = files()
    for line in [
        "evaluate sort s --out s/study.toml",
        "evaluate sort s --out s/texts/consent.md",
        "evaluate sort s --out s/private/simulated.sqlite",
        "evaluate sort s --out s/export/simulated-trials.csv",
        "evaluate sort s --out s/export/simulated-participants.csv",
        "audit d --out d/val.h5",
        "audit d --out mine/index.csv",
        "plan --people 5 --videos 20 --out d/val.h5",
        "plan --people 5 --videos 20 --out s/export/simulated-trials.csv",
        "mot score scenes tracks.txt --out scenes/scene-0-001/gt/gt.txt",
        "mot score scenes tracks.txt --out tracks.txt",
        "import npy --out mine/theirs.h5",
        "export d --format gif --out mine",
        "preview d --out mine/photo.png",
        "experiment export s --out mine",
    ]:
        result = cli(*line.split(), "--overwrite")
        assert result.code == 1 and ("never replaced" in result.err or "table's name" in result.err), line
        assert files() == before, line


def test_every_command_replaces_its_own_results_when_asked(cli, things):
    for line in [
        "evaluate sort s --out t.csv",
        "plan --people 5 --videos 20 --studies 1 --out plan.csv",
        "mot score scenes tracks.txt --out scores.csv",
        "import npy --out imported.h5",
        *(f"preview d --count 1 --out p.{kind}" for kind in ("gif", "mp4", "png", "pdf")),
        "experiment export s --out again",
    ]:
        assert cli(*line.split()).code == 0, line
        assert "--overwrite" in cli(*line.split()).err, line
        assert cli(*line.split(), "--overwrite").code == 0, line
    assert not [name for name in files() if name.endswith((".lock", ".partial"))]


def test_a_models_table_never_replaces_peoples():
    people = pd.DataFrame({"observer": ["p1"], "kind": "human", "stimulus": "v", "correct": 1})
    pathtracker.write_trials(people, "t.csv")
    with pytest.raises(UserError, match="not a table of model trials"):
        pathtracker.write_trials(people.assign(kind="model"), "t.csv", overwrite=True)
    pathtracker.write_trials(people.assign(correct=0), "t.csv", overwrite=True)
    assert pathtracker.read_trials("t.csv")["correct"].tolist() == [0]


def test_a_table_that_another_command_is_making_is_refused(cli):
    pathtracker.write_splits("d", Settings(2, 8), 0, 0, 2)
    with reserved_trials("t.csv", overwrite=False):
        assert "Another command" in cli("evaluate", "sort", "d", "--out", "t.csv", "--overwrite").err


@pytest.mark.parametrize(
    ("long", "short"),
    [
        ("generate --train 9000000 --out o", "generate --frames 8 --train 2 --val 2 --test 2 --out o"),
        ("mot generate --sequences 90000 --out o", "mot generate --sequences 1 --frames 2 --out o"),
        ("experiment init o --preset paper --people 9000", "experiment init o --preset pilot"),
    ],
)
def test_a_second_command_is_refused_and_after_a_kill_a_retry_works(cli, long, short):
    with subprocess.Popen([*COMMAND, *long.split()]) as first:
        try:
            while first.poll() is None and not any(Path("o").glob(".*/*/*")):
                time.sleep(0.02)
            assert "Another command is writing" in cli(*short.split(), "--overwrite").err
        finally:
            first.kill()
    assert cli(*short.split()).code == 0
    assert not list(Path("o").glob(".*"))


def test_generating_a_folder_and_writing_one_of_its_files_exclude_each_other():
    def import_meanwhile(share):
        with pytest.raises(UserError, match="Another command is writing d/test.h5"):
            own_videos("d/test.h5")

    def generate_meanwhile():
        with pytest.raises(UserError, match="Another command is writing e/test.h5"):
            pathtracker.write_splits("e", Settings(2, 8), 0, 0, 2)
        yield pathtracker.generate(Settings(2, 8), 2)

    pathtracker.write_splits("d", Settings(2, 8), 0, 0, 2, advance=import_meanwhile)
    pathtracker.write_videos("e/test.h5", generate_meanwhile(), {})
    assert set(files()) == {"d/test.h5", "e/test.h5"}


def test_peoples_data_stays_out_of_git_when_the_first_try_met_a_full_disk(cli, monkeypatch):
    def full_disk(path, text):
        path.touch()
        raise OSError(errno.ENOSPC, "full")

    assert cli(*INIT, *SMALL).code == 0
    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_text", full_disk)
        assert "s/private/.gitignore" in cli("experiment", "simulate", "s").err
    assert cli("experiment", "simulate", "s").code == 0
    assert Path("s/private/.gitignore").read_text() == "*\n"


def with_little_room(line, room):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": "1"}
    return subprocess.run(
        [*COMMAND, *line.split()],
        preexec_fn=limit,
        env=environment,
        capture_output=True,
        text=True,
        timeout=120,
    )


@pytest.mark.parametrize(
    ("line", "named"),
    [
        ("export d --format mp4 --out movies --overwrite", "movies"),
        ("preview d --count 1 --out p.mp4", "p.mp4"),
        ("experiment export s --overwrite", "simulated.sqlite"),
        ("experiment serve s --port 0", "people.sqlite"),
    ],
)
def test_a_full_disk_is_named_and_costs_no_earlier_result(things, line, named):
    pathtracker.export_videos("d", "mp4", "movies")
    before = files("movies") | files("s/export")
    result = with_little_room(line, 500)
    assert result.returncode == 1 and "Traceback" not in result.stderr
    assert named in result.stderr.splitlines()[-1] and ".partial" not in result.stderr.splitlines()[-1]
    assert files("movies") | files("s/export") == before


def test_a_backup_that_does_not_fit_is_named_and_the_earlier_ones_stay(things):
    with open_app(webexp.Study.load("s")):
        pass  # Serving makes the database.
    earlier = webexp.back_up("s").rename("s/private/backups/people-20200101-000000.sqlite")
    result = with_little_room("experiment backup s --keep 1", 40_000)
    assert result.returncode == 1 and "Could not write s/private/backups/people-" in result.stderr
    assert list(earlier.parent.iterdir()) == [earlier]
