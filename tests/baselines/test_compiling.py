"""Where compiled code is kept. Each test runs a small package of its own in new processes."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

import baselines

ROOT = Path(baselines.__file__).parent
CALLER = """
from baselines.callee import inner
from baselines.compiling import compiled

@compiled
def outer():
    return inner()
"""
CALLEE = """
from baselines.compiling import compiled
from baselines.constants import VALUE

@compiled
def inner():
    return VALUE
"""
SCRIPT = """
import numba
settings = dict(vars(numba.config))
from baselines.caller import outer
print(outer(), "loaded" if outer.stats.cache_hits else "compiled")
assert settings == vars(numba.config)
"""

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="XDG_CACHE_HOME is for Linux")


@pytest.fixture
def package(tmp_path):
    folder = tmp_path / "site" / "baselines"
    folder.mkdir(parents=True)
    sources = {"__init__": "", "caller": CALLER, "callee": CALLEE, "constants": "VALUE = 1"}
    for name, source in (sources | {"compiling": (ROOT / "compiling.py").read_text()}).items():
        (folder / f"{name}.py").write_text(source)
    return folder


def run(package, before="", **variables):
    environment = {name: value for name, value in os.environ.items() if "CACHE" not in name} | variables
    command = [sys.executable, "-B", "-W", "error", "-c", before + SCRIPT]
    return subprocess.check_output(command, cwd=package.parent, env=environment, text=True).strip()


def test_the_cache_is_outside_the_package_and_follows_changes_in_other_files(package, tmp_path):
    installed = set(package.parent.rglob("*"))
    assert run(package, XDG_CACHE_HOME=tmp_path / "cache") == "1 compiled"
    assert run(package, XDG_CACHE_HOME=tmp_path / "cache") == "1 loaded"
    (package / "constants.py").write_text("VALUE = 2")
    assert run(package, XDG_CACHE_HOME=tmp_path / "cache") == "2 compiled"
    (package / "callee.py").write_text(CALLEE.replace("return VALUE", "return -VALUE"))
    assert run(package, XDG_CACHE_HOME=tmp_path / "cache") == "-2 compiled"
    assert set(package.parent.rglob("*")) == installed
    assert list((tmp_path / "cache" / "pathtracker").rglob("*.nbc"))


def test_numbas_own_variable_chooses_the_folder_and_a_damaged_file_is_passed_over(package, tmp_path):
    variables = {"XDG_CACHE_HOME": tmp_path / "cache", "NUMBA_CACHE_DIR": tmp_path / "chosen"}
    run(package, **variables)
    stored = list((tmp_path / "chosen").rglob("*.nbc"))
    assert stored and not (tmp_path / "cache").exists()
    for path in stored:
        path.write_bytes(path.read_bytes()[:100])
    assert run(package, **variables) == "1 compiled"


def test_it_works_where_no_folder_can_be_made(package, tmp_path):
    # Permissions do not stop root, but nobody can make a folder where a file is.
    (package / "__pycache__").touch()
    (tmp_path / "home").touch()
    (tmp_path / "temporary").mkdir()
    assert run(package, HOME=tmp_path / "home", TMPDIR=tmp_path / "temporary") == "1 compiled"
    assert not list((tmp_path / "temporary").iterdir())


def test_it_works_where_files_can_be_made_but_not_filled(package, tmp_path):
    full_disk = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))"
    assert run(package, full_disk, XDG_CACHE_HOME=tmp_path / "cache") == "1 compiled"


def test_nothing_compiles_in_another_way():
    using_numba = [path.name for path in ROOT.rglob("*.py") if "njit" in path.read_text("utf-8")]
    assert using_numba == ["compiling.py"]
