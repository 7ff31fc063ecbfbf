"""The HTML page. It holds its pictures, so that it can be read and sent on its own."""

import base64
from collections.abc import Collection
from importlib.resources import files
from typing import NamedTuple

import jinja2
import pandas as pd
from matplotlib.figure import Figure

from analysis.figures.style import caveats
from analysis.report import confidence_findings, summaries, threshold_findings
from analysis.report.findings import data_notes, findings
from analysis.report.folder import TITLE
from analysis.stats.ceiling import SPLITS
from analysis.stats.curves import criterion
from analysis.stats.fitting import MOST_TRIALS, WORTH
from analysis.stats.results import Results
from analysis.trials.scenes import has_scenes
from analysis.wording import sentence
from pathtracker.published import SOURCE
from pathtracker.support.wording import counted, listed
from pathtracker.version import __version__

MOST_ROWS = 2000  # Of one table in the report; its CSV file has them all.
CONDITIONS_ACROSS = 6  # More would not fit side by side on A4.


class Picture(NamedTuple):
    """A PNG in base 64, and its size in inches."""

    data: str
    width: float
    height: float

    @classmethod
    def of(cls, figure: Figure, png: bytes) -> "Picture":
        return cls(base64.b64encode(png).decode(), *figure.get_size_inches())


def page(results: Results, pictures: dict[str, dict[str, Picture]], beside: Collection[str]) -> str:
    """`pictures` holds each figure's `wide` and `narrow` form, and `beside` names the files to link."""
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters["sentence"] = sentence
    environment.filters["reword"] = results.reword
    source = files("analysis.report").joinpath("report.html.jinja").read_text("utf-8")
    return environment.from_string(source).render(
        title=TITLE,
        results=results,
        reference=results.reference,
        overview=_overview(results),
        caveats=caveats(results),
        findings=findings(results),
        notes=data_notes(results),
        pictures=pictures,
        beside=beside,
        summaries=summaries,
        thresholds=threshold_findings,
        confidence=confidence_findings,
        criterion=f"{criterion(results.chance):.0%}" if results.chance else "halfway to chance",
        has_scenes=has_scenes(results.trials),
        accuracy_tables=_accuracy_tables(results),
        published=SOURCE if any(condition.published for condition in results.conditions) else None,
        most_rows=MOST_ROWS,
        worth=WORTH,
        most_trials=MOST_TRIALS,
        splits=SPLITS,
        version=__version__,
    )


def _overview(results: Results) -> str:
    who = [group.label for group in results.groups if group.kind != "model"]
    for groups, noun in ((results.contenders, "model"), (results.shortcuts, "shortcut")):
        if groups:
            who.append(counted(len(groups), noun))
    trials = counted(len(results.trials), "trial")
    videos = results.reword(counted(results.trials["stimulus"].nunique(), "video"))
    return f"{listed(who)}: {trials} on {videos} in {counted(len(results.conditions), 'condition')}."


def _accuracy_tables(results: Results) -> list[pd.DataFrame]:
    """The summary of accuracy, a few conditions at a time."""
    table = summaries.accuracy_summary(results)
    first_condition = table.shape[1] - len(results.conditions)
    parts = []
    for start in range(first_condition, table.shape[1], CONDITIONS_ACROSS):
        values = table.iloc[:, start : start + CONDITIONS_ACROSS]
        part = pd.concat([table.iloc[:, :first_condition], values], axis=1)
        parts.append(part[(values != "").any(axis=1)])
    return parts
