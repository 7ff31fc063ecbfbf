"""Numbers as they appear in sentences, tables and figures."""

import math

UNDEFINED = "undefined"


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
