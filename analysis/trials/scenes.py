"""Which videos show one scene, such as forwards and backwards, and so are no independent samples."""

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from pathtracker.support.wording import counted

FEWEST_SCENES = 10


def number_scenes(trials: pd.DataFrame) -> list[str]:
    """Turn the column `scene` into numbers, and return notes. A video without a scene is its own.

    A scene takes the code of one of its videos, so the two columns are equal where there are no scenes.
    """
    video = trials["stimulus"].cat.codes.to_numpy().astype(int)
    named = trials.loc[trials["scene"].notna(), ["track", "condition", "scene"]]
    trials["scene"] = video
    if named.empty:
        return []
    name = named.groupby(list(named), observed=True, dropna=False).ngroup().to_numpy()
    # A table of people may lack the column, and two tables may name a scene differently: follow the videos.
    videos, own = video.max() + 1, video[named.index]
    size = videos + name.max() + 1
    links = sparse.coo_array((np.ones(len(own)), (own, videos + name)), shape=(size, size))
    _, first, scene = np.unique(
        connected_components(links, directed=False)[1], return_index=True, return_inverse=True
    )
    shown, scenes = len(np.unique(own)), len(np.unique(scene[own]))
    if scenes < FEWEST_SCENES and shown > 2 * scenes:
        # In other experiments it names a kind of picture, such as "kitchen".
        return [f"The column scene has only {counted(scenes, 'value')}, so it is ignored."]
    trials["scene"] = first[scene[video]]
    if shown == scenes:
        return []
    return [
        f"{shown:,} videos show {counted(scenes, 'scene')}. Intervals and tests take the scene as the unit."
    ]


def has_scenes(trials: pd.DataFrame) -> bool:
    return bool((trials["scene"] != trials["stimulus"].cat.codes).any())
