"""The fast recipe as a task: a curriculum of fresh videos, with its policy in `fast_recipe.py`."""

from dataclasses import asdict
from typing import Any

import torch
from torch import nn

from baselines.classification import fast_recipe
from baselines.classification.data import FixedVideos, FreshVideos
from baselines.classification.task import Classification, Setup
from baselines.training.soap import Soap
from baselines.training.task import Batch, Budget, Draw, Health
from pathtracker.formats.dataset import Dataset
from pathtracker.stimuli.render import dot_mask


def _distractors(dataset: Dataset) -> int:
    """What the file says, or else the most dots that a frame of its first videos shows, less the target."""
    return dataset.distractors or max(1, int(dot_mask(dataset.read(slice(16))).sum(axis=(2, 3)).max()) - 1)


class FastRecipe(Classification):
    """Labels alone, from easy videos up to the dataset's condition: fresh ones, unless it was imported."""

    recovers = True

    def __init__(self, setup: Setup, recurrent: bool, any_length: bool) -> None:
        dataset = setup.training.dataset
        ladder = fast_recipe.curriculum(_distractors(dataset), dataset.frames) if any_length else []
        last = (
            FreshVideos(dataset.settings)
            if dataset.settings
            else FixedVideos(setup.training, fast_recipe.SYMMETRIES)
        )
        validation = setup.validation.sample(fast_recipe.validation_videos(setup.device.type))
        super().__init__(setup, [*map(FreshVideos, ladder), last], validation)
        self.betas, self.clip_norm = fast_recipe.BETAS, fast_recipe.CLIP_NORM
        self.rate_after_recovery = fast_recipe.RATE_AFTER_RECOVERY
        self._recurrent, self._pace = recurrent, fast_recipe.Pace()
        self._rehearsal = FreshVideos(fast_recipe.rehearsal(_distractors(dataset)))

    def _source(self, step: int, stage: int) -> FixedVideos | FreshVideos:
        source = self.sources[stage]
        rehearses = self._recurrent and fast_recipe.rehearses(step, source.frames, self.setup.device.type)
        return self._rehearsal if rehearses else source

    def batch(self, draw: Draw) -> Batch:
        return self._source(draw.step, draw.stage).batch(draw, self.batch_size(draw.stage))

    def fresh_sources(self) -> list[FreshVideos]:
        return [*super().fresh_sources(), self._rehearsal]

    def source_name(self, step: int) -> str:
        return self._source(step, self.stage).name

    def default_budget(self) -> Budget:
        return fast_recipe.default_budget(self.setup.device.type)

    def optimizer(self, model: nn.Module) -> torch.optim.Optimizer:
        if not self._recurrent:
            return super().optimizer(model)
        return Soap(model.parameters(), self.setup.rate, self.betas, fast_recipe.WEIGHT_DECAY)

    def rate(self, step: int, progress: float) -> float:
        return fast_recipe.rate(step, progress, self.sources[self.stage].frames, self._recurrent)

    def review(self, means: dict[str, float], steps: int, progress: float) -> Health:
        if progress == 1:
            return Health.UNSURE  # No step is left for a promotion or a recovery.
        videos = steps * self.batch_size(self.stage)
        health = self._pace.review(means["accuracy"], videos, progress, len(self.sources) - 1)
        self.stage = self._pace.stage
        return health

    def validation_due(self, steps_since: int) -> bool:
        # Counted in frames, not seconds, so that a run under --steps does not depend on the clock.
        trained = steps_since * self.batch_size(self.stage) * self.sources[self.stage].frames
        validated = len(self.validation) * self.validation.dataset.frames
        due = trained >= validated * fast_recipe.training_per_validation(self.setup.device.type)
        return due and steps_since % self.review_every == 0

    def state(self) -> dict[str, Any]:
        return asdict(self._pace)

    def restore(self, state: dict[str, Any]) -> None:
        self._pace = fast_recipe.Pace(**state)
        self.stage = self._pace.stage
