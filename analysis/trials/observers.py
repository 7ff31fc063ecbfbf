"""Who is summarised with whom: people, simulated participants, and the seeds of one model."""

from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd

from analysis.trials.cleaning import RUN_COLUMNS
from analysis.trials.conditions import natural_key
from pathtracker.support.errors import UserError
from pathtracker.support.wording import counted

GROUP_NAMES = {"human": "humans", "simulated": "simulated"}
_NOUNS = {"human": ("person", "people"), "simulated": ("simulated participant", "simulated participants")}


@dataclass(frozen=True)
class Group:
    """One line of a figure: all participants of a kind, a model's seeds, or a model on its own.

    `members` maps each observer to the unit that it is a sample of: itself, or its seed.
    """

    name: str
    kind: str
    members: dict[str, str]
    model: str | None = None
    recipe: str | None = None

    @property
    def is_summary(self) -> bool:
        return self.name not in self.members

    @property
    def is_shortcut(self) -> bool:
        return self.kind == "model" and (self.model or self.name).startswith("shortcut-")

    @property
    def noun(self) -> str:
        """What to call participants of this kind."""
        return _NOUNS[self.kind][1]

    @property
    def label(self) -> str:
        return self.name if self.kind == "model" else counted(len(self.members), *_NOUNS[self.kind])


def group_observers(trials: pd.DataFrame) -> list[Group]:
    """People first, then simulated participants, models and shortcuts. Every observer is in one group."""
    runs = trials[["observer", "kind", "condition", *RUN_COLUMNS]].drop_duplicates()
    runs = runs.astype(object).fillna("")
    groups = []
    for kind, name in GROUP_NAMES.items():
        people = sorted(runs.loc[runs["kind"] == kind, "observer"].unique(), key=natural_key)
        if people:
            groups.append(Group(name, kind, {person: person for person in people}))
    models = runs[runs["kind"] == "model"]
    # An observer's blank cells take the value of its other rows.
    for column in RUN_COLUMNS:
        models = models.assign(**{column: models.groupby("observer")[column].transform("max")})
    found = list(_model_groups(models.drop_duplicates()))
    groups += sorted(found, key=lambda group: (group.is_shortcut, natural_key(group.name)))
    taken = set(runs["observer"])
    for group in groups:
        if group.name in taken and (group.kind != "model" or len(group.members) > 1):
            raise UserError(f"The observer name {group.name!r} is needed for a group's rows. Rename it.")
    return groups


def reference_group(groups: list[Group]) -> Group | None:
    """Whom models are compared with: people, or simulated participants where there are no people."""
    return next((group for group in groups if group.kind != "model"), None)


def _model_groups(runs: pd.DataFrame) -> Iterator[Group]:
    runs = runs.assign(seed=runs["seed"].where(runs["seed"] != "", runs["observer"]))
    for model, of_model in runs.groupby("model", sort=False):
        for recipe, rows in of_model.groupby("recipe", sort=False):
            words = [str(model), *([str(recipe)] if of_model["recipe"].nunique() > 1 and recipe else [])]
            yield from _seeds(rows, words, ["trained_on", "lr"])


def _seeds(runs: pd.DataFrame, words: list[str], settings: list[str]) -> Iterator[Group]:
    """Runs are seeds of one model only if nothing else that the table records sets them apart."""
    model, recipe = runs["model"].iloc[0] or None, runs["recipe"].iloc[0] or None
    for i, setting in enumerate(settings):
        if model and runs.groupby("condition")[setting].nunique().max() > 1:
            for value, rows in runs.groupby(setting, sort=False):
                yield from _seeds(rows, [*words, f"{setting.replace('_', ' ')} {value}"], settings[i + 1 :])
            return
    members = dict(zip(runs["observer"], runs["seed"], strict=True))
    count = runs["seed"].nunique()
    if model and count > 1 and not runs.duplicated(["condition", "seed"]).any():
        yield Group(f"{', '.join(words)} ({count} seeds)", "model", members, model, recipe)
    else:
        yield from (Group(name, "model", {name: name}, model, recipe) for name in members)


def split_by_group(trials: pd.DataFrame, groups: list[Group]) -> Iterator[tuple[Group, pd.DataFrame]]:
    """Each group's trials, with integer columns `unit` (the person or seed) and `video`."""
    observers = trials["observer"].cat
    owner = {name: (i, unit) for i, group in enumerate(groups) for name, unit in group.members.items()}
    index, units = zip(*(owner[name] for name in observers.categories), strict=True)
    codes = observers.codes.to_numpy()
    coded = trials.assign(unit=pd.factorize(pd.Index(units))[0][codes], video=trials["stimulus"].cat.codes)
    for group, (_, rows) in zip(groups, coded.groupby(pd.Index(index).to_numpy()[codes]), strict=True):
        yield group, rows
