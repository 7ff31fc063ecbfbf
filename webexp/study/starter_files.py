"""The settings and texts that a new study starts with."""

import itertools
import json
from collections.abc import Sequence
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from pathtracker.stimuli.settings import Settings
from webexp.study.folder import TEXTS

_FEATURES = ("several", "bars", "coloured", "swapped")
"""What the instructions may have to explain."""


def render_starter(name: str, **values: object) -> str:
    """The file of that name in `starter/`, filled in."""
    templates = Environment(
        loader=PackageLoader("webexp.study", "starter"), undefined=StrictUndefined, keep_trailing_newline=True
    )
    templates.filters["toml"] = json.dumps
    return templates.get_template(name).render(values)


def starter_texts(folder: Path, conditions: Sequence[Settings]) -> dict[str, str]:
    """The texts for these videos, by their path in the study. Those that the user has edited are left out."""
    features = {
        "several": any(settings.targets > 1 for settings in conditions),
        "bars": any(settings.occluders for settings in conditions),
        "coloured": any(settings.appearance != "same" for settings in conditions),
        "swapped": any(settings.appearance == "swapped" for settings in conditions),
    }
    return {
        f"texts/{name}.md": render_starter(f"{name}.md", **features)
        for name in TEXTS
        if not _is_edited(folder / "texts" / f"{name}.md")
    }


def _is_edited(path: Path) -> bool:
    if not path.exists():
        return False
    text = path.read_text(encoding="utf-8", errors="replace")
    return not any(
        text == render_starter(path.name, **dict(zip(_FEATURES, shown, strict=True)))
        for shown in itertools.product((False, True), repeat=len(_FEATURES))
    )
