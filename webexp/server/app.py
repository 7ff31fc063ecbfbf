"""The Flask app: the page, its API and the dashboard. Every link is relative, so any path prefix works."""

import hmac
import sqlite3
from collections.abc import Callable
from importlib.resources import files
from typing import Any, TypeVar

from flask import Blueprint, Flask, Response, abort, current_app, jsonify, render_template, request
from isal import igzip
from markdown_it import MarkdownIt
from pydantic import ValidationError
from werkzeug.exceptions import HTTPException

from pathtracker.support.toml import Section
from webexp.results.status import study_status
from webexp.server.protocol import Experiment
from webexp.study import recruiters, schedule
from webexp.study.messages import MAX_BYTES, Answer, Consent, Device, Entry, Refusal, Showing

Message = TypeVar("Message", bound=Section)

HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; base-uri 'none'",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "X-Robots-Tag": "noindex",
    "Cache-Control": "no-store",
}
MEDIA = {"js": "text/javascript", "css": "text/css"}


def create_app(experiment: Experiment, preview: Experiment | None = None) -> Flask:
    app = Flask("webexp", static_folder=None)
    app.config["MAX_CONTENT_LENGTH"] = MAX_BYTES
    app.register_blueprint(_participant_routes(experiment))
    if preview:
        app.register_blueprint(
            _participant_routes(preview), url_prefix=f"/preview/{preview.study.key('preview')}"
        )
    secret = experiment.study.key("dashboard")

    @app.get("/dashboard/<key>")
    def dashboard(key: str) -> str:
        if not hmac.compare_digest(key.encode(), secret.encode()):
            abort(404)
        status = study_status(experiment.study, experiment.audience)
        return render_template("dashboard.html", title=experiment.config.title, status=status)

    @app.after_request
    def protect(response: Response) -> Response:
        response.headers.extend(HEADERS)
        return response

    app.register_error_handler(Refusal, lambda error: _refuse(error.status, error.reason, str(error)))
    app.register_error_handler(HTTPException, lambda error: _refuse(error.code, "http", error.description))
    app.register_error_handler(sqlite3.OperationalError, _storage_failed)
    return app


def _participant_routes(experiment: Experiment) -> Blueprint:
    routes = Blueprint(experiment.audience, __name__)
    run = experiment.store.run
    settings = _page_settings(experiment)
    markdown = MarkdownIt("commonmark", {"html": False}).enable("table")
    texts = {name: markdown.render(text) for name, text in experiment.study.texts.items()}
    assets = {path.name: path.read_bytes() for path in files("webexp").joinpath("static").iterdir()}

    def step(work: Callable[..., Any], *message: Section) -> Any:
        token = request.headers.get("X-Token", "")
        return run(lambda db: work(db, token, *message))

    def video(found: tuple[str, int] | None) -> Response:
        if found is None:
            return Response(status=204)
        response = Response(pixels := experiment.stimuli.pixels(*found), mimetype="application/octet-stream")
        if "gzip" in request.headers.get("Accept-Encoding", ""):
            response.set_data(igzip.compress(pixels, compresslevel=1, mtime=0))
            response.headers["Content-Encoding"] = "gzip"
        return response

    @routes.get("/")
    def page() -> str:
        modules = [name for name in assets if name.endswith(".js")]
        return render_template("study.html", settings=settings, texts=texts, modules=modules)

    @routes.get("/static/<name>")
    def asset(name: str) -> Response:
        if name not in assets:
            abort(404)
        return Response(assets[name], mimetype=MEDIA[name.rpartition(".")[2]])

    @routes.post("/api/enter")
    def enter() -> Response:
        entry = _read(Entry)
        return jsonify(run(lambda db: experiment.enter(db, entry)))

    for name, view in {
        "state": lambda: step(experiment.state),
        "consent": lambda: step(experiment.consent, _read(Consent)),
        "device": lambda: step(experiment.device, _read(Device)),
        "example": lambda: video(step(experiment.example)),
        "video": lambda: video(step(experiment.show, _read(Showing))),
        "answer": lambda: step(experiment.answer, _read(Answer)),
    }.items():
        routes.add_url_rule(f"/api/{name}", name, view, methods=["POST"])
    return routes


def _page_settings(experiment: Experiment) -> dict[str, Any]:
    config = experiment.config
    return config.playback.model_dump() | {
        "title": config.title,
        "preview": experiment.audience == "preview",
        "id_parameters": recruiters.id_parameters(config.recruitment),
        "anonymous": config.recruitment.platform == "lab" or experiment.audience == "preview",
        "recruiter": recruiters.NAMES.get(config.recruitment.platform),
        "practice_trials": config.practice.trials,
        "test_trials": experiment.schedule.test_length,
        "several_targets": any(dataset.targets > 1 for dataset in experiment.stimuli.datasets.values()),
        "feedback_ms": schedule.FEEDBACK_MS,
        "min_window": schedule.MIN_WINDOW,
        "min_refresh_hz": schedule.min_refresh_hz(config),
    }


def _read(kind: type[Message]) -> Message:
    try:
        return kind.model_validate_json(request.get_data())
    except ValidationError as error:
        problem = error.errors()[0]
        where = ".".join(map(str, problem["loc"])) or "body"
        raise Refusal(400, "malformed", f"{where}: {problem['msg']}.") from None


def _refuse(status: int, reason: str, message: str) -> tuple[Response, int]:
    return jsonify(reason=reason, message=message), status


def _storage_failed(error: sqlite3.OperationalError) -> tuple[Response, int]:
    """A full or failing disk. The browser keeps the answer and tries again."""
    current_app.logger.error("Nothing was stored: %s", error)
    return _refuse(503, "storage", "The server cannot store answers at the moment.")
