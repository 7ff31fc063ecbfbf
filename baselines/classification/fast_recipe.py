"""The fast recipe: labels alone, on a curriculum of fresh videos that leads up to the dataset's condition.

`progress` is the share of the budget that is used.
"""

from dataclasses import asdict, dataclass
from typing import Any

import torch
from torch import nn

from baselines.classification.data import FixedVideos, FreshVideos
from baselines.classification.options import Options
from baselines.classification.task import Choices, Classification, Setup
from baselines.training.soap import Soap
from baselines.training.task import Batch, Budget, Draw, Health
from pathtracker.formats.dataset import Dataset
from pathtracker.stimuli.designs import design_names, find_design
from pathtracker.stimuli.reading import dot_mask
from pathtracker.stimuli.settings import Settings

LADDER = ((1, 8), (3, 10), (5, 13), (7, 16), (9, 20), (11, 24), (13, 28), (14, 32), (14, 48))
"""(distractors, frames) of the stages before the dataset's own condition."""
PROMOTION_ACCURACY = 0.8
LAST_STAGE_BY = 0.5
"""The progress at which a network that is still on the ladder moves to the dataset's own condition."""
MEMORY_VIDEOS = 200
"""The half-life of the running accuracy."""

WEIGHT_DECAY = 0.02
WARM_UP_STEPS = 20
DECAY_SHARE = 0.6
"""The last part of the budget, over which the rate falls to zero."""


@dataclass
class Curriculum:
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


class FastRecipe(Classification):
    """The last stage has fresh videos too, or else the imported training split, flipped and turned."""

    betas = (0.9, 0.99)
    clip_norm = 1.0
    recovers = True
    rate_after_recovery = 0.7

    def __init__(self, setup: Setup, takes_short_videos: bool) -> None:
        dataset, self._on_cpu = setup.training.dataset, setup.device.type == "cpu"
        sources: list[FixedVideos | FreshVideos] = []
        if takes_short_videos:
            sources += [_short_videos(dataset, *stage) for stage in LADDER if stage[1] < dataset.frames]
        if dataset.settings:
            sources.append(FreshVideos(dataset.settings))
        else:
            sources.append(FixedVideos(setup.training, symmetries=True))
        super().__init__(setup, sources, setup.validation.sample(1000 if self._on_cpu else 2000))
        self._recurrent, self._curriculum = setup.options.recurrent, Curriculum()
        self._rehearsal = _short_videos(dataset, 14, 8)

    @staticmethod
    def choose(options: Options, training_videos: int, device: torch.device) -> Choices:
        batch_size = options.batch_size or (16 if device.type == "cpu" else 64)
        budget = Budget.given_or(options.steps, options.minutes, Budget(minutes=10))
        return Choices(options.lr or options.fast_rate, batch_size, budget)

    def _source(self, step: int, stage: int) -> FixedVideos | FreshVideos:
        """The stage's videos, with short ones mixed into the long stages.

        On some videos an InT's activity fails to catch on the target in the first frames. In a long video
        that failure leaves no gradient, so with small batches it spreads. In a short one it has one.
        """
        source = self.sources[stage]
        if self._recurrent and self._on_cpu and source.frames >= 32 and step % 4 == 3:
            return self._rehearsal
        return source

    def batch(self, draw: Draw) -> Batch:
        return self._source(draw.step, draw.stage).batch(draw, self.batch_size(draw.stage))

    def fresh_sources(self) -> list[FreshVideos]:
        return [*super().fresh_sources(), self._rehearsal]

    def source_name(self, step: int) -> str:
        return self._source(step, self.stage).name

    def optimizer(self, model: nn.Module) -> torch.optim.Optimizer:
        if not self._recurrent:
            return super().optimizer(model)
        return Soap(model.parameters(), self.setup.choices.rate, self.betas, WEIGHT_DECAY)

    def rate(self, step: int, progress: float) -> float:
        # A longer video means a deeper recurrence, and so smaller steps.
        frames = self.sources[self.stage].frames
        depth = min(1.0, (10 / frames) ** 0.5, 18 / frames) if self._recurrent else 1.0
        return depth * min(1.0, (step + 1) / WARM_UP_STEPS) * min(1.0, (1 - progress) / DECAY_SHARE)

    def review(self, means: dict[str, float], steps: int, progress: float) -> Health:
        if progress == 1:
            return Health.UNSURE  # No step is left for a promotion or a recovery.
        videos = steps * self.batch_size(self.stage)
        health = self._curriculum.review(means["accuracy"], videos, progress, len(self.sources) - 1)
        self.stage = self._curriculum.stage
        return health

    def validation_due(self, steps_since: int) -> bool:
        # Counted in frames, not seconds, so that a run under --steps does not depend on the clock.
        trained = steps_since * self.batch_size(self.stage) * self.sources[self.stage].frames
        validated = len(self.validation) * self.validation.dataset.frames
        ratio = 12 if self._on_cpu else 40  # Keeps validation under 5% of the time.
        return trained >= ratio * validated and steps_since % self.review_every == 0

    def state(self) -> dict[str, Any]:
        return asdict(self._curriculum)

    def restore(self, state: dict[str, Any]) -> None:
        self._curriculum = Curriculum(**state)
        self.stage = self._curriculum.stage


def _short_videos(dataset: Dataset, distractors: int, frames: int) -> FreshVideos:
    """Videos to learn from first, with no more dots than the dataset has and its design allows."""
    name, speed = Settings.design, 1.0
    if dataset.design is not None and dataset.design in design_names():
        name = find_design(dataset.design).short_videos_from or dataset.design
        if name != dataset.design and dataset.settings:
            speed = dataset.settings.speed  # Else the last stage would change design and speed at once.
    distractors = max(min(distractors, _distractors(dataset)), find_design(name).fewest_distractors)
    return FreshVideos(Settings(distractors, frames, name, speed, appearance=dataset.appearance))


def _distractors(dataset: Dataset) -> int:
    """What the file says, or else the most dots that a frame of its first videos shows, less the target."""
    return dataset.distractors or max(1, int(dot_mask(dataset.read(slice(16))).sum(axis=(2, 3)).max()) - 1)
