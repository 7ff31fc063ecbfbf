"""What waitress needs so that a crowd does not slow the answers of people who are under way."""

import gc
import sys
import time
from typing import Any

from waitress import wasyncore
from waitress.channel import HTTPChannel
from waitress.server import BaseWSGIServer
from waitress.task import ThreadedTaskDispatcher

TRIAL_PATHS = ("/api/video", "/api/answer")
TRIAL_THREADS = 6
OTHER_THREADS = 2
REST_PER_CONNECTION = 4e-6  # seconds; a round takes longer with each open connection
LONGEST_REST = 0.002


class _Channel(HTTPChannel):
    def writable(self) -> bool:
        """A worker sends its own reply. Offering to help makes the main loop spin, and starve that worker."""
        serving = self.requests and self.total_outbufs_len < self.adj.outbuf_high_watermark
        return not serving and (self.total_outbufs_len or self.will_close or self.close_when_flushed)


class Lanes:
    """Trials have their own queue and workers, so newcomers who arrive together wait only for each other."""

    def __init__(self) -> None:
        self.trials, self.others = ThreadedTaskDispatcher(), ThreadedTaskDispatcher()
        self.trials.set_thread_count(TRIAL_THREADS)
        self.others.set_thread_count(OTHER_THREADS)

    def add_task(self, channel: HTTPChannel) -> None:
        path = getattr(channel.requests[0], "path", "")  # A request that could not be parsed has none.
        lane = self.trials if path.endswith(TRIAL_PATHS) else self.others
        lane.add_task(channel)

    def shutdown(self) -> None:
        self.trials.shutdown()
        self.others.shutdown()


def listen(sockets: dict[int, Any]) -> None:
    """Waitress's loop over a server's `sockets`, with a rest after each round.

    A round asks every open connection for news, and each request starts two. With hundreds of people that
    would take most of the interpreter's time from the workers. After a rest, one round serves many requests.
    """
    # Every SQLite call gives up the interpreter, and by default waits 5 ms to get it back from the dashboard.
    usual_interval = sys.getswitchinterval()
    sys.setswitchinterval(0.0005)
    lanes = Lanes()
    for listener in sockets.values():
        if isinstance(listener, BaseWSGIServer):
            listener.channel_class, listener.task_dispatcher = _Channel, lanes
    gc.freeze()  # Or each full collection stops everyone while it walks through the libraries.
    try:
        while sockets:
            wasyncore.loop(timeout=1, use_poll=True, map=sockets, count=1)  # select() stops at 1,024 sockets
            time.sleep(min(len(sockets) * REST_PER_CONNECTION, LONGEST_REST))
    finally:
        gc.unfreeze()
        sys.setswitchinterval(usual_interval)
        lanes.shutdown()
