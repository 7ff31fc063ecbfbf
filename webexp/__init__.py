"""The web experiment: define a study, serve it to people, and export their answers as a trial table."""

from pathtracker.exports import lazy_exports

_MODULES = {
    "Study": "study",
    "init_study": "create",
    "check_study": "check",
    "serve": "server",
    "simulate": "simulation",
    "study_status": "status",
    "trial_table": "export",
    "participant_table": "export",
    "export_study": "export",
    "erase": "upkeep",
    "back_up": "upkeep",
    "write_recipe": "hosting",
}
__all__ = [*_MODULES]
__getattr__ = lazy_exports(__name__, _MODULES)
