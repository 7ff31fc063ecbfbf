"""Statistics, figures and the report that compare people and models, from trial tables alone."""

from pathtracker.exports import lazy_exports

_MODULES = {
    "analyze": "stats.results",
    "Results": "stats.results",
    "Exclusions": "trials.cleaning",
    "write_report": "report.writing",
    "accuracy_summary": "report.summaries",
    "accuracy_figure": "figures",
    "save_figure": "figures",
    "error_consistency": "stats.kappa",
    "plan": "stats.planning",
    "Population": "stats.simulation",
    "simulate_trials": "stats.simulation",
}
__all__ = [*_MODULES]
__getattr__ = lazy_exports(__name__, _MODULES)
