"""PathTracker videos, and the dataset and trial-table formats that every observer shares."""

from pathtracker.errors import UserError
from pathtracker.exports import lazy_exports
from pathtracker.version import __version__

_MODULES = {
    "Settings": "settings",
    "condition_name": "settings",
    "Videos": "generator",
    "generate": "generator",
    "stream": "generator",
    "draw_scenes": "generator",
    "Dataset": "dataset",
    "open_dataset": "dataset",
    "write_dataset": "writer",
    "write_splits": "writer",
    "write_videos": "writer",
    "write_preview": "preview",
    "describe": "info",
    "import_videos": "exchange",
    "export_videos": "exchange",
    "trial_table": "trials",
    "read_trials": "trials",
    "write_trials": "trials",
}
__all__ = ["UserError", "__version__", *_MODULES]
__getattr__ = lazy_exports(__name__, _MODULES)
