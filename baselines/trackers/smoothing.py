"""Which routes through a lattice the dots took, given the whole video.

A route's weight is the product of its links' likelihoods and of a boost for each lit pixel that it explains.
Passes forward and backward set the boosts so that every lit pixel expects at least one dot (iterative
proportional fitting). This is what makes the dots compete: a route that leaves a pixel unexplained loses.
"""

import numpy as np

from baselines.compiling import compiled
from baselines.trackers.lattice import LIT, Lattice

PASSES = 8
DOT_AT_FIRST = 0.01  # The weight of one more dot in a pixel of the first frame.
APPEARING = 1e-30  # The weight of a dot that appears or vanishes midway: the last resort.


@compiled
def follow(lattice: Lattice, shown: np.ndarray, start: int, goal: int) -> tuple[float, float]:
    """The chances that the dot from pixel `start` stays in view and ends in pixel `goal`, or elsewhere."""
    pixels, first, links, first_link = lattice
    frames, count = len(shown), len(pixels)
    lit, past, future, boost = np.zeros((count,)), np.zeros((count,)), np.zeros((count,)), np.zeros((count,))
    for t in range(frames):
        for i in range(first[t], first[t + 1]):
            lit[i], future[i] = shown[t, pixels[i]] == LIT, 1

    # At a crossing of two dots this fit gives the square root of the true odds, so likelihoods are squared.
    for _ in range(PASSES):
        for t in range(frames):
            for i in range(first[t], first[t + 1]):
                past[i] = APPEARING if t else DOT_AT_FIRST
            for k in range(first_link[t], first_link[t + 1]):
                source, target = links[k]["source"], links[k]["target"]
                past[target] += past[source] * boost[source] * links[k]["likelihood"] ** 2
            _boost(pixels, lit, past, future, boost, first[t], first[t + 1])
        for t in range(frames - 2, -1, -1):
            for i in range(first[t], first[t + 1]):
                future[i] = APPEARING
            for k in range(first_link[t + 1], first_link[t + 2]):
                source, target = links[k]["source"], links[k]["target"]
                future[source] += future[target] * boost[target] * links[k]["likelihood"] ** 2
            _boost(pixels, lit, past, future, boost, first[t], first[t + 1])

    chance = np.zeros((count,))
    for i in range(first[1]):
        chance[i] = pixels[i] == start
    for link in links:
        source, target = link["source"], link["target"]
        share = link["likelihood"] ** 2 * boost[target] * future[target] / future[source]
        chance[target] += chance[source] * share * lit[target]
    there = elsewhere = 0.0
    for i in range(first[frames - 1], count):
        if pixels[i] == goal:
            there += chance[i]
        else:
            elsewhere += chance[i]
    return there, elsewhere


@compiled
def _boost(
    pixels: np.ndarray,
    lit: np.ndarray,
    past: np.ndarray,
    future: np.ndarray,
    boost: np.ndarray,
    first: int,
    last: int,
) -> None:
    """For one frame's hypotheses, the least boosts that give each lit pixel a dot."""
    while first < last:
        end, expected = first, 0.0
        while end < last and pixels[end] == pixels[first]:
            expected += past[end] * future[end]
            end += 1
        needed = max(1 / expected, 1.0) if lit[first] else 1.0
        for i in range(first, end):
            boost[i] = needed
        first = end
