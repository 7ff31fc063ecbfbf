"""The videos that a study shows besides its test: practice and catch trials."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from pathtracker.formats.writer import write_dataset, write_videos
from pathtracker.stimuli.generator import Videos, draw_scenes
from pathtracker.stimuli.looks import bar_mask
from pathtracker.stimuli.scenes import Scenes
from pathtracker.stimuli.settings import APPEARANCES, Settings
from webexp.study.stimuli import LABELS

PRACTICE_VIDEOS = 64
CATCH_VIDEOS, CATCH_CANDIDATES = 32, 512


def write_practice_and_catch(practice: Path, catch: Path, conditions: list[Settings]) -> None:
    """For a group whose test videos have these settings."""
    middle = _for_practice(conditions)
    write_dataset(practice, middle, PRACTICE_VIDEOS, "study-practice")
    _write_catch(catch, middle)


def _for_practice(conditions: list[Settings]) -> Settings:
    """One of middling difficulty, among those that show all that the instructions speak of."""

    def shows(settings: Settings) -> tuple[bool, bool, int]:
        return settings.targets > 1, settings.occluders > 0, APPEARANCES.index(settings.appearance)

    def difficulty(settings: Settings) -> tuple[float, ...]:
        encounters = settings.encounters or 0
        return settings.targets, settings.distractors, settings.speed, encounters, settings.occluders

    fullest = [settings for settings in conditions if shows(settings) == max(map(shows, conditions))]
    fullest.sort(key=difficulty)
    return fullest[(len(fullest) - 1) // 2]


def _write_catch(path: Path, settings: Settings) -> None:
    """Videos that anyone who is watching gets right: one target, in plain view and far from a few dots.

    With several targets no video is that easy, and failing them would exclude people who were trying.
    """
    settings = replace(settings, targets=1, encounters=None).easiest()
    scenes = draw_scenes(settings, CATCH_CANDIDATES, "study-catch")
    closest = np.linalg.norm(scenes.tracks[:, :1] - scenes.tracks[:, 1:], axis=-1).min(axis=(1, 2))
    order = np.lexsort((-closest, _frames_hidden(scenes)))
    rows = np.concatenate([order[scenes.labels[order] == label][: CATCH_VIDEOS // 2] for label in LABELS])
    chosen = Videos.from_scenes(scenes[rows])
    write_videos(path, [chosen], settings.stored() | {"split": "study-catch"})


def _frames_hidden(scenes: Scenes) -> np.ndarray:
    """For how long each video's target is behind a bar."""
    if scenes.bars is None:
        return np.zeros(len(scenes), int)
    covered = bar_mask(scenes.bars).reshape(len(scenes), -1)
    return np.take_along_axis(covered, scenes.pixels[:, 0], axis=1).sum(axis=1)
