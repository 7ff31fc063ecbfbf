"""Paired tests of whether one model is closer to the participants than another."""

from functools import cache
from itertools import combinations

import numpy as np
import pandas as pd

from analysis.stats.agreement import Agreement, Measures, by_seed, combine, measure_models
from analysis.stats.effects import holm, tested
from analysis.stats.measure import KAPPA, WITHIN, Measure
from analysis.trials.observers import Group

COLUMNS = (
    *("first", "second", "metric", "estimate", "low", "high", "t", "df", "p", "p_holm"),
    *("n_stimuli", "reference", "note"),
)
MOST_COMPARED = 50  # Models; the pairs grow with the square.


def comparisons_table(agreement: Agreement | None, groups: list[Group]) -> pd.DataFrame:
    """For each pair of models, the first's agreement less the second's, on the videos that both answered.

    Both sides use the same resamples and the same conditions. The closer model comes first.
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
        for metric in (KAPPA, WITHIN):
            scope = tuple(
                part for part in shared if all(mean(model, metric, (part,)).draws for model in pair)
            )
            sides = [(models[model].name, mean(model, metric, scope)) for model in pair]
            (first, ahead), (second, behind) = sorted(sides, key=lambda side: -side[1].value)
            row = {"first": first, "second": second, "metric": metric, "n_stimuli": ahead.videos, "note": ""}
            if ahead.draws and behind.draws:
                difference = ahead.draws - behind.draws
                found.append(row | tested(difference.value, difference.spread))
            else:
                found.append(row | {"note": "in no condition is it defined for both on shared videos"})
    table = pd.DataFrame(found).assign(reference=agreement.reference.noun).reindex(columns=COLUMNS)
    table["p_holm"] = table.groupby("metric")["p"].transform(holm)
    return table


def _coverage(wrong: np.ndarray) -> np.ndarray:
    """As packed bits, the videos that every one of these seeds answered."""
    return np.packbits(~np.isnan(wrong).any(axis=0) & (len(wrong) > 0))


def _unpacked(bits: bytes, count: int) -> np.ndarray:
    return np.unpackbits(np.frombuffer(bits, dtype=np.uint8), count=count).astype(bool)
