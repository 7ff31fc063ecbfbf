"""A smaller dataset of chosen videos: those that tell two observers apart, or that meet a condition."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from pathtracker.exchange.where import meets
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
    first. Returns their columns, with each table's share of "yes" as `first` and `second`, and its usual
    answer as `first_answer` and `second_answer`.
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
            candidates = candidates[meets(candidates, where)]
        if disagree is not None:
            candidates = _by_disagreement(candidates, disagree)
        chosen = candidates.groupby("label").head(count // 2).sort_index()
        if len(chosen) < count:
            yes = int(candidates["label"].sum())
            no = len(candidates) - yes
            found = f"{dataset.path} has {yes:,} yes and {no:,} no videos that qualify"
            if not min(yes, no):
                raise UserError(f"{found}. A selection needs some of each.")
            raise UserError(
                f"{found}, enough for --count {2 * min(yes, no)}. For more, select from a larger dataset."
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


def _by_disagreement(videos: pd.DataFrame, tables: Sequence[Table]) -> pd.DataFrame:
    """The videos on which the tables differ: opposite answers first, and then by how far apart they are."""
    if isinstance(tables, str) or len(tables) != 2:
        raise UserError("--disagree takes two trial tables.")
    for side, table in zip(("first", "second"), tables, strict=True):
        share, answer = _answers(table, videos)
        videos = videos.assign(**{side: share, f"{side}_answer": answer})
    opposite = (videos["first_answer"] - videos["second_answer"]).abs() == 1
    ranks = pd.DataFrame({"opposite": opposite, "apart": (videos["first"] - videos["second"]).abs()})
    differing = ranks[opposite | (ranks["apart"] > 0)]
    return videos.loc[differing.sort_values(["opposite", "apart"], ascending=False, kind="stable").index]


def _answers(table: Table, videos: pd.DataFrame) -> tuple[pd.Series, pd.Series]:
    """For each video, a model's mean probability of "yes" or the share who said so, and the usual answer.

    Both are NaN where nobody answered, and the answer is where as many said "yes" as "no".
    """
    name = "A trial table" if isinstance(table, pd.DataFrame) else table
    trials = _trials_of_one_observer(table, name)
    labels = trials["stimulus"].map(videos.set_index("stimulus")["label"]).astype(float)
    if len(videos) and labels.isna().all():
        raise UserError(f"{name} answers none of these videos. Run `pathtracker evaluate` on this dataset.")
    if "label" in trials and (wrong := (trials["label"].astype(float) - labels).abs() == 1).any():
        raise UserError(
            f"{name} gives {trials['stimulus'][wrong].iloc[0]} another label than the dataset does, as in "
            f'{counted(int(wrong.sum()), "row")} in all. A label of 1 means "yes".'
        )
    said_yes = 1 - (labels - trials["correct"].astype(float)).abs()
    belief = said_yes
    if "score" in trials:
        belief = trials["score"].where(trials["kind"] == "model").fillna(said_yes)
    means = pd.DataFrame({"belief": belief, "yes": said_yes}).groupby(trials["stimulus"]).mean()
    share, yes = (videos["stimulus"].map(means[column]).astype(float) for column in ("belief", "yes"))
    return share, yes.round().mask(yes == 0.5)


def _trials_of_one_observer(table: Table, name: object) -> pd.DataFrame:
    """The trials that count, of one model or of one group of participants."""
    trials = check_trials(table) if isinstance(table, pd.DataFrame) else read_trials(table)
    who = trials["model"].fillna(trials["observer"]) if "model" in trials else trials["observer"]
    who = who.where(trials["kind"] == "model", trials["kind"]).unique()
    if len(who) > 1:
        raise UserError(f"{name} holds {counted(len(who), 'observer')}: {listed(who)}. Give a table of one.")
    return trials[counts_as_trial(trials, name)]


def _pieces(dataset: Dataset, rows: np.ndarray, advance: Advance) -> Iterator[Videos]:
    for some in np.split(rows, range(_AT_ONCE, len(rows), _AT_ONCE)):
        yield dataset.with_columns(some)
        advance(len(some) / len(rows))
