"""Networks, trackers and shortcuts: training them, and turning their answers into trial tables."""

from pathtracker.exports import lazy_exports

_MODULES = {
    "train": "training.networks",
    "read_run": "training.runs",
    "evaluate": "evaluation.trials",
    "load_run": "evaluation.networks",
    "export_run": "evaluation.shipped",
    "read_sweep": "sweeps",
    "run_sweep": "sweeps",
    "audit": "shortcuts",
}
__all__ = [*_MODULES]
__getattr__ = lazy_exports(__name__, _MODULES)
