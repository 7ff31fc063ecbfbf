"""PathTracker videos, and the dataset and trial-table formats that every observer shares."""

from pathtracker.exports import lazy_exports
from pathtracker.support.errors import UserError
from pathtracker.version import __version__

_MODULES = {
    "Settings": "stimuli.settings",
    "condition_name": "stimuli.settings",
    "Videos": "stimuli.generator",
    "generate": "stimuli.generator",
    "stream": "stimuli.generator",
    "draw_scenes": "stimuli.generator",
    "Dataset": "formats.dataset",
    "open_dataset": "formats.dataset",
    "write_dataset": "formats.writer",
    "write_splits": "formats.writer",
    "write_videos": "formats.writer",
    "write_preview": "preview",
    "describe": "info",
    "import_videos": "exchange",
    "export_videos": "exchange",
    "trial_table": "formats.trials",
    "read_trials": "formats.trials",
    "write_trials": "formats.trials",
}
__all__ = ["UserError", "__version__", *_MODULES]
__getattr__ = lazy_exports(__name__, _MODULES)
