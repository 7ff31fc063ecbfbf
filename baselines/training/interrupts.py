"""Turning Ctrl-C and SIGTERM into a request to stop at the end of the step."""

import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from types import FrameType


class Interrupted(KeyboardInterrupt):
    """Training was asked to stop. The message says what was saved, and how to go on."""

    def __init__(self, message: str, signal_number: int) -> None:
        super().__init__(message)
        self.signal_number, self.exit_code = signal_number, 128 + signal_number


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
