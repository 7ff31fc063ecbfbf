"""Several trial tables as one, in which a name has one spelling and one meaning."""

import re
import unicodedata
from collections.abc import Sequence
from decimal import Decimal

import numpy as np
import pandas as pd
from pandas.api.types import is_integer_dtype

from analysis.trials.conditions import ARRANGED, PLAIN, SETTINGS
from analysis.trials.frame_rates import with_frame_rates
from analysis.trials.seeds import RUN_COLUMNS, with_sweeps_budget
from pathtracker.formats.cells import as_name
from pathtracker.formats.tables import map_distinct
from pathtracker.formats.trial_checks import COUNTS, DECISION, FACTOR_COUNTS, MARKS, MEASURES, REQUIRED
from pathtracker.stimuli.designs import design_names
from pathtracker.stimuli.settings import APPEARANCES
from pathtracker.support.errors import UserError
from pathtracker.support.wording import listed

TEXT = (*REQUIRED, "condition", "source", "design", "appearance", "staircase", "track", *RUN_COLUMNS)
NUMBERS = (*DECISION, *MEASURES, *COUNTS, *FACTOR_COUNTS, "confidence")
FEWEST_ALIKE = 8
"""This many videos do not all have the same number of encounters by chance."""
_PADDING = re.compile(r"(?<![\d.,])0+(?=\d)")  # The zeros that a whole number begins with.
_NUMBER = re.compile(r"[+-]?\d+([.,]\d+)?(e[+-]\d\d)?")


