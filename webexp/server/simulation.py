"""Piloting a study with simulated participants, who use the same HTTP API as a browser."""

import random
import time
from contextlib import closing
from typing import Any

import numpy as np
from flask.testing import FlaskClient

from pathtracker.stimuli.settings import SIZE
from pathtracker.support.checks import whole_number
from pathtracker.support.files import PathLike
from pathtracker.support.progress import Advance, no_progress
from webexp.server.app import create_app
from webexp.server.protocol import Experiment, State
from webexp.server.simulated_minds import Mind, Videos, known_threshold
from webexp.study.config import Config, Playback
from webexp.study.folder import Study
from webexp.study.stimuli import Stimuli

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
    threshold: float | None = None,
    overwrite: bool = False,
    advance: Advance = no_progress,
) -> int:
    """Add simulated participants, or with `overwrite` replace them. Returns how many there now are.

    They have a database of their own: they take no place, use up no video and do not lock the design.
    In a staircase, each is 75% correct at the level `threshold`, which is by default the middle one.
    """
    people = whole_number("people", people, 1, 10_000)
    study, clock = Study.load(folder), _Clock()
    threshold = known_threshold(study.config.staircase, threshold)
    with closing(Stimuli(study)) as stimuli:
        if overwrite:
            for path in study.private_folder().glob("simulated.sqlite*"):
                path.unlink()
        experiment = Experiment(stimuli, "simulated", clock)
        with closing(experiment.store) as store:
            client, videos = create_app(experiment).test_client(use_cookies=False), Videos(stimuli, threshold)
            earlier = store.run(lambda db: db.execute("SELECT count(*) FROM participants").fetchone()[0])
            for number in range(earlier + 1, earlier + people + 1):
                clock.now = time.time()
                _Participant(f"sim-{study.config.seed}-{number:03}", client, clock).take_part(
                    experiment, videos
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


class _Participant:
    def __init__(self, name: str, client: FlaskClient, clock: _Clock) -> None:
        self.name, self.client, self.clock = name, client, clock
        self.rng = random.Random(name)
        self.mind = Mind(self.rng)
        self.token = ""

    def take_part(self, experiment: Experiment, videos: Videos) -> None:
        config = experiment.config
        questions = {question.name: question for question in config.questions}
        self.token = self._post("enter", id=self.name, visit=self._nonce()).json["token"]
        self._post("consent", id=self.name, agreed=True, texts=experiment.texts_version)
        state = self._post("device", **DEVICE).json
        while state["stage"] != "finished":
            if state["stage"] == "question":
                name = state["question"]
                state = self._post("reply", question=name, value=self.mind.reply(questions[name])).json
            else:
                state = self._do_trial(state["trial"]["position"], config, videos)

    def _do_trial(self, position: int, config: Config, videos: Videos) -> State:
        showing = {"position": position, "showing": self._nonce()}
        video = np.frombuffer(self._post("video", **showing).data, np.uint8).reshape(-1, SIZE, SIZE, 3)
        response, rt_ms, confidence = self.mind.decide(
            videos.recognise(video), config.response.confidence_levels
        )
        answer = clean_answer(len(video), config.playback, response, rt_ms) | confidence
        self.clock.now += (config.playback.first_frame_ms + answer["duration_ms"] + rt_ms) / 1000
        return self._post("answer", **showing, **answer).json

    def _nonce(self) -> str:
        return self.rng.randbytes(8).hex()

    def _post(self, step: str, **body: Any) -> Any:
        response = self.client.post(f"/api/{step}", json=body, headers={"X-Token": self.token})
        if response.status_code != 200:
            raise RuntimeError(f"/api/{step} answered {response.status_code}: {response.text}")
        return response
