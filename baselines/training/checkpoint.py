"""The one file that a resume reads: weights, the optimiser's state and the counters."""

from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import Any

from torch import Tensor

from baselines.runs.entries import require_entries
from baselines.runs.weights import load_tensors, save_tensors
from baselines.training.learner import Learner, without_prefix
from baselines.training.task import Task
from pathtracker.support.errors import UserError


@dataclass
class State:
    """What a checkpoint holds besides tensors."""

    step: int = 0
    seconds: float = 0.0
    validated_at: int = 0
    seen: dict[str, int] = field(default_factory=dict)
    """Examples trained on, by the name of their source."""
    unreviewed: list[dict[str, float]] = field(default_factory=list)
    rate_factor: float = 1.0
    recoveries: int = 0
    failures_in_a_row: int = 0
    diverged: bool = False
    sound_task: dict[str, Any] = field(default_factory=dict)
    history_bytes: int = 0


def write_checkpoint(
    path: Path, task: Task, learner: Learner, state: State, sound: dict[str, Tensor]
) -> None:
    """`sound` is the learner's tensors at the last point worth going back to."""
    tensors = learner.tensors() | {f"sound/{name}": value for name, value in sound.items()}
    save_tensors(path, tensors, {"state": asdict(state), "task": task.state()})


def read_checkpoint(path: Path, task: Task, learner: Learner) -> tuple[State, dict[str, Tensor]]:
    """Restore the task and the learner, and return the state and the sound tensors."""
    tensors, note = load_tensors(path)
    required = ["task", "state.unreviewed.loss", "state.unreviewed.gradient_norm"]
    required += [f"state.{entry.name}" for entry in fields(State)]
    for name in task.state():
        if "." not in name:  # A dot would be read as a level of nesting.
            required += [f"task.{name}", f"state.sound_task.{name}"] if task.recovers else [f"task.{name}"]
    require_entries(path, note, required)
    try:
        learner.restore(tensors)
    except (RuntimeError, KeyError, IndexError) as error:
        detail = " ".join(str(error).split())[:400]
        raise UserError(f"{path} is damaged, or does not fit this network. {detail}") from error
    task.restore(note["task"])
    return State(**note["state"]), without_prefix("sound/", tensors)
