"""Which videos each participant gets: the one rule that the experiment follows and `plan` simulates.

The videos of one condition and label form a pool, in a fixed order. Taking the first of those that have the
fewest viewers deals the pool out in sets. Each video gets its viewers, and they share their whole set,
which is what measuring their agreement needs.
"""

from collections.abc import Collection

import numpy as np


def pool_size(people: int, each: int, viewers: int | str) -> int:
    """The videos with which `people` get `each`, and every video at least `viewers` viewers (or "all")."""
    if isinstance(viewers, str):
        return each
    return max(each, people * each // viewers)


def next_videos(viewers_so_far: np.ndarray, each: int, shown: Collection[int] = ()) -> np.ndarray:
    """A person's places in a pool whose videos are already assigned to `viewers_so_far` people each.

    Someone who comes back after being `shown` some of them gets the rest of the same set.
    """
    order = np.argsort(viewers_so_far, kind="stable")
    if shown:
        order = order[~np.isin(order, list(shown))]
        in_own_set = np.isin(order // each, [place // each for place in shown])
        order = np.concatenate([order[in_own_set], order[~in_own_set]])
    return order[: max(each - len(shown), 0)]


def deal(people: int, videos: int, viewers: int) -> np.ndarray:
    """(videos, viewers): who sees each video of a pool, once a study has filled.

    Where the showings do not divide evenly, some people get one more than others.
    """
    # Short integers sort fastest.
    viewers_so_far = np.zeros(videos, dtype=np.int16 if viewers < 2**15 else int)
    audience = np.empty((videos, viewers), dtype=int)
    for person, each in enumerate(np.diff(np.arange(people + 1) * videos * viewers // people)):
        places = next_videos(viewers_so_far, each)
        audience[places, viewers_so_far[places]] = person
        viewers_so_far[places] += 1
    return audience
