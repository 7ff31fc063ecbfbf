"""The real server process, and the store under many threads."""

import http.client
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from importlib import metadata

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from waitress import create_server, wasyncore

import webexp
from webexp.server import crowds
from webexp.study.database import Store, snapshot


def test_serving_imports_no_torch_and_stops_cleanly(make_study, serve, tmp_path):
    with (tmp_path / "log").open("w") as log:
        server = serve(make_study(), "-X", "importtime", stderr=log)
    assert server.person("a").start().finish().state["stage"] == "finished"
    server.process.terminate()
    assert server.process.wait() == 0 and "experiment export" in server.process.stdout.read()
    imported = {line.split("|")[-1].strip() for line in (tmp_path / "log").read_text().splitlines()}
    assert "flask" in imported and not imported & {"torch", "numba", "pandas"}


def test_a_video_larger_than_the_sockets_buffer_arrives_whole(make_study, serve):
    server = serve(make_study(frames=[512], distractors=[1]))
    assert server.person("a").start().answer().seen[0].pixels.shape == (512, 32, 32, 3)


def needed_by(requirements):
    """The distributions that pip installs for these."""
    found, waiting = set(), [Requirement(line) for line in requirements]
    while waiting:
        needed = waiting.pop()
        name = canonicalize_name(needed.name)
        if name not in found and (not needed.marker or needed.marker.evaluate({"extra": ""})):
            found.add(name)
            waiting += map(Requirement, metadata.requires(name) or ())
    return found


def test_the_package_list_that_hosting_writes_is_enough(make_study, open_site, edit):
    site = open_site(make_study(viewers=1))
    site.person("a").start().answer()
    site.person("b").start().answer()
    edit(site.folder, {"recruitment.public_url": "https://example.org/"})
    lines = (webexp.write_recipe(site.folder) / "requirements.txt").read_text().splitlines()[1:]
    installed = needed_by(lines) | {"pathtracker"}
    assert "flask>=3.1" in lines and not installed & {"torch", "scipy", "numba", "matplotlib"}
    absent = [
        module
        for module, owners in metadata.packages_distributions().items()
        if not installed & set(map(canonicalize_name, owners)) and module not in sys.stdlib_module_names
    ]
    script = f"""
import sys
sys.modules.update(dict.fromkeys({absent!r}))
import webexp
from pathtracker.cli import build_app
from webexp.server.serving import open_app
folder = {str(site.folder)!r}
steps = ["check", "status", "export", "backup", "erase a", "hosting --overwrite", "add-videos --people 1"]
for step, *more in map(str.split, steps):
    assert not build_app(["experiment"])(["experiment", step, folder, *more], standalone_mode=False)
with open_app(webexp.Study.load(folder)):
    pass
"""
    assert "torch" in absent and subprocess.run([sys.executable, "-c", script]).returncode == 0


def test_a_taken_port_gets_a_message(make_study, serve, cli):
    server = serve(make_study())
    assert "Cannot listen" in cli("experiment", "serve", server.folder, "--port", server.port).err


def test_kill_9_among_busy_participants_loses_and_doubles_nothing(make_study, serve):
    server = serve(make_study(people=12, trials=20, viewers=1))
    send, acknowledged, halfway, restarted = server.send, [], threading.Event(), threading.Event()

    def send_until_heard(path, *request):
        try:
            reply = send(path, *request)
        except (OSError, http.client.HTTPException):
            assert restarted.wait(120)
            reply = send(path, *request)
        if path.endswith("answer"):
            acknowledged.append(reply)
        if len(acknowledged) >= 100:
            halfway.set()
        return reply

    server.send = send_until_heard
    with ThreadPoolExecutor(14) as pool:
        people = pool.map(lambda name: server.person(name).start().finish(), "abcdefghijklmn")
        assert halfway.wait(120)
        server.kill()
        try:
            heard = len(acknowledged)
            assert len(webexp.trial_table(server.folder)) >= heard
            server.start()
        finally:
            restarted.set()
        finished = [person for person in people if person.state["stage"] == "finished"]
    table = webexp.trial_table(server.folder)
    assert len(finished) == 12  # the quota holds in a rush
    for person in finished:
        own = table[table["observer"] == person.state["observer"]]
        assert own["stimulus"].tolist() == [video.id for video in person.seen] and own["correct"].all()
    assert table.query("phase == 'test'")["stimulus"].is_unique and not table["flag_seen_twice"].any()


def test_hundreds_of_connections_stay_open_at_once(make_study, serve):
    server = serve(make_study())
    with ExitStack() as stack:
        for _ in range(200):  # twice waitress's default limit
            connection = stack.enter_context(
                closing(http.client.HTTPConnection("127.0.0.1", server.port, timeout=60))
            )
            connection.request("GET", "/static/study.js")
            assert connection.getresponse().status == 200
        garbled = stack.enter_context(socket.create_connection(("127.0.0.1", server.port), timeout=60))
        garbled.sendall(b"not http\r\n\r\n")
        assert b" 400 " in garbled.recv(100)


def test_an_answer_passes_newcomers_who_hold_every_other_worker():
    waiting, released, sockets = threading.Semaphore(0), threading.Event(), {}

    def app(environ, start_response):
        if environ["PATH_INFO"] == "/":
            waiting.release()
            released.wait(60)
        start_response("200 OK", [("Content-Length", "0")])
        return []

    def ask(path):
        with closing(http.client.HTTPConnection("127.0.0.1", int(server.effective_port), timeout=30)) as link:
            link.request("GET", path)
            return link.getresponse().status

    server = create_server(app, map=sockets, host="127.0.0.1", port=0, threads=0)
    with ThreadPoolExecutor(21) as pool:
        pool.submit(crowds.listen, sockets)
        try:
            newcomers = [pool.submit(ask, "/") for _ in range(20)]
            assert all(waiting.acquire(timeout=30) for _ in range(crowds.OTHER_THREADS))
            assert ask("/preview/key/api/answer") == 200 and not any(each.done() for each in newcomers)
            released.set()
            assert [each.result() for each in newcomers] == [200] * 20
        finally:
            released.set()
            server.trigger.pull_trigger(lambda: wasyncore.close_all(sockets))


def test_one_failure_in_a_shared_flush_undoes_only_itself(tmp_path):
    def write(db, number):
        db.execute("INSERT INTO meta VALUES (?, '')", [number])
        if number % 3 == 0:
            raise KeyError(number)

    def submit(number):
        if number % 3:
            store.run(lambda db: write(db, number))
        else:
            with pytest.raises(KeyError):
                store.run(lambda db: write(db, number))
        with snapshot(tmp_path / "db") as db:  # another connection sees it as soon as `run` returns
            return db.execute("SELECT count(*) FROM meta WHERE key = ?", [number]).fetchone()[0]

    with closing(Store(tmp_path / "db")) as store, ThreadPoolExecutor(16) as pool:
        assert list(pool.map(submit, range(150))) == [0, 1, 1] * 50


def test_peoples_answers_are_flushed_at_every_commit(site):
    assert site.people.store.run(lambda db: db.execute("PRAGMA synchronous").fetchone()[0]) == 2  # FULL
