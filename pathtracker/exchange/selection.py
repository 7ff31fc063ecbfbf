"""A smaller dataset of chosen videos: those that tell two observers apart, or that meet a condition."""

import ast
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from pathtracker.formats.dataset import Dataset, is_dataset, open_dataset
from pathtracker.formats.phases import counts_as_trial
from pathtracker.formats.trial_checks import check_trials
from pathtracker.formats.trials import read_trials
from pathtracker.formats.writer import write_videos
from pathtracker.stimuli.generator import MAX_VIDEOS, Videos
from pathtracker.stimuli.settings import checked_condition
from pathtracker.support.checks import whole_number
from pathtracker.support.errors import UserError
from pathtracker.support.files import PathLike, refuse_other_kind, refuse_overwrite
from pathtracker.support.progress import Advance, no_progress
from pathtracker.support.wording import counted, listed

Table = PathLike | pd.DataFrame

_AT_ONCE = 64  # Videos, to bound memory.
_PLAIN_SYNTAX = (
    *(ast.Expression, ast.Name, ast.Load, ast.Constant, ast.List, ast.Compare, ast.cmpop),
    *(
        ast.BoolOp,
        ast.boolop,
        ast.UnaryOp,
        ast.Not,
        ast.USub,
        ast.BinOp,
        ast.Add,
        ast.Sub,
        ast.BitAnd,
        ast.BitOr,
    ),
)
"""All that `where` may hold. pandas would also call functions."""


def select_videos(
    data: PathLike,
    out: PathLike,
    *,
    count: int,
    condition: str,
    disagree: Sequence[Table] | None = None,
    where: str | None = None,
    overwrite: bool = False,
    advance: Advance = no_progress,
) -> pd.DataFrame:
    """Store `count` videos of `data`, half of each label, in the file `out` under the name `condition`.

    Of those that meet `where`, they are the ones on which the two trial tables `disagree` most, or else the
    first. Returns their columns, with each table's share of "yes" as `first` and `second`.
    """
    out, condition = Path(out), checked_condition(condition)
    if whole_number("--count", count, 2, MAX_VIDEOS) % 2:
        raise UserError(f"--count must be even, so that half of the videos have each label; not {count}.")
    if out.suffix.lower() not in (".h5", ".hdf5"):
        raise UserError(f"--out must name a .h5 file, not {out}.")
    with open_dataset(data) as dataset:
        if out.exists() and out.samefile(dataset.path):
            raise UserError(f"{out} is the file to select from, so it is never replaced.")
        refuse_other_kind(out, "a dataset", is_dataset)
        refuse_overwrite(out, overwrite)
        candidates = _columns(dataset).drop_duplicates("stimulus")
        if where is not None:
            candidates = candidates[_meets(candidates, where)]
        if disagree is not None:
            candidates = _by_disagreement(candidates, disagree)
        chosen = candidates.groupby("label").head(count // 2).sort_index()
        if len(chosen) < count:
            yes = int(candidates["label"].sum())
            no = len(candidates) - yes
            raise UserError(
                f"{dataset.path} has {yes:,} yes and {no:,} no videos that qualify, enough for --count "
                f"{2 * min(yes, no)}. For more, select from a larger dataset."
            )
        kept = {name: dataset.attrs.get(name) for name in ("design", "distractors", "speed", "split")}
        pieces = _pieces(dataset, chosen.index.to_numpy(), advance)
        write_videos(out, pieces, kept | dataset.factors | {"condition": condition}, overwrite)
    return chosen


def _columns(dataset: Dataset) -> pd.DataFrame:
    """What is known about each video, under its row in the file."""
    columns = {
        "stimulus": dataset.ids,
        "label": dataset.labels.astype(int),
        "crossings": dataset.crossings,
        "encounters": dataset.encounters,
        "distance": np.hypot(*(dataset.goal - dataset.start).T),
    }
    return pd.DataFrame({name: values for name, values in columns.items() if values is not None})


def _meets(videos: pd.DataFrame, where: str) -> pd.Series:
    advice = f'It compares {listed(videos.columns)}, as in "crossings >= 2 and distance < 10".'
    try:
        parts = list(ast.walk(ast.parse(where.strip(), mode="eval")))
    except SyntaxError:
        raise UserError(f"--where {where!r} cannot be read; equality is ==. {advice}") from None
    if not all(isinstance(part, _PLAIN_SYNTAX) for part in parts):
        raise UserError(f"--where {where!r} holds more than comparisons. {advice}")
    for part in parts:
        if isinstance(part, ast.Name) and part.id not in videos:
            raise UserError(f"--where names {part.id}, which these videos lack. {advice}")
    try:
        meets = videos.eval(where.strip(), engine="python")
    except (TypeError, ValueError, NotImplementedError) as error:
        raise UserError(f"--where {where!r} cannot be worked out: {error}. {advice}") from None
    if not isinstance(meets, pd.Series) or meets.dtype != bool:
        raise UserError(f"--where {where!r} is not true or false of each video. {advice}")
    return meets


def _by_disagreement(videos: pd.DataFrame, tables: Sequence[Table]) -> pd.DataFrame:
    """The videos on which the tables differ: opposite answers first, and then by how far apart they are."""
    if isinstance(tables, str) or len(tables) != 2:
        raise UserError("--disagree takes two trial tables.")
    first, second = (_share_of_yes(table, videos["stimulus"]) for table in tables)
    ranks = pd.DataFrame({"opposite": (first > 0.5) != (second > 0.5), "apart": (first - second).abs()})
    order = ranks[ranks["apart"] > 0].sort_values(["opposite", "apart"], ascending=False, kind="stable").index
    return videos.assign(first=first, second=second).loc[order]


def _share_of_yes(table: Table, ids: pd.Series) -> pd.Series:
    """One model's mean probability of "yes", or the share of people who said so. NaN where unanswered."""
    name = "A trial table" if isinstance(table, pd.DataFrame) else table
    trials = check_trials(table) if isinstance(table, pd.DataFrame) else read_trials(table)
    if "response" not in trials:
        raise UserError(f"{name} has no response column, so its answers cannot be compared.")
    who = trials["model"].fillna(trials["observer"]) if "model" in trials else trials["observer"]
    who = who.where(trials["kind"] == "model", trials["kind"]).unique()
    if len(who) > 1:
        raise UserError(f"{name} holds {counted(len(who), 'observer')}: {listed(who)}. Give a table of one.")
    trials = trials[counts_as_trial(trials, name)]
    answers = trials["response"].astype(float)
    if "score" in trials:
        answers = trials["score"].where(trials["kind"] == "model").fillna(answers)
    shares = ids.map(answers.groupby(trials["stimulus"]).mean()).astype(float)
    if len(ids) and shares.isna().all():
        raise UserError(f"{name} answers none of these videos. Run `pathtracker evaluate` on this dataset.")
    return shares


def _pieces(dataset: Dataset, rows: np.ndarray, advance: Advance) -> Iterator[Videos]:
    for some in np.split(rows, range(_AT_ONCE, len(rows), _AT_ONCE)):
        yield dataset.with_columns(some)
        advance(len(some) / len(rows))
