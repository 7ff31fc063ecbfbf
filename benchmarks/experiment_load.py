"""Load on the web experiment: 500 people at a human pace, and the rate at which the server saturates.

The baseline is the usual way to write such a server: Flask on waitress's defaults, which reads a video with
h5py and commits each answer to SQLite, and does no assignment or checking. Everything stays on loopback.
"""

import argparse
import asyncio
import json
import random
import re
import secrets
import sqlite3
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

import webexp
from webexp.server.simulation import DEVICE, clean_answer
from webexp.study.config import Playback
from webexp.study.schedule import RESPONSE

FRAMES = 32  # the paper's shorter videos, so the quicker pace
PLAYBACK = Playback()
TRIAL_SECONDS = (PLAYBACK.blank_ms + PLAYBACK.first_frame_ms) / 1000 + FRAMES / PLAYBACK.frame_rate + RESPONSE
HURRIED = 32  # clients that never pause, to saturate the server
PATHTRACKER = [sys.executable, "-m", "pathtracker", "experiment"]


@dataclass
class Tally:
    waits: list[float] = field(default_factory=list)  # for each acknowledgement, in seconds
    arrivals: list[float] = field(default_factory=list)  # from the page's request to a place in the study
    errors: int = 0


class Client:
    """One participant on one kept-alive connection. Lean, since it shares the machine with the server."""

    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self.reader, self.writer, self.token = reader, writer, ""

    async def send(self, start: str, body: str = "") -> bytes:
        headers = f"Host: localhost\r\nAccept-Encoding: gzip\r\nX-Token: {self.token}"
        self.writer.write(
            f"{start} HTTP/1.1\r\n{headers}\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode()
        )
        head = await self.reader.readuntil(b"\r\n\r\n")
        if not head.startswith(b"HTTP/1.1 200"):
            raise ConnectionError(head)
        return await self.reader.readexactly(int(re.findall(rb"Content-Length: (\d+)", head)[0]))

    async def post(self, step: str, **body: Any) -> bytes:
        return await self.send(f"POST /api/{step}", json.dumps(body))

    async def take_part(self, until: float, pace: float, tally: Tally) -> None:
        arrived = time.monotonic()
        page = (await self.send("GET /")).decode()
        if pace:
            for asset in re.findall(r'(?:href|src)="(static/.*?)"', page):
                await self.send(f"GET /{asset}")
        visit = secrets.token_hex(8)
        self.token = json.loads(await self.post("enter", id=visit, visit=visit))["token"]
        await self.post("consent", id=visit, agreed=True, texts=re.findall(r'"texts": "(.*?)"', page)[0])
        state = json.loads(await self.post("device", **DEVICE))
        tally.arrivals.append(time.monotonic() - arrived)
        while state["stage"] == "trial" and time.monotonic() + pace < until:
            showing = {"position": state["trial"]["position"], "showing": secrets.token_hex(8)}
            await self.post("video", **showing)
            await asyncio.sleep(pace * random.uniform(0.9, 1.1))
            sent = time.monotonic()
            state = json.loads(await self.post("answer", **showing, **clean_answer(FRAMES, PLAYBACK, 1, 600)))
            tally.waits.append(time.monotonic() - sent)


async def crowd(port: int, people: int, seconds: float, pace: float) -> Tally:
    """People arrive over the first quarter of the time, and whoever finishes is replaced."""
    tally, until = Tally(), time.monotonic() + seconds

    async def seat(number: int) -> None:
        await asyncio.sleep(number / people * seconds / 4 if pace else 0)
        try:
            async with asyncio.timeout(seconds + 30):
                client = Client(*await asyncio.open_connection("127.0.0.1", port))
                with closing(client.writer):
                    while time.monotonic() + pace < until:
                        await client.take_part(until, pace, tally)
        except (OSError, EOFError):
            tally.errors += 1

    await asyncio.gather(*map(seat, range(people)))
    return tally


