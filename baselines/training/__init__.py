"""One resumable training loop, for any task."""

from pathtracker.exports import lazy_exports

_MODULES = {"fit": "loop", "Task": "task", "Budget": "task"}
__all__ = [*_MODULES]
__getattr__ = lazy_exports(__name__, _MODULES)
