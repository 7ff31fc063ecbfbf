"""What the observers that come from a run share."""

import json
from typing import Any

import xxhash

from baselines.observers.fingerprint import fingerprint
from baselines.observers.protocol import Observer
from baselines.runs.folder import BEST, LAST, Run
from baselines.runs.seen import refuse_seen
from pathtracker.formats.dataset import Dataset
from pathtracker.support.wording import counted


class TrainedObserver(Observer):
    """It is named after its run, and refuses the videos that the run has seen."""

    weights = "best"
    """Which of the run's weights answer: "best" or "last"."""

    def __init__(self, run: Run) -> None:
        self.run, self.name = run, run.name

    def check(self, dataset: Dataset) -> None:
        refuse_seen(self.run, dataset)

    def columns(self, dataset: Dataset) -> dict[str, Any]:
        return run_columns(self.run, self.weights)

    def identity(self) -> str:
        return fingerprint(self.run.settings, self.run.folder / (LAST if self.weights == "last" else BEST))


def run_columns(run: Run, weights: str = "best") -> dict[str, Any]:
    """All that the analysis needs to tell whether two runs differ in more than their seeds."""
    settings = run.settings
    training = run.record.get("data", {}).get("training", {})
    but_seed = {name: value for name, value in settings.items() if name != "seed"}
    return {
        **{name: settings.get(name) for name in ("model", "seed", "recipe", "lr")},
        "trained_on": training.get("condition"),
        "budget": _budget(run),
        "batch_size": settings.get("batch_size"),
        "parameters": settings.get("parameters"),
        "weights": weights,
        "status": run.status,
        # With a word in front, or a spreadsheet would take some of these for numbers.
        "training_data": f"data-{training['fingerprint'][:8]}" if "fingerprint" in training else None,
        "setup": f"setup-{xxhash.xxh32_hexdigest(json.dumps(but_seed, sort_keys=True).encode())}",
    }


def _budget(run: Run) -> str | None:
    """Minutes are the same budget only on the same hardware."""
    steps, minutes = run.settings.get("steps"), run.settings.get("minutes")
    if steps:
        return counted(steps, "step")
    if not minutes:
        return None
    hardware, processes = run.record.get("hardware", "unknown hardware"), run.record.get("processes", 1)
    if processes > 1:
        hardware = f"{processes} x {hardware}"
    return f"{minutes:g} min on {hardware}"
