"""Piloting a study with simulated participants, who use the same HTTP API as a browser."""

import random
import time
from contextlib import closing
from typing import Any

import numpy as np
from flask.testing import FlaskClient

from pathtracker.stimuli.render import video_id
from pathtracker.stimuli.settings import SIZE
from pathtracker.support.checks import whole_number
from pathtracker.support.files import PathLike
from pathtracker.support.progress import Advance, no_progress
from webexp.server.app import create_app
from webexp.server.protocol import Experiment
from webexp.study.config import Playback
from webexp.study.folder import Study
from webexp.study.stimuli import Stimuli

NEAR = 1.3  # pixels: how close a distractor must come to be mistaken for the target
DEVICE = {
    "keyboard": True,
    "automation": False,
    "refresh_hz": 60,
    "pixel_ratio": 1,
    "window_width": 1280,
    "window_height": 720,
    "browser": "simulated",
}


def simulate(
    folder: PathLike,
    people: int = 20,
    *,
    overwrite: bool = False,
    advance: Advance = no_progress,
) -> int:
    """Add simulated participants, or with `overwrite` replace them. Returns how many there now are.

    They have a database of their own: they take no place, use up no video and do not lock the design.
    """
    people = whole_number("people", people, 1, 10_000)
    study, clock = Study.load(folder), _Clock()
    with closing(Stimuli(study)) as stimuli:
        if overwrite:
            for path in study.private_folder().glob("simulated.sqlite*"):
                path.unlink()
        experiment = Experiment(stimuli, "simulated", clock)
        with closing(experiment.store) as store:
            client, videos = create_app(experiment).test_client(use_cookies=False), _Videos(stimuli)
            earlier = store.run(lambda db: db.execute("SELECT count(*) FROM participants").fetchone()[0])
            for number in range(earlier + 1, earlier + people + 1):
                clock.now = time.time()
                _Participant(f"sim-{study.config.seed}-{number:03}", client, clock).take_part(
                    videos, study.config.playback
                )
                advance(1 / people)
    return earlier + people


def clean_answer(frames: int, playback: Playback, response: int, rt_ms: float) -> dict[str, Any]:
    """An answer's fields after a flawless showing."""
    timing = {"duration_ms": 1000 * frames / playback.frame_rate, "dropped_frames": 0, "refresh_hz": 60}
    flags = {"plays": 1, "hidden": False, "unfocused": False, "scripted": False}
    return {"response": response, "rt_ms": rt_ms, "size_px": 256} | timing | flags


class _Clock:
    """Lets simulated time pass without waiting for it."""

    def __init__(self) -> None:
        self.now = time.time()

    def __call__(self) -> float:
        return self.now


class _Videos:
    """Recognises a video by its pixels, and knows its label and how many near misses it holds."""

    def __init__(self, stimuli: Stimuli) -> None:
        datasets = stimuli.datasets.values()
        self._rows = {id_: (data, row) for data in datasets for row, id_ in enumerate(data.ids.tolist())}
        self._known: dict[str, tuple[int, float]] = {}

    def recognise(self, video: np.ndarray) -> tuple[int, float]:
        id_ = video_id(video)
        if id_ not in self._known:
            dataset, row = self._rows[id_]
            if (tracks := dataset.tracks([row])) is None:
                misses = random.Random(id_).expovariate(1)  # arbitrary, but the same for everyone
            else:
                closest = np.linalg.norm(tracks[0, 1:] - tracks[0, 0], axis=-1).min(axis=1)
                misses = float(np.exp(-((closest / NEAR) ** 2)).sum())
            self._known[id_] = int(dataset.labels[row]), misses
        return self._known[id_]


class _Participant:
    """Loses the target in a lapse or at a near miss, and then guesses, more slowly."""

    def __init__(self, name: str, client: FlaskClient, clock: _Clock) -> None:
        self.name, self.client, self.clock = name, client, clock
        self.rng = random.Random(name)
        self.lapse = self.rng.uniform(0.01, 0.06)
        self.confusion = self.rng.lognormvariate(-0.5, 0.3)
        self.says_yes = self.rng.uniform(0.35, 0.65)
        self.token = ""

    def take_part(self, videos: _Videos, playback: Playback) -> None:
        self.token = self._post("enter", id=self.name, visit=self._nonce()).json["token"]
        self._post("consent", agreed=True)
        state = self._post("device", **DEVICE).json
        while state["stage"] == "trial":
            showing = {"position": state["trial"]["position"], "showing": self._nonce()}
            video = np.frombuffer(self._post("video", **showing).data, np.uint8).reshape(-1, SIZE, SIZE, 3)
            answer = clean_answer(len(video), playback, *self._decide(*videos.recognise(video)))
            self.clock.now += (playback.first_frame_ms + answer["duration_ms"] + answer["rt_ms"]) / 1000
            state = self._post("answer", **showing, **answer).json

    def _decide(self, label: int, near_misses: float) -> tuple[int, float]:
        lost = self.rng.random() > (1 - self.lapse) * np.exp(-self.confusion * near_misses**2)
        response = int(self.rng.random() < self.says_yes) if lost else label
        return response, 200 + self.rng.lognormvariate(6.4 if lost else 5.8, 0.4)

    def _nonce(self) -> str:
        return self.rng.randbytes(8).hex()

    def _post(self, step: str, **body: Any) -> Any:
        response = self.client.post(f"/api/{step}", json=body, headers={"X-Token": self.token})
        if response.status_code != 200:
            raise RuntimeError(f"/api/{step} answered {response.status_code}: {response.text}")
        return response
