"""What a user may choose about a run, checked before anything is built. Does not import torch."""

import re
from dataclasses import dataclass

from baselines.models import model_spec
from baselines.trackers import TRACKERS
from pathtracker.support.checks import positive_number, whole_number
from pathtracker.support.errors import UserError

RECIPES = ("fast", "paper", "fast-adam", "fast-no-curriculum", "fast-adam-no-curriculum")
"""The last three are the fast recipe with a part taken out, to measure what that part does."""


def is_user_model(name: str) -> bool:
    """Whether `name` has the form `mymodule:factory`."""
    return ":" in name


def file_name(text: str) -> str:
    """`text` with only the characters that every file system takes."""
    return re.sub(r"[^\w.+-]+", "-", text).strip("-.")


@dataclass(frozen=True)
class Options:
    """The choices that decide a run's result. None means the recipe's default."""

    model: str
    recipe: str | None = None
    steps: int | None = None
    minutes: float | None = None
    lr: float | None = None
    batch_size: int | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        if self.model in TRACKERS:
            raise UserError(f"{self.model} needs no training. Run `pathtracker evaluate {self.model} DATA`.")
        recurrent = self.recurrent  # Refuses an unknown name.
        recipe = str(self.recipe or ("fast" if recurrent else "paper")).lower()
        if recipe not in RECIPES:
            raise UserError(
                f"The recipe must be fast or paper, or one of {', '.join(RECIPES[2:])}; not {self.recipe!r}."
            )
        if self.steps is not None and self.minutes is not None:
            raise UserError("Give either steps or minutes, not both.")
        checked: dict[str, object] = {"recipe": recipe, "seed": whole_number("seed", self.seed, 0, 2**32 - 1)}
        for name, most in (("steps", 10**9), ("batch_size", 16384)):
            if (value := getattr(self, name)) is not None:
                checked[name] = whole_number(name.replace("_", " "), value, 1, most)
        for name in ("minutes", "lr"):
            if (value := getattr(self, name)) is not None:
                checked[name] = positive_number(name, value)
        for name, value in checked.items():
            object.__setattr__(self, name, value)

    @property
    def recurrent(self) -> bool:
        """Whether this is one of the built-in recurrent networks."""
        return not is_user_model(self.model) and model_spec(self.model).recurrent

    @property
    def soap(self) -> bool:
        """Whether the optimiser is SOAP, not Adam."""
        return self.recurrent and self.recipe in ("fast", "fast-no-curriculum")

    @property
    def curriculum(self) -> bool:
        """Whether short videos are shown besides the dataset's own."""
        return self.recipe in ("fast", "fast-adam")

    @property
    def paper_rate(self) -> float:
        """Adam's rate under the paper's recipe when none is given."""
        return 3e-4 if is_user_model(self.model) else model_spec(self.model).learning_rate

    @property
    def fast_rate(self) -> float:
        """The peak rate under the fast recipe when none is given."""
        own = None if is_user_model(self.model) else model_spec(self.model).fast_rate
        return own or self.paper_rate

    def run_name(self, condition: str) -> str:
        """A name that tells this run from the others on a condition."""
        rate = f"-lr{self.lr:g}" if self.lr else ""
        return file_name(f"{self.model}-{condition}-{self.recipe}{rate}-seed{self.seed}")
