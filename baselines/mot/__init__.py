"""Multi-object tracking: scenes, MOTChallenge files and scores, SORT and MO3TR."""

from pathtracker.exports import lazy_exports

_MODULES = {
    "SceneSettings": "scenes",
    "Detector": "generate",
    "write_sequences": "generate",
    "find_sequences": "sequences",
    "Rows": "rows",
    "read_rows": "rows",
    "write_rows": "rows",
    "Sort": "tracking",
    "Mo3tr": "tracking",
    "track_sequences": "tracking",
    "score_sequences": "scoring",
    "score_rows": "scoring",
    "train_mo3tr": "mo3tr.training",
    "load_mo3tr": "mo3tr.training",
}
__all__ = [*_MODULES]
__getattr__ = lazy_exports(__name__, _MODULES)
