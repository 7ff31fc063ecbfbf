"""From what a user named to a file of weights, and to a network."""

from dataclasses import fields
from pathlib import Path
from typing import NamedTuple

import torch
import xxhash

from baselines.runs.entries import require_entries
from baselines.runs.folder import RECORD, Run
from baselines.runs.shipped import find_run
from baselines.sot.transt.architecture import KIND, MODELS, Architecture
from baselines.sot.transt.checkpoint import load_checkpoint
from baselines.sot.transt.network import TransT
from baselines.training.seeding import seeded
from pathtracker.support.errors import UserError
from pathtracker.support.files import PathLike


class Stored(NamedTuple):
    """A file of weights, and the run that it belongs to, if any."""

    file: Path
    run: Run | None

    def fingerprint(self) -> str:
        return xxhash.xxh3_64_hexdigest(self.file.read_bytes())


def find_weights(name: PathLike) -> Stored:
    """`name` is a run's folder, a shipped run or a file."""
    if run := find_run(name):
        if run.kind != KIND:
            raise UserError(
                f"{name} is a run of {run.settings.get('model')}, not of `pathtracker sot train`."
            )
        return Stored(run.best_weights(), run)
    if Path(name).is_file():
        return Stored(Path(name), None)
    if str(name) in MODELS:
        # Nobody has released a circuit's weights.
        file = "" if MODELS[str(name)].circuit else ", or a file such as the TransT authors' transt.pth"
        raise UserError(
            f"{name} comes with no trained weights. Give the folder of a run from `pathtracker sot train`"
            f"{file}: as --weights to track, or as --from to train."
        )
    raise UserError(f"{name} is neither a run's folder, with a {RECORD}, nor a file of weights.")


def load_transt(source: PathLike, weights: PathLike | None = None) -> tuple[TransT, Stored]:
    """A model's name, with `weights` unless it ships with some, or a run's folder. It is on the CPU."""
    if weights is not None and str(source) not in MODELS:
        raise UserError(f"--weights goes with one of {', '.join(MODELS)}, not with {source}.")
    if weights is None and Path(source).is_file():
        raise UserError(f"{source} is a file. Name the tracker, such as transt, and pass it as --weights.")
    stored = find_weights(source if weights is None else weights)
    size = _architecture(stored.run) if weights is None and stored.run else MODELS[str(source)]
    with seeded(0):  # The first weights are replaced, and must not use up the caller's random numbers.
        network = TransT(size)
    load_checkpoint(network, stored.file)
    if not all(torch.isfinite(value).all() for value in network.state_dict().values()):
        raise UserError(f"{stored.file} holds weights that are not finite numbers.")
    return network.eval(), stored


def _architecture(run: Run) -> Architecture:
    names = [f"settings.architecture.{entry.name}" for entry in fields(Architecture)]
    require_entries(run.folder / RECORD, run.record, names)
    return Architecture(**run.settings["architecture"])
