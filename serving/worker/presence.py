"""A worker's signs of life: its heartbeat, and locks that say what it is doing.

Its files are empty and stay open, so a full or deleted folder cannot make it fail. A lock ends
when its worker dies.
"""

import contextlib
import fcntl
import os
import threading
import time
from collections.abc import Iterator
from typing import NoReturn

from serving.protocol import SharedFolder

_BEAT_SECONDS = 0.2


class Presence:
    def __init__(self, shared: SharedFolder) -> None:
        self._shared = shared
        self._own = (shared.workers / str(os.getpid())).open("wb")
        self._holding = shared.holding.open("rb")
        self._progress: dict[int, float] = {}  # When each working thread last moved on.
        threading.Thread(target=self._beat, daemon=True).start()

    @contextlib.contextmanager
    def working(self) -> Iterator[None]:
        """The heartbeat stands still within such a block, until it notes progress."""
        self._progress[threading.get_ident()] = time.time()
        try:
            yield
        finally:
            del self._progress[threading.get_ident()]

    def note_progress(self) -> None:
        if (thread := threading.get_ident()) in self._progress:
            self._progress[thread] = time.time()

    def begin_batch(self) -> None:
        fcntl.flock(self._own, fcntl.LOCK_EX)
        fcntl.flock(self._holding, fcntl.LOCK_UN)

    def end_batch(self, *, is_holding: bool) -> None:
        """A worker that holds requests stays busy, and needs another batch to answer them in."""
        if is_holding:
            fcntl.flock(self._holding, fcntl.LOCK_SH)
        else:
            fcntl.flock(self._own, fcntl.LOCK_UN)

    def is_another_idle(self) -> bool:
        others = self._shared.heartbeats().keys() - {os.getpid()}
        return not all(map(self._shared.is_busy, others))

    def _beat(self) -> NoReturn:
        while True:
            since = min(self._progress.copy().values(), default=time.time())
            with contextlib.suppress(OSError):
                os.utime(self._own.fileno(), (since, since))
            time.sleep(_BEAT_SECONDS)
