"""The `pathtracker` command. Each subcommand is a module that holds a `command` function or a Typer `app`.

Modules import their heavy dependencies inside their functions, so that `--help` is quick.
"""

import _thread
import io
import os
import sys
import threading
from collections.abc import Sequence
from importlib import import_module
from typing import Annotated

import typer

from pathtracker.support.errors import UserError
from pathtracker.version import __version__

COMMANDS = {
    "demo": "demo",
    "generate": "generate",
    "info": "info",
    "preview": "preview",
    "audit": "audit",
    "import": "import_",
    "export": "export",
    "models": "models",
    "train": "train",
    "evaluate": "evaluate",
    "sweep": "sweep",
    "experiment": "experiment",
    "analyze": "analyze",
    "plan": "plan",
    "mot": "mot",
}


def _print_version(asked: bool) -> None:
    if asked:
        print(f"pathtracker {__version__}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Do machines track objects as people do? Make videos, test people and models, compare them."""


def build_app(arguments: Sequence[str] = ()) -> typer.Typer:
    """The command tree, or only the branch that `arguments` names."""
    app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
    app.callback()(_root)
    for name in arguments[:1] if arguments and arguments[0] in COMMANDS else COMMANDS:
        module = import_module(f"{__name__}.{COMMANDS[name]}")
        if hasattr(module, "app"):
            app.add_typer(module.app, name=name)
        else:
            app.command(name)(module.command)
    return app


def _repeat_lost_interrupt(event: "sys.UnraisableHookArgs") -> None:
    """Python drops a Ctrl-C that lands in a finaliser, and h5py runs thousands of those a second."""
    if event.exc_type is KeyboardInterrupt:
        threading.Timer(0.01, _thread.interrupt_main).start()
    else:
        sys.__unraisablehook__(event)


def main(arguments: Sequence[str] | None = None) -> None:
    """Run the command. Always ends in SystemExit."""
    if arguments is None:
        arguments, sys.unraisablehook = sys.argv[1:], _repeat_lost_interrupt
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # A Windows pipe has no κ.
    # By default torch's idle threads spin so long that one other busy program slows them tenfold.
    os.environ.setdefault("GOMP_SPINCOUNT", "5000")
    try:
        build_app(arguments)(list(arguments), prog_name="pathtracker")
    except (UserError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(1)
