"""From what a user named to a single-object tracker. torch and OpenCV are imported only where needed."""

import os
from difflib import get_close_matches
from pathlib import Path

from baselines.classification.options import is_user_model
from baselines.observers.user_code import follows_a_box
from baselines.runs.folder import RECORD, is_run
from baselines.sot.perturbations import Perturbation, Perturbed
from baselines.sot.protocol import Tracker
from baselines.sot.user_trackers import UsersTracker, is_built_in, users_tracker
from pathtracker.support.checks import only_given
from pathtracker.support.errors import UserError
from pathtracker.support.files import PathLike

TRACKERS = {
    "transt": "TransT at the paper's size; needs --weights",
    "transt-int": "TransT+InT at the paper's size; needs --weights",
    "transt-small": "TransT on a ResNet-18, trained on generated scenes",
    "transt-int-small": "The same with the InT circuit",
    "sam2": "SAM 2.1, prompted with the first box",
    "csrt": "OpenCV's correlation filter",
}
"""Each built-in tracker's description, by name."""


def find_tracker(
    name: PathLike,
    *,
    weights: PathLike | None = None,
    device: str | None = None,
    perturbation: Perturbation | str | None = None,
) -> Tracker:
    """`name` is one of `TRACKERS`, the folder of a run from `sot train`, or `mymodule:factory`.

    TransT gets the perturbation on its search crop, as in the paper, and the others on their whole frames.
    """
    if isinstance(perturbation, str):
        perturbation = Perturbation(perturbation)
    name = str(name)
    if not is_run(name) and name.lower() in TRACKERS:
        name = name.lower()
    if is_run(name) or (name in TRACKERS and name.startswith("transt")):
        from baselines.sot.transt.tracker import TransTTracker

        return TransTTracker(name, weights=weights, device=device, perturbation=perturbation)
    tracker = _of_whole_frames(name, weights, device)
    return Perturbed(tracker, perturbation) if perturbation else tracker


def as_tracker(
    given: object, weights: PathLike | None, device: str | None, perturbation: Perturbation | None
) -> Tracker:
    """What `find_tracker` takes, or an object with `start` and `update`."""
    if isinstance(given, str | os.PathLike):
        return find_tracker(given, weights=weights, device=device, perturbation=perturbation)
    if not follows_a_box(given):
        raise UserError(
            f"A tracker is a name, a run's folder or an object with start and update, not {given!r:.80}."
        )
    # TransT takes its perturbation when it is made, and a second one would be added to that.
    perturb = perturbation if is_built_in(given) else None
    if options := list(only_given(weights=weights, device=device, perturb=perturb)):
        raise UserError(f"{options[0]} goes with a tracker's name, or with `find_tracker`.")
    tracker = given if isinstance(given, Tracker) else UsersTracker(given, type(given).__name__)
    return Perturbed(tracker, perturbation) if perturbation else tracker


def _of_whole_frames(name: str, weights: PathLike | None, device: str | None) -> Tracker:
    if name == "sam2":
        from baselines.sot.sam2 import Sam2

        return Sam2(weights, device)
    if name != "csrt" and (not is_user_model(name) or Path(name).exists()):
        raise UserError(_not_found(name))
    if weights is not None:
        raise UserError(f"--weights goes with TransT's names and sam2, not with {name}.")
    if name == "csrt":
        from baselines.sot.csrt import Csrt

        return Csrt()
    return users_tracker(name)


def _not_found(name: str) -> str:
    if Path(name).is_dir():
        return f"{name} is not a run folder: it has no {RECORD}. The tracker comes first, then the sequences."
    if Path(name).is_file():
        return f"{name} is a file. Name the tracker first, and pass its weights as --weights."
    near = get_close_matches(name.lower(), TRACKERS, 1)
    hint = f" Did you mean {near[0]}?" if near else ""
    return (
        f"There is no tracker {name!r}. Give {', '.join(TRACKERS)}, a run's folder or mymodule:factory.{hint}"
    )
