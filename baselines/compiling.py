"""Compiling loops with numba, and keeping the machine code outside the package.

numba's own cache writes beside the source, fails where it can write nowhere, and does not notice a change in
another file. This one is a convenience only: where it cannot be used, each process compiles for itself.
"""

import ast
import hashlib
import inspect
import pickle
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, Self, TypeVar, cast

import numba
import platformdirs
from numba.core import caching

Function = TypeVar("Function", bound=Callable[..., Any])

_OUR_PACKAGES = ("baselines", "pathtracker")
_UNUSABLE = (OSError, EOFError, pickle.UnpicklingError)  # A read-only or full disk, or a file cut short.


def compiled(function: Function) -> Function:
    """Compile `function` on first use. It releases the interpreter's lock, and divides as NumPy does."""
    dispatcher: Any = numba.njit(nogil=True, error_model="numpy")(function)
    if _cache_folder(function.__module__):
        # `cache=True` takes its folder from numba's settings, which belong to the user's own code.
        dispatcher._cache = _Cache(function)
    return cast(Function, dispatcher)


@cache
def _cache_folder(module: str) -> Path | None:
    """Where a module's machine code is kept, if anywhere. Other source code gets another folder."""
    try:
        sources = [_source(name) for name in sorted(_with_imports(module))]
        if chosen := numba.config.CACHE_DIR:  # type: ignore[attr-defined]
            root = Path(chosen, "pathtracker").absolute()
        else:
            root = platformdirs.user_cache_path("pathtracker", appauthor=False)
    except (OSError, RuntimeError):  # Installed without its source, or the user has no home.
        return None
    if not root.is_absolute():  # Without a home, "~" stays in the path.
        return None
    digest = hashlib.sha256("\0".join([numba.__version__, *sources]).encode()).hexdigest()
    return root / "compiled" / f"{module.rpartition('.')[2]}-{digest[:16]}"


def _with_imports(module: str) -> set[str]:
    """A module and all of ours that it imports, however indirectly: their functions and constants."""
    found, waiting = set(), [module]
    while waiting:
        name = waiting.pop()
        if name not in found:
            found.add(name)
            waiting += _imports(name)
    return found


@cache
def _imports(module: str) -> list[str]:
    names = []
    for statement in ast.parse(_source(module)).body:
        if isinstance(statement, ast.Import):
            names += [alias.name for alias in statement.names]
        elif isinstance(statement, ast.ImportFrom) and statement.module:
            names += [statement.module, *(f"{statement.module}.{alias.name}" for alias in statement.names)]
    return [name for name in names if name.split(".")[0] in _OUR_PACKAGES and name in sys.modules]


@cache
def _source(module: str) -> str:
    return inspect.getsource(sys.modules[module])


class _Locator(caching._CacheLocator):
    """Points numba to `_cache_folder`, even if that can only be read."""

    def __init__(self, function: Any, source_file: str) -> None:
        self._function, self._py_file = function, source_file

    @classmethod
    def from_function(cls, py_func: Any, py_file: str) -> Self:
        return cls(py_func, py_file)

    def get_cache_path(self) -> str:
        return str(_cache_folder(self._function.__module__))

    def get_disambiguator(self) -> str:
        return str(self._function.__code__.co_firstlineno)

    def get_source_stamp(self) -> None:
        """None is needed: the folder's name stands for the source."""


class _Storage(caching.CompileResultCacheImpl):
    _locator_classes = [_Locator]


class _Cache(caching.FunctionCache):
    _impl_class = _Storage

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        with suppress(*_UNUSABLE):
            return super().load_overload(sig, target_context)
        return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(*_UNUSABLE):
            super().save_overload(sig, data)
