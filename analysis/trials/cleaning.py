"""From trial tables to the trials that count, with a record of every row that was left out."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from pandas.api.types import is_integer_dtype

from analysis.trials.joining import (
    TEXT,
    arrange_constant_encounters,
    fill_from_other_rows,
    join_tables,
    refuse_contradictions,
)
from analysis.trials.repeats import repeated_rows
from analysis.trials.scenes import number_scenes
from analysis.trials.seeds import run_notes
from analysis.trials.separating import separate_conditions
from analysis.trials.staircases import (
    arrange_steered_encounters,
    shows_skill,
    staircase_notes,
    steered,
    strata,
)
from pathtracker.formats.cells import MISSING, as_binary, as_name
from pathtracker.formats.phases import exclusion_reason, other_phases
from pathtracker.formats.tables import column_name, map_distinct
from pathtracker.support.errors import UserError
from pathtracker.support.wording import counted, listed

NO_RESPONSE = "no response"
REPEATED = "repeated row"


@dataclass(frozen=True)
class Exclusions:
    """Rules beyond a table's own `excluded` column. Thresholds apply to participants, never to models."""

    observers: Sequence[str] = ()
    min_accuracy: float | None = None
    min_rt_ms: float | None = None
    max_rt_ms: float | None = None
    drop_flags: Sequence[str] = ()
    keep_excluded: bool = False
    first_of_repeats: bool = False

    def __post_init__(self) -> None:
        if self.min_accuracy is not None and not 0 <= self.min_accuracy <= 1:
            raise UserError(f"The minimum accuracy is a share from 0 to 1, not {self.min_accuracy:g}.")


@dataclass
class Cleaned:
    """`trials` has every known column: text as categories, numbers as floats with NaN for unknown.

    Its `scene` is a number for each independent sample of videos, and `stratum` one for each difficulty.
    """

    trials: pd.DataFrame
    left_out: pd.DataFrame  # observer, kind, reason, trials, observer_removed
    missing: pd.DataFrame  # observer and condition of each trial with no response
    rules: list[str]
    notes: list[str]


def clean(tables: Sequence[pd.DataFrame], exclusions: Exclusions | None = None) -> Cleaned:
    """Join checked trial tables, stop at contradictions, and leave out what the rules say."""
    exclusions = exclusions or Exclusions()
    trials = join_tables(tables)
    # First, as practice trials and pages may hold anything.
    phases = other_phases(trials, "The joined tables")
    not_tests = _count_rows(trials[phases.notna()], phases.dropna().to_numpy() + " trial")
    if len(not_tests):
        trials = trials[phases.isna()]
    for name in _flags(trials):
        trials[name] = as_binary(trials[name], "The joined tables") == 1
    refuse_contradictions(trials)
    arrange_steered_encounters(trials)
    fill_from_other_rows(trials)
    arrange_constant_encounters(trials)

    reason = np.full(len(trials), "", dtype=object)
    kept = np.ones(len(trials), dtype=bool)
    # The rules are drawn one at a time, so each sees what the earlier ones left in `kept`.
    for applies, why in _rules(trials, kept, exclusions):
        now = np.asarray(applies, dtype=bool) & kept
        reason[now] = why if isinstance(why, str) else why.to_numpy()[now]
        kept &= ~now
    left_out = pd.concat([not_tests, _count_rows(trials[~kept], reason[~kept])], ignore_index=True)
    marked = "excluded" in trials and (map_distinct(trials["excluded"], exclusion_reason) == reason).any()
    notes = ["--keep-excluded keeps the rows that a study or table marks as excluded."] if marked else []
    if not kept.any():
        raise UserError(
            " ".join([f"No trial is left to analyse: {listed(left_out['reason'].unique())}.", *notes])
        )
    unanswered = reason == NO_RESPONSE
    notes += separate_conditions(trials, kept | unanswered)
    rules = _rules_in_words(trials, exclusions)
    missing = trials.loc[unanswered, ["observer", "condition"]].astype(object)
    trials = trials[kept].reset_index(drop=True)
    for name in TEXT:
        trials[name] = trials[name].cat.remove_unused_categories()
    trials["stratum"] = strata(trials)
    left_out["observer_removed"] = ~left_out["observer"].isin(trials["observer"].cat.categories)
    notes += [*number_scenes(trials), *staircase_notes(trials), *_rating_notes(tables)]
    notes += [*run_notes(trials), *_phase_notes(trials), *_flag_notes(trials), *_shared_name_notes(tables)]
    return Cleaned(trials, left_out, missing, rules, notes)


def _count_rows(rows: pd.DataFrame, reasons: np.ndarray) -> pd.DataFrame:
    named = rows[["observer", "kind"]].astype(object).assign(reason=reasons)
    return named.groupby(list(named), sort=False).size().rename("trials").reset_index()


