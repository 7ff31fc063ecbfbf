"""`serve` in this process: where it listens, and how it stops."""

import http.client
import select
import signal
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from types import SimpleNamespace
from urllib.parse import quote, urlsplit

import pytest

import webexp
from webexp.server import answering, crowds, serving


def interrupt(number=signal.SIGINT):
    signal.pthread_kill(threading.main_thread().ident, number)


def while_serving(folder, visit, host="127.0.0.1", port=0):
    """What `visit` returns when given the announced address. It must stop the server."""
    visits = []

    def visit_or_stop(address):
        try:
            return visit(urlsplit(address))
        except Exception:
            interrupt()
            raise

    usual = signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job ignores Ctrl-C.
    try:
        with ThreadPoolExecutor(1) as pool:
            webexp.serve(folder, host, port, lambda at: visits.append(pool.submit(visit_or_stop, at)))
    finally:
        signal.signal(signal.SIGINT, usual)
    return visits[0].result()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_stopping_finishes_an_answer_and_leaves_nothing_behind(site, sql, monkeypatch, number):
    person, stopping = site.person("a").start(), threading.Event()
    unsent, answer, shutdown = person.watch(), answering.answer, crowds.Lanes.shutdown
    handler = signal.getsignal(signal.SIGTERM)

    def answer_while_stopping(*arguments):
        interrupt(number)
        assert stopping.wait(30)
        return answer(*arguments)

    def visit(address):
        link = stack.enter_context(closing(http.client.HTTPConnection(address.netloc, timeout=5)))

        def send(path, body, token):
            link.request("POST", path, body, {"X-Token": token})
            return (response := link.getresponse()).status, response.read()

        site.send = send
        return person.post("answer", **unsent).status, link

    monkeypatch.setattr(answering, "answer", answer_while_stopping)
    monkeypatch.setattr(crowds.Lanes, "shutdown", lambda lanes: (stopping.set(), shutdown(lanes)))
    with ExitStack() as stack:
        status, link = while_serving(site.folder, visit)
        # In a notebook the process lives on, and a browser would wait on a connection that nobody serves.
        assert link.sock.recv(1) == b""
    assert status == 200 and sql(site.folder, "SELECT count(*) FROM answers") == [(1,)]
    assert signal.getsignal(signal.SIGTERM) == handler


def test_pipelined_requests_at_each_address_under_a_prefix_and_without_poll(make_study, monkeypatch):
    folder = make_study({"recruitment.public_url": "https://example.org/lab/übung/"})
    with socket.create_server(("127.0.0.1", 0)) as one, socket.create_server(("127.0.0.1", 0)) as other:
        addresses = [one.getsockname(), other.getsockname()]
    found = [(socket.AF_INET, socket.SOCK_STREAM, 0, "", address) for address in addresses]
    look_up = socket.getaddrinfo
    monkeypatch.setattr(
        socket, "getaddrinfo", lambda host, *more, **how: look_up(host, *more, **how) if host else found
    )
    monkeypatch.delattr(select, "poll")  # as on Windows
    # They change lanes at each step.
    steps = [("GET", "/", ""), ("POST", "/api/answer", ""), ("GET", "/none", "Connection: close\r\n")]
    requests = "".join(
        f"{verb} {quote('/lab/übung')}{path} HTTP/1.1\r\nHost: a\r\n{more}\r\n" for verb, path, more in steps
    )

    def visit(announced):
        assert (announced.hostname, announced.port) == addresses[0]
        statuses = []
        for address in addresses:
            with socket.create_connection(address, timeout=30) as link, link.makefile("rb") as replies:
                link.sendall(requests.encode())
                statuses.append([int(reply[:3]) for reply in replies.read().split(b"HTTP/1.1 ")[1:]])
        interrupt()
        return statuses

    assert while_serving(folder, visit, "*") == [[200, 400, 404]] * 2


@pytest.mark.parametrize(
    ("host", "name"),
    [("*", "127.0.0.1"), ("0.0.0.0", "127.0.0.1"), ("::", "[::1]"), ("[::1]", "[::1]"), ("lab-pc", "lab-pc")],
)
def test_the_announced_address_is_one_that_a_browser_opens(host, name):
    listener = SimpleNamespace(effective_host="0.0.0.0", effective_port=8000)
    assert serving._local_address(host, listener) == f"http://{name}:8000/"
