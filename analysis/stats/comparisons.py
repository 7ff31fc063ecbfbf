"""Paired tests of whether one model is closer to the participants than another."""

from functools import cache
from itertools import combinations

import numpy as np
import pandas as pd

from analysis.stats.agreement import Agreement, Measures, by_seed, combine, measure_models
from analysis.stats.effects import Row, holm, tested
from analysis.stats.measure import KAPPA, WITHIN, Measure
from analysis.trials.observers import Group
from analysis.trials.panel import Panel, distinct_videos

COLUMNS = (
    *("first", "second", "metric", "estimate", "low", "high", "t", "df", "p", "p_holm"),
    *("n_stimuli", "reference", "note"),
)
MOST_COMPARED = 50  # Models; the pairs grow with the square.


def comparisons_table(agreement: Agreement | None, groups: list[Group]) -> pd.DataFrame:
    """For each pair of models, the first's agreement less the second's, on the videos that both answered.

    Both sides use the same resamples and the same conditions. The closer model comes first, and a shortcut
    after any other model. Where the measure is undefined there is no estimate, and the order means nothing.
    """
    if agreement is None:
        return pd.DataFrame(columns=COLUMNS)
    models = [group for group in groups if group.kind == "model"][:MOST_COMPARED]
    panels = range(len(agreement.panels))
    rows_of = [
        [[i for i, name in enumerate(panel.models) if name in group.members] for panel in agreement.panels]
        for group in models
    ]
    covered = [[_coverage(agreement.panels[p].model_wrong[rows[p]]) for p in panels] for rows in rows_of]

    @cache
    def measures(model: int, p: int, videos: bytes) -> dict[str, Measures]:
        panel, rows = agreement.panels[p], rows_of[model][p]
        answered = _unpacked(videos, len(panel.labels))
        if rows and (np.isnan(panel.model_wrong[rows]) != answered).all():
            return agreement.measures[p]
        if not answered.any():
            return {}
        found = measure_models(panel, rows, answered, agreement.resamples[p])
        return {panel.models[row]: each for row, each in zip(rows, found, strict=True)}

    @cache
    def mean(model: int, metric: str, scope: tuple[tuple[int, bytes], ...]) -> Measure:
        return combine([by_seed(measures(model, *part), models[model].members, metric) for part in scope])

    found = []
    for pair in combinations(range(len(models)), 2):
        shared = [(p, (covered[pair[0]][p] & covered[pair[1]][p]).tobytes()) for p in panels]
        groups_of_pair = [models[model] for model in pair]
        for metric in (KAPPA, WITHIN):
            scope = tuple(
                part for part in shared if all(mean(model, metric, (part,)).draws for model in pair)
            )
            if scope:
                row = _compared(groups_of_pair, [mean(model, metric, scope) for model in pair])
            else:
                sides = [mean(model, metric, tuple(shared)) for model in pair]
                row = _undefined(groups_of_pair, sides, _count_videos(agreement.panels, shared))
            found.append(row | {"metric": metric})
    table = pd.DataFrame(found).assign(reference=agreement.reference.noun).reindex(columns=COLUMNS)
    # Shortcuts are floors, not rivals: tests against them are corrected among themselves.
    shortcuts = [group.name for group in models if group.is_shortcut]
    against_floor = table["second"].isin(shortcuts)
    table["p_holm"] = table.groupby(["metric", against_floor])["p"].transform(holm)
    return table


def _compared(pair: list[Group], measures: list[Measure]) -> Row:
    sides = sorted(zip(pair, measures, strict=True), key=lambda side: (side[0].is_shortcut, -side[1].value))
    (first, ahead), (second, behind) = sides
    assert ahead.draws and behind.draws
    row = {"first": first.name, "second": second.name, "n_stimuli": len(ahead.videos), "note": ""}
    return row | tested(*ahead.draws.lead_over(behind.draws))


def _undefined(pair: list[Group], measures: list[Measure], videos: int) -> Row:
    reasons = [
        f"undefined for {group.name}: {measure.note}"
        for group, measure in zip(pair, measures, strict=True)
        if not measure.draws
    ]
    if not videos:
        note = "they share none of the participants' videos"
    else:
        note = "; ".join(reasons) or "in no condition is it defined for both"
    first, second = sorted(pair, key=lambda group: group.is_shortcut)
    return {"first": first.name, "second": second.name, "n_stimuli": videos, "note": note}


def _count_videos(panels: list[Panel], marked: list[tuple[int, bytes]]) -> int:
    parts = [panels[p].videos[_unpacked(bits, len(panels[p].videos))] for p, bits in marked]
    return len(distinct_videos(parts))


def _coverage(wrong: np.ndarray) -> np.ndarray:
    """As packed bits, the videos that every one of these seeds answered."""
    return np.packbits(~np.isnan(wrong).any(axis=0) & (len(wrong) > 0))


def _unpacked(bits: bytes, count: int) -> np.ndarray:
    return np.unpackbits(np.frombuffer(bits, dtype=np.uint8), count=count).astype(bool)
