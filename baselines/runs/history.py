"""A run's metrics: JSON lines, the learning curve, and TensorBoard if asked for."""

import json
import math
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from baselines.runs.folder import CURVE, METRICS, TENSORBOARD
from pathtracker.support.errors import UserError
from pathtracker.support.files import PathLike, written_aside


def require_tensorboard() -> None:
    """Stop, before anything is written, if TensorBoard is missing."""
    if find_spec("tensorboard") is None:
        raise UserError("--tensorboard needs TensorBoard: pip install 'pathtracker[tensorboard]'.")


class History:
    """Appends events to metrics.jsonl, after dropping those that came after the checkpoint being resumed."""

    def __init__(self, folder: Path, keep_bytes: int, step: int, tensorboard: bool) -> None:
        self._file = (folder / METRICS).open("ab", buffering=0)
        self.size = min(keep_bytes, self._file.tell())
        self._file.truncate(self.size)
        self._board = None
        if tensorboard:
            from torch.utils.tensorboard import SummaryWriter

            self._board = SummaryWriter(folder / TENSORBOARD, purge_step=step + 1)

    def add(self, event: dict[str, Any]) -> None:
        """Record an event, which has at least "event" and "step"."""
        numbers = {name: value for name, value in event.items() if isinstance(value, float)}
        # JSON has no NaN.
        undefined = {name: None for name, value in numbers.items() if not math.isfinite(value)}
        self.size += self._file.write(json.dumps(event | undefined).encode() + b"\n")
        if self._board:
            for name, value in numbers.items():
                self._board.add_scalar(f"{event['event']}/{name}", value, event["step"])

    def close(self) -> None:
        """Finish writing."""
        self._file.close()
        if self._board:
            self._board.close()


def read_history(folder: PathLike) -> list[dict[str, Any]]:
    """A run's events in order, without a last line that a kill cut short."""
    return [json.loads(line) for line in (Path(folder) / METRICS).read_bytes().split(b"\n")[:-1]]


def draw_curve(folder: Path, metric: str) -> None:
    """Draw the loss and `metric` against the step, with changes of stage and recoveries marked."""
    from matplotlib.figure import Figure

    events = read_history(folder)
    figure = Figure(figsize=(9, 3.4))
    figure.subplots_adjust(left=0.08, right=0.98, bottom=0.15, top=0.88, wspace=0.22)
    figure.suptitle(folder.resolve().name, parse_math=False)
    styles: dict[str, dict[str, Any]] = {
        "train": {"label": "training", "color": "#0072B2", "linewidth": 1, "marker": ".", "markersize": 2},
        "validation": {"label": "validation", "color": "#D55E00", "marker": "o", "markersize": 4},
    }
    marks = {"stage": ("next stage", "0.8", "-"), "recovery": ("recovery", "#CC79A7", ":")}
    for axes, name in zip(figure.subplots(1, 2, sharex=True), ("loss", metric), strict=True):
        for kind, style in styles.items():
            if points := [
                (e["step"], e[name]) for e in events if e["event"] == kind and e.get(name) is not None
            ]:
                axes.plot(*zip(*points, strict=True), **style)
        for kind, (label, color, line) in marks.items():
            for number, step in enumerate(e["step"] for e in events if e["event"] == kind):
                axes.axvline(step, color=color, linestyle=line, zorder=0, label=None if number else label)
        axes.set(xlabel="step", ylabel=name)
        axes.spines[["top", "right"]].set_visible(False)
    if axes.lines:
        axes.legend(fontsize="small")
    with written_aside(folder / CURVE) as partial:
        figure.savefig(partial, format="png", dpi=120)
