"""A short text that changes whenever an object's code or the values that it holds change."""

import functools
import inspect
import logging
import random
import site
import sys
import sysconfig
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path, PurePath
from types import ModuleType

import numpy as np
import xxhash

from pathtracker.version import __version__

_PLAIN = (type(None), bool, int, float, complex, str, bytes, np.generic)
_IGNORED = (random.Random, np.random.Generator, np.random.RandomState, logging.Logger, logging.Handler)
"""What they hold differs from one process to the next, while the model stays the same."""
_ADDED_BY_PYTHON = ("_abc_impl", "__slotnames__", "__annotations__")
_OURS = ("pathtracker", "baselines")


def fingerprint(*things: object) -> str:
    """The same in every process for equal values, arrays, tensors, files and code, however they are nested.

    The user's own modules count by their source and their globals, and installed ones by their version.
    """
    digest = xxhash.xxh3_64(__version__.encode())
    waiting, seen = list(things), {}
    while waiting:
        thing = waiting.pop()
        if isinstance(thing, _PLAIN):
            digest.update(repr(thing).encode())
        elif id(thing) not in seen:
            seen[id(thing)] = thing  # Kept alive, or another object could get its id.
            digest.update(type(thing).__qualname__.encode())
            for block in _own_bytes(thing):
                digest.update(block)
            with suppress(Exception):  # Some objects cannot be looked into, and count by their type.
                waiting += _parts(thing)
    return digest.hexdigest()


def _own_bytes(thing: object) -> Iterator[bytes]:
    if isinstance(thing, np.ndarray) and not thing.dtype.hasobject:
        yield thing.tobytes()
    elif isinstance(thing, Path) and thing.is_file():
        with thing.open("rb") as file:
            yield from iter(lambda: file.read(1 << 20), b"")
    elif inspect.isfunction(thing):
        yield thing.__code__.co_code  # A notebook's functions have no source file.


def _parts(thing: object) -> list[object]:
    torch = sys.modules.get("torch")
    if isinstance(thing, (*_IGNORED, PurePath)):
        return []
    if isinstance(thing, ModuleType):
        return _module_parts(thing)
    if inspect.isclass(thing):
        members = [member for member in vars(thing).items() if member[0] not in _ADDED_BY_PYTHON]
        own = [*members, *thing.__bases__] if _is_users(sys.modules.get(thing.__module__)) else []
        return [thing.__qualname__, sys.modules.get(thing.__module__), *own]
    if inspect.isfunction(thing):
        held = inspect.getclosurevars(thing).nonlocals if thing.__closure__ else None
        constants = [value for value in thing.__code__.co_consts if isinstance(value, _PLAIN)]
        return [thing.__qualname__, sys.modules.get(thing.__module__), thing.__defaults__, held, constants]
    if inspect.ismethod(thing):
        return [thing.__func__, thing.__self__]
    if isinstance(thing, functools.partial):
        return [thing.func, thing.args, thing.keywords]
    if torch and isinstance(thing, torch.Tensor):
        return [] if torch.nn.parameter.is_lazy(thing) else [thing.detach().cpu().float().numpy()]
    if isinstance(thing, np.ndarray):
        return list(thing.flat) if thing.dtype.hasobject else [str(thing.dtype), *thing.shape]
    if hasattr(type(thing), "__array__"):  # JAX's and TensorFlow's arrays.
        return [np.asarray(thing)]
    if isinstance(thing, Mapping):
        return [part for pair in thing.items() for part in pair]
    if isinstance(thing, list | tuple):
        return list(thing)
    if isinstance(thing, set | frozenset):
        return [*sorted(repr(item) for item in thing if isinstance(item, _PLAIN))]
    return [type(thing), _attributes(thing)]


def _attributes(thing: object) -> object:
    state = object.__getstate__(thing)
    if not isinstance(state, dict) or _is_users(sys.modules.get(type(thing).__module__)):
        return state
    # A library's private numbers and names are its bookkeeping, such as a hash that each process salts anew.
    return {name: value for name, value in state.items() if name[0] != "_" or not isinstance(value, _PLAIN)}


def _module_parts(module: ModuleType) -> list[object]:
    if not _is_users(module):
        package = sys.modules.get(module.__name__.partition(".")[0])
        return [module.__name__, str(vars(package or module).get("__version__"))]
    names = {name: value for name, value in vars(module).items() if not name.startswith("__")}
    # A script's globals hold its results too, which are no part of any model.
    return [Path(getattr(module, "__file__", None) or ""), None if module.__name__ == "__main__" else names]


def _is_users(module: ModuleType | None) -> bool:
    if module is None or module.__name__.partition(".")[0] in _OURS:
        return False
    file = vars(module).get("__file__")
    if not file:
        return module.__name__ == "__main__"
    return not file.startswith((sysconfig.get_path("stdlib"), *site.getsitepackages()))
