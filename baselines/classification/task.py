"""PathTracker as a task for the loop: one logit a video against its label. The recipes build on it."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from statistics import fmean

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits

from baselines.classification.data import FreshVideos, Split, apply_symmetry
from baselines.classification.logits import Logits, as_input, videos_at_once
from baselines.classification.mixtures import Mixture, TrainingData
from baselines.classification.options import Options
from baselines.training.task import Batch, Budget, Draw, Task
from pathtracker.support.threads import map_ahead


@dataclass(frozen=True)
class Choices:
    """A user's options, with the recipe's defaults filled in."""

    rate: float
    batch_size: int
    budget: Budget
    earliest_stop: int | None = None
    """The step at which the recipe may end a run before its budget is used."""


@dataclass(frozen=True)
class Setup:
    """What either recipe is given."""

    options: Options
    choices: Choices
    data: TrainingData
    device: torch.device
    plain_ladder: bool = False
    """Whether the curriculum is that of a run of version 0.1.0."""


def loss_and_accuracy(logits: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
    """Binary cross-entropy, and the share of videos on the right side of 0."""
    logits, labels = logits.float(), labels.float()
    return binary_cross_entropy_with_logits(logits, labels), ((logits > 0) == (labels > 0)).float().mean()


class Classification(Task):
    """Adam on binary cross-entropy, with one mixture of videos for each stage."""

    kind = "classification"
    batches_ahead = True
    betas = (0.9, 0.999)
    forward: Callable[[Tensor], Tensor] | None = None
    """A faster way to run the model in training, where there is one."""

    def __init__(self, setup: Setup, stages: list[Mixture], validation: list[Split]) -> None:
        self.setup, self.stages, self.validation = setup, stages, validation

    @staticmethod
    @abstractmethod
    def choose(options: Options, training_videos: int, device: torch.device) -> Choices:
        """Fill in what the user left open."""

    def mixtures(self) -> list[Mixture]:
        """All that training may draw on."""
        return self.stages

    def fresh_sources(self) -> list[FreshVideos]:
        """The streams of generated videos among them."""
        return [
            source for each in self.mixtures() for source in each.sources if isinstance(source, FreshVideos)
        ]

    def batch_size(self, stage: int) -> int:
        return self.setup.choices.batch_size

    def batch(self, draw: Draw) -> Batch:
        return self.stages[draw.stage].batch(draw, self.batch_size(draw.stage))

    def stage_name(self, stage: int) -> str:
        return self.stages[stage].name

    def loss(self, model: nn.Module, batch: Batch) -> tuple[Tensor, dict[str, Tensor]]:
        videos = (
            apply_symmetry(batch["videos"], batch["symmetry"]) if "symmetry" in batch else batch["videos"]
        )
        forward = model if self.forward is None else self.forward
        logits = forward(as_input(videos, pure="mixed_colours" not in batch))
        loss, accuracy = loss_and_accuracy(logits, batch["labels"])
        return loss, {"accuracy": accuracy}

    def optimizer(self, model: nn.Module) -> torch.optim.Optimizer:
        trainable = [parameter for parameter in model.parameters() if parameter.requires_grad]
        fused = self.setup.device.type == "cuda" and not any(p.is_complex() for p in trainable)
        return torch.optim.Adam(trainable, self.setup.choices.rate, self.betas, fused=fused or None)

    def validate(self, model: nn.Module) -> dict[str, float]:
        """The means over the datasets, and where there are several, each one's accuracy."""
        scores = [self._score(model, split) for split in self.validation]
        means = {name: fmean(score[name] for score in scores) for name in ("accuracy", "loss")}
        if len(scores) > 1:
            for split, score in zip(self.validation, scores, strict=True):
                name = f"accuracy on {split.dataset.condition}"
                means[f"{name} ({len(means) - 1})" if name in means else name] = score["accuracy"]
        return means

    def _score(self, model: nn.Module, split: Split) -> dict[str, float]:
        dataset, rows, device = split.dataset, split.rows, self.setup.device
        size = videos_at_once(dataset.frames, device)
        score = Logits(model, device, size)
        pieces = map_ahead(dataset.read, (rows[i : i + size] for i in range(0, len(rows), size)), workers=2)
        logits = torch.cat([score(videos) for videos in pieces]).cpu()
        labels = torch.from_numpy(dataset.labels[rows])
        correct = int(((logits > 0) == (labels > 0)).sum())
        return {"accuracy": correct / len(rows), "loss": float(loss_and_accuracy(logits, labels)[0])}
