"""Text files with a row of numbers on each line, as benchmarks distribute them and people save them."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pathtracker.support.errors import UserError
from pathtracker.support.files import PathLike

_STARTS_WITH_NUMBER = re.compile(
    r"""[\s"']*[-+]?(\.?\d[\d.e+-]*|nan)["']?(\s*[,;|]|\s+["']?([-+.\d]|nan)|\s*$)""", re.IGNORECASE
)
_SPREADSHEET_ERROR = re.compile(r"#(N/A|[A-Z/0]+[!?])\s*([,;\t|]|$)")  # It looks like a comment.

Line = tuple[int, str]  # its number in the file, from 1, and its text


class Lines(NamedTuple):
    above: list[Line]  # titles and column names
    rows: list[Line]


def read_text(path: PathLike) -> str:
    try:
        return Path(path).read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise UserError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None


def read_lines(path: PathLike) -> Lines:
    """A file's lines, less blank ones and comments, parted where the numbers start."""
    lines = [
        (number, text)
        for number, line in enumerate(read_text(path).split("\n"), 1)
        if (text := line.strip().rstrip(",;\t| ")).strip('",;')
        and (text[0] != "#" or _SPREADSHEET_ERROR.match(text))
    ]
    start = next((i for i, (_, text) in enumerate(lines) if _STARTS_WITH_NUMBER.match(text)), len(lines))
    return Lines(lines[:start], lines[start:])


def separator_of(text: str) -> str | None:
    """What parts a line's cells; None for spaces."""
    return next((mark for mark in ";\t|," if mark in text), None)


def column_names(text: str) -> list[str]:
    """A header's cells, in lower case."""
    cells = re.split(r"[,;\t|]" if separator_of(text) else r"\s+", text.lower())
    return [cell.strip("\"' ") for cell in cells]


def parse_rows(rows: Sequence[Line], path: PathLike) -> NDArray[np.float64]:
    """The numbers of rows that are all laid out like the first."""
    texts = [text for _, text in rows]
    separator = separator_of(texts[0])
    if separator != ",":
        texts = [text.replace(",", ".") for text in texts]  # a decimal comma
    try:
        return _parse(texts, separator)
    except ValueError:
        raise _first_fault(rows, texts, separator, path) from None


def _parse(texts: Iterable[str], separator: str | None) -> NDArray[np.float64]:
    return np.loadtxt(texts, delimiter=separator, quotechar='"', comments=None, ndmin=2)


def _first_fault(rows: Sequence[Line], texts: list[str], separator: str | None, path: PathLike) -> UserError:
    for (number, original), text in zip(rows, texts, strict=True):
        try:
            _parse([texts[0], text], separator)
        except ValueError:
            counts = [len(line.split(separator)) for line in (text, texts[0])]
            problem = "not every value is a number"
            if counts[0] != counts[1]:
                problem = "{} columns, where the first row has {}".format(*counts)
            return UserError(f"{path}, line {number}: {problem}: {original[:80]!r}.")
    return UserError(f"{path} is not a table of numbers.")
