"""Every plausible way through a video's dots, as one graph that all the dots share.

A hypothesis is a belief about a dot in one pixel of one frame; a pixel holds a few, so that two dots can
cross in it and keep their headings. A link joins hypotheses of neighbouring frames with the likelihood of
that step. Similar hypotheses are merged, not dropped, so an unlikely route stays open.
"""

import math
from typing import NamedTuple

import numpy as np

from baselines.compiling import compiled
from baselines.trackers.pixel_filter import (
    GATE,
    POSITION,
    POSITION_VARIANCE,
    Motion,
    blend,
    distance,
    observe,
    predict,
    start,
)
from baselines.trackers.readable import REACH
from pathtracker.stimuli.settings import SIZE

EMPTY, LIT, COVERED, BARRED = range(4)
"""What a pixel shows. A dot may lie unseen where it is covered by a marker, or barred by an occluder."""

MOST_HYPOTHESES = (0, 4, 2, 2)  # In one pixel, by what it shows.
FAINTEST_STEP = (np.inf, 1e-7, 1e-3, 1e-3)  # Expected dots below which a step is ignored, likewise.
DISTINCT = 0.003  # Expected dots times squared distance at which a step earns a hypothesis of its own.
FAINTEST_HIDDEN = 3e-3  # Expected dots below which a covered or barred pixel is taken to be empty.
HIDDEN_AT_FIRST = 0.02  # Expected dots under each covered or barred pixel of the first frame.
HIDDEN_LEAK = 0.1  # Lets a hidden dot fade when no step suits it.
BALANCING_ROUNDS = 2

LINK = np.dtype([("source", np.int32), ("target", np.int32), ("likelihood", np.float64)])
# A link in the making. `source` counts within the last frame, and `next` chains the steps into one pixel.
STEP = np.dtype(
    [(name, np.int32) for name in ("source", "origin", "pixel", "next", "group")]
    + [(name, np.float64) for name in ("likelihood", "dots", "distance")]
)


class Lattice(NamedTuple):
    """Frame t's hypotheses, by pixel, begin at first_hypothesis[t]; the links into them at first_link[t]."""

    pixels: np.ndarray
    first_hypothesis: np.ndarray
    links: np.ndarray
    first_link: np.ndarray


