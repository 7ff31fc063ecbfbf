"""Checks of values that users give, with messages that say what is allowed."""

import math
import numbers
from typing import Any

from pathtracker.support.errors import UserError


def whole_number(name: str, value: object, low: int, high: int) -> int:
    """`value` as an int, or a UserError that states the allowed range."""
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or not low <= int(value) <= high:
        raise UserError(f"{name} must be a whole number from {low:,} to {high:,}, not {value!r}.")
    return int(value)


def positive_number(name: str, value: object) -> float:
    """`value` as a float, or a UserError."""
    if isinstance(value, bool) or not isinstance(value, numbers.Real) or not 0 < float(value) < math.inf:
        raise UserError(f"{name} must be a number above 0, not {value!r}.")
    return float(value)


def refuse_newer_format(source: object, found: float, newest: int) -> None:
    """Stop if a later release wrote `source`: reading it by older rules could give wrong numbers."""
    if found > newest:
        raise UserError(
            f"{source} has a newer format ({found:g}) than this version reads ({newest}). "
            "Upgrade pathtracker."
        )


def only_given(**options: Any) -> dict[str, Any]:
    """The options that are not None."""
    return {name: value for name, value in options.items() if value is not None}
