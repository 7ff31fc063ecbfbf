"""Write the files that `test_stored_files.py` opens, and what the release itself made of them.

    python tests/released/make_files.py tests/released/VERSION.tar.xz

Run it once for each release that changes a format, with that release installed. An archive is never made
again: it stands for what users have on their disks.
"""

import contextlib
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tarfile
import tempfile
import urllib.request
from pathlib import Path

import baselines
import pathtracker
import webexp
from baselines import mot

SWEEP = """models = ["int-small", "sort"]
steps = 2
batch_size = 4

[[data]]
train = { distractors = 1, frames = 8 }

[videos]
train = 8
val = 4
test = 12
"""
DEVICE = {
    "keyboard": True,
    "automation": False,
    "refresh_hz": 60,
    "pixel_ratio": 1,
    "window_width": 1280,
    "window_height": 720,
    "browser": "scripted",
}
ANSWER = {
    "rt_ms": 600,
    "duration_ms": 533.3,
    "dropped_frames": 0,
    "refresh_hz": 60,
    "size_px": 256,
    "plays": 1,
    "hidden": False,
    "unfocused": False,
    "scripted": False,
}


def command(line):
    subprocess.run([sys.executable, "-m", "pathtracker", *line.split()], check=True)


def write_datasets():
    command("generate --distractors 2 --frames 10 --seed 3 --train 16 --val 8 --test 12 --out generated")
    command("generate --design original --frames 8 --speed 2 --train 0 --val 0 --test 12 --out original")
    command("export original --format npy --out npy")
    command("import npy --design original --out imported.h5")
    shutil.rmtree("npy")


def interrupt(event):
    if event["step"] == 10:
        os.kill(os.getpid(), signal.SIGINT)


def write_runs():
    for recipe in ("fast", "paper"):
        options = {"recipe": recipe, "steps": 16, "batch_size": 4}
        baselines.train("int-small", "generated", f"finished-{recipe}", **options)
        with contextlib.suppress(KeyboardInterrupt):
            baselines.train("int-small", "generated", f"interrupted-{recipe}", listener=interrupt, **options)
    baselines.export_run("finished-fast", "exported")
    command("mot train --steps 150 --batch-size 4 --out mo3tr")
    command("mot generate --sequences 1 --frames 12 --out scenes")
    mot.track_sequences(mot.Mo3tr("mo3tr"), "scenes", "tracks/mo3tr")
    mot.track_sequences(mot.Sort(), "scenes", "tracks/sort")
    command("mot score scenes tracks/sort --out tracks/sort.csv")
    Path("sweep.toml").write_text(SWEEP)
    command("sweep sweep.toml --out sweep")
    shutil.rmtree("sweep/report")


def take_part(address, name, answers):
    """A scripted participant, who stops after so many answers. Returns the token that a browser keeps."""
    token = ""

    def post(step, **body):
        request = urllib.request.Request(
            f"{address}api/{step}", json.dumps(body).encode(), {"X-Token": token}
        )
        with urllib.request.urlopen(request) as response:
            return response.read()

    token = json.loads(post("enter", id=name, visit="0" * 16))["token"]
    with urllib.request.urlopen(address) as page:
        post("consent", id=name, agreed=True, texts=re.search(r'"texts": "(\w+)"', page.read().decode())[1])
    post("device", **DEVICE)
    for position in range(answers):
        showing = {"position": position, "showing": f"{position:016x}"}
        post("video", **showing)
        post("answer", response=position % 2, **showing, **ANSWER)
    return token


def write_study():
    command("experiment init study --people 4 --trials 6 --viewers 2 --frames 8 --distractors 2 --seed 1")
    settings = Path("study/study.toml")
    settings.write_text(re.sub(r"(?m)^rounds = \d+", "rounds = 1", settings.read_text()))
    serve = [sys.executable, "-m", "pathtracker", "experiment", "serve", "study", "--port", "0"]
    with subprocess.Popen(serve, stdout=subprocess.PIPE, text=True) as server:
        address = re.search(r"http://\S+/", server.stdout.readline())[0]
        take_part(address, "first", 18)
        take_part(address, "second", 18)
        token = take_part(address, "under-way", 11)
        server.terminate()
        server.communicate()
    for step in ("simulate study --people 2", "export study", "backup study"):
        command(f"experiment {step}")
    return token


def write_tables():
    Path("tables").mkdir()
    for model in ("finished-fast", "exported", "mo3tr", "int-small", "kalman", "sort"):
        command(f"evaluate {model} generated --out tables/{model}.csv")
    command("audit generated --out tables/audit.csv")
    pathtracker.write_trials(webexp.trial_table("study"), "tables/study.csv")


if __name__ == "__main__":
    archive = Path(sys.argv[1]).absolute()
    signal.signal(signal.SIGINT, signal.default_int_handler)
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        write_datasets()
        write_runs()
        token = write_study()
        write_tables()
        fingerprints = {
            path.as_posix(): pathtracker.open_dataset(path).fingerprint for path in Path().rglob("*.h5")
        }
        Path("facts.json").write_text(json.dumps({"token": token, "fingerprints": fingerprints}, indent=1))
        with tarfile.open(archive, "x:xz") as file:
            for path in sorted(Path().iterdir()):
                file.add(path)
