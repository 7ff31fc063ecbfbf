"""Training on several conditions at once: opening them, and whose turn a step is."""

import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import xxhash

from baselines.classification.data import FixedVideos, FreshVideos, Part, open_splits
from baselines.training.task import Batch, Draw
from pathtracker.formats.writer import write_dataset
from pathtracker.stimuli.suites import SUITES, Suite
from pathtracker.support.errors import UserError
from pathtracker.support.files import PathLike

Source = FixedVideos | FreshVideos

SUITE_VALIDATION_VIDEOS = 256
"""For each track."""
LONGEST_NAME = 64


@dataclass(frozen=True)
class TrainingData:
    """All that `--data` names."""

    name: str
    """A condition, a suite, or a short name for several conditions."""
    parts: list[Part]
    stored: bool
    """False if a suite is among it. Its videos are generated, and it has no training split."""

    @property
    def frames(self) -> int:
        """The length that a network is built for: the first dataset's."""
        return self.parts[0].training.dataset.frames

    @property
    def lengths(self) -> list[int]:
        """Of the videos, each once, from the shortest."""
        return sorted({part.training.dataset.frames for part in self.parts})

    @property
    def training_videos(self) -> int:
        return sum(len(part.training) for part in self.parts)


def suite_named(data: PathLike) -> Suite | None:
    """The suite of this name, unless there is such a file or folder."""
    return None if Path(data).exists() else SUITES.get(str(data).lower())


@contextmanager
def open_data(data: PathLike | Sequence[PathLike]) -> Iterator[TrainingData]:
    """Open one or several datasets or suites."""
    given = [data] if isinstance(data, str | os.PathLike) else list(data)
    if not given:
        raise UserError("Name at least one dataset or suite to train on.")
    with ExitStack() as stack:
        parts, names = [], []
        for each in given:
            suite = suite_named(each)
            places = _generate(suite, Path(stack.enter_context(TemporaryDirectory()))) if suite else [each]
            for place in places:
                parts.append(open_splits(place))
                for split in parts[-1]:
                    stack.enter_context(split.dataset)
            names.append(suite.name if suite else parts[-1].training.dataset.condition)
        stored = not any(map(suite_named, given))
        yield TrainingData(mixture_name(names), _kept_apart(parts), stored)


def _generate(suite: Suite, folder: Path) -> list[Path]:
    """A dataset for each track. Its training split only stands for the settings, as fresh videos are used."""
    for name, settings in suite.tracks.items():
        write_dataset(folder / name / "train.h5", settings, 2, "train")
        write_dataset(folder / name / "val.h5", settings, SUITE_VALIDATION_VIDEOS, "val")
    return [folder / name for name in suite.tracks]


def mixture_name(names: list[str]) -> str:
    """The names joined by +, or where that is too long, their number and a hash."""
    joined = "+".join(names)
    if len(names) == 1 or len(joined) <= LONGEST_NAME:
        return joined
    return f"mixture-of-{len(names)}-{xxhash.xxh32_hexdigest(joined.encode())}"


def _kept_apart(parts: list[Part]) -> list[Part]:
    """Each dataset once, and no validation video that another dataset trains on."""
    identities = [part.training.dataset.settings or part.training.dataset.fingerprint for part in parts]
    apart = []
    for (training, validation), identity in zip(parts, identities, strict=True):
        if identities.count(identity) > 1:
            raise UserError(f"The data holds {training.dataset.condition} twice. Name each dataset once.")
        for other in parts:
            validation = validation.without(other.training)
        if not len(validation):
            raise UserError(
                f"Every validation video of {validation.dataset.path} is among the training videos."
            )
        apart.append(Part(training, validation))
    return apart


class Mixture:
    """Sources that take turns, a step each. A longer video gets fewer turns, so that all get equal time."""

    def __init__(self, sources: Sequence[Source], name: str) -> None:
        self.sources = list(sources)
        self.name = name if len(sources) > 1 else sources[0].name
        longest = max(source.frames for source in sources)
        self._turns = [round(longest / source.frames) for source in sources]
        # One round, as (source, its turn in the round), with each source's turns spread evenly.
        one_round = [(index, turn) for index, turns in enumerate(self._turns) for turn in range(turns)]
        self._round = sorted(one_round, key=lambda each: (each[1] + 0.5) / self._turns[each[0]])
        self.frames = sum(sources[index].frames for index, _ in one_round) / len(one_round)
        """Of a video, on average over the steps."""

    def source(self, step: int) -> Source:
        return self.sources[self._round[step % len(self._round)][0]]

    def batch(self, draw: Draw, size: int) -> Batch:
        """Each source counts its own steps, and so skips none of its videos."""
        rounds, place = divmod(draw.step, len(self._round))
        index, turn = self._round[place]
        own = Draw(draw.seed, rounds * self._turns[index] + turn, draw.stage, draw.share)
        return self.sources[index].batch(own, size)
