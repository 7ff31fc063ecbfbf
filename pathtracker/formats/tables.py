"""CSV files that survive a spreadsheet: writing them, and reading them as people save them."""

import csv
import re
from collections.abc import Callable, Collection, Iterator
from contextlib import AbstractContextManager
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple, TextIO

import numpy as np
import pandas as pd

from pathtracker.support.errors import UserError
from pathtracker.support.files import PathLike, reserved, written_aside

SEPARATORS = ",;\t| "
HEADER_WITHIN = 100  # rows

# Apostrophes before the sign count too, so that taking one off again is exact.
_FORMULA = re.compile(r"(?!-[\d.]+$)'*[=+\-@\t\r]")

csv.field_size_limit(2**31 - 1)  # Browser experiments store whole pages and recordings in a cell.


class _Header(NamedTuple):
    row: int  # from 1, as a spreadsheet counts
    separator: str
    names: list[str]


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


def read_csv(
    path: PathLike, header: Collection[str], is_used: Callable[[str], bool] = lambda name: False
) -> pd.DataFrame:
    """Read every cell as text. The index is the row's number in the file, for messages.

    The header is the row that holds most of the names in `header`; it also shows the separator. Column
    names come back in lower case. Titles, blank rows, repeated headers and row names are dropped. Only the
    names in `header`, and those that `is_used`, must be unique. `attrs["decimal"]` is the decimal mark that
    goes with the separator.
    """
    try:
        with Path(path).open(encoding="utf-8-sig") as file:
            found = _find_header(file, header)
            if found is None:
                raise UserError(f"{path} has no header line with the columns {', '.join(header)}.")
            cells = _cells_below(file, found, path)
    except UnicodeDecodeError:
        raise UserError(f'{path} is not UTF-8 text. In a spreadsheet, save it as "CSV UTF-8".') from None
    except (pd.errors.ParserError, csv.Error) as error:
        raise UserError(f"{path} is not a regular table. Below its header: {str(error).strip()}") from None
    used = [name for name in found.names if name in header or is_used(name)]
    columns: dict[str, pd.Series] = {}
    for place, name in enumerate(found.names):
        if name in columns and name in used:
            raise UserError(f"{path} has two columns named {name!r}. Remove or rename one.")
        if name:
            unique = f"{name}.{place + 1}" if name in columns else name
            columns[unique] = map_distinct(cells.pop(str(place)), _unguard)
    table = pd.DataFrame(columns)
    table = table.drop(index=_rows_without_data(table, [name for name in header if name in used], used, path))
    table.attrs["decimal"] = "," if found.separator == ";" else "."
    return table


def has_columns(path: Path, names: Collection[str]) -> bool:
    """Whether a file is a table whose header holds all of `names`."""
    try:
        with path.open(encoding="utf-8-sig") as file:
            found = _find_header(file, names)
    except (UnicodeDecodeError, csv.Error):
        return False
    return found is not None and set(names) <= set(found.names)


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
    """`" RT ms"` as `"rt_ms"`. Joining two files leaves a byte-order mark before the second's first quote."""
    return re.sub(r"[\s\-]+", "_", text.strip('\ufeff"').strip().lower())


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


def _rows(file: TextIO, separator: str) -> Iterator[list[str]]:
    file.seek(0)
    return csv.reader(file, delimiter=separator, skipinitialspace=True)


def _find_header(file: TextIO, wanted: Collection[str]) -> _Header | None:
    best, most = None, 0
    for separator in SEPARATORS:
        for row, cells in enumerate(islice(_rows(file, separator), HEADER_WITHIN), start=1):
            names = [column_name(_unguard(cell)) for cell in cells]
            count = len(set(wanted).intersection(names))
            if count > most:
                best, most = _Header(row, separator, names), count
            if count == len(wanted):
                return best
    return best


def _cells_below(file: TextIO, header: _Header, path: PathLike) -> pd.DataFrame:
    """Column "0" is the one under the header's first name."""
    first_rows = islice(_rows(file, header.separator), header.row, header.row + HEADER_WITHIN)
    sample = [row for row in first_rows if any(row)]
    width = len(header.names)
    places = range(max([width, *map(len, sample)]))
    # R's write.table starts each row with a name that has no header. Other programs end it with blanks.
    if all(len(row) == width + 1 for row in sample) and any(row[-1] for row in sample):
        places = range(-1, width)
    list(islice(_rows(file, header.separator), header.row))  # pandas reads on from here.
    cells = pd.read_csv(
        file,
        sep=header.separator,
        names=[str(place) for place in places],
        dtype=object,
        na_filter=False,
        skip_blank_lines=False,
        skipinitialspace=True,
    )
    cells.index = pd.RangeIndex(len(cells)) + header.row + 1
    overflowing = (cells[[str(place) for place in places if place >= width]] != "").any(axis=1)
    if overflowing.any():
        raise UserError(
            f"{path} is not a regular table: row {overflowing.idxmax()} has more cells than its header."
        )
    return cells


def _rows_without_data(table: pd.DataFrame, keys: list[str], used: list[str], path: PathLike) -> list[int]:
    """Blank rows and further headers."""
    headers = table
    for key in keys:
        headers = headers[map_distinct(headers[key], column_name) == key]
    for name in used:
        moved = headers.index[map_distinct(headers[name], column_name) != name]
        if len(moved):
            raise UserError(f"{path}, row {moved[0]}: a header with other columns. Give each table a file.")
    first = table[keys[0]]
    blank = table[(first == "").to_numpy()]
    rows = [*headers.index, *blank.index[(blank == "").all(axis=1)]]
    # Qualtrics puts each question's text under the header, and then its id.
    if len(first) > 1 and first.iloc[1].startswith('{"ImportId"'):
        rows += list(first.index[:2])
    return rows
