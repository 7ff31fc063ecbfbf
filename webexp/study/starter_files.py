"""The settings and texts that a new study starts with."""

import itertools
import json
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from pathtracker.stimuli.settings import Settings
from pathtracker.support.errors import UserError
from webexp.study.texts import LANGUAGES, STARTER, TEXTS

TITLES = {
    "en": "Following a moving dot",
    "de": "Einem bewegten Punkt folgen",
    "fr": "Suivre un point en mouvement",
    "es": "Seguir un punto en movimiento",
}
_FEATURES = ("several", "bars", "coloured", "swapped")
"""What the instructions may have to explain."""

_TEMPLATES = Environment(
    loader=FileSystemLoader(STARTER), undefined=StrictUndefined, keep_trailing_newline=True
)
_TEMPLATES.filters["toml"] = partial(json.dumps, ensure_ascii=False)


def find_language(name: str) -> str:
    """`de` for `de`, `DE` or `German`."""
    for code, english in LANGUAGES.items():
        if name.strip().lower() in (code, english.lower()):
            return code
    raise UserError(
        f"No texts ship in {name!r}. Choose from: {', '.join(LANGUAGES)}. For another language, translate "
        "the files in the study's texts folder, and set `language` in study.toml."
    )


def render_starter(name: str, **values: object) -> str:
    """The file of that name in `starter/`, filled in."""
    return _TEMPLATES.get_template(name).render(values)


def starter_texts(folder: Path, conditions: Sequence[Settings], language: str) -> dict[str, str]:
    """The texts for these videos, by their path in the study. Those that the user has edited are left out."""
    features = {
        "several": any(settings.targets > 1 for settings in conditions),
        "bars": any(settings.occluders for settings in conditions),
        "coloured": any(settings.appearance != "same" for settings in conditions),
        "swapped": any(settings.appearance == "swapped" for settings in conditions),
    }
    return {
        f"texts/{name}": render_starter(f"{language}/{name}", **features)
        for name in (*(f"{text}.md" for text in TEXTS), "words.toml")
        if not is_edited(folder / "texts" / name)
    }


def is_edited(path: Path) -> bool:
    if not path.exists():
        return False
    text = path.read_text(encoding="utf-8", errors="replace")
    return not any(
        text == render_starter(f"{language}/{path.name}", **dict(zip(_FEATURES, shown, strict=True)))
        for language in LANGUAGES
        for shown in itertools.product((False, True), repeat=len(_FEATURES))
    )
