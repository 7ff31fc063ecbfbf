import gc
import os
import shutil
import signal
from pathlib import Path
from types import SimpleNamespace

import pytest

# A background job ignores Ctrl-C, and so would every command that the tests start and interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)
# Each full collection walks through all of torch, pandas and matplotlib, which are loaded for good.
gc.set_threshold(50_000, 20, 20)


@pytest.fixture(scope="session")
def reference_data():
    """The folder of other people's data with known answers."""
    folder = os.environ.get("PATHTRACKER_REFERENCE_DATA")
    if not folder:
        pytest.skip("PATHTRACKER_REFERENCE_DATA is not set; the reference data cannot be redistributed")
    return Path(folder)


@pytest.fixture
def cli(capsys):
    """Run the command in this process: cli("info", path) gives .code, .out and .err."""
    from pathtracker.cli import main

    def run(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        return SimpleNamespace(code=stop.value.code or 0, out=out, err=err)

    return run


@pytest.fixture(scope="session")
def program():
    """The path of a program that a test needs. Without it the test is skipped, except in CI."""

    def find(*names):
        path = os.pathsep.join([os.environ["PATH"], "/usr/sbin"])
        found = [place for name in names if (place := shutil.which(name, path=path))]
        if not found:
            (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{names[0]} is not on PATH")
        return found[0]

    return find


@pytest.fixture(scope="module")
def browser(program):
    """Chromium, for pages that are files."""
    from playwright.sync_api import sync_playwright

    path = program("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=["--disable-background-networking"])
