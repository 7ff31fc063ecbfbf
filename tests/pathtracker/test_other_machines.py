"""What differs on a cluster's file system, on Windows and on an Intel Mac, with stand-ins for each."""

import configparser
import os
import subprocess
import sys
from pathlib import Path

import h5py
import pytest
from packaging.requirements import Requirement

from pathtracker import Settings, write_dataset
from pathtracker.cli import common

NO_LOCKS = """
#include <errno.h>
extern "C" int flock(int file, int operation) { errno = %d; return -1; }
"""
WITHOUT_TORCH = "import sys; sys.modules['torch'] = None; from pathtracker.cli import main; main()"


def run(line, folder, start=("-m", "pathtracker"), **environment):
    command = [sys.executable, *start, *line.split()]
    return subprocess.run(command, cwd=folder, env=os.environ | environment, capture_output=True, text=True)


@pytest.mark.skipif(sys.platform != "linux", reason="preloads a library")
@pytest.mark.parametrize("error", [37, 524])
def test_datasets_are_written_and_read_where_files_cannot_be_locked(tmp_path, program, error):
    (tmp_path / "nfs.cpp").write_text(NO_LOCKS % error)
    subprocess.run([program("g++"), "-shared", "-fPIC", "-o", "nfs.so", "nfs.cpp"], cwd=tmp_path, check=True)
    for line in ("generate --frames 8 --train 0 --val 0 --test 4 --out d", "info d --verify"):
        result = run(line, tmp_path, LD_PRELOAD=str(tmp_path / "nfs.so"))
        assert result.returncode == 0, result.stderr
    assert "Every video matches its id" in result.stdout
    assert sorted(path.name for path in (tmp_path / "d").iterdir()) == ["preview.gif", "test.h5"]


def test_a_file_that_another_program_is_writing_is_not_called_damaged(tmp_path):
    with h5py.File(write_dataset(tmp_path / "d.h5", Settings(1, 8), 2), "r+"):
        assert "open for writing in another program" in run("info d.h5", tmp_path).stderr


def test_the_next_command_is_quoted_for_windows_there(monkeypatch):
    words = ("evaluate", r"runs\first", r"C:\My Data\a&b", "--out", "x.csv")
    monkeypatch.setattr(common.sys, "platform", "win32")
    assert common.command_line(*words) == r'pathtracker evaluate runs\first "C:\My Data\a&b" --out x.csv'


def test_an_intel_mac_installs_without_torch_and_every_other_machine_with_it():
    setup = configparser.ConfigParser()
    setup.read(Path(__file__).parents[2] / "setup.cfg")
    wanted = [Requirement(line) for line in setup["options"]["install_requires"].strip().splitlines()]

    def installed(platform, machine):
        where = {"sys_platform": platform, "platform_machine": machine, "python_version": "3.12"}
        return {each.name for each in wanted if not each.marker or each.marker.evaluate(where)}

    everything = {each.name for each in wanted}
    assert installed("darwin", "x86_64") == everything - {"torch", "torchvision"}
    assert (
        installed("darwin", "arm64")
        == installed("linux", "x86_64")
        == installed("win32", "AMD64")
        == everything
    )


def test_without_torch_the_experiment_works_and_training_says_why_it_does_not(tmp_path):
    start = ("-c", WITHOUT_TORCH)
    assert run("experiment init s --preset pilot", tmp_path, start).returncode == 0
    result = run("train int --data s", tmp_path, start)
    assert result.returncode == 1 and "needs torch" in result.stderr and "Traceback" not in result.stderr
