"""Small datasets and networks for the tests of training, evaluation and sweeps."""

import sys

import pytest

from pathtracker import Settings, write_splits

NETWORKS = '''
import torch
from torch import nn


class Tiny(nn.Module):
    """Takes any length. Has dropout and batch norm, so that resuming and eval mode matter."""

    def __init__(self, outputs=1):
        super().__init__()
        hidden = nn.Linear(3072, 8), nn.BatchNorm1d(8), nn.ReLU(), nn.Dropout(0.1)
        self.layers = nn.Sequential(*hidden, nn.Linear(8, outputs))

    def forward(self, videos):
        return self.layers(videos.view(len(videos), 3, -1, 1024).mean(2).flatten(1))


def tiny(frames):
    return Tiny()


def plain(frames):
    return nn.Sequential(nn.Flatten(), nn.Linear(3072 * frames, 1))


class Centred(Tiny):
    def forward(self, videos):
        logits = super().forward(videos)
        return logits - logits.mean() / 2


def centred(frames):
    return Centred()


def two_classes(frames):
    return Tiny(outputs=2)


def probabilities(frames):
    return nn.Sequential(Tiny(), nn.Sigmoid(), nn.Flatten(0))


def images(frames):
    return nn.Conv2d(3, 1, 3)


def not_a_module(frames):
    return 3


def no_frames():
    return Tiny()


class Rule(nn.Module):
    def __init__(self, rule):
        super().__init__()
        self.forward = rule


def blue_is_low(frames):
    return Rule(lambda videos: videos[:, 2, 0, 16:].sum((1, 2)) - videos[:, 2, 0, :16].sum((1, 2)))


def noisy(frames):
    return Rule(lambda videos: torch.randn(len(videos)))


def pair(frames):
    return Rule(lambda videos: (videos, videos))
'''


@pytest.fixture(scope="session")
def small_data(tmp_path_factory):
    """A generated folder of 10-frame videos: 40 to train on, 12 to validate on and 20 to test on."""
    folder = tmp_path_factory.mktemp("small") / "data"
    write_splits(folder, Settings(distractors=2, frames=10), train=40, val=12, test=20)
    return folder


@pytest.fixture
def workplace(tmp_path, monkeypatch):
    """Work in a folder whose nets.py holds a user's networks."""
    (tmp_path / "nets.py").write_text(NETWORKS)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])
    yield tmp_path
    sys.modules.pop("nets", None)


@pytest.fixture
def no_curve(monkeypatch):
    """Skip drawing the learning curve, which takes longer than these runs."""
    monkeypatch.setattr("baselines.training.session.draw_curve", lambda *arguments: None)