def join_tables(tables: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """Every known column: text as categories, and numbers as floats with NaN for unknown."""
    tables = [table for table in tables if len(table)]
    if not tables:
        raise UserError("There are no trials to analyse.")
    stated = [table for table in tables if "frame_rate" in table]
    rates = sorted({rate for table in stated for rate in table["frame_rate"].dropna().unique()})
    known = {*TEXT, *NUMBERS, *MARKS, "scene"}
    parts = []
    for number, table in enumerate(tables, start=1):
        table = with_sweeps_budget(with_frame_rates(_with_factors(table), rates), number)
        parts.append(table[[name for name in table if name in known or str(name).startswith("flag_")]])
    trials = pd.concat(parts, ignore_index=True)
    for name in NUMBERS:
        trials[name] = trials[name].astype(float) if name in trials else np.nan
    for name in TEXT:
        if name in trials:
            trials[name] = _categories(trials[name], name)
        else:
            trials[name] = pd.Categorical.from_codes(np.full(len(trials), -1), pd.Index([], dtype=object))
    if "scene" not in trials:
        trials["scene"] = np.nan
    # Other experiments use these names too, for things of their own.
    is_model = trials["kind"] == "model"
    for name in RUN_COLUMNS:
        trials[name] = trials[name].where(is_model)
    trials["frame_rate"] = trials["frame_rate"].mask(is_model)
    return trials


def _with_factors(table: pd.DataFrame) -> pd.DataFrame:
    """Without columns that only have one of our names, and with what a table of plain videos leaves out."""
    counts = (*FACTOR_COUNTS, "confidence")
    foreign = [name for name in counts if name in table and not is_integer_dtype(table[name])]
    if "appearance" in table and not set(table["appearance"].dropna().unique()) <= {*APPEARANCES, ""}:
        foreign.append("appearance")
    table = table.drop(columns=foreign)
    if "design" not in table:
        return table
    ours = table["design"].isin(design_names())
    unsaid = {name: value for name, value in PLAIN.items() if name not in table}
    return table.assign(**{name: pd.Series(value, table.index).where(ours) for name, value in unsaid.items()})


def refuse_contradictions(trials: pd.DataFrame) -> None:
    for name in ("observer", "condition", "stimulus", "model"):
        _refuse_two_spellings(trials[name])
    # p2 and p02 are likely one person, but the models lr01 and lr001 are two.
    _refuse_two_spellings(trials.loc[trials["kind"] != "model", "observer"], ignore_padding=True)
    _refuse_two_values(trials, "observer", "kind", "Give each observer a name of its own.")
    for column in ("model", "seed"):
        _refuse_two_values(trials, "observer", column, "Give each run a name of its own (evaluate --name).")
    _refuse_two_values(trials, "stimulus", "label", "An id must name one video; check the tables' sources.")


def fill_from_other_rows(trials: pd.DataFrame) -> None:
    """A table with only the required columns learns about its videos from the tables beside it."""
    unplaced = trials["condition"].isna()
    if unplaced.any() and not unplaced.all():
        # Where a video is there twice, natively and imported, the native one is meant.
        native = trials["condition"].where(trials["source"].isna())
        trials["condition"] = trials["condition"].fillna(_only_value(native, trials["stimulus"]))
        imported = trials["condition"].isna() & trials["source"].isna()
        trials["source"] = trials["source"].mask(imported, _only_value(trials["source"], trials["stimulus"]))
    for name in ("condition", "label", "crossings", "encounters", ARRANGED, *SETTINGS, "frame_rate"):
        unknown = trials[name].isna()
        if unknown.any() and not unknown.all():
            key = trials["observer" if name == "frame_rate" else "stimulus"]
            trials[name] = trials[name].fillna(_only_value(trials[name], key))
    implied = trials["label"].where(trials["correct"] == 1, 1 - trials["label"])
    trials["response"] = trials["response"].fillna(implied.where(trials["correct"].notna()))


def arrange_constant_encounters(trials: pd.DataFrame) -> None:
    """A table without `arranged_encounters` still shows them: all of a condition's videos have one number."""
    unsaid = trials.loc[
        trials[ARRANGED].isna() & trials["encounters"].notna(), ["condition", "stimulus", "encounters"]
    ]
    videos = unsaid.drop_duplicates().groupby("condition", observed=True)["encounters"]
    found = videos.agg(["min", "max", "size"])
    constant = found.loc[(found["min"] == found["max"]) & (found["size"] >= FEWEST_ALIKE), "max"]
    # Sparse videos have none by chance, so 0 counts only beside a number that was arranged.
    if (constant > 0).any() or (trials[ARRANGED] > 0).any():
        is_constant = trials["condition"].isin(constant.index)
        trials[ARRANGED] = trials[ARRANGED].fillna(trials["encounters"].where(is_constant))


def _only_value(column: pd.Series, key: pd.Series) -> pd.Series:
    """For each row, the value of the rows with its key; blank where they have none or several."""
    codes = key.cat.codes.to_numpy()
    pairs = pd.DataFrame({"key": codes, "value": column}).dropna().drop_duplicates()
    by_key = pairs.drop_duplicates("key", keep=False).set_index("key")["value"]
    return by_key.reindex(codes).set_axis(column.index)


def _categories(column: pd.Series, name: str) -> pd.Categorical:
    """Categories in order of appearance: sorting a million ids would only cost time."""
    codes, distinct = pd.factorize(map_distinct(column, _source if name == "source" else _text))
    return pd.Categorical.from_codes(codes, pd.Index(distinct, dtype=object))


def _text(value: object) -> str | None:
    return (value if isinstance(value, str) else as_name(value)) or None


def _source(value: object) -> str | None:
    """A dataset's `source`. In other experiments' tables the column may name a recruiter or a path."""
    return str(value) if re.fullmatch(r"file-\w+", str(value)) else None


def _refuse_two_spellings(column: pd.Series, ignore_padding: bool = False) -> None:
    """They are not merged, because they may as well be two things, such as the conditions aB and Ab."""
    first_spelling: dict[str | Decimal, str] = {}
    for name in column.cat.remove_unused_categories().cat.categories.tolist():
        bare = unicodedata.normalize("NFKC", name).casefold().replace(" ", "").lstrip("'")
        if ignore_padding:
            bare = _PADDING.sub("", bare)
        key = Decimal(bare.replace(",", ".")) if _NUMBER.fullmatch(bare) else bare
        if first_spelling.setdefault(key, name) != name:
            raise UserError(
                f"{first_spelling[key]!r} and {name!r} look like two spellings of one {column.name}. "
                "Spell them alike if they are; if not, make them differ by more than case, spaces or zeros."
            )


def _refuse_two_values(trials: pd.DataFrame, key: str, column: str, advice: str) -> None:
    pairs = trials[[key, column]].dropna().drop_duplicates()
    twice = pairs.loc[pairs[key].duplicated(), key].unique()
    if len(twice):
        values = [f"{v:g}" if isinstance(v, float) else v for v in pairs.loc[pairs[key] == twice[0], column]]
        others = f" The same goes for {listed(twice[1:], 3)}." if len(twice) > 1 else ""
        raise UserError(
            f"The {key} {twice[0]} has more than one {column}: {listed(values)}.{others} {advice}"
        )
