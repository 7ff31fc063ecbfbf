"""The server recipe, behind real proxies that listen on loopback only."""

import configparser
import os
import shlex
import socket
import ssl
import subprocess
import time
from contextlib import ExitStack

import pytest

import webexp

# Certificates from Caddy's own authority, which is not installed anywhere, and no other port.
CADDY_OFFLINE = """{
    admin off
    default_bind 127.0.0.1
    local_certs
    skip_install_trust
    auto_https disable_redirects
"""
NGINX_AROUND = """
daemon off; master_process off; pid nginx.pid; events {{}}
http {{
    access_log proxy.log;
    client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
    server {{ listen 127.0.0.1:{port}; include "{recipe}/nginx.conf"; }}
}}
"""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def wait_until_listening(port, process, secure):
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    tls.check_hostname, tls.verify_mode = False, ssl.CERT_NONE
    while process.poll() is None:
        try:
            with socket.create_connection(("127.0.0.1", port)) as connection:
                return secure and tls.wrap_socket(connection).close()
        except OSError:
            time.sleep(0.1)
    pytest.fail("The proxy did not start")


@pytest.fixture
def start_proxy(program, tmp_path):
    home = tmp_path / "proxy"
    home.mkdir()

    def start(name, recipe, port):
        if name == "caddy":
            (home / "Caddyfile").write_text(
                (recipe / "Caddyfile").read_text().replace("{\n", CADDY_OFFLINE, 1)
            )
            command = [program("caddy"), "run", "--config", "Caddyfile"]
        else:
            (home / "nginx.conf").write_text(NGINX_AROUND.format(port=port, recipe=recipe))
            command = [program("nginx"), "-p", home, "-c", "nginx.conf", "-e", "proxy.log"]
        places = dict.fromkeys(["HOME", "XDG_DATA_HOME", "XDG_CONFIG_HOME"], str(home))
        log = stack.enter_context((home / "proxy.log").open("a"))
        process = stack.enter_context(
            subprocess.Popen(command, cwd=home, env=os.environ | places, stderr=log)
        )
        stack.callback(process.kill)
        wait_until_listening(port, process, secure=name == "caddy")
        return home / "proxy.log"

    with ExitStack() as stack:
        yield start


@pytest.mark.parametrize(("proxy", "prefix"), [("caddy", ""), ("caddy", "/lab/dots"), ("nginx", "/lab/dots")])
def test_a_session_behind_the_proxy(server, visit, start_proxy, sql, proxy, prefix):
    port = free_port()
    running = server({"recruitment.public_url": f"https://127.0.0.1:{port}{prefix}/"})
    log = start_proxy(proxy, webexp.write_recipe(running.folder, port=running.port), port)
    base = f"{'https' if proxy == 'caddy' else 'http'}://127.0.0.1:{port}{prefix}"

    tab = visit(f"{base}?id=P07", ignore_https_errors=True).start()  # as typed, without the last slash
    tab.await_question(0)
    running.kill()
    with tab.page.expect_response(lambda response: response.status == 502):
        tab.answer(0, 0)
    running.start()
    tab.finish([1, 2, 3])
    assert webexp.trial_table(running.folder)["response"].tolist() == [0, 1, 1, 1]
    assert sql(running.folder, "SELECT recruiter_id FROM participants") == [("P07",)]

    study = webexp.Study.load(running.folder)
    tab.page.goto(f"{base}/dashboard/{study.key('dashboard')}")
    assert tab.page.locator(".tiles b").first.inner_text() == "1 of 4"
    tab.page.goto(f"{base}/preview/{study.key('preview')}/")
    tab.sees("consent")
    assert all(url.startswith(base) for url in tab.requests)
    for mistyped in [f"{base}/a/b", *([f"{base}z/?id=P07"] if proxy == "caddy" and prefix else [])]:
        assert tab.page.goto(mistyped).status == 404
        assert tab.sees("wrong_address").evaluate("box => getComputedStyle(box).textAlign") == "center"
    assert not any(sign in log.read_text() for sign in ("remote_ip", "client:", "P07", "/api/"))


def test_the_units_are_valid_and_their_backup_command_works(cli, make_study, edit, open_site, program):
    folder = make_study(name="my study")
    assert "public_url" in cli("experiment", "hosting", folder).err
    edit(folder, {"recruitment.public_url": "https://example.org/"})
    assert "enable --now pathtracker-my-study.service" in cli("experiment", "hosting", folder).out
    units = sorted((folder / "hosting").glob("pathtracker-my-study*"))
    backup = configparser.ConfigParser()
    backup.read(units[0])
    open_site(folder).person("a").start().answer()
    subprocess.run(shlex.split(backup["Service"]["ExecStart"]), cwd="/", check=True, capture_output=True)
    assert len(list(folder.glob("private/backups/people-*.sqlite"))) == 1
    verified = subprocess.run([program("systemd-analyze"), "verify", *units], capture_output=True, text=True)
    assert len(units) == 3 and verified.returncode == 0 and "pathtracker-my-study" not in verified.stderr
