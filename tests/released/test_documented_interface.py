"""Every command, option, Python name and parameter that a release documented is still there."""

import inspect
import json
import pkgutil
import re
from pathlib import Path

import pytest
import typer

from pathtracker.cli import build_app

HERE = Path(__file__).parent
RELEASES = pytest.mark.parametrize(
    "interface",
    [json.loads(path.read_text()) for path in HERE.glob("*-interface.json")],
    ids=lambda each: each["version"],
)


@RELEASES
def test_commands_keep_their_options(interface):
    for words, options in interface["commands"].items():
        command = typer.main.get_command(build_app())
        for word in words.split():
            command = command.commands[word]
        assert set(options) <= {
            name for each in command.params for name in each.opts + each.secondary_opts
        }, words


@RELEASES
def test_names_keep_their_parameters_in_order(interface):
    for name, (positional, by_keyword) in interface["python"].items():
        found = pkgutil.resolve_name(name)
        parameters = list(inspect.signature(found).parameters) if callable(found) else []
        assert parameters[: len(positional)] == positional and set(by_keyword) <= set(parameters), name


def test_the_api_pages_names_exist_and_show_in_dir():
    names = re.findall(
        r"`((?:pathtracker|baselines|webexp|analysis)\.[\w.]+)`",
        (HERE.parents[1] / "docs/api.md").read_text("utf-8"),
    )
    assert len(names) > 50
    for name in names:
        module, _, attribute = name.rpartition(".")
        assert attribute in dir(pkgutil.resolve_name(module)) and pkgutil.resolve_name(
            f"{module}:{attribute}"
        )
