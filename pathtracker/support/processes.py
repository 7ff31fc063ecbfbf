"""An ordered, bounded map over forked processes, for work that threads would queue for."""

import multiprocessing
import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from multiprocessing.connection import Connection
from typing import Any

from pathtracker.support.threads import Item, Result, map_ahead

_WORTH_FORKING = 4  # Items.


@contextmanager
def map_in_processes(
    function: Callable[[Item], Result], items: Sequence[Item], workers: int
) -> Iterator[Iterator[Result]]:
    """Yield the results in order. Each worker holds at most one, and ends when this process does.

    Threads stand in where there is no safe fork: starting new interpreters would run a user's script again.
    """
    can_fork = sys.platform == "linux" and not multiprocessing.current_process().daemon
    if not can_fork or workers == 1 or len(items) < _WORTH_FORKING:
        yield map_ahead(function, items, workers)
        return
    context = multiprocessing.get_context("fork")
    readers: list[Connection] = []
    with ExitStack() as stack:
        for first in range(workers):
            reader, writer = context.Pipe(duplex=False)
            readers.append(stack.enter_context(reader))
            process = context.Process(target=_work, args=(function, items[first::workers], writer, readers))
            with writer:
                process.start()
            stack.callback(process.join)
            stack.callback(process.kill)
        yield (_receive(readers[index % workers]) for index in range(len(items)))


def _work(
    function: Callable[[Item], Result], items: Sequence[Item], writer: Connection, readers: list[Connection]
) -> None:
    for stop in (signal.SIGINT, signal.SIGTERM):  # The parent decides.
        signal.signal(stop, signal.SIG_IGN)
    for reader in readers:  # So that the pipe breaks if the parent is killed.
        reader.close()
    with suppress(BrokenPipeError):
        try:
            for item in items:
                writer.send(function(item))
        except Exception as error:
            writer.send(error)


def _receive(reader: Connection) -> Any:
    try:
        result = reader.recv()
    except (EOFError, OSError) as error:
        raise OSError("A worker process was killed, perhaps for lack of memory.") from error
    if isinstance(result, Exception):
        raise result
    return result
