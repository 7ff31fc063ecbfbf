"""Columns of text as numbers and yes/no values, in the spellings of spreadsheets and R."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from pathtracker.support.errors import UserError

MISSING = {"", "na", "n/a", "#n/a", "nan", "<na>", "null", "none", "-", "."}
_TRUE = {"1", "true", "t", "yes", "y", "wahr", "vrai", "verdadero"}
_FALSE = {"0", "false", "f", "no", "n", "falsch", "faux", "falso"}
_AMBIGUOUS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}([.,' \xa0\u202f])\d{3}(\1\d{3})*((?!\1)[.,]\d+)?")


def refuse_rows(column: pd.Series, bad: Any, source: object, problem: str) -> None:
    """Stop at the first row marked `bad`, naming it and its value."""
    where = np.flatnonzero(bad)
    if len(where):
        more = f" ({len(where):,} rows are like this)" if len(where) > 1 else ""
        value = str(column.iloc[where[0]])
        raise UserError(
            f"{source}, row {column.index[where[0]]}: {column.name} is {value!r}{more}. {problem}"
        )


def truth(value: object) -> float:
    """1.0 or 0.0 for a way of writing yes or no, NaN for a blank, and infinity for anything else."""
    text = re.sub(r"(?<=\d)[.,]0+$", "", str(value).strip().lower())
    return 1.0 if text in _TRUE else 0.0 if text in _FALSE else np.nan if text in MISSING else np.inf


def as_binary(column: pd.Series, source: object) -> pd.Series:
    """0, 1 or NaN for each cell."""
    return _converted(column, truth, source, "Use 1 or 0 (or TRUE and FALSE), or leave it empty.")


def as_numbers(column: pd.Series, source: object, decimal: str = ".") -> pd.Series:
    """Floats, NaN where blank. The decimal mark is the one that the cells show, or else `decimal`."""
    if pd.api.types.is_numeric_dtype(column):
        return column.astype(float)
    texts = [str(value) for value in column.dropna().unique()]
    clear = (text for text in texts if not _AMBIGUOUS.fullmatch(text))
    marks = {_decimal_mark(text) for text in clear} - {""}
    if len(marks) == 1:
        mark = marks.pop()
    else:
        mark = decimal
        unclear = column.isin([t for t in texts if _AMBIGUOUS.fullmatch(t) and (marks or decimal not in t)])
        advice = "That could be a decimal or a thousands mark; save the column without thousands marks."
        refuse_rows(column, unclear, source, advice)
    return _converted(column, lambda value: _number(str(value), mark), source, "It should be a number.")


def _decimal_mark(text: str) -> str:
    comma, point = text.rfind(","), text.rfind(".")
    mark = "," if comma > point else "." if point > comma else ""
    return mark if len(text) > 1 and text.count(mark) == 1 else ""


def _number(text: str, mark: str) -> float:
    if text.lower() in MISSING:
        return np.nan
    scale = 100 if text.endswith("%") else 1
    text = text.removesuffix("%").strip()
    grouped = _GROUPED.fullmatch(text)
    if grouped and not (grouped[1] == mark and _AMBIGUOUS.fullmatch(text)):
        text = text.replace(grouped[1], "")
    try:
        return float(text.replace(",", ".")) / scale
    except ValueError:
        return np.inf


def _converted(column: pd.Series, convert: Callable[[Any], float], source: object, advice: str) -> pd.Series:
    codes, distinct = pd.factorize(column)
    values = pd.Series(
        np.array([*map(convert, distinct.tolist()), np.nan])[codes], column.index, name=column.name
    )
    refuse_rows(column, np.isinf(values), source, advice)
    return values
