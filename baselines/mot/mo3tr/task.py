"""MO3TR's two stages, as one task for the training loop."""

import threading
from functools import lru_cache

import numpy as np
import torch
from scipy.optimize import linear_sum_assignment
from torch import Tensor, nn

from baselines.detection.boxes import from_pixels
from baselines.mot.mo3tr.assignment import CLEAR_IOU, Truth, iou
from baselines.mot.mo3tr.clips import Source, stack
from baselines.mot.mo3tr.inference import track
from baselines.mot.mo3tr.losses import Tally
from baselines.mot.mo3tr.network import MO3TR
from baselines.mot.mo3tr.rollout import Rollout
from baselines.mot.mo3tr.schedules import Schedule
from baselines.mot.rows import Rows
from baselines.training.task import Batch, Draw, Health, Task

DETECTION, TRACKING = 0, 1
WARM_UP = 100  # steps


class TrackingTask(Task):
    """Stage 1 teaches detection on single frames. Stage 2 engages the temporal transformer, on clips."""

    kind = "mo3tr"
    metric = "IDF1"
    clip_norm = 0.1
    batches_ahead = True

    def __init__(self, source: Source, schedule: Schedule) -> None:
        self.source, self.schedule = source, schedule
        self.stage = DETECTION if schedule.detection_share else TRACKING
        self.future = min(schedule.future, source.longest)
        self.rollout = min(schedule.rollout, source.longest - self.future)
        self.windows = min(schedule.windows, (source.longest - self.rollout) // self.future)
        self._carried: dict[tuple[int, ...], Rollout] = {}
        self._drawing = threading.Lock()
        self._clips = lru_cache(2)(self._draw_clips)

    def batch_size(self, stage: int) -> int:
        return self.schedule.detection_batch_size if stage == DETECTION else self.schedule.batch_size

    def batch(self, draw: Draw) -> Batch:
        """The next frames of a set of clips that lasts for `windows` steps."""
        block, window = divmod(draw.step, self.windows)
        examples = range(self.batch_size(draw.stage))[draw.share]
        with self._drawing:
            clips = self._clips(draw.seed, block, draw.stage, examples)
        future = 1 if draw.stage == DETECTION else self.future
        stop = clips["video"].shape[1] - (self.windows - 1 - window) * future
        batch = {
            name: values[:, stop - future if window else 0 : stop].contiguous()
            for name, values in clips.items()
        }
        # A seed can be larger than a tensor's integers.
        return batch | {"key": torch.tensor([(draw.seed % 2**63, block, window, n) for n in examples])}

    def _draw_clips(self, seed: int, block: int, stage: int, examples: range) -> Batch:
        frames = self.windows
        if stage == TRACKING:
            rollout = np.random.default_rng([seed, block]).integers(min(1, self.rollout), self.rollout + 1)
            frames = int(rollout) + self.windows * self.future
        rng = np.random.default_rng([seed, block, stage, examples.start, 1])
        return stack(self.source.draw(rng, len(examples), frames))

    def loss(self, model: nn.Module, batch: Batch) -> tuple[Tensor, dict[str, Tensor]]:
        """Waits for the device once a frame: the matching runs on the host."""
        assert isinstance(model, MO3TR)
        truth = [batch[name].cpu().numpy() for name in Truth._fields]
        seed, block, window, first = batch["key"][0].tolist()
        clips, frames, objects = batch["present"].shape
        # After a resume there is nothing to carry, and the clips are tracked from where they are.
        rollout = self._carried.pop((block, window, first, clips), None) or Rollout(
            model, self.schedule, clips, objects, np.random.default_rng([seed, block, window, first, 2])
        )
        tally = Tally(self.schedule.focal_alpha)
        for t in range(frames):
            scored = t >= frames - self.future
            with torch.set_grad_enabled(scored):
                now = Truth(*(values[:, t] for values in truth))
                rollout.step(batch["video"][:, t], now, tally if scored else None)
        if self.stage == TRACKING and window + 1 < self.windows:
            rollout.tracks.detach()
            self._carried[block, window + 1, first, clips] = rollout
        losses = tally.losses()
        return losses["class_loss"] + losses["box_loss"], losses

    def optimizer(self, model: nn.Module) -> torch.optim.Optimizer:
        groups = [
            {
                "params": [p for name, p in model.named_parameters() if (".backbone." in name) == backbone],
                "lr": lr,
            }
            for backbone, lr in (
                (False, self.schedule.lr),
                (True, self.schedule.lr * self.schedule.backbone_share),
            )
        ]
        return torch.optim.AdamW(groups, weight_decay=1e-4, fused=True)

    def rate(self, step: int, progress: float) -> float:
        if self.schedule.schedule == "linear":
            return min(1, (step + 1) / WARM_UP, (1 - progress) / 0.8)
        share = self.schedule.detection_share
        within = progress / share if self.stage == DETECTION else (progress - share) / (1 - share)
        if within < 0.3:
            return 1.0
        return 0.1 if within < 0.4 else 0.01

    def review(self, means: dict[str, float], steps: int, progress: float) -> Health:
        if progress >= self.schedule.detection_share:
            self.stage = TRACKING
        return Health.SOUND

    def stage_name(self, stage: int) -> str:
        return "detection" if stage == DETECTION else "tracking"

    def validation_due(self, steps_since: int) -> bool:
        return steps_since >= self.schedule.validate_every

    def validate(self, model: nn.Module) -> dict[str, float]:
        assert isinstance(model, MO3TR)
        pairs: list[tuple[Rows, Rows]] = []
        for clips in self.source.validation():
            height, width = clips[0].video.shape[1:3]
            frames = (np.stack(frame) for frame in zip(*(clip.video for clip in clips), strict=True))
            pairs += zip(
                (clip.truth for clip in clips),
                track(model, frames, [(width, height)] * len(clips)),
                strict=True,
            )
        return {"IDF1": idf1(pairs)}


def idf1(pairs: list[tuple[Rows, Rows]]) -> float:
    """IDF1 in percent over (truth, tracks) pairs, so that training does not need the optional scorer."""
    matched = boxes = 0
    for truth, tracks in pairs:
        (true_ids, a), (track_ids, b) = (np.unique(rows.ids, return_inverse=True) for rows in (truth, tracks))
        true_boxes, track_boxes = (
            from_pixels(torch.tensor(rows.boxes), 1, 1).numpy() for rows in (truth, tracks)
        )
        together = np.zeros((len(true_ids), len(track_ids)), int)
        # Every true box i with every tracked box j of its frame.
        first, stop = np.searchsorted(tracks.frames, [truth.frames, truth.frames + 1])
        i, offset = np.nonzero(np.arange((stop - first).max(initial=0)) < (stop - first)[:, None])
        j = first[i] + offset
        np.add.at(together, (a[i], b[j]), iou(true_boxes[i], track_boxes[j]) >= CLEAR_IOU)
        matched += together[linear_sum_assignment(together, maximize=True)].sum()
        boxes += len(truth) + len(tracks)
    return 200 * matched / max(boxes, 1)
