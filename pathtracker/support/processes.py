"""An ordered, bounded map over forked processes, for work that threads would queue for."""

import itertools
import multiprocessing
import os
import pickle
import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import Any, BinaryIO

from pathtracker.support.memory import keep_freed_memory
from pathtracker.support.threads import Item, Result, map_ahead

_WORTH_FORKING = 4  # Items.
_PIPE_BYTES = 1 << 20  # The most that Linux usually allows.


@contextmanager
def map_in_processes(
    function: Callable[[Item], list[Result]], items: Sequence[Item], workers: int
) -> Iterator[Iterator[Result]]:
    """Yield every item's results, in order. A worker holds one item's, and ends when this process does.

    Threads stand in where there is no safe fork: starting new interpreters would run a user's script again.
    """
    can_fork = sys.platform == "linux" and not multiprocessing.current_process().daemon
    if not can_fork or len(items) < _WORTH_FORKING:
        yield itertools.chain.from_iterable(map_ahead(function, items, workers))
        return
    context = multiprocessing.get_context("fork")
    readers: list[BinaryIO] = []
    with ExitStack() as stack:
        for first in range(min(workers, len(items))):
            reader, writer = _pipe()
            readers.append(stack.enter_context(reader))
            process = context.Process(target=_work, args=(function, items[first::workers], writer, readers))
            with writer:
                process.start()
            stack.callback(process.join)
            stack.callback(process.kill)
        yield (result for index in range(len(items)) for result in _results(readers[index % workers]))


def _pipe() -> tuple[BinaryIO, BinaryIO]:
    """Plain files, through which pickle passes arrays with none of the copies that a Connection makes."""
    import fcntl  # Windows has none.

    reading, writing = os.pipe()
    if sys.platform == "linux":
        with suppress(PermissionError):  # A small pipe is only slower.
            fcntl.fcntl(writing, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
    return os.fdopen(reading, "rb"), os.fdopen(writing, "wb")


def _work(
    function: Callable[[Item], list[Result]], items: Sequence[Item], writer: BinaryIO, readers: list[BinaryIO]
) -> None:
    for stop in (signal.SIGINT, signal.SIGTERM):  # The parent decides.
        signal.signal(stop, signal.SIG_IGN)
    for reader in readers:  # So that the pipe breaks if the parent is killed.
        reader.close()
    keep_freed_memory()
    with suppress(BrokenPipeError), writer:
        try:
            for item in items:
                _send(function(item), writer)
        except Exception as error:
            _send([error], writer)


def _send(results: list[Any], writer: BinaryIO) -> None:
    """Their number and then each by itself, so that the parent holds only one."""
    for message in (len(results), *results):
        pickle.dump(message, writer, pickle.HIGHEST_PROTOCOL)
    writer.flush()


def _results(reader: BinaryIO) -> Iterator[Any]:
    for _ in range(_receive(reader)):
        yield _receive(reader)


def _receive(reader: BinaryIO) -> Any:
    try:
        message = pickle.load(reader)
    except (EOFError, pickle.UnpicklingError) as error:
        raise OSError("A worker process was killed, perhaps for lack of memory.") from error
    if isinstance(message, Exception):
        raise message
    return message
