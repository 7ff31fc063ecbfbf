"""Importing what `mymodule:factory` names, and reporting its errors. torch is not imported here."""

import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module, invalidate_caches
from pathlib import Path
from types import ModuleType
from typing import Any

from pathtracker.support.errors import UserError


@contextmanager
def users_code(failure: str, advice: str = "") -> Iterator[None]:
    """Report an error in the user's code as one message that says where it happened."""
    try:
        yield
    except UserError:
        raise
    except Exception as error:  # Their code may raise anything.
        packages = [sys.modules.get(name) for name in ("baselines", "numpy", "torch")]
        libraries = ("<", *(str(Path(str(package.__file__)).parent) for package in packages if package))
        frames = traceback.extract_tb(error.__traceback__)
        theirs = [f for f in frames if not f.filename.startswith(libraries) and "importlib" not in f.filename]
        theirs = [f for f in theirs if "contextlib" not in f.filename]
        place = f" ({theirs[-1].filename}, line {theirs[-1].lineno})" if theirs else ""
        raise UserError(f"{failure}: {type(error).__name__}: {error}{place}. {advice}".strip()) from error


def users_module(name: str) -> ModuleType:
    """The module of `mymodule:factory`."""
    module_name, _, attribute = name.rpartition(":")
    module_name = module_name.removeprefix("./").removesuffix(".py").replace("/", ".")
    if not all(part.isidentifier() for part in (*module_name.split("."), attribute)):
        raise UserError(f"Name your model as mymodule:factory, for mymodule.py in this folder; not {name}.")
    # Last, so that the user's analysis.py or random.py hides nothing.
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    invalidate_caches()
    with users_code(f"Could not import {module_name}", "Modules are also looked for in the working folder."):
        return import_module(module_name)


def find_factory(name: str) -> Any:
    """What `mymodule:factory` names: something to call, or an object that answers."""
    module, attribute = users_module(name), name.rpartition(":")[2]
    found = getattr(module, attribute, None)
    if not can_answer(found) and (not callable(found) or is_network(found)):
        raise UserError(
            f"{getattr(module, '__file__', None) or module.__name__} has no function {attribute}(frames) "
            "that builds a model. If that is not your file, rename yours: an installed module has its name."
        )
    return found


def is_network(thing: object) -> bool:
    """Whether it is a torch module. None can exist before torch is imported."""
    return "torch" in sys.modules and isinstance(thing, sys.modules["torch"].nn.Module)


def has_method(thing: object, name: str) -> bool:
    """A network's layer of that name is no method."""
    found = getattr(thing, name, None)
    return callable(found) and not (is_network(thing) and is_network(found))


def can_answer(thing: object) -> bool:
    """Whether it is an object, and not a class, with `answer`, with `track`, or that follows a box."""
    return answers_itself(thing) or follows_a_box(thing)


def answers_itself(thing: object) -> bool:
    return not isinstance(thing, type) and (has_method(thing, "answer") or has_method(thing, "track"))


def follows_a_box(thing: object) -> bool:
    """Whether it is a single-object tracker."""
    return not isinstance(thing, type) and has_method(thing, "start") and has_method(thing, "update")
