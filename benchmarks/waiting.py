"""Waiting for another process."""

import time
from collections.abc import Callable
from typing import TypeVar

from serving.config import LOOPBACK
from serving.supervisor.network import call

Result = TypeVar("Result")


def wait_for(condition: Callable[[], Result], seconds: float = 60) -> Result:
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"still false after {seconds} s")
        time.sleep(0.02)
    return result


def status_of(port: int, path: str) -> int | None:
    """Return the HTTP status, or None if nothing listens."""
    try:
        return call(LOOPBACK, port, path)[0]
    except OSError:
        return None
