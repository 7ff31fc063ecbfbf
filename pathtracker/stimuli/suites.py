"""The benchmark's fixed test sets. A published suite never changes: a new one gets a new name."""

import math
from dataclasses import dataclass, replace

from pathtracker.stimuli.generator import BLOCK, draw_seeded
from pathtracker.stimuli.pairs import both_ways
from pathtracker.stimuli.scenes import Scenes
from pathtracker.stimuli.settings import PAPER_CONDITIONS, Settings, combinations
from pathtracker.support.errors import UserError

VIDEOS_PER_TRACK = 1000


@dataclass(frozen=True)
class Suite:
    name: str
    tracks: dict[str, Settings]
    videos_per_scene: int
    """2 where each scene is shown forwards and backwards, in neighbouring rows."""
    summary: str

    def draw(self, track: str) -> Scenes:
        """All the videos of a track, without their pixels."""
        count = VIDEOS_PER_TRACK // self.videos_per_scene
        # A split's seed has two words and these have three, so no name for a split gives these scenes.
        seeds: list[list[str | int]] = [
            ["suite", self.name, block] for block in range(math.ceil(count / BLOCK))
        ]
        scenes = Scenes.join([draw_seeded(self.tracks[track], words) for words in seeds])[:count]
        return both_ways(scenes) if self.videos_per_scene == 2 else scenes


_CORE = Settings(design="reversible", distractors=14, frames=64, speed=2)
_TRACKING = {
    "core": _CORE,
    "slow": replace(_CORE, speed=1, frames=128),
    "fast": replace(_CORE, speed=4),
    "crowd": replace(_CORE, distractors=40),
    "long": replace(_CORE, frames=256),
    "close": replace(_CORE, encounters=6),
    "occluded": replace(_CORE, occluders=2),
    "recoloured": replace(_CORE, appearance="swapped"),
    "several": replace(_CORE, targets=3),
}
_PAPER = {settings.condition: settings for settings in combinations(PAPER_CONDITIONS)}

SUITES = {
    suite.name: suite
    for suite in (
        Suite(
            "tracking-1",
            _TRACKING,
            videos_per_scene=2,
            summary="Each scene is shown forwards and backwards, with opposite answers, so an observer that "
            "ignores the order of the frames gets exactly 50%.",
        ),
        Suite(
            "paper",
            _PAPER,
            videos_per_scene=1,
            summary="These are the six conditions of the PathTracker paper, in its design, where much can be "
            "answered without tracking.",
        ),
    )
}


def find_suite(name: str) -> Suite:
    if str(name).lower() not in SUITES:
        raise UserError(f"There is no suite {name!r}. Choose {' or '.join(SUITES)}.")
    return SUITES[name.lower()]
