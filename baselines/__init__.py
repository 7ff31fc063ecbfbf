"""Networks, trackers and shortcuts: training them, and turning their answers into trial tables."""

from pathtracker.exports import lazy_exports

_MODULES = {
    "train": "classification.training",
    "read_run": "runs.folder",
    "evaluate": "observers.evaluation",
    "load_run": "classification.observer",
    "export_run": "runs.shipped",
    "read_sweep": "sweeps",
    "run_sweep": "sweeps",
    "audit": "shortcuts",
}
__all__ = [*_MODULES]
__getattr__ = lazy_exports(__name__, _MODULES)
