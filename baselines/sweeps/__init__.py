"""Models × learning rates × seeds: trained resumably, picked by validation, scored on every test set."""

from pathtracker.exports import lazy_exports

_MODULES = {"read_sweep": "plan", "run_sweep": "running", "collect": "results", "estimate": "hours"}
__all__ = [*_MODULES]
__getattr__ = lazy_exports(__name__, _MODULES)
