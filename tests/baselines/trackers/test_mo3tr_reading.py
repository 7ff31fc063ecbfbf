"""MO3TR's observer on the factors, with the true tracks standing in for the network's."""

from types import SimpleNamespace

import numpy as np

from baselines.mot import observer
from baselines.mot.mo3tr.architecture import Architecture
from baselines.mot.rows import Rows
from pathtracker import Settings, generate


def test_any_start_marker_counts_in_coloured_and_occluded_videos(monkeypatch):
    made = generate(Settings(6, 32, "reversible", targets=3, occluders=2, appearance="swapped"), 16)
    _, dots, frames, _ = made.tracks.shape
    numbers, ids = np.tile(np.arange(frames) + 1, dots), np.repeat(np.arange(dots) + 1, frames)

    def follow(network, redrawn, sizes):
        rows, columns = (made.tracks[:, 0, 0].astype(int) * 2 + 1).T
        assert (next(redrawn)[range(16), rows, columns] == (0, 255, 0)).all()
        corners = made.tracks[..., ::-1].reshape(16, -1, 2) - 1
        return [Rows.of(numbers, ids, np.hstack([own, np.full_like(own, 2)])) for own in corners]

    monkeypatch.setattr(observer, "track", follow)
    network = SimpleNamespace(size=SimpleNamespace(image_size=64, object_size=4.0))
    assert observer.answer(network, made.videos).tolist() == made.labels.tolist()


def test_a_crowd_gets_a_query_for_each_dot(monkeypatch):
    network = SimpleNamespace(size=Architecture(queries=16, piq=True))
    monkeypatch.setattr(observer, "load_mo3tr", lambda folder, device: network)
    mo3tr = observer.Mo3trObserver(SimpleNamespace(name="run", folder=None), None)
    for distractors, queries in ((40, 41), (14, 32)):
        mo3tr.prepare(SimpleNamespace(targets=1, distractors=distractors), None)
        assert network.size.queries == queries
