"""Several trackers' scores on the same sequences: their table, differences and plots."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from baselines.mot.results import COMBINED, stacked
from baselines.sot.geometry import Floats
from baselines.sot.intervals import paired_interval
from baselines.sot.measures import Measured
from pathtracker.support.errors import UserError
from pathtracker.support.wording import listed

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, repr=False)
class Scores:
    """What `score_sequences` and `score_boxes` give."""

    sequences: list[str]
    measured: dict[str, list[Measured]]  # by tracker, for each sequence
    rules: list[str]  # all that were applied
    unclipped: list[str]  # the sequences whose image size is unknown

    def __repr__(self) -> str:
        return repr(self.table)

    @property
    def measures(self) -> list[str]:
        return list(self._any.scores)

    @property
    def has_curves(self) -> bool:
        """False for runs with restarts."""
        return bool(self._any.curves)

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row for each `sequence` and a combined one; for several trackers, of each `tracker`."""
        tables = {}
        for tracker, measured in self.measured.items():
            table = pd.DataFrame([*(each.scores for each in measured), self.combined(tracker)])
            table.insert(0, "sequence", [*self.sequences, COMBINED])
            tables[tracker] = table
        return stacked(tables)

    def combined(self, tracker: str) -> dict[str, float]:
        """A tracker's scores on all sequences together."""
        combined = {}
        for measure in self.measures:
            values, weights = self._column(tracker, measure)
            total = float(np.nansum(values * weights))
            if measure == "failures":
                combined[measure] = total
            else:
                combined[measure] = total / weights.sum() if weights.any() else np.nan
        return {measure: float(value) for measure, value in combined.items()}

    def differences(self, baseline: str | None = None, level: float = 0.95) -> pd.DataFrame:
        """Each tracker's combined scores less the baseline's, with paired intervals over the sequences.

        The baseline is the first tracker, unless another is named.
        """
        baseline = next(iter(self.measured)) if baseline is None else baseline
        rows = []
        for tracker in [name for name in self.measured if name != baseline]:
            for measure in self.measures:
                values, weights = self._column(tracker, measure)
                base, base_weights = self._column(baseline, measure)
                best = 100.0
                if measure == "failures":  # Their sum has no limit, so allow for one more than were seen.
                    best = len(values) * (max(*values, *base) + 1)
                    values, base = len(values) * values, len(values) * base
                # The counts differ where the runs do: in repeats, or in the frames after a restart.
                interval = paired_interval(values, base, [weights, base_weights], level, best=best)
                rows.append((tracker, baseline, measure, *interval, np.count_nonzero(weights + base_weights)))
        return pd.DataFrame(
            rows, columns=["tracker", "baseline", "measure", "difference", "low", "high", "sequences"]
        )

    def curve(self, tracker: str, measure: str) -> Floats:
        """The curve behind AUC, precision or normalised_precision, averaged over the sequences."""
        return np.mean([each.curves[measure] for each in self._of(tracker)], axis=0)

    def figure(self) -> "Figure":
        """The success, precision and normalised precision plots."""
        from baselines.sot.plots import draw_curves

        if not self.has_curves:
            raise UserError("Runs with restarts have no success or precision plots.")
        return draw_curves(self)

    @property
    def _any(self) -> Measured:
        return next(iter(self.measured.values()))[0]

    def _of(self, tracker: str) -> list[Measured]:
        if tracker not in self.measured:
            raise UserError(f"There is no tracker {tracker!r} among {listed(self.measured)}.")
        return self.measured[tracker]

    def _column(self, tracker: str, measure: str) -> tuple[Floats, Floats]:
        """Each sequence's score, and its weight."""
        values, weights = np.array([(m.scores[measure], m.weights[measure]) for m in self._of(tracker)]).T
        return values, weights
