"""A thread that runs one step whenever it is woken, or when the step asked to be run again."""

import logging
import threading
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager

from chat_capsule.bot.events import Clock
from chat_capsule.bot.retries import log_failure

# Bounds the wait for work that another process, such as an import, has queued.
MAX_SLEEP_SECONDS = 60
RETRY_SECONDS = 5
STUCK_SECONDS = 120
STOP_SECONDS = 15

log = logging.getLogger(__name__)


class Worker:
    def __init__(self, name: str, step: Callable[[], float | None], clock: Clock) -> None:
        self.name = name
        self._step = step
        self._clock = clock
        self._woken = threading.Event()
        self._stopping = False
        self._succeeded_at = time.monotonic()
        self._thread = threading.Thread(target=self._run, name=name, daemon=True)

    def is_healthy(self) -> bool:
        return self._thread.is_alive() and time.monotonic() - self._succeeded_at < STUCK_SECONDS

    def start(self) -> None:
        self._thread.start()

    def wake(self) -> None:
        if not self._woken.is_set():
            self._woken.set()

    def stop(self) -> None:
        """Finish the step in hand. What is still queued is on disk for the next start."""
        self._stopping = True
        self._woken.set()
        self._thread.join(STOP_SECONDS)

    def _run(self) -> None:
        while True:
            self._woken.clear()
            if self._stopping:
                return
            try:
                due = self._step()
                self._succeeded_at = time.monotonic()
            except Exception as error:
                log_failure(log, f"The {self.name} worker failed and will try again", error)
                due = self._clock() + RETRY_SECONDS
            wait = MAX_SLEEP_SECONDS if due is None else due - self._clock()
            self._woken.wait(min(max(wait, 0), MAX_SLEEP_SECONDS))


@contextmanager
def started(workers: Collection[Worker]) -> Iterator[None]:
    for worker in workers:
        worker.start()
    try:
        yield
    finally:
        for worker in workers:
            worker.stop()


def run_until_idle(step: Callable[[], float | None], clock: Clock) -> None:
    """Run a worker's step on the calling thread."""
    while (due := step()) is not None and due <= clock():
        pass
