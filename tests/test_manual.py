"""The manual's examples run as written, with small datasets and training cut to two steps."""

import re
import shlex
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
import sot_folders
import typer

import baselines
import pathtracker
import webexp
from baselines.training.task import Budget
from pathtracker import Settings
from pathtracker.cli import build_app

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
ONLY_PARSED = {
    "sweep quick": "tests/baselines/sweeps runs both presets",
    "train r3d": "tests/baselines/models trains every network",
    "sot track transt": "it downloads a backbone; tests/baselines/sot runs the networks, and a video file",
    "sot train": "tests/baselines/sot/transt trains each stage",
    "experiment hosting": "tests/webexp/browser runs it, after setting the address as the page says",
    "experiment serve": "it does not end; tests/webexp runs it",
}
"""Commands whose options are checked here, and which other tests run."""


def generated(frames, distractors=14):
    return lambda path: pathtracker.write_splits(path, Settings(distractors, frames), 40, 8, 24)


def study(path):
    webexp.simulate(webexp.init_study(path, "pilot", trials=12, seed=0).folder, 3)


def answers(observer):
    return lambda path: pathtracker.write_trials(baselines.evaluate(observer, provide("my-study")), path)


INPUTS = {
    "DATA": generated(16),
    "data/balanced-14d-64f": generated(64),
    "data/balanced-14d-32f": generated(32),
    "data/balanced-1d-32f": generated(32, 1),
    "data/balanced-25d-64f": generated(64, 25),
    "GOT-10k/val": lambda path: sot_folders.got10k(Path(path).parent, lengths=(3, 4)),
    "my-study": study,
    "models.csv": answers("kalman"),
    "audit.csv": answers("sort"),
    "people.csv": lambda path: pathtracker.write_trials(webexp.trial_table(provide("my-study")), path),
    "tfrecords": lambda path: pathtracker.export_videos(provide("DATA"), "tfrecord", path, split="all"),
    "RUN": lambda path: baselines.train("int-small", provide("DATA"), path, batch_size=2),
}
"""What the examples take the reader to have already."""


def provide(name):
    if not Path(name).exists():
        INPUTS[name](name)
    return name


def provide_inputs(code, outputs):
    for name in INPUTS:
        if re.search(rf"(?<![\w/-]){re.escape(name)}(?![\w-])", code) and name not in outputs:
            provide(name)


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.DOTALL)


def commands(page):
    lines = [line for block in blocks(page, "sh") for line in block.splitlines()]
    found = [re.match(r"\s*(?:torchrun .* -m )?pathtracker (.*)", line) for line in lines]
    return [shlex.split(match[1], comments=True) for match in found if match]


def check_options(words):
    command = typer.main.get_command(build_app())
    while hasattr(command, "commands"):
        command, words = command.commands[words[0]], words[1:]
    known = {name for each in command.params for name in each.opts + each.secondary_opts}
    assert set(re.findall(r"--[\w-]+", " ".join(words))) <= known


def made_small(words):
    if words[0] == "select":  # There are only 24 videos to select from.
        count = words.index("--count") + 1
        return [*words[:count], "4", *words[count + 1 :]]
    if words[0] == "generate":
        small = {"--train": "40", "--val": "8", "--test": "24"}
    elif words[:2] == ["mot", "generate"]:
        small = {"--sequences": "2", "--frames": "10"}
    elif words[0] == "train" or words[:2] == ["mot", "train"]:
        small = {"--batch-size": "2"}
    elif words[0] == "benchmark":
        small = {"--videos": "2"}
    elif words[0] == "audit" and "--train" not in words:
        small = {"--fresh": "2000"}
    else:
        small = {"--studies": "2"} if words[0] == "plan" else {}
    return words + [word for pair in small.items() if pair[0] not in words for word in pair]


@pytest.fixture(autouse=True)
def quickly(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HF_DATASETS_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(sys, "path", [*sys.path])
    monkeypatch.setattr(Budget, "progress", lambda self, step, seconds: min(step / 2, 1.0))
    monkeypatch.setattr("baselines.models.recurrent.RecurrentNetwork.accelerate", lambda *arguments: None)
    monkeypatch.setattr("baselines.mot.mo3tr.clips.VALIDATION_FRAMES", 5)
    monkeypatch.setattr("baselines.training.session.draw_curve", lambda *arguments: None)


def with_examples(has):
    # The pages on users' own models mix commands and Python or need an endpoint, and have their own tests.
    pages = [page for page in PAGES if has(page) and page.stem not in ("own-model", "any-model", "vlm")]
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


@with_examples(commands)
def test_the_commands_run(cli, page):
    for words in commands(page):
        check_options(words)
        line = " ".join(words)
        if line.startswith("experiment serve"):
            webexp.simulate(provide(words[2]) if words[2] in INPUTS else words[2], 3)  # In place of people.
        if line.startswith(tuple(ONLY_PARSED)) or re.search(r"\[|SEQUENCES", line):  # Or a synopsis.
            continue
        outputs = [name.rstrip("/") for name in re.findall(r"(?:--out|init) (\S+)", line)]
        for earlier in map(Path, outputs):  # A page's examples are alternatives, and may reuse a name.
            if earlier.is_file():
                earlier.unlink()
            shutil.rmtree(earlier, ignore_errors=True)
        provide_inputs(line, outputs)
        result = cli(*made_small(words))
        assert result.code == 0, f"{line}: {result.err}"


@with_examples(lambda page: blocks(page, "python"))
def test_the_python_runs(page):
    names = {"__name__": "__main__", "my_observer": lambda dataset: np.full(len(dataset), 0.5)}
    for code in blocks(page, "python"):
        provide_inputs(code, re.findall(r'init_study\("(.*?)"', code))
        if re.search(r"\bmodels\]", code):
            names["models"] = baselines.evaluate("kalman", provide("my-study"))
        exec(compile(code, page.name, "exec"), names)
    assert len(names) > 3


def test_the_sweep_file_is_read():
    text = "\n".join(blocks(ROOT / "docs/sweeps.md", "toml"))
    provide_inputs(text, [])
    Path("mine.toml").write_text(text)
    Path("mymodel.py").write_text(blocks(ROOT / "docs/own-model.md", "python")[0])
    # Three networks at two rates and three seeds, and a tracker, on each of two datasets.
    assert len(baselines.read_sweep("mine.toml").jobs) == (3 * 2 * 3 + 1) * 2
