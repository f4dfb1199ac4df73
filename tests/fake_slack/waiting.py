"""Waiting for what another thread or process does."""

import time

# Generous, since only a failing test waits it out.
TIMEOUT = 20


def wait_for(predicate, timeout=TIMEOUT, explain=lambda: "the condition never held"):
    """Return the first true result of `predicate()`, or fail the test."""
    deadline = time.monotonic() + timeout
    while not (result := predicate()):
        if time.monotonic() > deadline:
            raise AssertionError(f"Waited {timeout} s: {explain()}")
        time.sleep(0.01)
    return result
