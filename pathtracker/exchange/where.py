"""The condition that `select --where` puts on a table of videos."""

import ast

import pandas as pd

from pathtracker.support.errors import UserError
from pathtracker.support.wording import listed

_VALUES = (ast.Expression, ast.Name, ast.Load, ast.Constant, ast.List, ast.Tuple)
_LOGIC = (ast.Compare, ast.cmpop, ast.BoolOp, ast.boolop, ast.UnaryOp, ast.Not)
_ARITHMETIC = (ast.USub, ast.BinOp, ast.Add, ast.Sub)
_PLAIN_SYNTAX = _VALUES + _LOGIC + _ARITHMETIC
"""All that a condition may hold. pandas would also call functions."""


def meets(videos: pd.DataFrame, where: str) -> pd.Series:
    """Which rows meet a condition such as "crossings >= 2 and distance < 10"."""
    try:
        return _evaluate(videos, where.strip().lower().replace("&", " and ").replace("|", " or ").strip())
    except UserError as error:
        advice = f'It compares {listed(videos.columns)}, as in "crossings >= 2 and distance < 10".'
        raise UserError(f"--where {where!r} {error}. {advice}") from None


def _evaluate(videos: pd.DataFrame, condition: str) -> pd.Series:
    try:
        tree = ast.parse(condition, mode="eval")
    except SyntaxError:
        raise UserError("cannot be read; equality is ==") from None
    for part in ast.walk(tree):
        if not isinstance(part, _PLAIN_SYNTAX):
            raise UserError("holds more than comparisons")
        if isinstance(part, ast.Name) and part.id not in videos:
            raise UserError(f"names {part.id}, which these videos lack")
    _require_comparisons(tree.body)
    try:
        result = videos.eval(condition, engine="python")
    except (TypeError, ValueError, NotImplementedError) as error:
        raise UserError(f"cannot be worked out: {error}") from None
    if not isinstance(result, pd.Series):
        raise UserError("is not true or false of each video")
    return result


def _require_comparisons(part: ast.expr) -> None:
    """pandas joins numbers bit by bit, so "crossings and distance < 7" would keep the odd counts."""
    if isinstance(part, ast.BoolOp):
        for operand in part.values:
            _require_comparisons(operand)
    elif isinstance(part, ast.UnaryOp) and isinstance(part.op, ast.Not):
        _require_comparisons(part.operand)
    elif not isinstance(part, ast.Compare):
        raise UserError(f"has {ast.unparse(part)} on its own, which is not true or false of each video")
