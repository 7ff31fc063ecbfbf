"""Video-language models, against a mock endpoint on loopback."""

import base64
import io
import json
import re
import shlex
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import baselines
from baselines.observers import VideoLanguageModel
from baselines.observers.vlm.replies import Reply
from pathtracker import UserError, open_dataset
from pathtracker.exchange.prompt import PROMPT
from pathtracker.stimuli.render import video_id

KEY = "made-up-key-0123456789"
PAGE = Path(__file__).parents[3] / "docs" / "vlm.md"


def says(text, ending="stop", **message):
    choice = {
        "index": 0,
        "finish_reason": ending,
        "message": {"role": "assistant", "content": text, **message},
    }
    return 200, {"id": "1", "object": "chat.completion", "model": "m-v2", "choices": [choice]}


def fails(status, message="no", code=None):
    return status, {"error": {"message": message, "code": code}}


def frames_in(request):
    urls = [part["image_url"]["url"] for part in request["messages"][0]["content"][:-1]]
    return np.array([Image.open(io.BytesIO(base64.b64decode(url.split(",")[1]))) for url in urls])


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server = self.server
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        server.requests.append(request | {"key": self.headers["Authorization"], "path": self.path})
        step = server.script.pop(0) if server.script else server.usually(request)
        if step == "hang":
            server.over.wait()
        if step in ("hang", "hang up"):
            return
        status, body = step
        self.send_response(status)
        self.send_header("Content-Type", "text/html" if body == "<html>" else "application/json")
        self.send_header("Retry-After-Ms", "1")
        self.end_headers()
        self.wfile.write((body if isinstance(body, str) else json.dumps(body)).encode())

    def log_message(self, *arguments):
        pass


@pytest.fixture
def mock(workplace, monkeypatch):
    """It follows its `script`, and then replies as it `usually` does."""
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr("baselines.observers.vlm.observer.user_cache_path", lambda name: workplace / "cache")
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.requests, server.script, server.over = [], [], threading.Event()
    server.usually, server.url = lambda request: says("Yes."), f"http://127.0.0.1:{server.server_port}/v1"
    threading.Thread(target=server.serve_forever, args=(0.01,)).start()
    yield server
    server.over.set()
    server.shutdown()
    server.server_close()


@pytest.fixture
def ask(cli, mock, small_data):
    def run(*settings, model="m"):
        options = [word for setting in settings for word in ("--vlm", setting)]
        result = cli("evaluate", f"vlm:{model}", small_data, "--endpoint", mock.url, "--overwrite", *options)
        stored = [path.read_text("utf-8") for path in Path().rglob("*") if path.is_file()]
        assert not any(KEY in text for text in [result.out, result.err, *stored])
        return result

    return run


def test_each_video_is_sent_whole_and_gets_its_own_reply(ask, mock, small_data):
    dataset = open_dataset(small_data)
    labels = dict(zip(dataset.ids, dataset.labels, strict=True))
    mock.usually = lambda request: says(["no", "yes"][labels[video_id(frames_in(request)[:, 3::8, 7::8])]])
    assert f"20 requests to {mock.url}, with 200 images" in ask("temperature=0").out
    request = mock.requests[0]
    assert (request["key"], request["path"]) == (f"Bearer {KEY}", "/v1/chat/completions")
    assert (request["model"], request["temperature"], len(mock.requests)) == ("m", 0, 20)
    assert request["messages"][0]["content"][-1] == {"type": "text", "text": PROMPT}
    table = pd.read_csv("m.csv")
    assert table["correct"].tolist() == [1] * 20
    assert table.loc[0, ["served_model", "frames_sent", "frame_numbers"]].tolist() == ["m-v2", 10, "all"]
    assert table.loc[0, "prompt"].split() == PROMPT.split()


def test_fewer_frames_keep_the_first_and_the_last(ask, mock, small_data):
    ask("frames=4", "scale=1")
    sent = {frames_in(request).tobytes() for request in mock.requests}
    assert sent == {video[[0, 3, 6, 9]].tobytes() for video in open_dataset(small_data).read()}
    assert set(pd.read_csv("m.csv")["frame_numbers"]) == {"0 3 6 9"}


def test_the_cost_is_said_before_any_request(mock, small_data):
    said = []
    model = VideoLanguageModel("m", mock.url)
    baselines.evaluate(model, small_data, say=lambda line: said.append(len(mock.requests)))
    assert said == [0]


def test_only_what_can_change_a_reply_is_paid_for_again(ask, mock):
    ask("frames=2")
    assert "0 requests" in ask("frames=2", "parallel=1", "timeout=9").out.split(" to ")[0].split(": ")
    assert len(mock.requests) == 20
    for other in ("scale=2", "seed=1", "detail=low", 'extra_body={"top_k": 1}'):
        ask("frames=2", other)
    ask("frames=3")
    ask("frames=2", model="n:7b")
    assert len(mock.requests) == 20 * 7 and mock.requests[80]["top_k"] == 1


