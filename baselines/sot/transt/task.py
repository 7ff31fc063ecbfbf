"""Training the tracker, or its circuit, as a task for the training loop."""

from collections.abc import Iterable

import numpy as np
import torch
from torch import Tensor, nn

from baselines.detection.boxes import overlap
from baselines.sot.protocol import Footage
from baselines.sot.transt.architecture import KIND, Architecture
from baselines.sot.transt.examples import draw_example
from baselines.sot.transt.losses import cells_inside, circuit_loss, tracker_losses
from baselines.sot.transt.network import Guess, TransT
from baselines.sot.transt.recipes import Recipe
from baselines.sot.transt.sources import Source
from baselines.training.soap import Soap
from baselines.training.task import Batch, Draw, Task

WARM_UP = 50  # steps
FIRST_OWN_BOX = 3  # the circuit's own box is scored from this frame of a clip on
VALIDATED_AT_ONCE = 8


class TransTTask(Task):
    """In a network that has a circuit, nothing else learns."""

    kind = KIND
    metric = "IoU"
    batches_ahead = True

    def __init__(self, source: Source, size: Architecture, recipe: Recipe) -> None:
        self.source, self.size, self.recipe, self.clip_norm = source, size, recipe, recipe.clip_norm

    def batch_size(self, stage: int) -> int:
        return self.recipe.batch_size

    def batch(self, draw: Draw) -> Batch:
        examples = range(self.recipe.batch_size)[draw.share]
        # A generator for each example, so that a batch is the same however it is shared among processes.
        rngs = {n: np.random.default_rng([draw.seed, draw.step, n, 1]) for n in examples}
        return self._stack((rng, self.source.training(rng, draw.step, n)) for n, rng in rngs.items())

    def _stack(self, videos: Iterable[tuple[np.random.Generator, Footage]]) -> Batch:
        examples = [draw_example(rng, video, self.size, self.recipe) for rng, video in videos]
        return {name: torch.from_numpy(np.stack([each[name] for each in examples])) for name in examples[0]}

    def loss(self, model: nn.Module, batch: Batch) -> tuple[Tensor, dict[str, Tensor]]:
        assert isinstance(model, TransT)
        guess, own_boxes = self._guesses(model, batch)
        truth = batch["boxes"][:, self.recipe.first_scored :].flatten(0, 1)
        losses = tracker_losses(guess, truth, self.size.grid)
        if own_boxes:
            losses["circuit_loss"] = circuit_loss(
                torch.stack(own_boxes, 1), batch["boxes"][:, FIRST_OWN_BOX:]
            )
        best = guess.boxes.detach().take_along_dim(guess.scores().argmax(1)[:, None, None], 1)[:, 0]
        iou = 100 * overlap(best, truth)[0].mean()
        return torch.stack(list(losses.values())).sum(), losses | {"IoU": iou}

    def _guesses(self, model: TransT, batch: Batch) -> tuple[Guess, list[Tensor]]:
        """For the scored search crops, example by example; and the circuit's own boxes, frame by frame."""
        first, memory = self.recipe.first_scored, None  # Unscored frames matter only to a circuit.
        if model.circuit:
            first = 0
            memory = model.circuit.start(cells_inside(batch["boxes"][:, 0], self.size.search_pixels).float())
        template = model.template(batch["template"] / 255, batch["template_box"])
        search = batch["search"][:, first:]
        maps = model.see(search.flatten(0, 1) / 255).unflatten(0, search.shape[:2])
        guesses, own_boxes = [], []
        for t, features in enumerate(maps.unbind(1), first):
            guess, memory = model(template, features, memory)
            if t >= self.recipe.first_scored:
                guesses.append(guess)
            if model.circuit and t >= FIRST_OWN_BOX:
                own_boxes.append(model.circuit.own_box(memory))
        return Guess(*(torch.stack(each, 1).flatten(0, 1) for each in zip(*guesses, strict=True))), own_boxes

    def optimizer(self, model: nn.Module) -> torch.optim.Optimizer:
        learning = {name: p for name, p in model.named_parameters() if p.requires_grad}
        if self.recipe.optimizer == "soap":
            return Soap(learning.values(), self.recipe.lr, (0.9, 0.99), weight_decay=1e-2)
        backbone = [learning.pop(name) for name in list(learning) if name.startswith("backbone.")]
        groups = [
            {"params": list(learning.values()), "lr": self.recipe.lr},
            {"params": backbone, "lr": self.recipe.lr * self.recipe.backbone_share},
        ]
        return torch.optim.AdamW(groups, weight_decay=1e-4)

    def rate(self, step: int, progress: float) -> float:
        if self.recipe.schedule == "linear":
            return min(1, (step + 1) / WARM_UP, (1 - progress) / 0.8)
        return 1.0 if progress < 0.5 else 0.1

    def stage_name(self, stage: int) -> str:
        return "clips" if self.recipe.in_order else "templates"

    def validation_due(self, steps_since: int) -> bool:
        return steps_since >= self.recipe.validate_every

    def validate(self, model: nn.Module) -> dict[str, float]:
        """The loss, and the overlap of each crop's most confident box, on fixed examples."""
        device, count = next(model.parameters()).device, self.recipe.validation_examples
        scores = {"IoU": 0.0, "loss": 0.0}
        for first in range(0, count, VALIDATED_AT_ONCE):
            examples = range(count)[first : first + VALIDATED_AT_ONCE]
            batch = self._stack((np.random.default_rng(n), self.source.validation(n)) for n in examples)
            loss, others = self.loss(model, {name: value.to(device) for name, value in batch.items()})
            scores["IoU"] += float(others["IoU"]) * len(examples) / count
            scores["loss"] += float(loss) * len(examples) / count
        return scores
