"""Statistics, figures and the report that compare people and models, from trial tables alone."""

from pathtracker.exports import lazy_exports

_MODULES = {
    "analyze": "results",
    "Results": "results",
    "Exclusions": "cleaning",
    "write_report": "report",
    "accuracy_summary": "summaries",
    "accuracy_figure": "figures",
    "save_figure": "figures",
    "error_consistency": "kappa",
    "plan": "planning",
    "Population": "simulation",
    "simulate_trials": "simulation",
}
__all__ = [*_MODULES]
__getattr__ = lazy_exports(__name__, _MODULES)
