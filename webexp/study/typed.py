"""Values in `study.toml` as people type them."""

import re

from pydantic import BeforeValidator

any_case = BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)
number_as_text = BeforeValidator(lambda value: str(value) if type(value) in (int, float) else value)


def language_tag(typed: str) -> str:
    """`de-CH` for `de_CH` or `DE-CH`."""
    base, dash, rest = typed.strip().replace("_", "-").partition("-")
    if not re.fullmatch(r"[a-z]{2,3}(-[A-Za-z0-9]{2,8})*", tag := base.lower() + dash + rest):
        raise ValueError(f'language is {typed!r}. It should be a code such as "de" or "pt-BR".')
    return tag
