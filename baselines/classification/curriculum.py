"""The ladder of short, sparse videos that leads up to a dataset's own, and when a network moves up it."""

from contextlib import suppress
from dataclasses import dataclass, replace

from baselines.training.task import Health
from pathtracker.formats.dataset import Dataset
from pathtracker.stimuli.designs import design_names, find_design
from pathtracker.stimuli.motion import STEP
from pathtracker.stimuli.reading import dot_mask
from pathtracker.stimuli.settings import Settings
from pathtracker.support.errors import UserError

LADDER = ((1, 8), (3, 10), (5, 13), (7, 16), (9, 20), (11, 24), (13, 28), (14, 32), (14, 48))
"""(distractors, frames) of the stages before the dataset's own condition."""
REHEARSAL = (14, 8)
FAST_REHEARSAL_FRAMES = (9, 11, 12, 14, 15, 18)
"""Lengths that the ladder does not have, so that no video is shown twice."""
USUAL_DISTRACTORS = 14
PROMOTION_ACCURACY = 0.8
MIXTURE_PROMOTION_ACCURACY = 0.9
"""From 32 frames on. A mixture has much to learn there, at half the cost of its own videos or less."""
LATE_PROMOTION_ACCURACY = 0.7
"""For a network that is behind: some factors keep even a good tracker below `PROMOTION_ACCURACY`."""
LAST_STAGE_BY = 0.5
"""The progress at which a network that is still on the ladder moves to the dataset's own condition."""
MEMORY_VIDEOS = 200
"""The half-life of the running accuracy."""


@dataclass
class Curriculum:
    """Follows training accuracy, to decide on promotion and to notice a collapse. Saved with checkpoints."""

    stage: int = 0
    accuracy: float = 0.5
    peak: float = 0.5

    def review(
        self,
        accuracy: float,
        videos: int,
        progress: float,
        last_stage: int,
        needed: float = PROMOTION_ACCURACY,
    ) -> Health:
        """Take in the accuracy on the latest `videos`. A running accuracy above `needed` promotes."""
        self.accuracy += (accuracy - self.accuracy) * (1 - 0.5 ** (videos / MEMORY_VIDEOS))
        self.peak = max(self.peak, self.accuracy)
        if self.peak > 0.7 and self.accuracy < 0.5 + (self.peak - 0.5) / 3:
            return Health.COLLAPSED
        health = Health.SOUND if accuracy > self.peak - 0.05 else Health.UNSURE
        if progress * last_stage > LAST_STAGE_BY * (self.stage + 1):
            needed = LATE_PROMOTION_ACCURACY
        if self.stage < last_stage and (self.accuracy > needed or progress >= LAST_STAGE_BY):
            self.stage = last_stage if progress >= LAST_STAGE_BY else self.stage + 1
            self.accuracy = self.peak = 0.5
        return health


def rung(dataset: Dataset, distractors: int, frames: int) -> Settings:
    """Videos to learn from first: at the dataset's speed, with as many of its factors as they can have."""
    own = _distractors(dataset)
    # A crowd grows in step with the ladder, and a sparse dataset never gets more dots than it has.
    distractors = min(own, round(distractors * max(1, own / USUAL_DISTRACTORS)), 100)
    name = dataset.design if dataset.design in design_names() else Settings.design
    design = find_design(name)
    if dataset.settings and design.options:
        # A design with factors of its own takes over as soon as its limits allow.
        with suppress(UserError):
            return replace(dataset.settings, distractors=distractors, frames=frames, seed=0)
    name = design.short_videos_from or name
    return Settings(
        max(distractors, find_design(name).fewest_distractors),
        frames,
        name,
        min(max(dataset.speed or 1, 0.5), 4),
        occluders=min(dataset.occluders, 4),
        appearance=dataset.appearance,
    )


def fast_rehearsals(datasets: list[Dataset]) -> list[Settings]:
    """More short videos for those of a mixture's datasets whose dots skip pixels, if the others' do not.

    Such dots are learnt last. The others carry the network up the ladder meanwhile, to videos so long that it
    always loses a fast target, and so gets no gradient from it.
    """
    fast = [dataset for dataset in datasets if (dataset.speed or 1) * STEP > 1]
    if len(fast) == len(datasets):
        return []
    return [rung(dataset, USUAL_DISTRACTORS, frames) for dataset in fast for frames in FAST_REHEARSAL_FRAMES]


def plain_rung(dataset: Dataset, distractors: int, frames: int) -> Settings:
    """Balanced, and at speed 1 whatever the dataset. A run that version 0.1.0 began goes on with these."""
    return Settings(min(distractors, _distractors(dataset)), frames)


def _distractors(dataset: Dataset) -> int:
    """What the file says, or else the most dots that a frame of its first videos shows, less the target."""
    return dataset.distractors or max(1, int(dot_mask(dataset.read(slice(16))).sum(axis=(2, 3)).max()) - 1)
