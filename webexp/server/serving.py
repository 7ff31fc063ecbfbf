"""Running the app on waitress."""

import logging
import signal
import socket
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from typing import Any
from urllib.parse import urlsplit

from flask import Flask
from waitress import wasyncore
from waitress.server import BaseWSGIServer, create_server

from pathtracker.support.errors import UserError
from pathtracker.support.files import PathLike
from webexp.server.app import create_app
from webexp.server.crowds import listen
from webexp.server.protocol import Experiment
from webexp.study.database import snapshot
from webexp.study.folder import Study
from webexp.study.lock import is_locked
from webexp.study.messages import MAX_BYTES
from webexp.study.proofreading import refuse_wrong_texts, wrong_texts
from webexp.study.stimuli import Stimuli

CONNECTIONS = 4000  # a browser opens up to six while the page loads


@contextmanager
def open_app(study: Study) -> Iterator[Flask]:
    """The study as a WSGI app, with its preview."""
    with ExitStack() as stack:
        stimuli = stack.enter_context(closing(Stimuli(study)))
        with snapshot(study.stored_answers("people")) as db:
            if not is_locked(db):
                refuse_wrong_texts(study)
        for problem in wrong_texts(study):  # A restart must never shut out people who are under way.
            logging.getLogger(__name__).warning("Warning: %s", problem)
        people = Experiment(stimuli, "people")
        stack.callback(people.store.close)
        preview = Experiment(stimuli, "preview")
        stack.callback(preview.store.close)
        yield create_app(people, preview)


def serve(
    folder: PathLike, host: str = "127.0.0.1", port: int = 8000, ready: Callable[[str], None] | None = None
) -> None:
    """Serve a study until interrupted. `ready` is given the local address once it is listening."""
    study = Study.load(folder)
    # Waitress warns whenever a request waits for a thread. That is normal while answers share a flush.
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    prefix = urlsplit(study.config.recruitment.public_url).path.rstrip("/")
    sockets: dict[int, Any] = {}
    with ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():
            usual = signal.signal(signal.SIGTERM, signal.default_int_handler)
            stack.callback(signal.signal, signal.SIGTERM, usual or signal.SIG_DFL)
        app = stack.enter_context(open_app(study))
        # Browsers' connections too: where Python goes on, as in a notebook, they would wait on them.
        stack.callback(wasyncore.close_all, sockets)
        try:
            create_server(
                app,
                map=sockets,
                sockets=_bind(host, port),
                threads=0,  # `listen` has its own
                connection_limit=_allow_connections(CONNECTIONS),
                max_request_body_size=2 * MAX_BYTES,
                max_request_header_size=4 * MAX_BYTES,
                url_prefix=prefix.encode().decode("latin-1"),  # as WSGI spells a path
            )
        except (OSError, ValueError, OverflowError) as error:
            raise UserError(
                f"Cannot listen on {host}:{port}: {error}. Try another --host or --port."
            ) from None
        listener = next(each for each in sockets.values() if isinstance(each, BaseWSGIServer))
        with suppress(KeyboardInterrupt):
            if ready:
                ready(_local_address(host, listener))
            listen(sockets)


def _local_address(host: str, listener: Any) -> str:
    """One that a browser on this machine can open."""
    name = listener.effective_host if host == "*" else host.strip("[]")
    name = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(name, name)
    if ":" in name:
        name = f"[{name}]"
    return f"http://{name}:{listener.effective_port}/"


def _bind(host: str, port: int) -> list[socket.socket]:
    """A socket for each address that `host` stands for.

    Waitress's own ask to reuse the address, with which Windows lets a second server take a port in use.
    """
    name = None if host == "*" else host.strip("[]")
    found = socket.getaddrinfo(name, port, type=socket.SOCK_STREAM, flags=socket.AI_PASSIVE)
    addresses = dict.fromkeys((family, address) for family, *_, address in found)
    with ExitStack() as stack:
        bound = [stack.enter_context(socket.create_server(at, family=family)) for family, at in addresses]
        stack.pop_all()  # They stay open, unless one of them failed.
    return bound


def _allow_connections(wanted: int) -> int:
    """Raise the limit on open files, and return how many connections fit under it."""
    if sys.platform == "win32":
        return 500  # what its select() can watch
    import resource

    spare = 100
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    limit = wanted + spare if hard == resource.RLIM_INFINITY else min(wanted + spare, hard)
    if soft != resource.RLIM_INFINITY and soft < limit:
        resource.setrlimit(resource.RLIMIT_NOFILE, (limit, hard))
    return limit - spare
