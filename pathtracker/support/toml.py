"""TOML files that users type, checked against a model, with messages that name the key at fault."""

import re
import tomllib
from difflib import get_close_matches
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from pathtracker.support.checks import refuse_newer_format
from pathtracker.support.errors import UserError
from pathtracker.support.wording import listed


class Section(BaseModel):
    """A table in which an unknown key or a value of another type is a mistake."""

    model_config = ConfigDict(extra="forbid", strict=True, frozen=True, allow_inf_nan=False)


S = TypeVar("S", bound=Section)


def read_config(path: Path, model: type[S], newest_format: int) -> S:
    """Parse and check a TOML file, whose `format_version` may be up to `newest_format`."""
    try:
        values = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        # First, as a newer format's keys would otherwise be reported as mistakes.
        if isinstance(version := values.get("format_version"), int):
            refuse_newer_format(path, version, newest_format)
        return model.model_validate(values)
    except UnicodeDecodeError:
        raise UserError(f"{path} is not UTF-8 text. Save it again with that encoding.") from None
    except tomllib.TOMLDecodeError as error:
        raise UserError(f"{path} is not valid TOML: {error}") from None
    except ValidationError as error:
        raise UserError(f"{path}: {_explain(error, model)}") from None


def _explain(error: ValidationError, model: type[Section]) -> str:
    # A mistyped key is also a missing one, and of a union's complaints the deepest says most.
    first = {"value_error": 0, "extra_forbidden": 1}
    problem = min(error.errors(), key=lambda p: (first.get(p["type"], 2), -len(p["loc"])))
    schema = model.model_json_schema()
    known = [key for table in (schema, *schema.get("$defs", {}).values()) for key in table["properties"]]
    if problem["type"] == "extra_forbidden":
        key = str(problem["loc"][-1])
        if key in known:
            return f"{key} is in the wrong place. A key belongs to the last [table] above it."
        siblings = _keys_of_table(schema, problem["loc"][:-1])
        if near := get_close_matches(key.lower(), siblings, 1):
            return f"unknown key {key!r}. Did you mean {near[0]}?"
        table = ".".join(str(part) for part in problem["loc"][:-1] if part in known)
        whose = f"of [{table}]" if table else "outside any table"
        return f"unknown key {key!r}. The keys {whose} are {listed(siblings, len(siblings))}."
    name = ".".join(str(part) for part in problem["loc"] if part in known)
    if problem["type"] == "missing":
        return f"{name} is missing."
    if problem["type"] == "value_error":
        return str(problem["ctx"]["error"])
    return f"{name} is {problem['input']!r}. {problem['msg'].replace('Input', 'It')}."


def _keys_of_table(schema: dict[str, Any], place: tuple[int | str, ...]) -> list[str]:
    """What the table at `place` may hold. Places in lists, and a union's arms, are passed over."""
    table = schema
    for part in place:
        # However deep a field's lists and unions go, it names the table that they hold.
        if inner := re.search(r"#/\$defs/(\w+)", str(table["properties"].get(part))):
            table = schema["$defs"][inner[1]]
    return list(table["properties"])
