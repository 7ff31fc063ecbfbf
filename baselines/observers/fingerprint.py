"""A short text that changes whenever an object's code or the values that it holds change."""

import dis
import enum
import functools
import hashlib
import inspect
import logging
import re
import site
import sys
import sysconfig
from collections import deque
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np
import xxhash

from pathtracker.version import __version__

_PLAIN = (type(None), int, float, complex, np.generic, enum.Enum)
_BOOKKEEPING = ("__doc__", "__firstlineno__", "__slotnames__", "__annotations__", "__annotate_func__")
_LOGS = (".log", ".out", ".txt", ".csv", ".tsv", ".jsonl")
_WEIGHTS = re.compile(r"\.(pth?|ckpt|safetensors|onnx|np[yz]|bin|h5|keras|pb|tflite|engine|pkl|ya?ml)\Z")
_OURS = ("pathtracker", "baselines")
_INSTALLED = (sysconfig.get_path("stdlib"), site.getusersitepackages(), *site.getsitepackages())
_HIDDEN = object()
"""Among an object's parts: it holds something that Python cannot see."""

Namespace = Mapping[str, Any]
"""A module's globals."""


def fingerprint(*things: object) -> str:
    """The same in every process for equal values, arrays, tensors, files and code, however they are nested.

    The user's functions count by their code and the globals that they read, and installed ones by version.
    """
    digest = xxhash.xxh3_64(__version__.encode())
    waiting = list(things)
    seen: dict[int, tuple[int, object]] = {}  # Each is kept alive, or another object could get its id.
    while waiting:
        thing = waiting.pop()
        if isinstance(thing, bytes):
            digest.update(xxhash.xxh3_64_digest(thing))
        elif isinstance(thing, _PLAIN):
            waiting.append(repr(thing).encode())
        elif isinstance(thing, str | Path):
            waiting.append(_text_or_file(thing))
        elif type(thing) is tuple:  # Whether equal ones are one object is up to the compiler.
            waiting += [*thing, len(thing)]
        elif id(thing) in seen:
            waiting.append(seen[id(thing)][0])
        else:
            seen[id(thing)] = len(seen), thing
            try:
                waiting.append((type(thing), *_parts(thing)))
            except Exception:  # Looking into a library's object may raise anything.
                waiting.append((type(thing), _HIDDEN))
    if id(_HIDDEN) in seen:  # Then only the source shows how that thing was set up.
        modules = {"__main__", *(own.__module__ for _, own in seen.values() if inspect.isfunction(own))}
        for namespace in filter(_is_users, map(_namespace, sorted(map(str, modules)))):
            digest.update(_text_or_file(Path(namespace.get("__file__") or "")))
    return digest.hexdigest()


def _text_or_file(name: str | Path) -> bytes:
    """A file counts by what it holds, wherever it lies. One that the model writes, such as a log, cannot."""
    is_input = name.suffix.lower() not in _LOGS if isinstance(name, Path) else _WEIGHTS.search(name)
    if is_input:
        with suppress(OSError, ValueError):  # Then it is no file's name.
            if Path(name).is_file():
                with Path(name).open("rb") as file:
                    return hashlib.file_digest(file, "sha256").digest()
    return repr(name.name if isinstance(name, Path) else name).encode()


def _parts(thing: Any) -> list[object]:
    torch = sys.modules.get("torch")
    if isinstance(thing, ModuleType):
        names = {name: value for name, value in vars(thing).items() if not name.startswith("__")}
        return [names] if _is_users(vars(thing)) else [_release(vars(thing))]
    if isinstance(thing, type):
        if not _is_users(namespace := _namespace(thing.__module__)):
            return [thing.__qualname__, _release(namespace)]
        return [*(member for member in vars(thing).items() if member[0] not in _BOOKKEEPING), thing.__bases__]
    if isinstance(thing, FunctionType):
        held = [cell.cell_contents for cell in thing.__closure__ or ()]
        namespace = thing.__globals__
        code = _code(thing.__code__, namespace) if _is_users(namespace) else [_release(namespace)]
        return [thing.__qualname__, thing.__defaults__, thing.__kwdefaults__, *held, *code]
    if inspect.ismethod(thing):
        return [thing.__func__, thing.__self__]
    if isinstance(thing, staticmethod | classmethod):
        return [thing.__func__]
    if isinstance(thing, property):
        return [thing.fget]
    if isinstance(thing, functools.partial):
        return [thing.func, thing.args, thing.keywords]
    if torch and isinstance(thing, torch.Tensor):
        return [thing.dtype, *_array(thing.detach().cpu().float().numpy())]
    if torch and isinstance(thing, torch.jit.ScriptModule):
        return [*thing.state_dict().values(), _HIDDEN]
    if hasattr(type(thing), "__array__"):  # Also JAX's and TensorFlow's arrays.
        return _array(np.asarray(thing))
    if isinstance(thing, np.random.Generator):
        seed = getattr(thing.bit_generator.seed_seq, "entropy", None)
        return [] if isinstance(seed, int) and seed >> 64 else [seed]  # So long a one was not chosen.
    if isinstance(thing, logging.Logger | logging.Handler | np.random.RandomState):
        return []
    if isinstance(thing, Mapping):
        return [*thing.items(), _attributes(thing)]
    if isinstance(thing, list | tuple | deque):
        return list(thing)
    if isinstance(thing, set | frozenset):
        return [*sorted(map(_described, thing))]
    if hasattr(thing, "__dict__") or hasattr(thing, "__slots__"):
        return [_attributes(thing)]
    # A compiled object. One that prints no more than its address, as OpenCV's trackers do, hides the rest.
    hides = " 0x" in repr(thing) and type(thing).__module__.partition(".")[0] not in sys.stdlib_module_names
    return [_described(thing), _HIDDEN if hides else None]


def _code(code: CodeType, namespace: Namespace) -> list[object]:
    """What it does and reads, without its comments and its place in the file."""
    parts: list[object] = [code.co_code, code.co_names]
    for constant in code.co_consts:
        parts += _code(constant, namespace) if isinstance(constant, CodeType) else [constant]
    steps = dis.get_instructions(code)
    return parts + [namespace.get(step.argval) for step in steps if step.opname == "LOAD_GLOBAL"]


def _array(array: np.ndarray) -> list[object]:
    """Hashed at once, so that a large model is never copied whole."""
    values = list(array.flat) if array.dtype.hasobject else xxhash.xxh3_64_digest(array.tobytes())
    return [str(array.dtype), array.shape, values]


def _attributes(thing: object) -> object:
    state = object.__getstate__(thing)
    if not isinstance(state, dict):
        return state
    # A library's private whole numbers are its bookkeeping, such as a hash that each process salts anew.
    own = _is_users(_namespace(type(thing).__module__))
    return tuple(item for item in state.items() if own or item[0][0] != "_" or not isinstance(item[1], int))


def _described(thing: object) -> str:
    return re.sub(r" 0x[0-9a-fA-F]+", "", repr(thing))


def _namespace(module: str) -> Namespace:
    return getattr(sys.modules.get(module), "__dict__", {})


def _release(namespace: Namespace) -> tuple[str, str]:
    name = str(namespace.get("__name__"))
    return name, str(_namespace(name.partition(".")[0]).get("__version__"))


def _is_users(namespace: Namespace) -> bool:
    name, file = str(namespace.get("__name__")), namespace.get("__file__")
    if name.partition(".")[0] in _OURS:
        return False
    if not file:  # A notebook's, or a built-in module's.
        return name == "__main__" or name not in sys.modules
    return not file.startswith(_INSTALLED)
