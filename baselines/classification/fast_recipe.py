"""The fast recipe's policy: its curriculum, batch size, rates and budget. `fast.py` carries it out.

`device` is "cpu", "cuda" or "mps". `progress` is the fraction of the budget that is used.
"""

from dataclasses import dataclass

from baselines.training.task import Budget, Health
from pathtracker.stimuli.settings import Settings

LADDER = ((1, 8), (3, 10), (5, 13), (7, 16), (9, 20), (11, 24), (13, 28), (14, 32), (14, 48))
"""(distractors, frames) of the stages before the dataset's own condition."""
PROMOTION_ACCURACY = 0.8
LAST_STAGE_BY = 0.5
"""The progress at which a network that is still on the ladder moves to the dataset's own condition."""
MEMORY_VIDEOS = 200
"""The half-life of the running accuracy."""
BETAS = (0.9, 0.99)
WEIGHT_DECAY = 0.02
DECAY_SHARE = 0.6
"""The last part of the budget, over which the rate falls to zero."""
CLIP_NORM = 1.0
RATE_AFTER_RECOVERY = 0.7
WARM_UP_STEPS = 20
SYMMETRIES = True
"""Flip and turn the videos of an imported training split. Fresh videos have no need of it."""


def default_budget(device: str) -> Budget:
    return Budget(minutes=10)


def batch_size(device: str) -> int:
    return 16 if device == "cpu" else 64


def peak_rate(model: str, recurrent: bool, paper_rate: float) -> float:
    """For a recurrent network it follows the size of a kernel's entries, 1 / √(inputs to a unit)."""
    return (
        {"int-small": 1e-2, "convgru": 1.5e-3}.get(model.removesuffix("-paper-readout"), 3e-3)
        if recurrent
        else paper_rate
    )


def rate(step: int, progress: float, frames: int, recurrent: bool) -> float:
    """The factor on the peak rate. A longer video means a deeper recurrence, and so smaller steps."""
    depth = min(1.0, (10 / frames) ** 0.5, 18 / frames) if recurrent else 1.0
    return depth * min(1.0, (step + 1) / WARM_UP_STEPS) * min(1.0, (1 - progress) / DECAY_SHARE)


def curriculum(distractors: int, frames: int) -> list[Settings]:
    """The stages that lead up to a condition.

    They are balanced whatever the dataset: on short original-design clips the markers give the answer away.
    """
    return [Settings(min(dots, distractors), length) for dots, length in LADDER if length < frames]


def rehearsal(distractors: int) -> Settings:
    """Short videos, which are mixed into the long stages.

    On some videos an InT's activity fails to catch on the target in the first frames. In a long video that
    failure leaves no gradient, so with small batches it spreads unchecked. In a short one it still has one.
    """
    return Settings(min(distractors, 14), 8)


def rehearses(step: int, frames: int, device: str) -> bool:
    return device == "cpu" and frames >= 32 and step % 4 == 3


def validation_videos(device: str) -> int:
    """The most videos of the validation split to use."""
    return 1000 if device == "cpu" else 2000


def training_per_validation(device: str) -> float:
    """Frames to train on for each frame validated, so that validation takes under 5% of the time."""
    return 12 if device == "cpu" else 40


@dataclass
class Pace:
    """Follows training accuracy, to decide on promotion and to notice a collapse. Saved with checkpoints."""

    stage: int = 0
    accuracy: float = 0.5
    peak: float = 0.5

    def review(self, accuracy: float, videos: int, progress: float, last_stage: int) -> Health:
        """Take in the accuracy on the latest `videos`."""
        self.accuracy += (accuracy - self.accuracy) * (1 - 0.5 ** (videos / MEMORY_VIDEOS))
        self.peak = max(self.peak, self.accuracy)
        if self.peak > 0.7 and self.accuracy < 0.5 + (self.peak - 0.5) / 3:
            return Health.COLLAPSED
        health = Health.SOUND if accuracy > self.peak - 0.05 else Health.UNSURE
        if self.stage < last_stage and (self.accuracy > PROMOTION_ACCURACY or progress >= LAST_STAGE_BY):
            self.stage = last_stage if progress >= LAST_STAGE_BY else self.stage + 1
            self.accuracy = self.peak = 0.5
        return health
