"""How long work reports its progress. Every `advance` argument in the project is an `Advance`."""

from collections.abc import Callable

Advance = Callable[[float], None]
"""Told each further share of the work that is done. The shares add up to 1."""


def no_progress(share: float) -> None:
    """The `Advance` of a caller who is not watching."""


def part_of(advance: Advance, size: float) -> Advance:
    """The `Advance` for a step that makes up `size` of the whole."""
    return lambda share: advance(share * size)
