"""The paper's recipe: the fixed training split at a constant rate, until validation stops improving."""

import math

import torch

from baselines.classification.data import FixedVideos
from baselines.classification.mixtures import Mixture
from baselines.classification.options import Options
from baselines.classification.task import Choices, Classification, Setup
from baselines.training.task import Budget
from pathtracker.support.errors import UserError

BATCH_SIZE = 180
EPOCHS = 2000
PATIENCE_EPOCHS = 200


class PaperRecipe(Classification):
    """Adam, validated after each epoch."""

    def __init__(self, setup: Setup) -> None:
        data = setup.data
        if not data.stored:
            raise UserError(
                "The paper's recipe needs a stored training split, which a suite does not have. "
                "Pass --recipe fast, or datasets from `generate`."
            )
        videos = Mixture([FixedVideos(part.training) for part in data.parts], data.name)
        super().__init__(setup, [videos], [part.validation for part in data.parts])
        self.steps_per_epoch = math.ceil(data.training_videos / setup.choices.batch_size)
        self.patience = PATIENCE_EPOCHS * self.steps_per_epoch

    @staticmethod
    def choose(options: Options, training_videos: int, device: torch.device) -> Choices:
        batch_size = options.batch_size or min(BATCH_SIZE, training_videos)
        epoch = math.ceil(training_videos / batch_size)
        budget = Budget.given_or(options.steps, options.minutes, Budget(steps=EPOCHS * epoch))
        return Choices(options.lr or options.paper_rate, batch_size, budget, (PATIENCE_EPOCHS + 1) * epoch)

    def source_name(self, step: int) -> str:
        return self.stages[0].source(step).name

    def validation_due(self, steps_since: int) -> bool:
        return steps_since >= self.steps_per_epoch
