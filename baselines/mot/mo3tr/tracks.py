"""The set of tracks, for a batch of videos. Training and tracking both run the network through it."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from baselines.mot.mo3tr.architecture import HISTORY
from baselines.mot.mo3tr.network import MO3TR, Output
from baselines.mot.mo3tr.temporal import History

Indices = NDArray[np.int64]
Flags = NDArray[np.bool_]


class Tracks:
    """Embeddings live on the network's device, and the bookkeeping on the host.

    Track m belongs to video `scene[m]`, and is query `slot[m]` there. `lengths[b]` is how many frames of
    history video b keeps.
    """

    def __init__(self, network: MO3TR, lengths: Indices) -> None:
        self.network, self.lengths = network, lengths
        self.device = next(network.parameters()).device
        self.scene, self.slot, self.ids = (np.zeros(0, np.int64) for _ in range(3))
        self.issued = np.zeros(len(lengths), np.int64)
        self.filled = np.zeros((0, HISTORY), bool)
        self.embeddings = torch.zeros(0, HISTORY, network.size.width, device=self.device)
        self.boxes = torch.zeros(0, HISTORY, 4, device=self.device)

    def tensor(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).to(self.device, non_blocking=True)

    def run_network(self, frames: Tensor) -> Output:
        """Run the network on one uint8 frame of each video."""
        history = History(self.embeddings, self.boxes, self.tensor(self.filled))
        slots = int(self.slot.max(initial=-1)) + 1
        return self.network(frames, history, self.tensor(self.scene), self.tensor(self.slot), slots)

    def append(self, output: Output, found: Flags) -> tuple[Indices, Indices, Indices]:
        """Add the embeddings of the `found` (B, queries) to the histories, from the right.

        A track that was not found gets a blank slot, and ends when its history is all blank. An initiation
        query that was found starts a track. Returns the scene, query and id of every track that is left.
        """
        born_scene, born = np.nonzero(found[:, output.slots :])
        scene = np.concatenate([self.scene, born_scene])
        query = np.concatenate([self.slot, output.slots + born])
        ids = np.concatenate([self.ids, self.issued[born_scene] + _ranks(born_scene) + 1])
        self.issued += np.bincount(born_scene, minlength=len(self.issued))

        filled = np.zeros((len(scene), HISTORY), bool)
        filled[: len(self.filled), :-1] = self.filled[:, 1:]
        filled[:, -1] = found[scene, query]
        filled &= np.arange(HISTORY, 0, -1) <= self.lengths[scene, None]
        alive = np.flatnonzero(filled.any(1))
        scene, query = scene[alive], query[alive]
        self.scene, self.slot, self.ids, self.filled = scene, _ranks(scene), ids[alive], filled[alive]

        rows, videos, queries = self.tensor(np.stack([alive, scene, query]))
        keep = self.tensor(self.filled)[..., None]

        def shifted(slots: Tensor, newest: Tensor) -> Tensor:
            older = torch.cat([slots[:, 1:], slots.new_zeros(len(born), HISTORY - 1, slots.shape[-1])])
            return torch.cat([older.index_select(0, rows), newest[videos, queries, None]], 1) * keep

        self.embeddings = shifted(self.embeddings, output.embeddings)
        self.boxes = shifted(self.boxes, output.layers.boxes[-1].detach())
        return scene, query, self.ids

    def detach(self) -> None:
        """Keep the histories, but let no later gradient reach back through them."""
        self.embeddings = self.embeddings.detach()


def _ranks(scene: Indices) -> Indices:
    """For each entry, how many earlier entries have the same value."""
    order = np.argsort(scene, kind="stable")
    ranks = np.empty_like(scene)
    ranks[order] = np.arange(len(scene)) - np.searchsorted(scene[order], scene[order])
    return ranks
