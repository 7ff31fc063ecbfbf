"""Which runs are seeds of one model: those that differ in nothing but the seed."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd

from pathtracker.formats.cells import MISSING
from pathtracker.support.wording import listed

# How a group's name tells each setting, in the order in which they are tried.
SETTINGS = {
    "recipe": "{}",
    "weights": "{} weights",
    "budget": "{}",
    "batch_size": "batch size {}",
    "trained_on": "trained on {}",
    "lr": "lr {}",
    "parameters": "{} parameters",
    "training_data": "{}",
    "setup": "{}",
}
RUN_COLUMNS = ("model", "seed", "status", *SETTINGS)
# What changes when a model is trained anew for each dataset, as in a sweep.
_PER_DATASET = {"trained_on", "lr", "parameters", "training_data", "setup"}
_ADDED_SINCE_FIRST_RELEASE = ["weights", "budget", "batch_size", "parameters", "training_data", "setup"]
_CUT_SHORT = {"unfinished": "had not finished training", "diverged": "diverged in training"}


@dataclass(frozen=True)
class Run:
    """An observer of kind model. `values` has each of RUN_COLUMNS, as "" where it is unknown."""

    name: str
    conditions: frozenset[str]
    values: dict[str, str]

    @property
    def lacks_budget(self) -> bool:
        """Whether it is in a table from `evaluate` 0.1.0, where 3 steps and 3 days look alike."""
        classifier = all(self.values[name] for name in ("recipe", "lr", "trained_on"))
        is_ours = classifier or self.values["model"].startswith("mo3tr-")
        return is_ours and bool(self.values["seed"]) and not self.values["budget"]

    @property
    def may_be_pooled(self) -> bool:
        cut_short = any(status in self.values["status"] for status in _CUT_SHORT)
        return bool(self.values["model"] and self.values["seed"]) and not cut_short and not self.lacks_budget


def find_runs(trials: pd.DataFrame) -> list[Run]:
    rows = trials.loc[trials["kind"] == "model", ["observer", "condition", *RUN_COLUMNS]].drop_duplicates()
    found: dict[str, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    for row in rows.astype(object).fillna("").to_dict("records"):
        for column, value in row.items():
            if value.lower() not in MISSING or column == "condition":
                found[row["observer"]][str(column)].add(_spelled_once(str(column), value))
    return [
        Run(name, frozenset(own["condition"]), {c: " and ".join(sorted(own[c])) for c in RUN_COLUMNS})
        for name, own in found.items()
    ]


def seed_groups(runs: list[Run]) -> Iterator[tuple[str, list[Run]]]:
    """Each model's seeds under a name such as `int (3 seeds)`, and each other run under its own."""
    yield from ((run.name, [run]) for run in runs if not run.may_be_pooled)
    for model, own in _by("model", [run for run in runs if run.may_be_pooled]).items():
        yield from _split(own, [model])


def run_notes(trials: pd.DataFrame) -> Iterator[str]:
    runs = find_runs(trials)
    for status, words in _CUT_SHORT.items():
        if names := [run.name for run in runs if status in run.values["status"]]:
            yield f"Not pooled with other seeds, because the run {words}: {listed(names, len(names))}."
    for model, own in _by("model", runs).items():
        old = [run.name for run in own if run.lacks_budget]
        if old and len(own) > 1:
            yield (
                f"Not pooled as seeds of {model}, because the table does not say how long the run trained: "
                f"{listed(old)}. Run `pathtracker evaluate` again, or add a column budget."
            )


def with_sweeps_budget(table: pd.DataFrame, number: int) -> pd.DataFrame:
    """A sweep begun with version 0.1.0 has runs without a budget, but it gave all its runs the same one."""
    if not {"run", "seed", "trained_on"} <= set(table):
        return table
    trained = table["seed"].notna() & (table["trained_on"].fillna("") != "")
    if "budget" in table and not (trained & (table["budget"].fillna("") == "")).any():
        return table
    table = table.drop(columns=_ADDED_SINCE_FIRST_RELEASE, errors="ignore")
    return table.assign(budget=pd.Series(f"budget of table {number}", table.index).where(trained))


def _split(runs: list[Run], words: list[str]) -> Iterator[tuple[str, list[Run]]]:
    differing = [name for name in SETTINGS if len(_by(name, runs)) > 1]
    within_condition = [name for name in differing if _varies_within_a_condition(name, runs)]
    apart = [name for name in differing if name not in _PER_DATASET or name in within_condition]
    if not apart and not _is_retrained_for_each_dataset(runs):
        apart = differing
    if apart:
        for value, own in _by(apart[0], runs).items():
            yield from _split(own, [*words, SETTINGS[apart[0]].format(value)] if value else words)
        return
    answered = [(run.values["seed"], condition) for run in runs for condition in run.conditions]
    count = len(_by("seed", runs))
    if count > 1 and len(set(answered)) == len(answered):
        yield f"{', '.join(words)} ({count} seeds)", runs
    else:
        yield from ((run.name, [run]) for run in runs)


def _varies_within_a_condition(setting: str, runs: list[Run]) -> bool:
    pairs = {(condition, run.values[setting]) for run in runs for condition in run.conditions}
    return len(pairs) > len({condition for condition, _ in pairs})


def _is_retrained_for_each_dataset(runs: list[Run]) -> bool:
    """Whether the same seeds were trained on each dataset, and there with one set of settings."""
    datasets = _by("trained_on", runs).values()
    one_way = all(len(_by(name, own)) == 1 for own in datasets for name in SETTINGS)
    return one_way and any(len(_by("seed", own)) == len(_by("seed", runs)) for own in datasets)


def _by(column: str, runs: list[Run]) -> dict[str, list[Run]]:
    groups = defaultdict(list)
    for run in runs:
        groups[run.values[column]].append(run)
    return groups


def _spelled_once(column: str, value: str) -> str:
    """A spreadsheet may save the rate 0.0001 as 1.00E-04 or 0,0001."""
    if column in ("lr", "batch_size", "parameters"):
        try:
            return f"{float(value.replace(',', '.')):.12g}"
        except ValueError:
            return value
    return value.lower() if column in ("status", "weights") else value
