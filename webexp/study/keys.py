"""The keys that answer, named by their place on the keyboard, as `KeyboardEvent.code` names them."""

ARROWS = {"ArrowLeft": "←", "ArrowRight": "→", "ArrowUp": "↑", "ArrowDown": "↓"}
_SIGNS = {
    "[": "BracketLeft",
    "]": "BracketRight",
    ";": "Semicolon",
    "'": "Quote",
    ",": "Comma",
    ".": "Period",
    "/": "Slash",
}
_US_ROWS = ("QWERTYUIOP[]", "ASDFGHJKL;'", "ZXCVBNM,./")

ROWS = [[_SIGNS.get(label, f"Key{label}") for label in row] for row in _US_ROWS]
"""The three rows of letters, from the top."""
US_LABELS = ARROWS | {_SIGNS.get(label, f"Key{label}"): label for row in _US_ROWS for label in row}


def key_code(name: object) -> str:
    """`KeyF` for `KeyF`, `keyf` or `f`, and `ArrowLeft` for `left`."""
    for code, label in US_LABELS.items():
        if str(name).strip().lower() in (code.lower(), label.lower(), code.removeprefix("Arrow").lower()):
            return code
    raise ValueError(
        f"{name!r} is no key that can answer. Give left, right, up or down, "
        "or a letter or one of [ ] ; ' , . / as a US keyboard has it."
    )


def leftmost(codes: list[str]) -> str:
    """So that the screen can show two keys in the order in which they lie."""
    columns = {code: column for row in ROWS for column, code in enumerate(row)}
    columns |= {"ArrowLeft": 20, "ArrowUp": 21, "ArrowDown": 21, "ArrowRight": 22}
    return min(codes, key=lambda code: (columns[code], code))


def key_in_words(code: str) -> str:
    if code in ARROWS:
        return f"the {code.removeprefix('Arrow').lower()} arrow key"
    return f"the key that is {US_LABELS[code]} on a US keyboard"