def test_rate_limits_and_server_errors_are_tried_again(ask, mock):
    mock.script = [fails(429), fails(429), fails(503)]
    assert ask().code == 0
    assert len(mock.requests) == 23 and pd.read_csv("m.csv")["response"].count() == 20


@pytest.mark.parametrize(
    ("failure", "message"),
    [
        (fails(429), "error 429.*parallel"),
        (fails(500, f"Broke on {KEY}"), r"error 500: Broke on \[key\]"),
        (fails(401, f"Wrong key {KEY[:12]}***"), "refused the key in OPENAI_API_KEY. Replies"),
        (fails(400, "At most 8 images"), "At most 8 images. If 10 images are too many"),
        (fails(404), "model's name"),
        ("hang", "did not reply within 2 s"),
        ("hang up", "Could not reach"),
        ((200, "<html>"), "other than a chat completion"),
        ((200, '{"choi'), "other than a chat completion"),
        ((200, {"error": "Overloaded"}), "Overloaded"),
        (says("", "error"), "other than a chat completion"),
    ],
)
def test_a_failure_is_neither_scored_nor_stored_and_nothing_is_paid_twice(ask, mock, failure, message):
    mock.script = [says("no")] * 3 + [failure]
    result = ask("retries=0", "parallel=1", "timeout=2" if failure == "hang" else "timeout=60")
    assert result.code == 1 and re.search(message, result.err), result.err
    assert len(mock.requests) == 4 and not Path("m.csv").exists()
    assert "17 requests" in ask().out and len(mock.requests) == 21
    assert pd.read_csv("m.csv")["response"].value_counts().to_dict() == {1: 17, 0: 3}


def test_replies_under_way_at_an_interrupt_are_kept(mock, small_data):
    def interrupt(share):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        baselines.evaluate(VideoLanguageModel("m", mock.url), small_data, advance=interrupt)
    baselines.evaluate(VideoLanguageModel("m", mock.url), small_data)
    assert len(mock.requests) == 20


def test_a_refusal_is_no_answer_and_is_not_asked_again(ask, mock):
    mock.script = [
        says(None, refusal="No."),
        says(None, "content_filter"),
        fails(400, "Filtered", "content_filter"),
        says(f"=I cannot tell, {KEY}"),
        says("No", "length"),
    ]
    assert "left 5 videos unanswered" in ask().out and "left 5 videos unanswered" in ask().out
    assert len(mock.requests) == 20 and "'=I cannot tell, [key]" in set(pd.read_csv("m.csv")["reply"])


def test_replies_are_read_strictly():
    for text, expected in {
        "yes": 1,
        " No.\n": 0,
        "**YES**": 1,
        '"no"': 0,
        "<think>no?</think>\nYes": 1,
    }.items():
        assert Reply(text, "stop", "m").answer() == expected
    for text in ("", "Yes, it is", "yes or no", "Not sure", "no?", "yesterday", "1", "<think>yes", "yes\nno"):
        assert np.isnan(Reply(text, "stop", "m").answer())


def test_mistakes_are_named_before_any_request(ask, cli, mock, small_data):
    for setting, message in {
        "frame=4": "Did you mean frames",
        "frames=1": "greater than or equal to 2",
        "frames": "NAME=VALUE",
        f"api_key={KEY}": "environment variable",
        f"key_variable={KEY}": "environment variable",
        "extra_body={": "JSON",
    }.items():
        assert message in ask(setting).err
    assert "needs its endpoint" in cli("evaluate", "vlm:m", small_data).err
    assert "vlm:MODEL" in cli("evaluate", "sort", small_data, "--endpoint", mock.url).err
    for url in (f"{mock.url}?key={KEY}", mock.url.replace("//", f"//me:{KEY}@"), mock.url[7:]):
        with pytest.raises(UserError, match="endpoint") as refusal:
            VideoLanguageModel("m", url)
        assert KEY not in str(refusal.value)
    assert not mock.requests


def test_the_page_gives_the_prompt_and_its_commands_run(cli, mock, small_data):
    text = PAGE.read_text("utf-8").replace("http://localhost:8000/v1", mock.url)
    assert PROMPT in text
    for line in re.findall(r"^pathtracker (.*)", text.replace("--videos 20", "--videos 2"), re.MULTILINE):
        result = cli(*[small_data if word == "DATA" else word for word in shlex.split(line)])
        assert result.code == 0, result.err
    assert len(mock.requests) == 9 * 2 + 20
