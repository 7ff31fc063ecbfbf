"""Observers that follow the dots with no training. Importing this package does not import numba."""

from baselines.trackers.registry import TRACKERS, Tracker

__all__ = ["TRACKERS", "Tracker"]
