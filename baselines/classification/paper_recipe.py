"""The paper's recipe: the fixed training split at a constant rate, until validation stops improving."""

import math

import torch

from baselines.classification.data import FixedVideos
from baselines.classification.options import Options
from baselines.classification.task import Choices, Classification, Setup
from baselines.training.task import Budget

BATCH_SIZE = 180
EPOCHS = 2000
PATIENCE_EPOCHS = 200


class PaperRecipe(Classification):
    """Adam, validated after each epoch."""

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup, [FixedVideos(setup.training)], setup.validation)
        self.steps_per_epoch = math.ceil(len(setup.training) / setup.choices.batch_size)
        self.patience = PATIENCE_EPOCHS * self.steps_per_epoch

    @staticmethod
    def choose(options: Options, training_videos: int, device: torch.device) -> Choices:
        batch_size = options.batch_size or min(BATCH_SIZE, training_videos)
        epoch = math.ceil(training_videos / batch_size)
        budget = Budget.given_or(options.steps, options.minutes, Budget(steps=EPOCHS * epoch))
        return Choices(options.lr or options.paper_rate, batch_size, budget, (PATIENCE_EPOCHS + 1) * epoch)

    def validation_due(self, steps_since: int) -> bool:
        return steps_since >= self.steps_per_epoch
