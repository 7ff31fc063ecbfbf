"""The fast recipe: labels alone, on a curriculum of fresh videos that leads up to the dataset's condition.

`progress` is the share of the budget that is used.
"""

from dataclasses import asdict, replace
from typing import Any

import torch
from torch import nn

from baselines.classification.curriculum import (
    LADDER,
    MIXTURE_PROMOTION_ACCURACY,
    PROMOTION_ACCURACY,
    REHEARSAL,
    Curriculum,
    fast_rehearsals,
    plain_rung,
    rung,
)
from baselines.classification.data import FixedVideos, FreshVideos, Split
from baselines.classification.mixtures import Mixture, Source
from baselines.classification.options import Options
from baselines.classification.task import Choices, Classification, Setup
from baselines.training.soap import Soap
from baselines.training.task import Batch, Budget, Draw, Health

WEIGHT_DECAY = 0.02
WARM_UP_STEPS = 20
DECAY_SHARE = 0.6
"""The last part of the budget, over which the rate falls to zero."""


class FastRecipe(Classification):
    """The last stage has fresh videos too, or else the imported training split, flipped and turned."""

    betas = (0.9, 0.99)
    clip_norm = 1.0
    recovers = True
    rate_after_recovery = 0.7

    def __init__(self, setup: Setup, takes_short_videos: bool) -> None:
        data, self._on_cpu = setup.data, setup.device.type == "cpu"
        stages = []
        if takes_short_videos and setup.options.curriculum:
            stages += [_short_videos(setup, *size) for size in LADDER if size[1] < data.lengths[0]]
        stages.append(Mixture([_own_videos(part.training) for part in data.parts], data.name))
        each = -(-(1000 if self._on_cpu else 2000) // len(data.parts))
        super().__init__(setup, stages, [part.validation.sample(each) for part in data.parts])
        self._recurrent, self._curriculum = setup.options.recurrent, Curriculum()
        self._rehearsal, self._rehearse_every = _short_videos(setup, *REHEARSAL), 4
        if more := dict.fromkeys(fast_rehearsals([part.training.dataset for part in data.parts])):
            self._rehearsal = Mixture([*self._rehearsal.sources, *map(FreshVideos, more)], "fresh rehearsal")
            self._rehearse_every = 2

    @staticmethod
    def choose(options: Options, training_videos: int, device: torch.device) -> Choices:
        batch_size = options.batch_size or (16 if device.type == "cpu" else 64)
        budget = Budget.given_or(options.steps, options.minutes, Budget(minutes=10))
        return Choices(options.lr or options.fast_rate, batch_size, budget)

    def _turn(self, step: int, stage: int) -> tuple[Mixture, int]:
        """The stage's videos, with short ones mixed into the long stages, and which of their steps it is.

        On some videos an InT's activity fails to catch on the target in the first frames. In a long video
        that failure leaves no gradient, so with small batches it spreads. In a short one it has one.
        """
        videos = self.stages[stage]
        if not (self._recurrent and self._on_cpu and self.setup.options.curriculum and videos.frames >= 32):
            return videos, step
        rehearsed, place = divmod(step, self._rehearse_every)
        own_step = step - rehearsed
        if place == self._rehearse_every - 1:
            videos, own_step = self._rehearsal, rehearsed
        # Several sources each need their turn. One alone keeps the run's count, as stored runs expect.
        return videos, own_step if len(videos.sources) > 1 else step

    def batch(self, draw: Draw) -> Batch:
        videos, step = self._turn(draw.step, draw.stage)
        return videos.batch(replace(draw, step=step), self.batch_size(draw.stage))

    def mixtures(self) -> list[Mixture]:
        return [*self.stages, self._rehearsal]

    def source_name(self, step: int) -> str:
        videos, step = self._turn(step, self.stage)
        return videos.source(step).name if videos is self.stages[-1] else videos.name

    def optimizer(self, model: nn.Module) -> torch.optim.Optimizer:
        if not self.setup.options.soap:
            return super().optimizer(model)
        return Soap(model.parameters(), self.setup.choices.rate, self.betas, WEIGHT_DECAY)

    def rate(self, step: int, progress: float) -> float:
        # A longer video means a deeper recurrence, and so smaller steps.
        frames = self.stages[self.stage].frames
        depth = min(1.0, (10 / frames) ** 0.5, 18 / frames) if self._recurrent else 1.0
        return depth * min(1.0, (step + 1) / WARM_UP_STEPS) * min(1.0, (1 - progress) / DECAY_SHARE)

    def review(self, means: dict[str, float], steps: int, progress: float) -> Health:
        if progress == 1:
            return Health.UNSURE  # No step is left for a promotion or a recovery.
        videos = steps * self.batch_size(self.stage)
        stage = self.stages[self.stage]
        needed = (
            MIXTURE_PROMOTION_ACCURACY
            if len(stage.sources) > 1 and stage.frames >= 32
            else PROMOTION_ACCURACY
        )
        health = self._curriculum.review(
            means["accuracy"], videos, progress, len(self.stages) - 1, needed=needed
        )
        self.stage = self._curriculum.stage
        return health

    def validation_due(self, steps_since: int) -> bool:
        # Counted in frames, not seconds, so that a run under --steps does not depend on the clock.
        trained = steps_since * self.batch_size(self.stage) * self.stages[self.stage].frames
        validated = sum(len(split) * split.dataset.frames for split in self.validation)
        ratio = 12 if self._on_cpu else 40  # Keeps validation under 5% of the time.
        return trained >= ratio * validated and steps_since % self.review_every == 0

    def state(self) -> dict[str, Any]:
        return asdict(self._curriculum)

    def restore(self, state: dict[str, Any]) -> None:
        self._curriculum = Curriculum(**state)
        self.stage = self._curriculum.stage


def _own_videos(training: Split) -> Source:
    settings = training.dataset.settings
    return FreshVideos(settings) if settings else FixedVideos(training, symmetries=True)


def _short_videos(setup: Setup, distractors: int, frames: int) -> Mixture:
    make = plain_rung if setup.plain_ladder else rung
    rungs = dict.fromkeys(make(part.training.dataset, distractors, frames) for part in setup.data.parts)
    return Mixture([FreshVideos(each) for each in rungs], f"fresh mixture-{distractors}d-{frames}f")