async def human_pace(study: Path, port: int, people: int, seconds: float) -> tuple[Tally, int]:
    """The crowd, while a researcher exports and reloads the dashboard without pause."""
    running, exports = asyncio.create_task(crowd(port, people, seconds, TRIAL_SECONDS)), 0
    researcher = Client(*await asyncio.open_connection("127.0.0.1", port))
    with closing(researcher.writer):
        while not running.done():
            command = [*PATHTRACKER, "export", str(study), "--overwrite"]
            export = await asyncio.create_subprocess_exec(*command, stdout=subprocess.DEVNULL)
            if await export.wait():
                raise RuntimeError("The export failed.")
            await researcher.send(f"GET /dashboard/{webexp.Study.load(study).key('dashboard')}")
            exports += 1
    return running.result(), exports


@contextmanager
def started(*command: object) -> Iterator[int]:
    with subprocess.Popen([*map(str, command)], stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout
            yield int(re.findall(r"127.0.0.1:(\d+)", server.stdout.readline())[0])
        finally:
            server.kill()  # so whatever is counted afterwards had been committed


def saturate(port: int, seconds: float) -> tuple[Tally, float]:
    began = time.monotonic()
    tally = asyncio.run(crowd(port, HURRIED, seconds, pace=0))
    return tally, len(tally.waits) / (time.monotonic() - began)


def serve_baseline(study: Path) -> None:
    import gzip
    import logging

    import flask
    import h5py
    import waitress

    app, database = flask.Flask(__name__), study / "baseline.sqlite"
    videos = h5py.File(next(study.glob("stimuli/test*.h5")))["videos"]
    kept_open = sqlite3.connect(database)  # or each request would also checkpoint the log
    kept_open.executescript("PRAGMA journal_mode = WAL; CREATE TABLE answers (body TEXT)")

    @app.get("/")
    def page() -> str:
        return '"texts": ""'

    @app.post("/api/<step>")
    def api(step: str) -> Any:
        if step == "video":
            return gzip.compress(videos[random.randrange(len(videos))].tobytes(), compresslevel=1)
        with closing(sqlite3.connect(database, timeout=30)) as db, db:
            db.execute("INSERT INTO answers VALUES (?)", [json.dumps(flask.request.get_json(force=True))])
        return {"token": "", "stage": "trial", "trial": {"position": 0}}

    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    server = waitress.create_server(app, host="127.0.0.1", port=0)
    print(f"127.0.0.1:{server.effective_port}", flush=True)
    server.run()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--people", type=int, default=500)
    parser.add_argument("--seconds", type=float, default=32, help="at a human pace")
    parser.add_argument("--staircase", action="store_true", help="the server chooses each video's speed")
    parser.add_argument("--baseline", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.baseline:
        return serve_baseline(options.baseline)

    # Not the system's temporary folder, which may be in memory, where a flush costs nothing.
    with tempfile.TemporaryDirectory(prefix=".load-", dir=".") as scratch:
        study = Path(scratch, "study")
        design: dict[str, Any] = {"staircase": "speed"} if options.staircase else {"viewers": 20}
        webexp.init_study(study, "agreement", people=2 * options.people + 1000, frames=[FRAMES], **design)
        with started(sys.executable, __file__, "--baseline", study) as port:
            _, baseline = saturate(port, 6)
        with started(*PATHTRACKER, "serve", study, "--port", 0) as port:
            hurried, rate = saturate(port, 6)
            paced, exports = asyncio.run(human_pace(study, port, options.people, options.seconds))
        stored = len(webexp.trial_table(study))

    lost, errors = len(hurried.waits) + len(paced.waits) - stored, hurried.errors + paced.errors
    median, p99, worst = 1000 * np.percentile(paced.waits, [50, 99, 100])
    print(f"{options.people} people, a trial every {TRIAL_SECONDS:.1f} s, {exports} exports and dashboards:")
    print(f"  {len(paced.waits):,} answers: median {median:.1f} ms, 99% {p99:.1f} ms, slowest {worst:.0f} ms")
    print(f"  A newcomer's six requests took at most {max(paced.arrivals):.1f} s in all")
    print(f"Saturation: {rate:.0f} trials a second, the pace of {rate * TRIAL_SECONDS:,.0f} people")
    print(f"  {rate / baseline:.2f} times the baseline's {baseline:.0f}")
    print(f"Errors: {errors}. Acknowledged answers missing after kill -9: {lost}.")
    sys.exit(1 if errors or lost else 0)


if __name__ == "__main__":
    main()
