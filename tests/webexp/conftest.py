import http.client
import json
import re
import secrets
import sqlite3
import subprocess
import sys
import time
from contextlib import ExitStack, closing
from types import SimpleNamespace

import h5py
import pytest

import webexp
from webexp.server.app import create_app
from webexp.server.protocol import Experiment
from webexp.server.simulation import DEVICE, clean_answer
from webexp.study.config import Playback
from webexp.study.stimuli import Stimuli


def edit_settings(folder, changes):
    """Set `section.key` values in study.toml, as a user with an editor would."""
    path = folder / "study.toml"
    text = path.read_text()
    for name, value in changes.items():
        section, _, key = name.rpartition(".")
        start = text.index(f"\n[{section}]\n" if section != "groups" else "\n[[groups]]") if section else 0
        line = f"{key} = {json.dumps(value)}"
        rest, found = re.subn(rf"^{key} = .*$", lambda _, line=line: line, text[start:], count=1, flags=re.M)
        assert found, name
        text = text[:start] + rest
    path.write_text(text)


@pytest.fixture
def edit():
    return edit_settings


@pytest.fixture
def add_questions():
    """One of each type: a required number before the videos, then a choice and a text."""

    def add(folder):
        with (folder / "study.toml").open("a") as settings:
            settings.write("""
[[questions]]
name = "age"
text = "How old are you?"
type = "number"
min = 18
max = 120
when = "before"
required = true

[[questions]]
name = "hand"
text = "Which hand do you write with?"
type = "choice"
choices = ["Left", "Right", "=Both"]

[[questions]]
name = "remarks"
text = "Anything else?"
type = "text"
""")
        return folder

    return add


@pytest.fixture
def make_study(tmp_path):
    """A small study: 2 practice and 4 test trials of 8 frames, for 4 people."""

    def make(changes=(), name="study", **options):
        small = {"seed": 1, "people": 4, "trials": 4} | ({} if "data" in options else {"frames": [8]})
        folder = webexp.init_study(tmp_path / name, "pilot", **small | options).folder
        edit_settings(folder, {"practice.trials": 2} | dict(changes))
        return folder

    return make


def read_stimuli(folder):
    videos = {}
    for path in (folder / "stimuli").glob("*.h5"):
        with h5py.File(path) as file:
            for pixels, label, id_ in zip(file["videos"][:], file["labels"], file["ids"], strict=True):
                videos[pixels.tobytes()] = SimpleNamespace(label=int(label), id=id_.decode(), pixels=pixels)
    return videos


@pytest.fixture
def stimuli_of():
    """A study's videos by their bytes, read with plain h5py."""
    return read_stimuli


@pytest.fixture
def sql():
    def query(folder, statement, audience="people"):
        with closing(sqlite3.connect(folder / "private" / f"{audience}.sqlite")) as db:
            return db.execute(statement).fetchall()

    return query


class Person:
    """Speaks the API as the page does, and answers correctly unless told otherwise."""

    def __init__(self, site, id_, prefix=""):
        self.site, self.id, self.prefix = site, id_, prefix
        self.token, self.state, self.seen, self.replies = "", None, [], []

    def post(self, step, **body):
        status, data = self.site.send(f"{self.prefix}/api/{step}", json.dumps(body).encode(), self.token)
        self.replies.append(data)
        reply = data if step in ("video", "example") and status < 300 else json.loads(data)
        if status == 200 and isinstance(reply, dict):
            self.state = reply
        return SimpleNamespace(status=status, body=reply)

    def enter(self, visit=None):
        self.token = self.post("enter", id=self.id, visit=visit or secrets.token_hex(8)).body["token"]
        return self

    def consent(self, agreed=True):
        self.post("consent", id=self.id, agreed=agreed, texts=self.site.texts_version())
        return self

    def start(self, **device):
        self.enter().consent().post("device", **DEVICE | device)
        return self

    def watch(self, correct=True, seconds=2, **changes):
        """Fetch the current video, and return the answer to it without sending that."""
        showing = {"position": self.state["trial"]["position"], "showing": secrets.token_hex(8)}
        video = self.site.videos[self.post("video", **showing).body]
        self.seen.append(video)
        self.site.now += seconds
        response = video.label if correct else 1 - video.label
        return showing | clean_answer(len(video.pixels), Playback(), response, 512.25) | changes

    def answer(self, count=1, **how):
        for _ in range(count):
            assert self.post("answer", **self.watch(**how)).status == 200
        return self

    def finish(self, **how):
        while self.state["stage"] == "trial":
            self.answer(**how)
        return self


class Site:
    def __init__(self, folder):
        self.folder, self.videos, self.now = folder, read_stimuli(folder), time.time()

    def person(self, id_, prefix=""):
        return Person(self, id_, prefix)

    def texts_version(self):
        return re.search(rb'"texts": "(\w+)"', self.send("/", None, "", "GET")[1])[1].decode()


class LocalSite(Site):
    """The app in this process, on a clock that the test moves."""

    def __init__(self, folder, stack):
        super().__init__(folder)
        self.study = webexp.Study.load(folder)
        stimuli = stack.enter_context(closing(Stimuli(self.study)))
        self.people, preview = (Experiment(stimuli, name, lambda: self.now) for name in ("people", "preview"))
        stack.callback(self.people.store.close)
        stack.callback(preview.store.close)
        self.client = create_app(self.people, preview).test_client()
        self.preview = f"/preview/{self.study.key('preview')}"

    def send(self, path, body, token="", method="POST"):
        response = self.client.open(path, method=method, data=body, headers={"X-Token": token})
        return response.status_code, response.data


class Server(Site):
    """`pathtracker experiment serve` in a process of its own."""

    port = 0

    def start(self, *python_options, stderr=None):
        command = [sys.executable, *python_options, "-m", "pathtracker", "experiment", "serve", self.folder]
        self.process = subprocess.Popen(
            [*command, "--port", str(self.port)], stdout=subprocess.PIPE, stderr=stderr, text=True
        )
        self.announced = "".join(self.process.stdout.readline() for _ in range(4))
        self.url, port = re.search(r"http://127.0.0.1:(\d+)/", self.announced).group(0, 1)
        self.port = int(port)
        return self

    def kill(self):
        self.process.kill()
        self.process.wait()
        self.process.stdout.close()

    def send(self, path, body, token="", method="POST"):
        with closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)) as connection:
            connection.request(method, path, body, {"X-Token": token})
            response = connection.getresponse()
            return response.status, response.read()


@pytest.fixture
def open_site():
    with ExitStack() as stack:
        yield lambda folder: LocalSite(folder, stack)


@pytest.fixture
def site(make_study, open_site):
    return open_site(make_study())


@pytest.fixture
def serve():
    with ExitStack() as stack:

        def start(folder, *python_options, **options):
            server = Server(folder).start(*python_options, **options)
            stack.callback(server.kill)
            return server

        yield start
