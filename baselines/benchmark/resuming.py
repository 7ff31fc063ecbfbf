"""An observer whose answers are noted as it goes, so that an interruption loses only the last few."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from baselines.observers.protocol import Observer, Shown
from pathtracker.formats.dataset import Dataset
from pathtracker.formats.records import read_record, write_record
from pathtracker.support.progress import Advance


@dataclass
class Resuming(Observer):
    name: str
    observer: Observer
    notes: Path

    def videos_to_prepare(self, dataset: Dataset) -> int:
        return self.observer.videos_to_prepare(dataset)

    def prepare(self, dataset: Dataset, advance: Advance) -> Observer:
        return replace(self, observer=self.observer.prepare(dataset, advance))

    def answer(self, shown: Shown) -> np.ndarray:
        noted = read_record(self.notes, 1, {"scores": dict})["scores"] if self.notes.exists() else {}
        ids = shown.ids.tolist()
        if all(video in noted for video in ids):
            return np.array([noted[video] for video in ids])
        scores = np.asarray(self.observer.answer(shown), float)
        if scores.shape == shown.ids.shape:  # The caller explains any other shape.
            noted.update(zip(ids, scores.tolist(), strict=True))
            write_record(self.notes, {"format_version": 1, "scores": noted})
        return scores

    def columns(self, dataset: Dataset) -> dict[str, Any]:
        return self.observer.columns(dataset)
