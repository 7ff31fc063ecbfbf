"""The Flask app: the page, its API and the dashboard. Every link is relative, so any path prefix works."""

import hmac
import sqlite3
from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar

from flask import Blueprint, Flask, Response, abort, current_app, jsonify, render_template, request
from isal import igzip
from pydantic import ValidationError
from werkzeug.exceptions import HTTPException

from pathtracker.support.errors import UserError
from pathtracker.support.toml import Section
from webexp.results.status import study_status
from webexp.server import admission, answering
from webexp.server.assets import read_assets
from webexp.server.page import Page
from webexp.server.protocol import Experiment, State
from webexp.study.messages import MAX_BYTES, Answer, Consent, Device, Entry, Refusal, Reply, Showing

Message = TypeVar("Message", bound=Section)

HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; base-uri 'none'",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "X-Robots-Tag": "noindex",
    "Cache-Control": "no-store",
}
# For what holds its own styles, as an SVG does.
SELF_CONTAINED = {"Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; img-src data:"}
MEDIA = {"js": "text/javascript", "css": "text/css"}


def create_app(experiment: Experiment, preview: Experiment | None = None) -> Flask:
    app = Flask("webexp", static_folder=None)
    app.config["MAX_CONTENT_LENGTH"] = MAX_BYTES
    page = Page(experiment)
    app.register_blueprint(_participant_routes(experiment, page))
    if preview:
        app.register_blueprint(
            _participant_routes(preview, Page(preview)), url_prefix=f"/preview/{preview.study.key('preview')}"
        )
    secret = experiment.study.key("dashboard")

    @app.get("/dashboard/<key>")
    def dashboard(key: str) -> str:
        if not hmac.compare_digest(key.encode(), secret.encode()):
            abort(404)
        try:
            status = study_status(experiment.study, experiment.audience)
        except UserError as error:
            abort(503, str(error))
        return render_template("dashboard.html", title=experiment.config.title, status=status)

    @app.errorhandler(404)
    def wrong_address(error: HTTPException) -> tuple[Response, int]:
        if request.method == "POST":  # from a script, and not from the address bar
            return _refuse(404, "http", str(error.description))
        return Response(page.wrong_address, mimetype="text/html", headers=SELF_CONTAINED), 404

    @app.after_request
    def protect(response: Response) -> Response:
        for name, value in HEADERS.items():
            response.headers.setdefault(name, value)
        return response

    app.register_error_handler(Refusal, lambda error: _refuse(error.status, error.reason, str(error)))
    app.register_error_handler(HTTPException, lambda error: _refuse(error.code, "http", error.description))
    app.register_error_handler(sqlite3.OperationalError, _storage_failed)
    return app


def _participant_routes(experiment: Experiment, page: Page) -> Blueprint:
    routes = Blueprint(experiment.audience, __name__)
    run = experiment.store.run
    assets = read_assets()
    target_paths = cache(experiment.stimuli.target_paths)  # Everyone practises on the same few videos.

    def step(work: Callable[..., Any], *message: Section) -> Any:
        token = request.headers.get("X-Token", "")
        return run(lambda db: work(experiment, db, token, *message))

    def video(found: answering.Place | None) -> Response:
        if found is None:
            return Response(status=204)
        response = Response(pixels := experiment.stimuli.pixels(*found), mimetype="application/octet-stream")
        if "gzip" in request.headers.get("Accept-Encoding", ""):
            response.set_data(igzip.compress(pixels, compresslevel=1, mtime=0))
            response.headers["Content-Encoding"] = "gzip"
        return response

    def answer() -> State:
        state, practice_video = step(answering.answer, _read(Answer))
        if practice_video and experiment.config.practice.show_path:
            state["practice_paths"] = target_paths(*practice_video)
        return state

    @routes.get("/")
    def study() -> str:
        return page.html

    @routes.get("/static/<name>")
    def asset(name: str) -> Response:
        if name not in assets:
            abort(404)
        return Response(assets[name], mimetype=MEDIA[name.rpartition(".")[2]])

    @routes.get("/pictures/<name>")
    def picture(name: str) -> Response:
        if name not in page.pictures:
            abort(404)
        content, media = page.pictures[name]
        return Response(content, mimetype=media, headers=SELF_CONTAINED)

    @routes.post("/api/enter")
    def enter() -> Response:
        entry = _read(Entry)
        return jsonify(run(lambda db: admission.enter(experiment, db, entry)))

    for name, view in {
        "state": lambda: step(Experiment.state),
        "consent": lambda: step(admission.consent, _read(Consent)),
        "touch_only": lambda: step(admission.touch_only),
        "retry": lambda: step(admission.retry),
        "device": lambda: step(admission.device, _read(Device)),
        "example": lambda: video(step(answering.example)),
        "video": lambda: video(step(answering.show, _read(Showing))),
        "answer": answer,
        "reply": lambda: step(answering.reply, _read(Reply)),
    }.items():
        routes.add_url_rule(f"/api/{name}", name, view, methods=["POST"])
    return routes


def _read(kind: type[Message]) -> Message:
    try:
        return kind.model_validate_json(request.get_data())
    except ValidationError as error:
        problem = error.errors()[0]
        where = ".".join(map(str, problem["loc"])) or "body"
        raise Refusal(400, "malformed", f"{where}: {problem['msg']}. Try reloading the page.") from None


def _refuse(status: int, reason: str, message: str) -> tuple[Response, int]:
    return jsonify(reason=reason, message=message), status


def _storage_failed(error: sqlite3.OperationalError) -> tuple[Response, int]:
    """A full or failing disk. The browser keeps the answer and tries again."""
    current_app.logger.error("Nothing was stored: %s", error)
    return _refuse(503, "storage", "The server cannot store answers at the moment.")
