"""CSV files that survive a spreadsheet: writing them, and reading them as people save them."""

import csv
import re
from collections.abc import Callable, Collection
from contextlib import AbstractContextManager
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pathtracker.support.errors import UserError
from pathtracker.support.files import PathLike, reserved, written_aside

SEPARATORS = ",;\t| "
HEADER_WITHIN = 100  # lines

# Apostrophes before the sign count too, so that taking one off again is exact.
_FORMULA = re.compile(r"(?!-[\d.]+$)'*[=+\-@\t\r]")


def write_csv(frame: pd.DataFrame, path: PathLike) -> None:
    """Write `frame` whole or not at all, replacing `path`.

    Text that a spreadsheet would run as a formula gets a leading apostrophe, which `read_csv` takes off.
    """
    safe = frame.rename(columns=_guard)
    text = [name for name in safe if not pd.api.types.is_numeric_dtype(safe[name])]
    for name in text:
        safe[name] = map_distinct(safe[name], _guard)
    content = safe.to_csv(index=False, lineterminator="\r\n")
    # Excel needs a byte-order mark to read accents; other programs are happier without one.
    with written_aside(path) as partial:
        partial.write_bytes(content.encode("utf-8" if content.isascii() else "utf-8-sig"))


def read_csv(path: PathLike, header: Collection[str]) -> pd.DataFrame:
    """Read every cell as text. The index is the row's number in the file, for messages.

    The header is the line that holds most of the names in `header`; it also shows the separator. Column
    names come back in lower case. Titles, blank rows, repeated headers and row names are dropped.
    `attrs["decimal"]` is the decimal mark that goes with the separator.
    """
    try:
        with Path(path).open(encoding="utf-8-sig") as file:
            top = list(islice(file, HEADER_WITHIN))
            line, separator, names = _find_header(top, header, path)
            names = _allow_for_row_names(names, top[line + 1 :], separator)
            file.seek(0)
            for _ in range(line + 1):
                file.readline()
            cells = pd.read_csv(
                file,
                sep=separator,
                names=range(len(names)),
                dtype=object,
                na_filter=False,
                skip_blank_lines=False,
                skipinitialspace=True,
            )
    except UnicodeDecodeError:
        raise UserError(f'{path} is not UTF-8 text. In a spreadsheet, save it as "CSV UTF-8".') from None
    except (pd.errors.ParserError, csv.Error) as error:
        raise UserError(f"{path} is not a regular table. Below its header: {str(error).strip()}") from None
    cells.index = pd.RangeIndex(line + 2, line + 2 + len(cells))
    for name in set(names) - {""}:
        if names.count(name) > 1:
            raise UserError(f"{path} has two columns named {name!r}. Remove or rename one.")
    table = pd.DataFrame({name: map_distinct(cells[i], _unguard) for i, name in enumerate(names) if name})
    keys = [name for name in header if name in table]
    repeated = table
    for key in keys:
        repeated = repeated[map_distinct(repeated[key], column_name) == key]
    blank = table[(table[keys[0]] == "").to_numpy()]
    table = table.drop(index=[*repeated.index, *blank.index[(blank == "").all(axis=1)]])
    table.attrs["decimal"] = "," if separator == ";" else "."
    return table


def has_columns(path: Path, names: Collection[str]) -> bool:
    """Whether a file is a table whose header holds all of `names`."""
    try:
        with path.open(encoding="utf-8-sig") as file:
            return set(names) <= set(_find_header(list(islice(file, HEADER_WITHIN)), names, path)[2])
    except (UserError, UnicodeDecodeError, csv.Error):
        return False


def reserved_table(
    path: PathLike, overwrite: bool, kind: str, names: Collection[str]
) -> AbstractContextManager[None]:
    """Claim `path` for a table. An earlier file there is of its `kind` if it has the columns `names`."""
    refuse_misleading_name(path)
    return reserved(path, overwrite, kind, lambda earlier: has_columns(earlier, names))


def refuse_misleading_name(path: PathLike) -> None:
    """A table named like a dataset or like settings would later be taken for one."""
    if Path(path).suffix.lower() in (".h5", ".hdf5", ".toml"):
        raise UserError(f"{path} cannot be a table's name. Give a CSV file, such as results.csv.")


def column_name(text: str) -> str:
    """`" RT ms"` as `"rt_ms"`."""
    return re.sub(r"[\s\-]+", "_", text.strip().lower())


def map_distinct(column: pd.Series, function: Callable[[Any], Any]) -> pd.Series:
    """Apply `function` once per distinct value: long tables hold few. Missing values stay missing."""
    codes, distinct = pd.factorize(column)
    values = np.array([*map(function, distinct.tolist()), None], dtype=object)
    return pd.Series(values[codes], index=column.index, name=column.name, dtype=object)


def _guard(value: Any) -> Any:
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value


def _unguard(text: str) -> str:
    text = text.strip()
    return text[1:] if text.startswith("'") and _FORMULA.match(text[1:]) else text


def _split(line: str, separator: str) -> list[str]:
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])


def _find_header(top: list[str], header: Collection[str], path: PathLike) -> tuple[int, str, list[str]]:
    candidates = [
        (line, separator, [column_name(_unguard(cell)) for cell in _split(text, separator)])
        for separator in SEPARATORS
        for line, text in enumerate(top)
    ]
    best = max(candidates, key=lambda candidate: len({*candidate[2]} & {*header}), default=None)
    if best is None or not {*best[2]} & {*header}:
        raise UserError(f"{path} has no header line with the columns {', '.join(header)}.")
    return best


def _allow_for_row_names(names: list[str], lines: list[str], separator: str) -> list[str]:
    """R's write.table starts each row with a name that has no header; other programs end it with blanks."""
    rows = [row for row in (_split(line, separator) for line in lines) if any(row)]
    if rows and all(len(row) == len(names) + 1 and row[-1] for row in rows):
        return ["", *names]
    spare = [len(row) - len(names) for row in rows if not any(row[len(names) :])]
    if rows and len(rows[0]) > len(names) + max([0, *spare]):
        raise csv.Error(f"the first row has {len(rows[0])} cells for {len(names)} columns")
    return names + [""] * max([0, *spare])
