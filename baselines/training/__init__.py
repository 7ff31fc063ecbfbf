"""One resumable training loop, and the recipes that train PathTracker's networks with it."""

from pathtracker.exports import lazy_exports

_MODULES = {"train": "networks", "fit": "loop", "Task": "task", "Budget": "task", "Run": "runs"}
__all__ = [*_MODULES]
__getattr__ = lazy_exports(__name__, _MODULES)
