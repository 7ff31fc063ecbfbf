"""Naming observers on the command line: the options that `evaluate` and `benchmark` share."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pathtracker.cli.train import Device as Device
from pathtracker.support.errors import UserError

if TYPE_CHECKING:
    from baselines.observers.protocol import Observer

KINDS = (
    "A run's folder, shipped weights, a tracker, a shortcut, mymodule:factory, vlm:MODEL, "
    "or a table of answers."
)
"""The help of an argument that names an observer."""

Weights = Annotated[Path | None, typer.Option(help="Weights for a named network: a file, or a run's folder.")]
Endpoint = Annotated[
    str | None,
    typer.Option(help="For vlm:MODEL: an OpenAI-compatible URL, such as http://localhost:8000/v1."),
]
Vlm = Annotated[
    list[str] | None,
    typer.Option(metavar="NAME=VALUE", help="For vlm:MODEL: a setting, such as frames=16. May be repeated."),
]


def find_observers(
    names: Sequence[str],
    weights: Path | None = None,
    device: str | None = None,
    endpoint: str | None = None,
    vlm: Sequence[str] | None = None,
) -> list["Observer"]:
    """The observer for each name. `weights` goes with a single one."""
    from baselines.observers.registry import VLM_PREFIX, find_observer

    if weights is not None and len(names) != 1:
        raise UserError("--weights goes with one network. Name the other observers in another command.")
    if (endpoint is not None or vlm) and not any(name.startswith(VLM_PREFIX) for name in names):
        raise UserError("--endpoint and --vlm go with a video-language model, named as vlm:MODEL.")
    observers: list[Observer] = []
    for name in names:
        if name.startswith(VLM_PREFIX) and endpoint is not None and weights is None:
            from baselines.observers.vlm.observer import VideoLanguageModel

            observers.append(VideoLanguageModel(name.removeprefix(VLM_PREFIX), endpoint, **_settings(vlm)))
        else:
            observers.append(find_observer(name, weights, device))
    return observers


def _settings(pairs: Sequence[str] | None) -> dict[str, str]:
    settings: dict[str, str] = {}
    for pair in pairs or ():
        name, equals, value = pair.partition("=")
        name = name.strip().lower().replace("-", "_")
        if not equals:
            raise UserError("--vlm takes NAME=VALUE, such as --vlm frames=16.")
        if name in (*settings, "model", "endpoint"):
            raise UserError(f"--vlm {name} is already given.")
        settings[name] = value.strip()
    return settings
