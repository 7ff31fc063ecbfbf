"""Tracking a batch of clips while training (section III-E): identities, targets and augmentation."""

import numpy as np
import torch
from torch import Tensor

from baselines.mot.mo3tr.architecture import HISTORY, THRESHOLD
from baselines.mot.mo3tr.assignment import (
    BACKGROUND,
    CLEAR_IOU,
    Truth,
    claimed,
    iou,
    match_initiations,
    rebind,
)
from baselines.mot.mo3tr.losses import Tally
from baselines.mot.mo3tr.network import MO3TR, Guess, Output
from baselines.mot.mo3tr.schedules import Schedule
from baselines.mot.mo3tr.tracks import Flags, Indices, Tracks

PATIENCE = 2  # frames in which a track may overlook its half-visible object before a new track may take it
FALSE_TRACKS = 1 / 4  # the most that a clip may start, for each initiation query; it bounds the memory


class Rollout:
    """The network's own decisions start and continue the tracks, so its errors pile up as they do in use."""

    def __init__(
        self, network: MO3TR, schedule: Schedule, clips: int, objects: int, rng: np.random.Generator
    ) -> None:
        self.schedule, self.rng = schedule, rng
        # Augmentation 3: histories of random length.
        short = rng.integers(1, HISTORY, clips, endpoint=True)
        self.tracks = Tracks(network, np.where(rng.random(clips) < schedule.shortened, short, HISTORY))
        self.identity = np.zeros(0, np.int64)  # each track's object
        self.overlooked = np.zeros((clips, objects), np.int64)

    def step(self, frames: Tensor, truth: Truth, tally: Tally | None) -> None:
        """Track one more frame of each clip, and add its predictions and targets to `tally`."""
        tracks, objects = self.tracks, truth.present.shape[1]
        output = tracks.run_network(frames)
        joined = torch.cat([output.layers.logits[..., None], output.layers.boxes], -1).detach().cpu()
        logits, boxes, slots = joined[..., 0], joined[..., 1:], output.slots

        # A track query is bound to its identity; only the objects that are left go to the initiation queries.
        bound = np.full((len(frames), slots), BACKGROUND)
        bound[tracks.scene, tracks.slot] = self.identity
        findable = truth.present & (truth.visibility > 0) if self.schedule.calibrated else truth.present
        initiations = Guess(logits[:, :, slots:], boxes[:, :, slots:])
        matched = match_initiations(
            initiations, truth, findable & ~claimed(bound, objects), self.schedule.focal_alpha
        )
        identity = np.concatenate([np.broadcast_to(bound, (len(matched), *bound.shape)), matched], -1)

        clip = np.arange(len(frames))[:, None]
        has_object = (identity != BACKGROUND) & truth.present[clip, identity]
        true_boxes = truth.boxes[clip, identity]
        on_target = has_object & (iou(boxes.numpy(), true_boxes) >= CLEAR_IOU)
        real = np.ones(identity.shape[1:], bool)
        real[:, :slots] = False
        real[tracks.scene, tracks.slot] = True
        if tally is not None:
            positive = has_object.copy()
            if self.schedule.calibrated:
                positive[..., :slots] = on_target[..., :slots]
            self._count(
                tally, output.layers, np.broadcast_to(real, positive.shape), positive, has_object, true_boxes
            )
            tally.objects += int(has_object[-1].sum())
            if output.expected is not None:
                live = np.flatnonzero(has_object[-1, tracks.scene, tracks.slot])
                wanted = true_boxes[-1, tracks.scene[live], tracks.slot[live]]
                tally.boxes.append((output.expected[tracks.tensor(live)], tracks.tensor(wanted)))
            if output.proposals is not None:
                self._count_proposals(tally, output, truth, findable)

        found = real & (logits[-1].sigmoid() > THRESHOLD).numpy()
        after = rebind(identity[-1], boxes[-1].numpy(), found, on_target[-1], truth)
        self._release(after, found & (on_target[-1] | (after != identity[-1])), truth)
        scene, query, _ = tracks.append(*self._augment(output, found, after, real))
        self.identity = after[scene, query]

    def _count(
        self, tally: Tally, guess: Guess, real: Flags, positive: Flags, boxed: Flags, true_boxes: np.ndarray
    ) -> None:
        tensor = self.tracks.tensor
        logits = guess.logits.flatten().index_select(0, tensor(np.flatnonzero(real)))
        boxes = guess.boxes.flatten(0, -2).index_select(0, tensor(np.flatnonzero(boxed)))
        tally.classes.append((logits, tensor(positive[real])))
        tally.boxes.append((boxes, tensor(true_boxes[boxed])))

    def _count_proposals(self, tally: Tally, output: Output, truth: Truth, findable: Flags) -> None:
        """The dense head: the token that holds an object's centre answers for it."""
        assert output.proposals is not None
        rows, columns = output.grid
        scene, objects = np.nonzero(findable)
        wanted = truth.boxes[scene, objects]
        x, y = (wanted[:, :2] * (columns, rows)).astype(int).clip(0, (columns - 1, rows - 1)).T
        true_boxes = np.zeros((len(findable), rows * columns, 4), np.float32)
        true_boxes[scene, y * columns + x] = wanted
        positive = true_boxes[..., 2] > 0
        self._count(tally, output.proposals, np.ones_like(positive), positive, positive, true_boxes)

    def _release(self, identity: Indices, following: Flags, truth: Truth) -> None:
        """Free the objects that are in plain view of no track, so that initiation is taught to take them."""
        followed = claimed(np.where(following, identity, BACKGROUND), truth.present.shape[1])
        self.overlooked = (self.overlooked + (truth.present & (truth.visibility >= 0.5))) * ~followed
        identity[np.take_along_axis(self.overlooked, identity, 1) >= PATIENCE] = BACKGROUND

    def _augment(self, output: Output, found: Flags, identity: Indices, real: Flags) -> tuple[Output, Flags]:
        schedule, rng, slots = self.schedule, self.rng, output.slots
        # Augmentation 1: embeddings dropped at random.
        kept = found & (rng.random(found.shape) >= schedule.drop)

        # Augmentation 2: a background embedding starts a false track, or spoils a slot of a true one.
        clips, queries = found.shape
        false = rng.integers(slots, queries, (clips,))
        chosen = (rng.random(clips) < schedule.false_positives) & (
            identity[np.arange(clips), false] == BACKGROUND
        )
        as_track = rng.random(clips) < 0.5
        kept[chosen & as_track, false[chosen & as_track]] = True
        spoiled = np.flatnonzero(chosen & ~as_track)
        if slots and len(spoiled):
            where = np.stack([spoiled, rng.integers(0, slots, len(spoiled)), false[spoiled]])
            clip, track, background = self.tracks.tensor(where)
            embeddings = output.embeddings.index_put((clip, track), output.embeddings[clip, background])
            output = output._replace(embeddings=embeddings)

        unbound = real & (identity == BACKGROUND)
        unbound[:, slots:] &= kept[:, slots:]
        surplus = unbound & (unbound.cumsum(1) > FALSE_TRACKS * (queries - slots))
        kept[:, slots:] &= ~surplus[:, slots:]
        return output, kept
