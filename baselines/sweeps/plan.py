"""From a sweep's file to its datasets and jobs. Nothing here writes, or imports torch."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path

from baselines.classification.options import Options, file_name
from baselines.models.registry import sized_name
from baselines.sweeps.config import FORMAT_VERSION, Condition, Config, Counts, Data
from baselines.trackers import TRACKERS
from pathtracker.formats.dataset import open_dataset, resolve
from pathtracker.stimuli.settings import Settings
from pathtracker.support.errors import UserError
from pathtracker.support.files import PathLike
from pathtracker.support.toml import read_config

PRESETS = {path.stem: path for path in sorted(Path(__file__).with_name("presets").glob("*.toml"))}


@dataclass(frozen=True)
class Generated:
    """A file that the sweep makes itself."""

    settings: Settings
    split: str
    count: int


@dataclass(frozen=True)
class TrainingSet:
    """One `[[data]]` entry, with absolute paths."""

    name: str
    path: Path
    videos: int
    frames: int
    tests: tuple[Path, ...]


@dataclass(frozen=True)
class Job:
    """One run, or one tracker, and its scoring on the test sets."""

    model: str
    options: Options | None
    """None for a tracker."""
    data: TrainingSet
    folder: Path

    @property
    def name(self) -> str:
        return self.folder.name


@dataclass(frozen=True)
class Sweep:
    """Everything that a sweep will do, in the order that fills its figure soonest."""

    config: Config
    folder: Path
    generated: dict[Path, Generated]
    jobs: list[Job]


def read_sweep(source: PathLike, out: PathLike | None = None) -> Sweep:
    """Read a TOML file or a preset. Results go in `out`, by default `sweeps/NAME`."""
    path = Path(source) if Path(source).is_file() else PRESETS.get(str(source).lower())
    if path is None:
        raise UserError(f"{source} is neither a TOML file nor a preset ({', '.join(PRESETS)}).")
    config = read_config(path, Config, FORMAT_VERSION)
    folder = Path("sweeps", path.stem) if out is None else Path(out)
    places = _Places(path.parent.resolve(), folder.resolve() / "data", config.videos)
    try:
        sets = [places.training_set(data) for data in config.data]
        jobs = list(_jobs(config, sets, folder.resolve() / "runs"))
    except UserError as error:
        raise UserError(f"{path}: {error}") from error
    names = set()
    for job in jobs:
        if job.name in names:
            raise UserError(
                f"{path} asks for {job.name} twice. Name each model, rate, seed and dataset once."
            )
        names.add(job.name)
    return Sweep(config, folder, places.generated, jobs)


def _jobs(config: Config, sets: list[TrainingSet], runs: Path) -> Iterator[Job]:
    for data, model in product(sets, config.models):
        if model in TRACKERS:
            yield Job(model, None, data, runs / file_name(f"{model}-{data.name}"))
    networks = [name for model in config.models if model not in TRACKERS for name in _sizes(model, config)]
    if (config.channels or config.kernel) and not any(Options(name).recurrent for name in networks):
        raise UserError("Only the recurrent networks take channels and a kernel, and `models` has none.")
    recipes: Sequence[str | None] = config.recipe or (None,)
    rates: Sequence[float | None] = config.learning_rates or (None,)
    for seed, rate, data, recipe, model in product(config.seeds, rates, sets, recipes, networks):
        options = Options(model, recipe, config.steps, config.minutes, rate, config.batch_size, seed)
        yield Job(model, options, data, runs / options.run_name(data.name))


def _sizes(model: str, config: Config) -> list[str]:
    """The names of a network at each size that the sweep asks for. Only a recurrent one has several."""
    if not Options(model).recurrent:
        return [model]
    channels: Sequence[int | None] = config.channels or (None,)
    kernels: Sequence[int | None] = config.kernel or (None,)
    return [sized_name(model, *size) for size in product(channels, kernels)]


class _Places:
    """Finds the user's datasets, and decides where generated ones go."""

    def __init__(self, beside: Path, folder: Path, counts: Counts) -> None:
        self._beside, self._folder, self._counts = beside, folder, counts
        self.generated: dict[Path, Generated] = {}

    def training_set(self, data: Data) -> TrainingSet:
        if isinstance(data.train, str):
            path = self._given(data.train)
            with open_dataset(path, "train") as dataset:
                settings, videos, frames = dataset.settings, len(dataset), dataset.frames
            name = path.stem if path.is_file() else path.name
            if path.is_file() and not data.test:
                raise UserError(f"{data.train} is one file, so its [[data]] needs `test` as well.")
        else:
            settings = _settings(None, data.train)
            self._generate(settings, "train")
            path = self._generate(settings, "val").parent
            name, videos, frames = settings.name, self._counts.train, settings.frames
        tests = [file for test in data.test or [data.train] for file in self._tests(test, settings)]
        return TrainingSet(name, path, videos, frames, tuple(dict.fromkeys(tests)))

    def _tests(self, test: str | Condition, training: Settings | None) -> list[Path]:
        if isinstance(test, str):
            return resolve(self._given(test))
        return [self._generate(_settings(training, test), "test")]

    def _given(self, path: str) -> Path:
        return (self._beside / Path(path).expanduser()).resolve()

    def _generate(self, settings: Settings, split: str) -> Path:
        path = self._folder / settings.name / f"{split}.h5"
        self.generated[path] = Generated(settings, split, getattr(self._counts, split))
        return path


def _settings(base: Settings | None, condition: Condition) -> Settings:
    given = condition.model_dump(exclude_none=True)
    return replace(base, **given) if base else Settings(**given)