@compiled
def build_lattice(shown: np.ndarray, occupied: int, motion: Motion) -> Lattice:
    """`shown` is (frames, pixels), with at most `occupied` pixels in a frame that are not EMPTY."""
    frames, width = len(shown), occupied * MOST_HYPOTHESES[LIT]
    most_steps = width * min(occupied, (2 * REACH + 1) ** 2)
    pixels, links = np.empty(frames * width, np.int32), np.empty(frames * most_steps, LINK)
    first_hypothesis, first_link = np.zeros(frames + 1, np.int64), np.zeros(frames + 1, np.int64)
    beliefs, dots = np.zeros((width, 2, 5)), np.zeros((width,))
    steps, outcomes = np.empty(most_steps + 1, STEP), np.empty((most_steps + 1, 2, 5))
    # Scratch space by pixel, made once. Each frame tidies only the few pixels that it used.
    last_step, totals = np.full(SIZE * SIZE, -1, np.int32), np.zeros((3, SIZE * SIZE))
    one_axis = np.empty((2 * REACH + 1, 2, 5)), np.empty((2 * REACH + 1, 2))
    count = linked = 0
    for t in range(frames):
        before, first = first_hypothesis[t] - count, first_hypothesis[t]
        predict(beliefs, count, motion)
        taken = _branch(beliefs, dots, pixels[before:first], shown[t], steps, outcomes, last_step, *one_axis)
        _share_out(steps[:taken], dots, pixels[before:first], shown[t - 1], shown[t], totals)
        count = 0
        for pixel in range(SIZE * SIZE):
            kind = shown[t, pixel]
            if kind == EMPTY:
                continue
            k, last_step[pixel] = last_step[pixel], -1
            groups = _group(steps, outcomes, k, kind)
            if groups:
                for i in range(count, count + groups):
                    pixels[first + i], dots[i] = pixel, 0
                while k >= 0:
                    step, link, i = steps[k], links[linked], count + steps[k]["group"]
                    dots[i] += step["dots"]
                    blend(beliefs, i, outcomes, k, step["dots"] / dots[i])
                    link["source"], link["target"] = before + step["source"], first + i
                    link["likelihood"] = step["likelihood"]
                    k, linked = step["next"], linked + 1
                count += groups
            elif kind == LIT or t == 0:
                start(beliefs, count, pixel // SIZE, pixel % SIZE, motion)
                pixels[first + count], dots[count] = pixel, 1 if kind == LIT else HIDDEN_AT_FIRST
                count += 1
        first_hypothesis[t + 1], first_link[t + 1] = first + count, linked
    return Lattice(pixels[: first_hypothesis[frames]], first_hypothesis, links[:linked], first_link)


@compiled
def _branch(
    beliefs: np.ndarray,
    dots: np.ndarray,
    pixels: np.ndarray,
    shown: np.ndarray,
    steps: np.ndarray,
    outcomes: np.ndarray,
    last_step: np.ndarray,
    after: np.ndarray,
    chances: np.ndarray,
) -> int:
    """List each hypothesis's steps to the pixels within reach, and return how many there are.

    Rows and columns are independent, so each one's chance, and the belief `after` it, is found only once.
    """
    k = 0
    for i in range(len(pixels)):
        top, bottom = within_reach(
            beliefs[i, 0, POSITION], beliefs[i, 0, POSITION_VARIANCE], pixels[i] // SIZE
        )
        left, right = within_reach(
            beliefs[i, 1, POSITION], beliefs[i, 1, POSITION_VARIANCE], pixels[i] % SIZE
        )
        for place in range(len(chances)):
            chances[place, 0] = chances[place, 1] = -1
        for row in range(top, bottom):
            for column in range(left, right):
                pixel, down, across = row * SIZE + column, row - top, column - left
                if shown[pixel] == EMPTY:
                    continue
                faintest = FAINTEST_STEP[shown[pixel]]
                if chances[down, 0] < 0:
                    chances[down, 0] = observe(beliefs, i, 0, row, after, down)
                if dots[i] * chances[down, 0] < faintest:
                    continue
                if chances[across, 1] < 0:
                    chances[across, 1] = observe(beliefs, i, 1, column, after, across)
                likelihood = chances[down, 0] * chances[across, 1]
                if dots[i] * likelihood >= faintest:
                    for part in range(5):
                        outcomes[k, 0, part], outcomes[k, 1, part] = (
                            after[down, 0, part],
                            after[across, 1, part],
                        )
                    step = steps[k]
                    step["source"], step["origin"], step["pixel"] = i, pixels[i], pixel
                    step["likelihood"], step["dots"] = likelihood, dots[i] * likelihood
                    step["next"], last_step[pixel] = last_step[pixel], k
                    k += 1
    return k


@compiled
def within_reach(mean: float, variance: float, pixel: int) -> tuple[int, int]:
    """Along one axis, the range of pixels that a dot last seen in `pixel` may have stepped to."""
    radius = GATE * math.sqrt(variance)
    return max(int(mean - radius), pixel - REACH, 0), min(int(mean + radius), pixel + REACH, SIZE - 1) + 1


@compiled
def _share_out(
    steps: np.ndarray,
    dots: np.ndarray,
    pixels: np.ndarray,
    shown_before: np.ndarray,
    shown: np.ndarray,
    totals: np.ndarray,
) -> None:
    """Scale the steps' expected dots so that each pixel passes on what it held and each lit one gets 1."""
    held, leaving, arriving = totals[0], totals[1], totals[2]
    for pixel in pixels:
        held[pixel] = 0
    for i in range(len(pixels)):
        held[pixels[i]] += dots[i]
    for _ in range(BALANCING_ROUNDS):
        for step in steps:
            origin = step["origin"]
            leaving[origin] = HIDDEN_LEAK * held[origin] if shown_before[origin] != LIT else 0
            arriving[step["pixel"]] = 0
        for step in steps:
            leaving[step["origin"]] += step["dots"]
        for step in steps:
            step["dots"] *= held[step["origin"]] / leaving[step["origin"]]
            arriving[step["pixel"]] += step["dots"]
        for step in steps:
            if shown[step["pixel"]] == LIT:
                step["dots"] /= min(arriving[step["pixel"]], 1)


@compiled
def _group(steps: np.ndarray, outcomes: np.ndarray, last: int, kind: int) -> int:
    """Sort the steps into one pixel into groups with similar outcomes, and return how many groups.

    The likeliest step leads the first group; each further leader is the step that merging would wrong most.
    """
    leader, k, total = last, last, 0.0
    while k >= 0:
        steps[k]["distance"] = np.inf
        total += steps[k]["dots"]
        if steps[k]["dots"] > steps[leader]["dots"]:
            leader = k
        k = steps[k]["next"]
    if kind != LIT and total < FAINTEST_HIDDEN:
        return 0
    groups = 0
    while leader >= 0 and groups < MOST_HYPOTHESES[kind]:
        k, wronged, worst = last, -1, DISTINCT
        while k >= 0:
            step, gap = steps[k], 0.0 if k == leader else distance(outcomes, k, leader)
            if gap < step["distance"]:
                step["distance"], step["group"] = gap, groups
            if step["distance"] * step["dots"] > worst:
                wronged, worst = k, step["distance"] * step["dots"]
            k = step["next"]
        leader, groups = wronged, groups + 1
    return groups
