"""Statistics of a design, from the dots' tracks and not from the generator's own counts."""

from collections.abc import Callable

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier

from baselines.shortcuts.dots import end_features, marker_features
from baselines.shortcuts.glimpses import course, glimpse_features, mean_step, pace_features, pairing, smoothed
from baselines.trackers.packed import pack
from pathtracker.stimuli.generator import BLOCK, draw_scenes
from pathtracker.stimuli.settings import SIZE, Settings

VIDEOS = 20_000
# Measured on 12,000 paths from the authors' generator, at 32, 64 and 128 frames, with 15 distractors.
AUTHORS = {
    "speed, px per frame": (0.305, 0.305, 0.304),
    "speed, 5th percentile": (0.19, 0.19, 0.19),
    "speed, 95th percentile": (0.46, 0.46, 0.46),
    "first to last position, px": (7.7, 12.0, 16.5),
    "crossings per video": (0.35, 0.68, 1.36),
    "steps that turn over 20°, %": (10.6, 10.6, 10.5),
    "accuracy: marker distance, %": (79, 61, 49),
    "accuracy: marker positions, %": (80, 65, 57),
}
LENGTHS = (32, 64, 128)
LEAK_SETTINGS = [Settings(distractors, frames) for distractors in (1, 25) for frames in (32, 128)]
TWO_DOT_LIMITS = {"glimpses": 57.0, "pace": 52.0}
"""The most that the reversible design may give away to `two_dot_features`, in percent."""

Columns = dict[str, np.ndarray]


