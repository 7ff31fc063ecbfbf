"""Cells of text as names, numbers and yes/no values, in the spellings of spreadsheets and R.

A blank is read as NaN and anything unreadable as infinity, so that the caller decides which rows matter.
"""

import re
import unicodedata
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from pathtracker.support.errors import UserError

MISSING = {"", "na", "n/a", "#n/a", "nan", "<na>", "null", "undefined", "none", "-", "."}
BINARY_ADVICE = "Use 1 or 0 (or TRUE and FALSE), or leave it empty."

# Excel saves TRUE and FALSE in its own language.
_TRUE = {"1", "true", "t", "yes", "y", "wahr", "vrai", "verdadero"}
_FALSE = {"0", "false", "f", "no", "n", "falsch", "faux", "falso"}
_ZERO_DECIMALS = re.compile(r"(?<=\d)[.,]0+$")
_INVISIBLE = re.compile("[\u200b\u200e\u200f\u2060\ufeff]")
_AMBIGUOUS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")  # 1,250 or 1.250
_IN_THOUSANDS = re.compile(
    r"""[+-]?[1-9]\d{0,2}
    (?P<mark>[.,'\ \xa0\u202f])\d{3} ((?P=mark)\d{3})*
    ((?!(?P=mark))[.,]\d+)?  # decimals, after the other mark""",
    re.VERBOSE,
)


def refuse_rows(column: pd.Series, bad: Any, source: object, problem: str) -> None:
    """Stop at the first row marked `bad`, naming it and its value."""
    where = np.flatnonzero(bad)
    if len(where):
        more = f" ({len(where):,} rows are like this)" if len(where) > 1 else ""
        value = str(column.iloc[where[0]])
        if len(value) > 60:
            value = value[:60] + "…"
        raise UserError(
            f"{source}, row {column.index[where[0]]}: {column.name} is {value!r}{more}. {problem}"
        )


def as_name(value: object) -> str:
    """Text without the differences that no reader sees: Unicode form, and the kind and number of spaces."""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))  # pandas turns whole numbers into floats beside a blank.
    text = str(value)
    if not text.isascii():
        text = _INVISIBLE.sub("", unicodedata.normalize("NFC", text))
    return " ".join(text.split())


def truth(value: object) -> float:
    """1.0 or 0.0 for a way of writing yes or no."""
    text = _ZERO_DECIMALS.sub("", str(value).strip().lower())
    if text in _TRUE:
        return 1.0
    if text in _FALSE:
        return 0.0
    return np.nan if text in MISSING else np.inf


def read_binary(column: pd.Series) -> pd.Series:
    return _converted(column, truth)


def as_binary(column: pd.Series, source: object) -> pd.Series:
    """0, 1 or NaN for each cell. Anything else is refused."""
    values = read_binary(column)
    refuse_rows(column, np.isinf(values), source, BINARY_ADVICE)
    return values


def read_numbers(column: pd.Series, decimal: str = ".") -> pd.Series:
    """Floats. `decimal` is the decimal mark in cells such as 1,250, which do not show it themselves."""
    if pd.api.types.is_numeric_dtype(column):
        return column.astype(float)
    return _converted(column, lambda value: _number(str(value), decimal))


def decimal_mark(column: pd.Series, source: object, usual: str) -> str:
    """The mark that the column's other cells show, or else the `usual` one if no cell speaks against it."""
    if pd.api.types.is_numeric_dtype(column):
        return usual
    texts = {str(value) for value in column.dropna().unique()}
    unclear = {text for text in texts if _AMBIGUOUS.fullmatch(text)}
    if not unclear:
        return usual
    shown = {_mark_shown(text) for text in texts - unclear} - {None}
    if len(shown) == 1:
        return str(shown.pop())
    if not shown:
        unclear = {text for text in unclear if usual not in text}
    advice = "That could be a decimal or a thousands mark; save the column without thousands marks."
    refuse_rows(column, column.isin(unclear), source, advice)
    return usual


def _mark_shown(text: str) -> str | None:
    """The last point or comma, unless it is repeated, as in 1,250,000, or stands alone for a blank."""
    last = max(text.rfind(","), text.rfind("."))
    if last < 0 or text in MISSING or text.count(text[last]) > 1:
        return None
    return text[last]


def _number(text: str, decimal: str) -> float:
    if decimal == ".":
        try:
            return float(text)  # Nearly every cell is this plain, and the rest takes ten times as long.
        except ValueError:
            pass
    if text.lower() in MISSING:
        return np.nan
    scale = 100 if text.endswith("%") else 1
    text = text.removesuffix("%").strip()
    thousands = _IN_THOUSANDS.fullmatch(text)
    if thousands and not (thousands["mark"] == decimal and _AMBIGUOUS.fullmatch(text)):
        text = text.replace(thousands["mark"], "")
    try:
        return float(text.replace(",", ".")) / scale
    except ValueError:
        return np.inf


def _converted(column: pd.Series, convert: Callable[[Any], float]) -> pd.Series:
    codes, distinct = pd.factorize(column)
    values = np.array([*map(convert, distinct.tolist()), np.nan])  # A missing cell has the code -1.
    return pd.Series(values[codes], column.index, name=column.name)
