"""From trial tables to the trials that count, with a record of every row that was left out."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from analysis.trials.conditions import ALL, SETTINGS
from pathtracker.formats.cells import as_binary, truth
from pathtracker.formats.tables import column_name, map_distinct
from pathtracker.support.errors import UserError
from pathtracker.support.wording import counted, listed

NOT_TEST_PHASES = {"practice", "training", "warmup", "warm_up", "instructions", "catch", "attention"}
NO_RESPONSE = "no response"
REPEATED = "repeated row"
RUN_COLUMNS = ("model", "recipe", "seed", "trained_on", "lr")
_TEXT = ("observer", "kind", "stimulus", "condition", "design", *RUN_COLUMNS)
_NUMBERS = (
    *("label", "response", "correct", "score", "rt_ms"),
    *("crossings", "frames", "distractors", "speed", "frame_rate"),
)
_MARKS = ("phase", "practice", "is_practice", "excluded", "exclusion_rules")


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
    """`trials` has every known column: text as categories, numbers as floats with NaN for unknown."""

    trials: pd.DataFrame
    left_out: pd.DataFrame  # observer, kind, reason, trials, observer_removed
    missing: pd.DataFrame  # observer and condition of each trial with no response
    rules: list[str]
    notes: list[str]


def clean(tables: Sequence[pd.DataFrame], exclusions: Exclusions | None = None) -> Cleaned:
    """Join checked trial tables, stop at contradictions, and leave out what the rules say."""
    exclusions = exclusions or Exclusions()
    trials = _joined(tables)
    _refuse_two_values(trials, "observer", "kind", "Give each observer a name of its own.")
    for column in ("model", "seed"):
        _refuse_two_values(trials, "observer", column, "Give each run a name of its own (evaluate --name).")
    _refuse_two_values(trials, "stimulus", "label", "An id must name one video; check the tables' sources.")
    _fill_from_other_rows(trials)

    reason = np.full(len(trials), "", dtype=object)
    kept = np.ones(len(trials), dtype=bool)
    # The rules are drawn one at a time, so each sees what the earlier ones left in `kept`.
    for applies, why in _rules(trials, kept, exclusions):
        now = np.asarray(applies, dtype=bool) & kept
        reason[now] = why if isinstance(why, str) else why.to_numpy()[now]
        kept &= ~now
    dropped = trials.loc[~kept, ["observer", "kind"]].astype(object).assign(reason=reason[~kept])
    left_out = dropped.groupby(list(dropped), sort=False).size().rename("trials").reset_index()
    marked = "excluded" in trials and (map_distinct(trials["excluded"], _exclusion_reason) == reason).any()
    hint = ["--keep-excluded keeps the rows that a study or table marks as excluded."] if marked else []
    if not kept.any():
        raise UserError(
            " ".join([f"No trial is left to analyse: {listed(left_out['reason'].unique())}.", *hint])
        )
    rules = _rules_in_words(trials, exclusions)
    missing = trials.loc[reason == NO_RESPONSE, ["observer", "condition"]].astype(object)
    trials = trials[kept].reset_index(drop=True)
    for name in _TEXT:
        trials[name] = trials[name].cat.remove_unused_categories()
    left_out["observer_removed"] = ~left_out["observer"].isin(trials["observer"].cat.categories)
    return Cleaned(
        trials, left_out, missing, rules, [*hint, *_flag_notes(trials), *_shared_name_notes(tables)]
    )


def _joined(tables: Sequence[pd.DataFrame]) -> pd.DataFrame:
    known = {*_TEXT, *_NUMBERS, *_MARKS}
    parts = [table[[c for c in table if c in known or str(c).startswith("flag_")]] for table in tables]
    if not any(len(part) for part in parts):
        raise UserError("There are no trials to analyse.")
    trials = pd.concat([part for part in parts if len(part)], ignore_index=True)
    trials = trials.assign(**dict.fromkeys({*_TEXT, *_NUMBERS} - {*trials}, np.nan))
    for name in _NUMBERS:
        trials[name] = trials[name].astype(float)
    for name in _TEXT:
        trials[name] = _categories(map_distinct(trials[name], lambda value: str(value) or None))
    for name in _flags(trials):
        trials[name] = as_binary(trials[name], "The joined tables") == 1
    return trials


def _categories(column: pd.Series) -> pd.Categorical:
    """Categories in order of appearance: sorting a million ids would only cost time."""
    codes, distinct = pd.factorize(column)
    return pd.Categorical.from_codes(codes, pd.Index(distinct, dtype=object))


def _flags(trials: pd.DataFrame) -> list[str]:
    return [name for name in trials.columns if name.startswith("flag_")]


def _refuse_two_values(trials: pd.DataFrame, key: str, column: str, advice: str) -> None:
    pairs = trials[[key, column]].dropna().drop_duplicates()
    twice = pairs.loc[pairs[key].duplicated(), key].unique()
    if len(twice):
        values = [f"{v:g}" if isinstance(v, float) else v for v in pairs.loc[pairs[key] == twice[0], column]]
        others = f" The same goes for {listed(twice[1:], 3)}." if len(twice) > 1 else ""
        raise UserError(
            f"The {key} {twice[0]} has more than one {column}: {listed(values)}.{others} {advice}"
        )


def _fill_from_other_rows(trials: pd.DataFrame) -> None:
    """A table with only the required columns learns about its videos from the tables beside it."""
    video = trials["stimulus"].cat.codes.to_numpy()
    for name in ("condition", "label", "crossings", *SETTINGS):
        unknown = trials[name].isna()
        if unknown.any() and not unknown.all():
            known = pd.DataFrame({"video": video, name: trials[name]}).dropna().drop_duplicates()
            by_video = known.drop_duplicates("video", keep=False).set_index("video")[name]
            trials[name] = trials[name].fillna(by_video.reindex(video).set_axis(trials.index))
    implied = trials["label"].where(trials["correct"] == 1, 1 - trials["label"])
    trials["response"] = trials["response"].fillna(implied.where(trials["correct"].notna()))
    condition = trials["condition"].astype(object)
    if condition.nunique(dropna=False) > 1:
        condition = condition.mask(condition == ALL, f"{ALL} (as named)").fillna("unspecified")
    trials["condition"] = _categories(condition.fillna(ALL))


def _rules(
    trials: pd.DataFrame, kept: np.ndarray, exclusions: Exclusions
) -> Iterator[tuple[pd.Series | np.ndarray, str | pd.Series]]:
    """Pairs of (rows to leave out, why)."""
    if "phase" in trials:
        phase = map_distinct(trials["phase"], lambda value: column_name(str(value))).fillna("")
        yield phase.isin(NOT_TEST_PHASES), phase + " trial"
    for name in trials.columns.intersection(["practice", "is_practice"]):
        yield as_binary(trials[name], "The joined tables") == 1, "practice trial"
    for name in exclusions.observers:
        if name not in trials["observer"].cat.categories:
            raise UserError(
                f"There is no observer {name!r} to exclude: {listed(trials['observer'].unique())}."
            )
    yield trials["observer"].isin(exclusions.observers), "excluded by name"
    if "excluded" in trials and not exclusions.keep_excluded:
        why = map_distinct(trials["excluded"], _exclusion_reason)
        yield why.notna(), why
    yield _repeats(trials, kept, exclusions.first_of_repeats), REPEATED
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
        accuracy = trials["correct"].where(kept).groupby(trials["observer"], observed=True).transform("mean")
        yield (
            person & (accuracy < exclusions.min_accuracy),
            f"accuracy below {exclusions.min_accuracy * 100:g}%",
        )


def _exclusion_reason(value: object) -> str | None:
    marked = truth(value)
    return "marked as excluded" if marked == 1 else str(value) if np.isinf(marked) else None


def _repeats(trials: pd.DataFrame, kept: np.ndarray, keep_first: bool) -> np.ndarray:
    """Later rows for an observer and a video. Exact copies go; differing answers need the user's word."""
    key = ["observer", "condition", "stimulus"]
    rows = trials.loc[kept, [*key, "correct", "score", "rt_ms"]]
    again = rows.duplicated(key)
    if again.any() and not keep_first:
        differing = rows[again & ~rows.duplicated()]
        if len(differing):
            raise UserError(
                f"{counted(len(differing), 'repeated row')} with a different answer, score or time, such as "
                f"observer {differing['observer'].iloc[0]} on video {differing['stimulus'].iloc[0]}. If two "
                "observers share a name, rename one. "
                "To use each observer's first answer, pass --first-of-repeats."
            )
    return again.reindex(trials.index, fill_value=False).to_numpy()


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
    return rules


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
