"""Telling whether a user's network is still the one that a run was trained with.

Its source would not tell: a new comment or a second factory changes nothing, and a helper module may change
everything. So the network is built and run, and what torch is asked to do is noted.
"""

from collections.abc import Callable
from typing import Any

import torch
import xxhash
from torch import Tensor
from torch.overrides import TorchFunctionMode

from baselines.classification.networks import build_network
from baselines.classification.user_models import build_user_model, sample_input
from baselines.runs.folder import Run
from baselines.training.seeding import seeded
from pathtracker.support.errors import UserError

Signature = dict[str, Any]

_MOVES = ("to", "cpu", "cuda", "pin_memory", "__get__")
"""Calls that depend on the machine, or that only look at a tensor."""


def signature_of(name: str, frames: int, device: torch.device) -> Signature:
    """Hashes of a user's network's weights' shapes, and of the operations that build and run it."""
    network = build_network(name, frames, device, seed=0)
    shapes = [(key, list(p.shape), p.requires_grad) for key, p in network.named_parameters()]
    first, second = _operations(name, frames), _operations(name, frames)
    return {
        "parameters": sum(p.numel() for p in network.parameters() if p.requires_grad),
        "shapes": xxhash.xxh3_64_hexdigest(repr(shapes).encode()),
        # They differ if the network has a random generator of its own. Then they tell nothing.
        "operations": first if first == second else None,
        "torch": torch.__version__.partition("+")[0],
    }


def network_changes(run: Run, now: Signature) -> list[str]:
    """How the user's network differs from the run's, in words. A run of 0.1.0 has no signature."""
    name, parameters = run.settings["model"], run.settings["parameters"]
    before = run.record.get("network", {})
    if parameters != now["parameters"]:
        return [f"{name} had {parameters:,} parameters, now {now['parameters']:,}"]
    if before.get("shapes", now["shapes"]) != now["shapes"]:
        return [f"{name} had other layers"]
    # Another version of torch may build the same layer from other operations.
    comparable = before.get("torch") == now["torch"] and before.get("operations") and now["operations"]
    if comparable and before["operations"] != now["operations"]:
        return [f"{name} computed something else, or started from other weights"]
    return []


class _Noting(TorchFunctionMode):
    """Hashes each torch call that gives a tensor, with its numbers and shapes."""

    def __init__(self) -> None:
        super().__init__()
        self.digest = xxhash.xxh3_64()

    def __torch_function__(
        self, function: Callable[..., Any], types: Any, args: Any = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        result = function(*args, **(kwargs or {}))
        name = getattr(function, "__name__", "")
        if name not in _MOVES and isinstance(result, Tensor | tuple):
            options = sorted((key, value) for key, value in (kwargs or {}).items() if key != "device")
            self.digest.update(repr(_outline([name, args, options])).encode())
        return result


def _outline(value: Any) -> Any:
    if torch.nn.parameter.is_lazy(value):
        return None
    if isinstance(value, Tensor):
        return list(value.shape)
    if isinstance(value, slice):
        return _outline([value.start, value.stop, value.step])
    if isinstance(value, list | tuple):
        return [_outline(item) for item in value]
    return value if isinstance(value, int | float | str) else None


def _operations(name: str, frames: int) -> str | None:
    """In training mode, so that dropout counts. None for a network that does not run on a CPU."""
    videos = sample_input(2, frames, torch.device("cpu"))
    try:
        with seeded(0), torch.no_grad(), torch.compiler.set_stance("force_eager"), _Noting() as noted:
            build_user_model(name, frames).cpu().train()(videos)
    except (UserError, RuntimeError, ValueError, AssertionError):
        return None
    return noted.digest.hexdigest()
