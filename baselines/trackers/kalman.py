"""The strongest tracker here: all dots at once, several hypotheses each, smoothed over the whole video.

It is told nothing but the pixels. The speed and the design are read from each video by itself.
"""

import math

import numpy as np
from scipy.special import expit

from baselines.trackers.assumptions import REVERSIBLE, Assumptions, assumptions_for
from baselines.trackers.lattice import BARRED, COVERED, LIT, build_lattice
from baselines.trackers.pixels import Sighting
from baselines.trackers.readable import ring_mask
from baselines.trackers.smoothing import follow, weigh_links
from pathtracker.stimuli.settings import SIZE

LEAST_CHANCE = 1e-7
WEIGHTS = {
    "original": (5.06, 1.25, 0.27, 0.07, -2.06),
    "balanced": (6.77, 1.21, 1.07, 1.1, -6.39),
    "reversible": (0.77, 5.97),
    "original with bars": (3.64, 0.82, 0.52, -0.05, -2.24),
    "balanced with bars": (3.69, 0.88, 1.04, 0.81, -5.49),
    "reversible with bars": (-0.46, 4.31),
}
"""Of the terms from `evidence_in`, by kind of video. `python -m baselines.trackers.calibration` fits them."""


def score(seen: Sighting) -> float:
    """The probability that a target ends in the goal, where half of all videos are positive."""
    kind, evidence = evidence_in(seen)
    return float(expit(np.dot(WEIGHTS[kind], evidence)))


def evidence_in(seen: Sighting) -> tuple[str, list[float]]:
    """The kind of video that this seems to be, and the terms whose weighted sum is the log odds of "yes"."""
    assumed = assumptions_for(seen)
    kind = f"{assumed.name} with bars" if seen.bars.any() else assumed.name
    frames, dots, speed = len(seen.lit), max(seen.dots, 1), seen.speed

    hiding = _hiding_places(seen, assumed)
    # Arithmetic, as np.where takes several times as long.
    shown = (seen.lit * np.uint8(LIT) + ~seen.lit * hiding).reshape(frames, -1)
    lattice = build_lattice(shown, dots + int(np.count_nonzero(hiding)), assumed.motion(speed))
    shares = weigh_links(lattice, shown)
    starts, goal = seen.starts @ (SIZE, 1), int(seen.goal @ (SIZE, 1))
    ends = np.array([follow(lattice, shares, shown, int(start)) for start in starts])
    there = ends[:, goal].sum()
    elsewhere = np.delete(ends, goal, axis=1).sum(axis=1).prod()

    if assumed is REVERSIBLE:
        # "No" is the same story backwards: the goal's first dot ends on a start marker.
        from_goal = follow(lattice, shares, shown, goal)
        back, not_back = from_goal[starts].sum(), np.delete(from_goal, starts).sum()
        forwards, backwards = _tempered_odds(there, elsewhere), _tempered_odds(back, not_back)
        return kind, [_tempered_odds(there, back), forwards - backwards]
    # The lattice does not know that the goal marks the target half of the time, so the dots' number matters.
    crowd = math.log(dots / len(starts))
    return kind, [_tempered_odds(there, elsewhere), crowd, math.log(frames), math.log(speed), 1.0]


def _hiding_places(seen: Sighting, assumed: Assumptions) -> np.ndarray:
    """(32, 32): what each pixel is while no dot shows in it."""
    hiding = np.zeros((SIZE, SIZE), np.uint8)
    if assumed.hides_dots:
        hiding[ring_mask([*seen.starts, seen.goal])] = COVERED
    hiding[seen.bars] = BARRED
    return hiding


def _tempered_odds(yes: float, no: float) -> float:
    """Log odds, with extreme ones cut down: they say more about the motion model's limits than the video."""
    return math.asinh(math.log((yes + LEAST_CHANCE) / (no + LEAST_CHANCE)) / 4)
