"""Finding workers that hang and a server that has gone silent, and waking idle workers."""

import contextlib
import threading
import time

from serving.protocol import SharedFolder
from serving.supervisor.frontend import NO_ANSWER, Frontend
from serving.supervisor.threads import in_background

_MAX_STEP_SECONDS = 1  # After a longer gap, the supervisor was paused along with its workers.
_WAKE_SECONDS = 0.02
_PULSE_SECONDS = 2


class Watchdog:
    def __init__(self, shared: SharedFolder, limit_seconds: float) -> None:
        self._shared, self._limit = shared, limit_seconds
        self._still: dict[tuple[int, int], float] = {}  # Seconds, by worker and heartbeat.
        self._looked = time.monotonic()

    def hung_workers(self) -> list[int]:
        """Return those whose heartbeat has stood still past the limit. Call this often."""
        now = time.monotonic()
        step, self._looked = min(now - self._looked, _MAX_STEP_SECONDS), now
        beats = self._shared.heartbeats().items()
        self._still = {beat: self._still.get(beat, -step) + step for beat in beats}
        hung = [beat for beat, seconds in self._still.items() if seconds > self._limit]
        self._still |= dict.fromkeys(hung, 0)  # Each has time to die before it is named again.
        return [pid for pid, _ in hung]


class Pulse:
    """It watches the whole way of a request, so it needs to know no cause."""

    def __init__(self, frontend: Frontend) -> None:
        self._frontend, self._felt = frontend, time.monotonic()

    @property
    def silence(self) -> float:
        """The seconds since a reply last went out."""
        return time.monotonic() - self._felt

    def excuse(self) -> None:
        self._felt = time.monotonic()

    def running(self) -> contextlib.AbstractContextManager[None]:
        """It sends a request of its own only while none is answered and none is waiting."""

        def run(stop: threading.Event) -> None:
            seen, is_quiet = 0.0, False
            while not stop.wait(_PULSE_SECONDS):
                with contextlib.suppress(*NO_ANSWER):
                    if is_quiet and not self._frontend.queue_depth():
                        with contextlib.suppress(*NO_ANSWER):
                            self._frontend.send_empty_request()
                    before, seen = seen, self._frontend.progress()
                    if not (is_quiet := seen <= before):
                        self.excuse()

        return in_background(run)


def waking_workers(
    shared: SharedFolder, frontend: Frontend
) -> contextlib.AbstractContextManager[None]:
    """Send a request whenever a worker that holds some is waiting for its next batch.

    In Java, an idle worker keeps the queue's lock until a request comes, and blocks the others.
    """

    def run(stop: threading.Event) -> None:
        while not stop.wait(_WAKE_SECONDS):
            with contextlib.suppress(*NO_ANSWER):
                while shared.is_holding() and not stop.wait(_WAKE_SECONDS / 4):
                    frontend.send_empty_request()

    return in_background(run)
