"""Which keys a researcher's text tells people to press, by the common words of the languages that ship."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from webexp.study.keys import ARROWS

PLACEHOLDERS = {"{yes_key}": "yes", "{no_key}": "no"}

_ANSWERS = {
    "yes": r"\b(yes|ja|oui|sí)\b",
    # But not as in "no idea" or "no terminó".
    "no": r"\b(nein|non)\b|\bno\b(?! (?!(and|or|if|when|with|is|press|y|o|con|pulse)\b)\w)",
}
_SIDES = {
    "ArrowLeft": r"\b(left|links|linken?|gauche|izquierda)\b",
    "ArrowRight": r"\b(right|rechts|rechten?|droite|derecha)\b",
}
_ABOUT_KEYS = (
    r"\b(keys?|arrows?|press\w*|\w*tasten?|pfeil\w*|drück\w+"
    r"|touches?|flèches?|appuy\w+|teclas?|flechas?|puls\w+)\b"
)
_LETTER = (
    r"\b(?i:press|key|taste|sie|touche|sur|tecla|pulse) ([A-Z])\b"
    r"|\b([A-Z])(?=-Taste| (?:key|for|für|pour|para)\b| =)"
)


class NamedKey(NamedTuple):
    key: str  # its code, or a placeholder
    answer: str | None  # that it is said to give, where that is clear
    sentence: str


def named_keys(text: str) -> Iterator[NamedKey]:
    plain = re.sub(r"""[*`"“”„«»]|\b_+|_+\b""", "", text)
    for sentence in re.split(r"[.!?]\s|\n\s*\n|\n(?=\s*[-|\d])", plain):
        sentence = " ".join(sentence.split())
        keys, answers = _keys_in(sentence), _find(_ANSWERS, sentence)
        # They pair up if they take turns, as in "← for no and → for yes", but not in "← or → for yes or no".
        is_key = [place in keys for place in sorted(keys | answers)]
        is_clear = len(keys) == len(answers) and all(map(bool.__ne__, is_key[::2], is_key[1::2]))
        for number, place in enumerate(sorted(keys)):
            yield NamedKey(keys[place], answers[sorted(answers)[number]] if is_clear else None, sentence)


def _keys_in(sentence: str) -> dict[int, str]:
    """By their places in it."""
    if keys := _find({name: re.escape(name) for name in PLACEHOLDERS}, sentence):
        return keys  # Then "left" is about a hand or a finger.
    keys = _find(ARROWS, sentence)
    if re.search(_ABOUT_KEYS, sentence, re.IGNORECASE):
        keys = keys or _find(_SIDES, sentence)
        letters = {found.start(): f"Key{found[1] or found[2]}" for found in re.finditer(_LETTER, sentence)}
        return letters or keys
    return keys


def _find(patterns: dict[str, str], sentence: str) -> dict[int, str]:
    return {
        found.start(): name
        for name, pattern in patterns.items()
        for found in re.finditer(pattern, sentence, re.IGNORECASE)
    }
