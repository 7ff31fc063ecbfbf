"""The web experiment: define a study, serve it to people, and export their answers as a trial table."""

from pathtracker.exports import lazy_exports

_MODULES = {
    "Study": "study.folder",
    "init_study": "study.create",
    "check_study": "server.check",
    "serve": "server.serving",
    "simulate": "server.simulation",
    "study_status": "results.status",
    "trial_table": "results.export",
    "participant_table": "results.export",
    "export_study": "results.export",
    "erase": "results.upkeep",
    "back_up": "results.upkeep",
    "write_recipe": "hosting.server_files",
}
__all__ = [*_MODULES]
__getattr__ = lazy_exports(__name__, _MODULES)
