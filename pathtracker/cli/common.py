"""Options and terminal output that the commands share."""

import os
import re
import shlex
import shutil
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from pathtracker.support.progress import Advance, no_progress

Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace existing results.")]


Encounters = Annotated[
    list[int] | None, typer.Option(help="Reversible: exactly this many near misses of the target, 0–8.")
]
Targets = Annotated[list[int] | None, typer.Option(help="Reversible: start markers, 1–4.")]
Occluders = Annotated[list[int] | None, typer.Option(help="Grey bars that hide the dots, 0–4.")]
Appearance = Annotated[list[str] | None, typer.Option(help="The dots' colours: same, distinct or swapped.")]


def command_line(*words: object) -> str:
    """A `pathtracker` command, quoted so that it can be pasted into a shell."""
    program = Path(sys.argv[0])
    # After `make demo` the environment is not activated, so the bare name would not be found.
    by_path = program.stem == "pathtracker" and not shutil.which("pathtracker")
    parts = [os.fspath(program) if by_path else "pathtracker", *map(str, words)]
    if sys.platform == "win32":
        return " ".join(map(_quoted_for_windows, parts))
    return shlex.join(parts)


def _quoted_for_windows(word: str) -> str:
    """cmd and PowerShell both take double quotes, which no Windows file name holds."""
    return word if re.fullmatch(r"[\w.:/\\+=-]+", word) else f'"{word}"'


def suggest(*words: object) -> None:
    """Say what to run next."""
    print(f"Next: {command_line(*words)}")


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print aligned columns. Cells are plain text, never markup, and are not cut to fit."""
    cells = [list(header), *([str(cell) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        print("  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip())


@contextmanager
def progress(description: str) -> Iterator[Advance]:
    """A progress bar, on a terminal only."""
    if not sys.stderr.isatty():
        yield no_progress
        return
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(escape(description), total=1)
        yield lambda share: bar.advance(task, share)
