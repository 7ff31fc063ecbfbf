"""The `pathtracker` command. Each subcommand is a module that holds a `command` function or a Typer `app`.

Modules import their heavy dependencies inside their functions, so that `--help` is quick.
"""

import _thread
import io
import os
import sqlite3
import sys
import threading
from collections.abc import Sequence
from importlib import import_module
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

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
    "select": "select",
    "models": "models",
    "train": "train",
    "evaluate": "evaluate",
    "share": "share",
    "benchmark": "benchmark",
    "sweep": "sweep",
    "experiment": "experiment",
    "analyze": "analyze",
    "plan": "plan",
    "mot": "mot",
    "sot": "sot",
}


NOT_EVERYWHERE = ("torch", "torchvision", "numba")


class _Command(TyperCommand):
    """Refuses an option that takes one value and is given twice, where Typer would drop the first."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        given = self.make_parser(ctx).parse_args(list(args))[2]
        for option in given:
            if given.count(option) > 1 and not (option.multiple or getattr(option, "is_flag", False)):
                raise UserError(f"{option.opts[0]} is given twice, and takes one value here.")
        return super().parse_args(ctx, args)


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
            for subcommand in module.app.registered_commands:
                subcommand.cls = _Command
        else:
            app.command(name, cls=_Command)(module.command)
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
    except (UserError, OSError, sqlite3.OperationalError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(1)
    except ModuleNotFoundError as error:
        if error.name not in NOT_EVERYWHERE:
            raise
        print(
            f"Error: This needs {error.name}, which is not installed. On an Intel Mac it may have no build; "
            "generating, the experiment and the analysis work without it.",
            file=sys.stderr,
        )
        sys.exit(1)
