"""Scenes: where every dot is in every frame, and what follows from that."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from pathtracker.stimuli.settings import SIZE


@dataclass(frozen=True, eq=False)
class Scenes:
    """Videos before they are drawn."""

    tracks: NDArray[np.float32]
    """(N, dots, T, 2) sub-pixel (row, column); the floor is the lit pixel. Target, foil, then the rest."""
    labels: NDArray[np.uint8]
    """(N,), 1 where the target ends in the goal."""
    others_pass_under_markers: bool = False

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, index: slice | NDArray[np.intp]) -> "Scenes":
        return replace(self, tracks=self.tracks[index], labels=self.labels[index])

    @staticmethod
    def join(parts: Sequence["Scenes"]) -> "Scenes":
        if len(parts) == 1:
            return parts[0]
        tracks = np.concatenate([part.tracks for part in parts])
        return replace(parts[0], tracks=tracks, labels=np.concatenate([part.labels for part in parts]))

    @cached_property
    def pixels(self) -> NDArray[np.int16]:
        """(N, dots, T): each dot's lit pixel, as row × 32 + column."""
        lit = self.tracks.astype(np.int16)
        return lit[..., 0] * np.int16(SIZE) + lit[..., 1]

    @property
    def start(self) -> NDArray[np.int32]:
        """(N, 2): the start marker's centre."""
        return self.tracks[:, 0, 0].astype(np.int32)

    @property
    def goal(self) -> NDArray[np.int32]:
        """(N, 2): the goal marker's centre, where the target (label 1) or the foil (label 0) ends."""
        return self.tracks[np.arange(len(self)), 1 - self.labels, -1].astype(np.int32)

    @property
    def crossing_onsets(self) -> NDArray[np.bool_]:
        """(N, distractors, T): the frames in which a distractor arrives on the target's pixel."""
        shared = self.pixels[:, 1:] == self.pixels[:, :1]
        shared[..., 1:] &= ~shared[..., :-1]
        return shared

    @property
    def crossings(self) -> NDArray[np.int32]:
        """(N,): episodes in which a distractor shares the target's pixel."""
        onsets = self.crossing_onsets
        videos = np.flatnonzero(onsets) // (onsets.shape[1] * onsets.shape[2])
        return np.bincount(videos, minlength=len(self)).astype(np.int32)
