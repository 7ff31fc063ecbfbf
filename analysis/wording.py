"""Numbers and lists as they appear in sentences, tables and figures."""

import math
from collections.abc import Iterable

UNDEFINED = "undefined"


def counted(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def listed(items: Iterable[object], most: int = 6) -> str:
    """`a, b and c`, or `a, b and 7 more`."""
    words = [str(item) for item in items]
    if len(words) > most + 1:
        words = [*words[:most], f"{len(words) - most:,} more"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def percent(share: float) -> str:
    return UNDEFINED if math.isnan(share) else f"{share:.1%}"


def decimal(value: float, digits: int = 2) -> str:
    return UNDEFINED if math.isnan(value) else f"{value:z.{digits}f}"


def with_interval(value: float, low: float, high: float, as_percent: bool = False) -> str:
    """`0.32 (0.19 to 0.44)`; the value alone where there is no interval."""
    show = percent if as_percent else decimal
    return show(value) if math.isnan(low) else f"{show(value)} ({show(low)} to {show(high)})"


def p_value(p: float) -> str:
    return UNDEFINED if math.isnan(p) else "p < 0.001" if p < 0.001 else f"p = {p:.3f}"


def sentence(text: str) -> str:
    """For text that begins with our own word, never with a user's name."""
    return text[:1].upper() + text[1:]
