"""Turning Ctrl-C and SIGTERM into a request to stop at the end of the step."""

import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from types import FrameType


class Interrupted(KeyboardInterrupt):
    """Training was asked to stop, and has saved everything that the same call needs to resume."""

    def __init__(self, folder: Path, step: int, signal_number: int, overwrote: bool) -> None:
        command = "the command, without --overwrite," if overwrote else "the command"
        super().__init__(f"Stopped after step {step:,} and saved {folder}. Repeat {command} to resume.")
        self.exit_code = 128 + signal_number


@dataclass
class StopRequest:
    """The first signal that arrived, or 0."""

    signal_number: int = 0
    arrived: float = 0.0

    def receive(self, number: int, frame: FrameType | None) -> None:
        """Note a signal. A second Ctrl-C stops at once; launchers that repeat a signal do not count."""
        if not self.signal_number:
            self.signal_number, self.arrived = number, time.monotonic()
        elif number == signal.SIGINT and time.monotonic() - self.arrived > 1:
            raise KeyboardInterrupt


@contextmanager
def stop_requests() -> Iterator[StopRequest]:
    """Collect the signals while the block runs. Python delivers them to the main thread only."""
    request = StopRequest()
    numbers = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    before = {number: signal.signal(number, request.receive) for number in numbers}
    try:
        yield request
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