def collect(
    measure: Callable[[np.ndarray, np.ndarray], Columns], settings: Settings, count: int, split: str
) -> Columns:
    """Apply `measure` to the tracks and labels of `count` scenes, a few blocks at a time."""
    parts = []
    for first in range(0, count, 4 * BLOCK):
        scenes = draw_scenes(settings, min(4 * BLOCK, count - first), split, first)
        parts.append(measure(scenes.tracks, scenes.labels) | {"label": scenes.labels})
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def _to_goal(tracks: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The track of the dot that ends in the goal."""
    return np.where(labels[:, None, None] == 1, tracks[:, 0], tracks[:, 1])


def steps_and_turns(tracks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each step's length, and the signed turn in degrees between one step and the next."""
    steps = np.diff(tracks[..., 1].astype(float) + 1j * tracks[..., 0])
    return np.abs(steps), np.angle(steps[..., 1:] * steps[..., :-1].conj(), deg=True)


def motion(tracks: np.ndarray, labels: np.ndarray) -> Columns:
    """Statistics of each scene's paths; those of single paths come from its first four dots."""
    lengths, turns = steps_and_turns(tracks[:, :4])
    pixels = np.floor(tracks[..., 0]) * SIZE + np.floor(tracks[..., 1])
    together = (pixels[:, 1:] == pixels[:, :1]).astype(np.int8)
    return {
        "speed": lengths.mean(axis=-1),
        "steps": lengths[:, 0],
        "sharp": (np.abs(turns) > 20).mean(axis=-1),
        "travelled": np.linalg.norm(tracks[:, :4, -1] - tracks[:, :4, 0], axis=-1),
        "crossings": (np.diff(together, prepend=0) == 1).sum(axis=(1, 2)),
        "markers": marker_features(np.floor(tracks[:, 0, 0]), np.floor(_to_goal(tracks, labels)[:, -1])),
    }


def leak_features(tracks: np.ndarray, labels: np.ndarray) -> Columns:
    """What each of the three classifiers sees."""
    to_goal = _to_goal(tracks, labels)
    frames = np.zeros((2, len(tracks), SIZE, SIZE), bool)
    for frame, lit in zip(frames, (tracks[:, :, 0].astype(int), tracks[:, :, -1].astype(int)), strict=True):
        frame[np.arange(len(tracks))[:, None], lit[..., 0], lit[..., 1]] = True
    start, goal = np.floor(tracks[:, 0, 0]), np.floor(to_goal[:, -1])
    return {
        "markers, first and last frames": end_features(start, goal, *pack(frames)),
        "last 8 positions into the goal": _path_features(to_goal[:, -8:]),
        "first 8 positions of the target": _path_features(tracks[:, 0, :8]),
    }


def two_dot_features(tracks: np.ndarray, labels: np.ndarray) -> Columns:
    """The true pixels of the dot that leaves the start and the one that reaches the goal, near the ends."""
    both = np.floor(np.stack([tracks[:, 0], _to_goal(tracks, labels)[:, ::-1]], axis=1))
    glimpses, markers = both[:, :, :8], both[:, :, 0]
    leaving, arriving = smoothed(glimpses).swapaxes(0, 1)
    described = [*pairing(leaving, arriving), *course(leaving), *course(arriving)]
    moves = (glimpses - markers[:, :, None]).reshape(len(tracks), -1)
    return {
        "glimpses": np.column_stack([marker_features(*markers.swapaxes(0, 1)), *described, moves]),
        "pace": pace_features(mean_step(smoothed(both[:, :, :17]))),
    }


def whole_cycle_features(tracks: np.ndarray, labels: np.ndarray) -> Columns:
    """The true pixels of the dots on both markers, in the first and last eighth of a reversible video."""
    length, yes = -(-tracks.shape[2] // 8), labels[:, None, None] == 1
    from_goal, into_start = np.where(yes, tracks[:, 1], tracks[:, 2]), tracks[:, 2]
    dots = [tracks[:, 0], from_goal, _to_goal(tracks, labels)[:, ::-1], into_start[:, ::-1]]
    pixels = np.floor(np.stack(dots, axis=1)[:, :, :length])
    paths = smoothed(pixels)
    # Which way round the field each dot goes, and whether two of them agree in that.
    spins = ((paths[..., :-1] - SIZE / 2 * (1 + 1j)).conj() * np.diff(paths)).imag.mean(axis=-1)
    alike = (spins[:, :2, None] * spins[:, None, 2:]).reshape(len(tracks), -1)
    described = glimpse_features(pixels[:, 0, 0], pixels[:, 2, 0], paths)
    return {"glimpses": np.column_stack([described, spins, alike])}


def _path_features(path: np.ndarray) -> np.ndarray:
    """Sub-pixel positions, which say more than the pixels do, and the speeds and turns between them."""
    lengths, turns = steps_and_turns(path)
    travel = path[:, -1] - path[:, 0]
    outward = (travel * (path[:, 0] - SIZE / 2)).sum(axis=1)
    overall = [
        lengths.mean(axis=1),
        lengths.std(axis=1),
        np.abs(turns.sum(axis=1)),
        turns.std(axis=1),
        outward,
    ]
    return np.column_stack(
        [path[:, 0], path[:, -1], travel, lengths, np.diff(lengths), np.abs(turns), *overall]
    )


def boosted_accuracy(train: Columns, test: Columns, name: str) -> float:
    """Held-out accuracy, in percent, of boosted trees on one set of features."""
    trees = HistGradientBoostingClassifier(
        max_iter=200, early_stopping=True, n_iter_no_change=20, random_state=0
    )
    return 100 * trees.fit(train[name], train["label"]).score(test[name], test["label"])


def threshold_accuracy(train: Columns, test: Columns) -> float:
    """Held-out accuracy, in percent, of saying yes where the markers are closer than the best threshold."""

    def accuracy(columns: Columns, threshold: float) -> float:
        return 100 * np.mean((columns["markers"][:, 0] < threshold) == columns["label"])

    return accuracy(test, max(np.arange(0, SIZE, 0.25), key=lambda threshold: accuracy(train, threshold)))


def design_statistics(settings: Settings, count: int) -> dict[str, float]:
    """The rows of AUTHORS, for one of our designs."""
    train, test = (collect(motion, settings, count, split) for split in ("train", "test"))
    values = (
        test["speed"].mean(),
        *np.percentile(test["steps"], [5, 95]),
        test["travelled"].mean(),
        test["crossings"].mean(),
        100 * test["sharp"].mean(),
        threshold_accuracy(train, test),
        boosted_accuracy(train, test, "markers"),
    )
    return dict(zip(AUTHORS, map(float, values), strict=True))


def agrees(name: str, ours: float, theirs: float) -> bool:
    """Within 2 points for an accuracy, and otherwise within 5%."""
    return abs(ours - theirs) <= (2 if name.startswith("accuracy") else 0.05 * theirs)


def leaks(
    settings: Settings,
    fitted: int = VIDEOS,
    held_out: int = VIDEOS,
    features: Callable[[np.ndarray, np.ndarray], Columns] = leak_features,
) -> dict[str, float]:
    """Each classifier's held-out accuracy, in percent."""
    train, test = (
        collect(features, settings, fitted, "train"),
        collect(features, settings, held_out, "test"),
    )
    return {name: boosted_accuracy(train, test, name) for name in train if name != "label"}
