"""A study's dataset files: checking that they suffice, and choosing the order in which videos are used."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from pathtracker.assignment import pool_size
from pathtracker.formats.conditions import separate_conditions
from pathtracker.formats.dataset import Dataset, open_dataset
from pathtracker.support.errors import UserError
from webexp.study.config import Config, Group
from webexp.study.folder import Study

LABELS = (0, 1)
ANSWERS = ("no", "yes")


@dataclass(frozen=True)
class Source:
    """What one group takes from one file, per label."""

    phase: str
    file: str
    each: int  # videos for each person
    pool: int | None  # the most that are in use; None for all, when no video is shown twice
    needed: int  # the fewest with which the group can fill


def sources(config: Config, group: Group) -> list[Source]:
    each = config.test.trials // (2 * len(config.ladders(group)))
    size = pool_size(group.people, each, config.test.viewers_per_video)
    # A shared pool that is smaller than planned, as after raising a quota, only means more viewers per video.
    pool, needed = (None, size) if config.test.viewers_per_video == 1 else (size, each)
    found = [Source("test", file, each, pool, needed) for file in group.test]
    for phase, file, count in (
        ("practice", group.practice, config.practice.trials * config.practice.rounds // 2),
        ("catch", group.catch, config.catch.trials // 2),
    ):
        if file:
            found.append(Source(phase, file, count, count, count))
    return found


class Stimuli:
    """The open files of a study, checked to hold enough videos for its settings."""

    def __init__(self, study: Study) -> None:
        self.study = study
        self._sources = [found for group in study.config.groups for found in sources(study.config, group)]
        self._check_names()
        self.datasets: dict[str, Dataset] = {
            file: open_dataset(study.stimuli / file) for file in dict.fromkeys(s.file for s in self._sources)
        }
        separate_conditions([data for file, data in self.datasets.items() if file.startswith("test")])
        try:
            self.order = self._usable_rows()
            self._check_levels()
            self._check_counts()
        except UserError:
            self.close()
            raise

    def close(self) -> None:
        for dataset in self.datasets.values():
            dataset.close()

    def pixels(self, file: str, row: int) -> bytes:
        return self.datasets[file][row][0].tobytes()

    def target_paths(self, file: str, row: int) -> list[list[list[float]]]:
        """Each target's (row, column) in every frame. Imported videos have none."""
        dataset = self.datasets[file]
        if (tracks := dataset.tracks([row])) is None:
            return []
        targets = [0, *range(2, dataset.targets + 1)]  # The foil comes second.
        return tracks[0, targets].astype(float).round(2).tolist()

    def example(self, group: Group) -> tuple[str, int] | None:
        """A "yes" video for the instructions that no trial uses: an easy one, unless it lacks targets."""
        used = {source.file: source.each for source in sources(self.study.config, group)}
        files = [file for file in (group.catch, group.practice) if file in self.datasets]
        for file in sorted(files, key=lambda name: -self.datasets[name].targets):
            if len(spare := self.order[file, 1][used.get(file, 0) :]):
                return file, int(spare[0])
        return None

    def locked_settings(self) -> dict[str, Any]:
        """Those of study.toml, and each file's fingerprint."""
        files = {f"stimuli/{file}": dataset.fingerprint for file, dataset in self.datasets.items()}
        return self.study.config.locked_settings() | files

    def catalogue(self) -> Iterator[tuple[str, int, str, int, int | None, int | None, str | None]]:
        """File, row, id, label, crossings, encounters and scene of each usable video, in the order of use."""
        for (file, label), rows in self.order.items():
            dataset = self.datasets[file]
            for row in rows.tolist():
                crossings = None if dataset.crossings is None else int(dataset.crossings[row])
                encounters = None if dataset.encounters is None else int(dataset.encounters[row])
                scene = None if dataset.scenes is None else str(dataset.scenes[row])
                yield file, row, str(dataset.ids[row]), label, crossings, encounters, scene

    def _check_names(self) -> None:
        """`evaluate` takes a study's test videos from test*.h5, so these must be the ones that people see."""
        present = {path.name for path in self.study.stimuli.glob("*.h5")}
        phases: dict[str, str] = {}
        for source in self._sources:
            if source.file not in present:
                raise UserError(f"study.toml names {source.file}, which is not in {self.study.stimuli}.")
            if source.file.startswith("test") != (source.phase == "test"):
                raise UserError(
                    f"{source.file} is a {source.phase} file. "
                    'The names of test files, and no others, must start with "test".'
                )
            if phases.setdefault(source.file, source.phase) != source.phase:
                raise UserError(f"{source.file} cannot serve both as practice and as catch trials.")
        if unused := sorted(name for name in present - phases.keys() if name.startswith("test")):
            raise UserError(
                f"{self.study.stimuli / unused[0]} is in no group, yet models would be evaluated on it. "
                "Add it to a group in study.toml, or move it away."
            )

    def _usable_rows(self) -> dict[tuple[str, int], np.ndarray]:
        """Each file's rows by label, shuffled. A video that is in the study twice is used only once."""
        seen: set[str] = set()
        order: dict[tuple[str, int], np.ndarray] = {}
        # Practice comes first, so that no test video has been seen with feedback.
        for file in sorted(self.datasets, key=lambda name: (name.startswith("test"), name)):
            dataset = self.datasets[file]
            first = {id_: row for row, id_ in enumerate(dataset.ids.tolist()) if id_ not in seen}
            seen |= first.keys()
            rows = np.random.default_rng(self.study.config.seed).permutation(np.array([*first.values()], int))
            order |= {(file, label): rows[dataset.labels[rows] == label] for label in LABELS}
        return order

    def _check_levels(self) -> None:
        config = self.study.config
        if not (factor := config.staircase.factor):
            return
        for ladder in (ladder for group in config.groups for ladder in config.ladders(group)):
            for file, level in zip(ladder, config.staircase.levels, strict=True):
                if (found := self.datasets[file].attrs.get(factor)) != level:
                    raise UserError(
                        f"{file} stands for the level {factor} = {level:g}, but its videos have {found}. "
                        "List a group's test files in the order of staircase.levels."
                    )

    def _check_counts(self) -> None:
        for source in self._sources:
            for label in LABELS:
                if (count := len(self.order[source.file, label])) < source.needed:
                    remedy = "make the study again with `experiment init --people N --trials N`"
                    if source.pool is None:
                        remedy = "run `pathtracker experiment add-videos` on the study"
                    raise UserError(
                        f"{source.file} holds {count} {ANSWERS[label]}-videos that are nowhere else in "
                        f"the study, which needs {source.needed}. Ask for fewer people or trials, "
                        f"or {remedy}."
                    )
