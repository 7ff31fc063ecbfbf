"""Telling apart the trackers whose results are scored together."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd

from pathtracker.support.errors import UserError
from pathtracker.support.files import PathLike

COMBINED = "COMBINED"


def named_results(results: Sequence[PathLike]) -> dict[str, Path]:
    """Each path under the name of its folder or file, with as many parents as make the names differ."""
    whole = [Path(os.path.abspath(path)) for path in results]  # noqa: PTH100 (a link keeps its own name)
    for path, given in zip(whole, results, strict=True):
        if whole.count(path) > 1:
            raise UserError(f"{given} is given twice.")
    bare = [path.with_suffix("") if path.is_file() else path for path in whole]
    parts = [path.parts for path in (bare if len(set(bare)) == len(bare) else whole)]
    depth = 1
    while len({each[-depth:] for each in parts}) < len(parts):
        depth += 1
    return {"/".join(each[-depth:]): Path(path) for each, path in zip(parts, results, strict=True)}


def stacked(tables: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """One tracker's table as it is, or several trackers' under a first column `tracker`."""
    if len(tables) == 1:
        return next(iter(tables.values()))
    return pd.concat(tables, names=["tracker"]).reset_index(level=0).reset_index(drop=True)