def _flags(trials: pd.DataFrame) -> list[str]:
    return [name for name in trials.columns if name.startswith("flag_")]


def _rules(
    trials: pd.DataFrame, kept: np.ndarray, exclusions: Exclusions
) -> Iterator[tuple[pd.Series | np.ndarray, str | pd.Series]]:
    """Pairs of (rows to leave out, why)."""
    by_name = [as_name(name) for name in exclusions.observers]
    for name in by_name:
        if name not in trials["observer"].cat.categories:
            raise UserError(
                f"There is no observer {name!r} to exclude: {listed(trials['observer'].unique())}."
            )
    yield trials["observer"].isin(by_name), "excluded by name"
    if "excluded" in trials and not exclusions.keep_excluded:
        why = map_distinct(trials["excluded"], exclusion_reason)
        yield why.notna(), why
    yield repeated_rows(trials, kept, exclusions.first_of_repeats), REPEATED
    yield trials["correct"].isna(), NO_RESPONSE
    for flag in exclusions.drop_flags:
        name = "flag_" + column_name(flag).removeprefix("flag_")
        if name not in trials:
            raise UserError(f"There is no column {name}. Flags found: {listed(_flags(trials)) or 'none'}.")
        yield trials[name], f"flagged {name.removeprefix('flag_')}"
    person = trials["kind"] != "model"
    if exclusions.min_rt_ms is not None:
        yield person & (trials["rt_ms"] < exclusions.min_rt_ms), f"faster than {exclusions.min_rt_ms:g} ms"
    if exclusions.max_rt_ms is not None:
        yield person & (trials["rt_ms"] > exclusions.max_rt_ms), f"slower than {exclusions.max_rt_ms:g} ms"
    if exclusions.min_accuracy is not None:
        judged = trials["correct"].where(shows_skill(trials, kept))
        accuracy = judged.groupby(trials["observer"], observed=True).transform("mean")
        yield (
            person & (accuracy < exclusions.min_accuracy),
            f"accuracy below {exclusions.min_accuracy * 100:g}%",
        )


def _rules_in_words(trials: pd.DataFrame, exclusions: Exclusions) -> list[str]:
    rules = ["Practice and catch trials, trials with no response and repeated rows are left out."]
    if "excluded" in trials:
        verb = "kept, as asked" if exclusions.keep_excluded else "left out"
        rules.append(f"Rows that the tables mark as excluded are {verb}.")
    if "exclusion_rules" in trials:
        rules += [
            f"The study's rules: {text}" for text in trials["exclusion_rules"].dropna().unique() if text
        ]
    if exclusions.observers:
        rules.append(f"Excluded by name: {', '.join(exclusions.observers)}.")
    if exclusions.drop_flags:
        rules.append(f"Trials with these flags are left out: {', '.join(exclusions.drop_flags)}.")
    for side, limit in (("faster", exclusions.min_rt_ms), ("slower", exclusions.max_rt_ms)):
        if limit is not None:
            rules.append(f"Responses {side} than {limit:g} ms are left out.")
    if exclusions.min_accuracy is not None:
        rules.append(f"Participants below {exclusions.min_accuracy * 100:g}% correct are left out.")
        if steered(trials).any():
            rules.append(
                "A staircase steers accuracy, so its trials count for that rule only at the easiest level, "
                "and only for those who spent a third of it there."
            )
    return rules


def _phase_notes(trials: pd.DataFrame) -> Iterator[str]:
    """An experiment may call its practice anything."""
    if "phase" in trials:
        phases = {str(phase).lower() for phase in trials["phase"].dropna().unique()} - MISSING
        if len(phases) > 1:
            yield f"All these phases count as test trials: {listed(sorted(phases), 10)}."


def _rating_notes(tables: Sequence[pd.DataFrame]) -> Iterator[str]:
    if any("confidence" in table and not is_integer_dtype(table["confidence"]) for table in tables):
        yield "A column confidence is ignored, as it holds more than whole numbers from 1."


def _flag_notes(trials: pd.DataFrame) -> Iterator[str]:
    for name in _flags(trials):
        if count := int(trials[name].sum()):
            flag = name.removeprefix("flag_")
            yield f"Kept {counted(count, 'trial')} flagged {flag}; --drop-flag {flag} leaves such trials out."


def _shared_name_notes(tables: Sequence[pd.DataFrame]) -> Iterator[str]:
    names = [name for t in tables if len(t) for name in t.loc[t["kind"] != "model", "observer"].unique()]
    index = pd.Index(names)
    if index.has_duplicates:
        shared = listed(index[index.duplicated()].unique())
        yield f"These names are in more than one table, and each is taken to be one participant: {shared}."
