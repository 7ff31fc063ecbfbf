"""Scores as text, the same on the page, in the terminal and in the manual."""

import math

from baselines.benchmark.intervals import Estimate


def percent(share: float) -> str:
    """Only a perfect score reads 100.0."""
    if math.isnan(share):
        return ""
    return f"{min(100 * share, 99.9) if share < 1 else 100:.1f}"


def points(share: float) -> str:
    """A difference, with its sign."""
    return f"{round(100 * share, 1) + 0:+.1f}".replace("-", "−")


def interval(estimate: Estimate) -> str:
    return f"{percent(estimate.low)} to {percent(estimate.high)}"
