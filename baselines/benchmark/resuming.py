"""Going on after an interruption: knowing a model again, and noting its answers as it goes."""

import weakref
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from baselines.observers.plain import PlainObserver
from baselines.observers.protocol import CannotAnswer, Observer, Shown
from pathtracker.formats.dataset import Dataset
from pathtracker.formats.records import read_record, write_record
from pathtracker.support.progress import Advance

_ARRIVED_AS: dict[tuple[int, str], str] = {}
"""By a living model's id and its identity at the end of a run: its identity at the start."""


@contextmanager
def identities_of(observers: Mapping[str, Observer]) -> Iterator[dict[str, str]]:
    """Answering may change a model, as when it counts its calls. Left as it then is, it is the same model."""
    keys = {name: (id(_model(observer)), observer.identity()) for name, observer in observers.items()}
    identities = {name: _ARRIVED_AS.get(key, key[1]) for name, key in keys.items()}
    try:
        yield identities
    finally:
        for name, observer in observers.items():
            key = id(_model(observer)), observer.identity()
            with suppress(TypeError):  # An object with slots cannot tell us when its id is free again.
                weakref.finalize(_model(observer), _ARRIVED_AS.pop, key, None)
                _ARRIVED_AS[key] = identities[name]


def _model(observer: Observer) -> object:
    return observer.model if isinstance(observer, PlainObserver) else observer


@dataclass
class Resuming(Observer):
    """An observer on one track. An interruption loses only its last few answers."""

    name: str
    observer: Observer
    notes: Path
    declined: str | None
    """Why it cannot take the track. A plain object can say so only once it is shown a video."""

    def videos_to_prepare(self, dataset: Dataset) -> int:
        return self.observer.videos_to_prepare(dataset) if self.declined is None else 0

    def prepare(self, dataset: Dataset, advance: Advance) -> Observer:
        if self.declined is None:
            self.observer = self.observer.prepare(dataset, advance)
        return self

    def answer(self, shown: Shown) -> np.ndarray:
        if self.declined is None:
            try:
                return self._noted_or_asked(shown)
            except CannotAnswer as reason:
                self.declined = str(reason)
        return np.full(len(shown.ids), np.nan)

    def _noted_or_asked(self, shown: Shown) -> np.ndarray:
        noted = read_record(self.notes, 1, {"scores": dict})["scores"] if self.notes.exists() else {}
        ids = shown.ids.tolist()
        if all(video in noted for video in ids):
            return np.array([noted[video] for video in ids])
        scores = np.asarray(self.observer.answer(shown), float)
        # The caller explains any other answers, and they must not outlast their mending.
        if scores.shape == shown.ids.shape and not np.any((scores < 0) | (scores > 1)):
            noted.update(zip(ids, scores.tolist(), strict=True))
            write_record(self.notes, {"format_version": 1, "scores": noted})
        return scores

    def columns(self, dataset: Dataset) -> dict[str, Any]:
        if self.declined is not None:
            return {}
        return {"trained_on": getattr(self.observer, "trained_on", None)} | self.observer.columns(dataset)
