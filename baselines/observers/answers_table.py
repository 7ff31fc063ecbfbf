"""A table of answers from a model that ran elsewhere, as an observer."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from baselines.observers.fingerprint import fingerprint
from baselines.observers.protocol import Observer, Shown
from pathtracker.formats.cells import decimal_mark, read_binary, read_numbers, refuse_rows
from pathtracker.formats.dataset import Dataset
from pathtracker.formats.tables import read_csv
from pathtracker.support.errors import UserError
from pathtracker.support.wording import counted, listed

SUFFIXES = (".csv", ".tsv", ".txt")
ID_COLUMNS = ("stimulus", "id", "video", "file")
ANSWER_COLUMNS = ("answer", "probability", "response", "score")
"""Of each list, the first column that holds anything is read."""
_ID = re.compile(r"v[0-9a-f]{16}(?![0-9a-f])")


class AnswersTable(Observer):
    """It is named after its file. A video that it does not list is unanswered."""

    def __init__(self, path: Path) -> None:
        self.path, self.name = path, path.stem
        table = _read_table(path)
        self._answers = _answers_in(table, path)
        self.trained_on = "; ".join(dict.fromkeys(filter(None, table.get("trained_on", ())))) or None

    def announce(self, datasets: Sequence[Dataset]) -> str | None:
        ids = np.unique(np.concatenate([dataset.ids for dataset in datasets]))
        known = self._answers.index.isin(ids)
        unknown = listed(self._answers.index[~known], 3)
        if not known.any():
            raise UserError(
                f"None of the ids in {self.path} ({unknown}) is among these {len(ids):,} videos. "
                "Name the data that was exported."
            )
        line = f"{self.path} answers {self._answers[known].count():,} of these {counted(len(ids), 'video')}."
        if not known.all():
            line += f" Left out, as no video here has the id: {unknown}."
        return line

    def answer(self, shown: Shown) -> np.ndarray:
        return self._answers.reindex(shown.ids).to_numpy()

    def columns(self, dataset: Dataset) -> dict[str, Any]:
        return {"model": self.name, "trained_on": self.trained_on}

    def identity(self) -> str:
        answers = self._answers.dropna().sort_index()
        return fingerprint(answers.index.tolist(), answers.to_numpy(), self.trained_on)


def _read_table(path: Path) -> pd.DataFrame:
    try:
        return read_csv(path, (*ID_COLUMNS, *ANSWER_COLUMNS))
    except UserError as error:
        if "has no header line" not in str(error):
            raise
        raise UserError(f"{path} has no header line with the columns stimulus and answer.") from None


def _answers_in(table: pd.DataFrame, path: Path) -> pd.Series:
    """Each listed video's probability of "yes", or NaN, by its id."""
    names = _first_filled(table, ID_COLUMNS, path, "each video's id")
    cells = _first_filled(table, ANSWER_COLUMNS, path, 'yes, no, or the probability of "yes"')
    filled = (names != "") | (cells != "")
    ids = _ids(names[filled], path)
    answers = _probabilities(cells[filled], path, table.attrs["decimal"])
    by_video = answers.groupby(ids, sort=False)
    differing = by_video.nunique().loc[lambda count: count > 1].index
    if len(differing):
        rows = listed(ids.index[ids == differing[0]])
        raise UserError(
            f"{path} gives different answers to {listed(differing, 3)} (see rows {rows}). Keep one answer "
            "for each video, and give each model a file of its own."
        )
    return by_video.first()


def _first_filled(table: pd.DataFrame, names: Sequence[str], path: Path, content: str) -> pd.Series:
    present = [name for name in names if name in table]
    for name in present:
        if (table[name] != "").any():
            return table[name]
    problem = f"nothing in its column {present[0]}" if present else f"no column named {names[0]}"
    raise UserError(f"{path} has {problem}, which should hold {content}.")


def _ids(names: pd.Series, path: Path) -> pd.Series:
    """A file's name or path holds its video's id too."""
    ids = names.map(lambda name: ["", *_ID.findall(name.lower())][-1])
    refuse_rows(names, ids == "", path, "An id is v and 16 digits or letters, as in an exported name.")
    return ids


def _probabilities(cells: pd.Series, path: Path, decimal: str) -> pd.Series:
    words = read_binary(cells.str.rstrip(".!"))
    numbers = cells[np.isinf(words)]
    answers = words.mask(np.isinf(words), read_numbers(numbers, decimal_mark(numbers, path, decimal)))
    advice = 'Give yes, no, or the probability of "yes" from 0 to 1. Leave it empty for no answer.'
    refuse_rows(cells, (answers < 0) | (answers > 1), path, advice)
    return answers
