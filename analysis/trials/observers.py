"""Who is summarised with whom: people, simulated participants, and the seeds of one model."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from analysis.trials.conditions import natural_key
from analysis.trials.seeds import Run, find_runs, seed_groups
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
    def who(self) -> str:
        """Participants in a sentence. It has no count, as a result may rest on some of them."""
        return self.label if len(self.members) == 1 else self.noun

    @property
    def label(self) -> str:
        return self.name if self.kind == "model" else counted(len(self.members), *_NOUNS[self.kind])


def group_observers(trials: pd.DataFrame) -> list[Group]:
    """People first, then simulated participants, models and shortcuts. Every observer is in one group."""
    observers = trials[["observer", "kind"]].drop_duplicates().astype(object)
    groups = []
    for kind, name in GROUP_NAMES.items():
        people = sorted(observers.loc[observers["kind"] == kind, "observer"], key=natural_key)
        if people:
            groups.append(Group(name, kind, {person: person for person in people}))
    found = [_model_group(name, runs) for name, runs in seed_groups(find_runs(trials))]
    groups += sorted(found, key=lambda group: (group.is_shortcut, natural_key(group.name)))
    taken = set(observers["observer"])
    for group in groups:
        if group.name in taken and (group.kind != "model" or len(group.members) > 1):
            raise UserError(f"The observer name {group.name!r} is needed for a group's rows. Rename it.")
    return groups


def reference_group(groups: list[Group]) -> Group | None:
    """Whom models are compared with: people, or simulated participants where there are no people."""
    return next((group for group in groups if group.kind != "model"), None)


def _model_group(name: str, runs: list[Run]) -> Group:
    members = {run.name: run.values["seed"] for run in runs} if len(runs) > 1 else {name: name}
    return Group(name, "model", members, runs[0].values["model"] or None, runs[0].values["recipe"] or None)


def split_by_group(trials: pd.DataFrame, groups: list[Group]) -> Iterator[tuple[Group, pd.DataFrame]]:
    """Each group's trials, with integer columns `unit` (the person or seed) and `video`.

    A group that has none of these trials is skipped.
    """
    observers = trials["observer"].cat
    owner = {name: (i, unit) for i, group in enumerate(groups) for name, unit in group.members.items()}
    index, units = zip(*(owner[name] for name in observers.categories), strict=True)
    codes = observers.codes.to_numpy()
    coded = trials.assign(unit=pd.factorize(pd.Index(units))[0][codes], video=trials["stimulus"].cat.codes)
    places = np.array(index)[codes]
    for place, (_, rows) in zip(np.unique(places), coded.groupby(places), strict=True):
        yield groups[place], rows
