"""Fitting names and sentences into a figure. Lengths are in inches, and type sizes in points."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import cache

from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path

from analysis.figures.style import TEXT

SHORT, LONGEST = 26, 60  # Letters. A name up to SHORT stays whole, and no label is much over LONGEST.
# A remark in brackets, such as "(3 seeds)", is one word, and so is "lr1e-05".
_WORD = re.compile(r"\([^()]*\)|(?:\de-\d|[^\s,/_-])+")


def short_labels(names: Iterable[str]) -> dict[str, str]:
    """A label for each name, no two alike. Long names lose the words that they share, and keep the rest."""
    whole = {name: " ".join(name.split()) for name in names}
    long = [name for name, text in whole.items() if len(text) > SHORT]
    labels = whole | _without_shared_words({name: whole[name] for name in long})
    # Unrelated names share little. Then those that begin alike, such as one model's runs, may share more.
    families: dict[str, dict[str, str]] = defaultdict(dict)
    for name in long:
        if labels[name] == whole[name]:
            families["".join(_WORD.findall(name)[:1])][name] = whole[name]
    for family in families.values():
        labels |= _without_shared_words(family)

    uses = Counter(labels.values())
    labels = {name: _cut(label if uses[label] == 1 else whole[name]) for name, label in labels.items()}
    uses = Counter(labels.values())
    for number, (name, label) in enumerate(labels.items(), start=1):
        if uses[label] > 1:
            labels[name] = f"{label} #{number}"
    return labels


def _without_shared_words(texts: dict[str, str]) -> dict[str, str]:
    """The first word always stays, as it tends to name the model."""
    if len(texts) < 2:
        return texts
    shared = set.intersection(*(set(_WORD.findall(text)[1:]) for text in texts.values()))

    def blank(word: re.Match[str]) -> str:
        return "…" if word[0] in shared and word.start() > 0 else word[0]

    return {
        name: re.sub(r"[\s,/_-]*…[\s,/_…-]*", "…", _WORD.sub(blank, text)) for name, text in texts.items()
    }


def _cut(text: str) -> str:
    """In the middle, as runs tend to differ at the end."""
    return text if len(text) <= LONGEST else f"{text[: LONGEST // 2]}…{text[-(LONGEST // 2) :]}"


def shortening_note(labels: dict[str, str]) -> list[str]:
    """One example of a shortened name, if there is any."""
    for name, label in labels.items():
        if "…" in label and "…" not in name and len(name) <= 2 * LONGEST:
            return [f"Long names are shortened: {label} is {name}."]
    return []


@cache
def _letter_width(letter: str) -> float:
    """At a size of one point. The bars make a space count, and 3% allows for how letters fall on pixels."""
    font = FontProperties(size=100)
    both, bars = (
        text_to_path.get_text_width_height_descent(t, font, False)[0] for t in (f"|{letter}|", "||")
    )
    return 1.03 * (both - bars) / 100 / 72


def text_width(text: str, size: float = TEXT) -> float:
    """Of the longest line."""
    return size * max(sum(map(_letter_width, line)) for line in text.split("\n"))


def text_height(text: str, size: float = TEXT) -> float:
    return (text.count("\n") + 1) * size * 1.25 / 72 if text else 0.0


def wrapped(text: str, width: float, size: float = TEXT) -> str:
    """With line breaks at spaces. A word that is too wide breaks at its hyphens, or failing that anywhere."""
    pieces: list[str] = []
    for word in re.split("(?<= )", text):
        fits = text_width(word.rstrip(), size) <= width
        for part in [word] if fits else re.split("(?<=[-_/…])", word):
            pieces += [part] if text_width(part.rstrip(), size) <= width else list(part)
    lines = [""]
    for piece in pieces:
        if lines[-1] and text_width((lines[-1] + piece).rstrip(), size) > width:
            lines.append("")
        lines[-1] += piece
    return "\n".join(line.rstrip() for line in lines)
