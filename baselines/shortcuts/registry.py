"""Every shortcut by name. Importing this imports neither numba nor scikit-learn."""

from dataclasses import dataclass
from typing import NoReturn

from baselines.observers.protocol import Observer, Shown
from baselines.shortcuts.examples import choose_examples
from baselines.trackers.readable import refuse_unreadable
from pathtracker.formats.dataset import Dataset
from pathtracker.support.errors import UserError
from pathtracker.support.progress import Advance

MARKERS = "shortcut-markers"
FIRST_LAST = "shortcut-first-last"
BEST_FRAME = "shortcut-best-frame"
COLLAPSED = "shortcut-collapsed"
GLIMPSES = "shortcut-glimpses"
PACE = "shortcut-pace"


@dataclass
class Shortcut(Observer):
    """Boosted trees on one view of a video. They are fitted anew for each dataset, as `audit` fits them."""

    name: str
    sees: str

    def check(self, dataset: Dataset) -> None:
        refuse_unreadable(dataset)
        choose_examples(dataset)

    def videos_to_prepare(self, dataset: Dataset) -> int:
        return choose_examples(dataset).count

    def prepare(self, dataset: Dataset, advance: Advance) -> Observer:
        from baselines.shortcuts.fitting import fit_shortcuts

        return fit_shortcuts([self.name], choose_examples(dataset), advance)[0]

    def answer(self, shown: Shown) -> NoReturn:
        raise UserError(f"{self.name} is not fitted. Ask the observer that its `prepare` returns.")


SHORTCUTS = {
    shortcut.name: shortcut
    for shortcut in (
        Shortcut(MARKERS, "the markers only"),
        Shortcut(FIRST_LAST, "the markers, the first and last frames"),
        Shortcut(BEST_FRAME, "the best single frame"),
        Shortcut(COLLAPSED, "all frames collapsed into one image"),
        Shortcut(GLIMPSES, "the first and last eighth of the frames"),
        Shortcut(PACE, "how fast the dots at the start and at the goal move"),
    )
}
