"""Resampling Spearman's ρ without sorting every resample again."""

import numpy as np


def reranking_effect(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """For two lists of ranks, how much drawing each video once more changes ρ by moving the others' ranks.

    This is the first-order term that resampling with fixed ranks leaves out. Without it, intervals of a high
    ρ are too wide.
    """
    effect = np.zeros(len(first))
    if np.ptp(first) == 0 or np.ptp(second) == 0:
        return effect
    z_first, z_second = ((ranks - ranks.mean()) / ranks.std() for ranks in (first, second))
    rho = np.mean(z_first * z_second)
    for ranks, own, other in ((first, z_first, z_second), (second, z_second, z_first)):
        gradient = (other - rho * own) / (len(ranks) * ranks.std())  # Of ρ, by each rank.
        place = (2 * ranks).astype(int)  # Tied ranks may end in a half.
        at_place = np.bincount(place, gradient)
        # One more video lifts those above it by one rank, and those tied with it by a half.
        from_place_up = np.cumsum(at_place[::-1])[::-1]
        effect += (from_place_up - at_place / 2)[place]
    return effect
