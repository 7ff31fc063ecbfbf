"""Which routes through a lattice the dots took, given the whole video.

A route's weight is the product of its links' likelihoods and of a boost for each lit pixel that it explains.
Passes forward and backward set the boosts so that every lit pixel expects at least one dot (iterative
proportional fitting). This is what makes the dots compete: a route that leaves a pixel unexplained loses.
"""

import numpy as np

from baselines.compiling import compiled
from baselines.trackers.lattice import COVERED, LIT, Lattice

PASSES = 8
DOT_AT_FIRST = 0.01  # The weight of one more dot in a pixel of the first frame.
APPEARING = 1e-30  # The weight of a dot that appears or vanishes midway: the last resort.


@compiled
def weigh_links(lattice: Lattice, shown: np.ndarray) -> np.ndarray:
    """For each link, the share of the dots at its source that take it."""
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

    shares = np.zeros((len(links),))
    for k in range(len(links)):
        source, target = links[k]["source"], links[k]["target"]
        shares[k] = links[k]["likelihood"] ** 2 * boost[target] * future[target] / future[source]
    return shares


@compiled
def follow(lattice: Lattice, shares: np.ndarray, shown: np.ndarray, start: int) -> np.ndarray:
    """For each pixel, the chance that the dot from pixel `start` ends there and never goes under a marker."""
    pixels, first, links, first_link = lattice
    chance = np.zeros((len(pixels),))
    for i in range(first[1]):
        chance[i] = pixels[i] == start
    for t in range(1, len(shown)):
        for k in range(first_link[t], first_link[t + 1]):
            source, target = links[k]["source"], links[k]["target"]
            if shown[t, pixels[target]] != COVERED:
                chance[target] += chance[source] * shares[k]
    ends = np.zeros((shown.shape[1],))
    for i in range(first[len(shown) - 1], len(pixels)):
        ends[pixels[i]] += chance[i]
    return ends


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
