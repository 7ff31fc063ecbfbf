"""Scenes: where every dot is in every frame, and what follows from that."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pathtracker.stimuli.encounters import count_each, count_encounters, onsets
from pathtracker.stimuli.settings import SIZE


@dataclass(frozen=True, eq=False)
class Scenes:
    """Videos before they are drawn."""

    tracks: NDArray[np.float32]
    """(N, dots, T, 2) sub-pixel (row, column); the floor is the lit pixel. Target, foil, then the rest."""
    labels: NDArray[np.uint8]
    """(N,), 1 where the target ends in the goal."""
    others_pass_under_markers: bool = False
    targets: int = 1
    """Dot 0, and from dot 2 on any further ones, which never end in the goal."""
    bars: NDArray[np.int32] | None = None
    """(N, occluders, 4): each one's top, left, height and width."""
    colours: NDArray[np.uint8] | None = None
    """(N, dots, T): each dot's place in the palette in each frame, if they are not all green."""

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, index: slice | NDArray[np.intp]) -> "Scenes":
        return replace(self, **{name: array[index] for name, array in self._arrays().items()})

    def _arrays(self) -> dict[str, Any]:
        found = {name: getattr(self, name) for name in ("tracks", "labels", "bars", "colours")}
        return {name: array for name, array in found.items() if array is not None}

    @staticmethod
    def join(parts: Sequence["Scenes"]) -> "Scenes":
        if len(parts) == 1:
            return parts[0]
        joined: dict[str, Any] = {
            name: np.concatenate([getattr(part, name) for part in parts]) for name in parts[0]._arrays()
        }
        return replace(parts[0], **joined)

    @cached_property
    def pixels(self) -> NDArray[np.int16]:
        """(N, dots, T): each dot's lit pixel, as row × 32 + column."""
        lit = self.tracks.astype(np.int16)
        return lit[..., 0] * np.int16(SIZE) + lit[..., 1]

    @property
    def start(self) -> NDArray[np.int32]:
        """(N, 2): the centre of dot 0's start marker."""
        return self.tracks[:, 0, 0].astype(np.int32)

    @property
    def starts(self) -> NDArray[np.int32]:
        """(N, targets, 2): every start marker, from the top left, so that the order says nothing."""
        centres = self.tracks[:, [0, *range(2, self.targets + 1)], 0].astype(np.int32)
        order = np.argsort(centres[..., 0] * SIZE + centres[..., 1], axis=1)
        return np.take_along_axis(centres, order[..., None], axis=1)

    @property
    def goal(self) -> NDArray[np.int32]:
        """(N, 2): the goal marker's centre, where the target (label 1) or the foil (label 0) ends."""
        return self.tracks[np.arange(len(self)), 1 - self.labels, -1].astype(np.int32)

    @property
    def crossing_onsets(self) -> NDArray[np.bool_]:
        """(N, dots - 1, T): the frames in which a distractor arrives on the target's pixel."""
        shared = onsets(self.pixels[:, 1:] == self.pixels[:, :1])
        shared[:, 1 : self.targets] = False  # The further targets are no distractors.
        return shared

    @property
    def crossings(self) -> NDArray[np.int32]:
        """(N,): episodes in which a distractor shares the target's pixel."""
        return count_each(self.crossing_onsets).sum(axis=1, dtype=np.int32)

    @property
    def encounters(self) -> NDArray[np.int32]:
        """(N,): episodes in which a distractor is less than 1.5 pixels from the target."""
        counts = count_encounters(self.tracks[:, 0], self.tracks[:, 1:])
        counts[:, 1 : self.targets] = 0
        return counts.sum(axis=1, dtype=np.int32)

    def columns(self) -> dict[str, Any]:
        """What a dataset file stores besides the pixels and ids."""
        names = ["labels", "start", "goal", "tracks", "crossings", "encounters"]
        if self.targets > 1:
            names.append("starts")
        if self.bars is not None:
            names.append("bars")
        return {name: getattr(self, name) for name in names}
