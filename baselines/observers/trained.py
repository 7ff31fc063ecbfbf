"""What the observers that come from a run share."""

from typing import Any

from baselines.observers.protocol import Observer
from baselines.runs.folder import Run
from baselines.runs.seen import refuse_seen
from pathtracker.formats.dataset import Dataset


class TrainedObserver(Observer):
    """It is named after its run, and refuses the videos that the run has seen."""

    weights = "best"
    """Which of the run's weights answer: "best" or "last"."""

    def __init__(self, run: Run) -> None:
        self.run, self.name = run, run.name

    def check(self, dataset: Dataset) -> None:
        refuse_seen(self.run, dataset)

    def columns(self, dataset: Dataset) -> dict[str, Any]:
        training = self.run.record.get("data", {}).get("training", {})
        known = {name: self.run.settings.get(name) for name in ("model", "seed", "recipe", "lr")}
        return known | {"trained_on": training.get("condition")}
