"""PathTracker as a task for the loop: one logit a video against its label, and the paper's recipe for it."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits

from baselines.classification.data import FixedVideos, FreshVideos, Split, under_symmetry
from baselines.classification.logits import Logits, as_input, videos_at_once
from baselines.training.task import Batch, Budget, Draw, Task
from pathtracker.support.threads import map_ahead

PAPER_BATCH_SIZE = 180
PAPER_EPOCHS = 2000
PAPER_PATIENCE_EPOCHS = 200


@dataclass(frozen=True)
class Setup:
    """What either recipe is given."""

    training: Split
    validation: Split
    device: torch.device
    rate: float
    batch_size: int


def loss_and_accuracy(logits: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
    """Binary cross-entropy, and the share of videos on the right side of 0."""
    logits, labels = logits.float(), labels.float()
    return binary_cross_entropy_with_logits(logits, labels), ((logits > 0) == (labels > 0)).float().mean()


class Classification(Task):
    """Adam on binary cross-entropy, with one source of videos for each stage."""

    betas = (0.9, 0.999)
    forward: Callable[[Tensor], Tensor] | None = None
    """A faster way to run the model in training, where there is one."""

    def __init__(self, setup: Setup, sources: list[FixedVideos | FreshVideos], validation: Split) -> None:
        self.setup, self.sources, self.validation = setup, sources, validation

    @abstractmethod
    def default_budget(self) -> Budget:
        """How long to train when the user does not say."""

    def fresh_sources(self) -> list[FreshVideos]:
        """Every stream of generated videos that training may draw on."""
        return [source for source in self.sources if isinstance(source, FreshVideos)]

    def batch_size(self, stage: int) -> int:
        return self.setup.batch_size

    def batch(self, draw: Draw) -> Batch:
        return self.sources[draw.stage].batch(draw, self.batch_size(draw.stage))

    def stage_name(self, stage: int) -> str:
        return self.sources[stage].name

    def loss(self, model: nn.Module, batch: Batch) -> tuple[Tensor, dict[str, Tensor]]:
        videos = (
            under_symmetry(batch["videos"], batch["symmetry"]) if "symmetry" in batch else batch["videos"]
        )
        forward = model if self.forward is None else self.forward
        loss, accuracy = loss_and_accuracy(forward(as_input(videos)), batch["labels"])
        return loss, {"accuracy": accuracy}

    def optimizer(self, model: nn.Module) -> torch.optim.Optimizer:
        trainable = [parameter for parameter in model.parameters() if parameter.requires_grad]
        fused = self.setup.device.type == "cuda" and not any(p.is_complex() for p in trainable)
        return torch.optim.Adam(trainable, self.setup.rate, self.betas, fused=fused or None)

    def validate(self, model: nn.Module) -> dict[str, float]:
        dataset, rows, device = self.validation.dataset, self.validation.rows, self.setup.device
        size = videos_at_once(dataset.frames, device)
        score = Logits(model, device, size)
        pieces = map_ahead(dataset.read, (rows[i : i + size] for i in range(0, len(rows), size)), workers=2)
        logits = torch.cat([score(videos) for videos in pieces]).cpu()
        labels = torch.from_numpy(dataset.labels[rows])
        correct = int(((logits > 0) == (labels > 0)).sum())
        return {"accuracy": correct / len(rows), "loss": float(loss_and_accuracy(logits, labels)[0])}


class PaperRecipe(Classification):
    """The fixed training split at a constant rate, validated each epoch, until 200 bring no improvement."""

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup, [FixedVideos(setup.training)], setup.validation)
        self.steps_per_epoch = -(-len(setup.training) // setup.batch_size)
        self.patience = PAPER_PATIENCE_EPOCHS * self.steps_per_epoch

    def default_budget(self) -> Budget:
        return Budget(steps=PAPER_EPOCHS * self.steps_per_epoch)

    def validation_due(self, steps_since: int) -> bool:
        return steps_since >= self.steps_per_epoch
