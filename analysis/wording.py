"""Numbers as they appear in sentences, tables and figures."""

import math
import re

UNDEFINED = "undefined"
RELIABLE = 0.05  # A sentence calls a result reliable below this p.


def percent(share: float) -> str:
    return UNDEFINED if math.isnan(share) else f"{share:.1%}"


def decimal(value: float, digits: int = 2) -> str:
    return UNDEFINED if math.isnan(value) else f"{value:z.{digits}f}"


def with_interval(value: float, low: float, high: float, as_percent: bool = False) -> str:
    """`0.32 (0.19 to 0.44)`; the value alone where there is no interval."""
    show = percent if as_percent else decimal
    return show(value) if math.isnan(low) else f"{show(value)} ({show(low)} to {show(high)})"


def p_value(p: float) -> str:
    if math.isnan(p):
        return UNDEFINED
    if p < 0.001:
        return "p < 0.001"
    if p < RELIABLE <= round(p, 3):  # Rounded, it would contradict the word "reliable" beside it.
        return f"p < {RELIABLE}"
    return f"p = {p:.3f}"


def of_stimuli(text: str) -> str:
    """With "stimulus" for "video". A name such as "video-swin" is left alone."""
    word = r"(?:(?<![\w-])|(?<=[Pp]er-))video(s?)(?![\w-])"
    return re.sub(word, lambda match: "stimuli" if match[1] else "stimulus", text)


def sentence(text: str) -> str:
    """For text that begins with our own word, never with a user's name."""
    return text[:1].upper() + text[1:]
