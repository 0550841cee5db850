"""Keeping cheap requests from waiting behind costly ones.

With continuous batching, TorchServe sends a request that the handler left unanswered again in the
next batch, together with new ones. So a batch's cheap requests are answered at once, and the rest
are held while a background thread answers them. A large body's cost is not known until it is
parsed, which is costly too, so another thread does that. A request of many questions is answered a
part at a time, and cheaper ones can pass it between two parts. A question about a history is held
while another process answers it, and one whose rule is slow while a thread for those runs it.
"""

import itertools
import queue
import threading
import time
from collections import deque
from collections.abc import Callable, Collection, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from typing import NoReturn

from relnet.networks.torch_settings import after_each_layer
from relnet.runtime.patience import Impatient, impatient
from serving.errors import Overloaded
from serving.worker.answering import Outcome, answer
from serving.worker.body import Body
from serving.worker.presence import Presence
from serving.worker.request import Question, Request
from serving.worker.response import Response, refuse, respond

# In estimated seconds. A full batch of bAbI's longest stories is answered at once.
_CHEAP_SECONDS, _BATCH_SECONDS = 0.03, 0.15
# Held requests take places in the batch. Past both of these, a costly one is turned away.
_MAX_HELD, _MAX_BACKLOG_SECONDS = 32, 10
# A job lets cheaper ones pass for this many times its own cost, so that none starves.
_PATIENCE = 10
_WAIT_SECONDS = 0.01  # For a result, before going back to TorchServe for new requests.
# Parsing costs about 1 ms for each 2 KiB. Of the bodies past the first size, a batch itself reads
# no more than the second.
_SMALL_BYTES, _BATCH_BYTES = 8 * 1024, 64 * 1024
_MAX_UNREAD_BYTES = 16 * 2**20  # Waiting to be parsed. Past it, a large body is turned away.
# That one rule may keep a batch waiting, or the reader of large bodies.
_RULE_SECONDS, _LONG_RULE_SECONDS, _MAX_SLOW = 0.1, 1, 8
_MAX_CALLERS = 256  # One for each place in the largest batch, so no history holds up another.


class Job:
    """Requests that are answered together. Here and below, the keys are the requests' ids."""

    def __init__(self, requests: Mapping[str, Request]) -> None:
        self._requests, self._outcomes = requests, dict[Question, Outcome]()
        questions = (question for request in requests.values() for question in request.questions)
        self._waiting = deque(sorted(questions, key=lambda question: question.task))

    @property
    def is_compiled(self) -> bool:
        return not any(question.predictor.uses_torch for question in self._waiting)

    def advance(self) -> dict[str, Response] | None:
        """Answer a batch's worth of questions. After the last, return the responses."""
        part, room = list[Question](), _BATCH_SECONDS
        while self._waiting and (not part or self._waiting[0].seconds <= room):
            part.append(self._waiting.popleft())
            room -= part[-1].seconds
        self._outcomes |= answer(part)
        if self._waiting:
            return None
        return {key: respond(request, self._outcomes) for key, request in self._requests.items()}

    def finish(self) -> dict[str, Response]:
        while (responses := self.advance()) is None:
            pass
        return responses


class Scheduler:
    def __init__(self, presence: Presence, forward: Callable[[Request], Request]) -> None:
        """`forward` gets the answers to a request's questions about histories."""
        self._presence, self._forward = presence, forward
        self._held: dict[str, float] = {}  # The estimated seconds of each held request.
        self._jobs: queue.PriorityQueue[tuple[float, int, Job]] = queue.PriorityQueue()
        self._results: queue.SimpleQueue[dict[str, Response] | BaseException] = queue.SimpleQueue()
        self._order = itertools.count()
        self._reader = ThreadPoolExecutor(max_workers=1)
        self._callers = ThreadPoolExecutor(_MAX_CALLERS)
        self._reading: dict[str, Future[Request | None] | Future[Request]] = {}
        self._slow_reader, self._slow = ThreadPoolExecutor(max_workers=1), set[str]()
        self._unread: dict[str, int] = {}  # The reading cost of each of those.
        threading.Thread(target=self._work, daemon=True).start()

    def read(
        self, bodies: Mapping[str, Body], parse: Callable[[Body], Request]
    ) -> dict[str, Request]:
        """Parse a batch's smallest new bodies, and start on the others.

        The result also has those that were started earlier and are now done.
        """
        new = (key for key in bodies if key not in self._held and key not in self._reading)
        costs = {key: bodies[key].reading_cost(_BATCH_BYTES) for key in new}
        requests, room = {}, _BATCH_BYTES
        for key in sorted(costs, key=costs.__getitem__):
            room -= costs[key] if costs[key] > _SMALL_BYTES else 0
            if room >= 0 and (request := _unless_slow(parse, bodies[key], _RULE_SECONDS)):
                requests[key] = request
            elif room >= 0:
                self._read_slowly(key, parse, bodies[key])
            elif sum(self._unread.values()) >= _MAX_UNREAD_BYTES:
                error = Overloaded("too many long stories are waiting; retry later")
                requests[key] = Request([]).refused(error)
            else:
                # Not watched for progress: its time is linear, however large a body is allowed.
                self._unread[key] = costs[key]
                self._wait_for(
                    key, self._reader.submit(_unless_slow, parse, bodies[key], _LONG_RULE_SECONDS)
                )
        for key in [key for key, future in self._reading.items() if future.done()]:
            self._unread.pop(key, None)
            self._slow.discard(key)
            if request := self._reading.pop(key).result():
                requests[key] = request
            elif key in bodies:
                self._read_slowly(key, parse, bodies[key])
        for key in [key for key, request in requests.items() if request.asks_logs]:
            self._wait_for(key, self._callers.submit(self._forward, requests.pop(key)))
        return requests

    def submit(self, requests: Mapping[str, Request]) -> dict[str, Response]:
        """Return the responses to the cheapest requests, and hold the others."""
        groups = _pack(requests)
        is_cheap = groups and all(r.seconds <= _CHEAP_SECONDS for r in groups[0].values())
        responses = Job(groups.pop(0)).finish() if is_cheap else {}
        for group in groups:
            if self._is_overloaded():
                error = Overloaded("too many costly requests are waiting; retry later")
                responses |= {key: refuse(request, error) for key, request in group.items()}
            else:
                self._held |= {key: request.seconds for key, request in group.items()}
                due = time.monotonic() + _PATIENCE * sum(self._held[key] for key in group)
                self._jobs.put((due, next(self._order), Job(group)))
        return responses

    def collect(self, waiting: Collection[str]) -> dict[str, Response]:
        """Return the held requests that are done. If the batch has no others, wait a little."""
        responses: dict[str, Response] = {}
        is_all_held = bool(waiting) and all(k in self._held or k in self._reading for k in waiting)
        while True:
            has_read = any(future.done() for future in self._reading.values())
            should_wait = is_all_held and not responses and not has_read
            try:
                result = self._results.get(should_wait, _WAIT_SECONDS)
            except queue.Empty:
                # While another worker is idle, new requests go to that one.
                if should_wait and self._presence.is_another_idle():
                    continue
                return responses
            if isinstance(result, BaseException):
                raise result
            responses |= result
            self._held = {key: cost for key, cost in self._held.items() if key not in result}

    def _read_slowly(self, key: str, parse: Callable[[Body], Request], body: Body) -> None:
        """A request whose rule is slow starts again, behind only those like it."""
        if len(self._slow) < _MAX_SLOW:
            self._slow.add(key)
            self._wait_for(key, self._slow_reader.submit(parse, body))
        else:
            error = Overloaded("too many requests for slow rules are waiting; retry later")
            self._wait_for(key, self._callers.submit(Request([]).refused, error))

    def _wait_for(self, key: str, reading: Future[Request | None] | Future[Request]) -> None:
        self._reading[key] = reading
        reading.add_done_callback(lambda _: self._results.put({}))

    def _is_overloaded(self) -> bool:
        return len(self._held) >= _MAX_HELD and sum(self._held.values()) > _MAX_BACKLOG_SECONDS

    def _progress_hook(self, job: Job) -> AbstractContextManager[object]:
        """On a busy core, a costly job in torch can outlast the watchdog's limit unstuck."""
        if job.is_compiled:
            return nullcontext()
        return after_each_layer(self._presence.note_progress)

    def _work(self) -> NoReturn:
        while True:
            due, order, job = self._jobs.get()
            try:
                with self._progress_hook(job), self._presence.working():
                    responses = job.advance()
                if responses is None:
                    self._jobs.put((due, order, job))
                else:
                    self._results.put(responses)
            except BaseException as error:  # Only the main thread can end the worker.
                self._results.put(error)


def _unless_slow(parse: Callable[[Body], Request], body: Body, seconds: float) -> Request | None:
    try:
        with impatient(seconds):
            return parse(body)
    except Impatient:
        return None


def _pack(requests: Mapping[str, Request]) -> list[dict[str, Request]]:
    """Group cheap requests into jobs of bounded cost, cheapest first. A costly one goes alone."""
    groups: list[dict[str, Request]] = []
    room = 0.0
    for key, request in sorted(requests.items(), key=lambda pair: pair[1].seconds):
        if request.seconds > min(room, _CHEAP_SECONDS) or not groups:
            groups.append({})
            room = _BATCH_SECONDS
        groups[-1][key] = request
        room -= request.seconds
    return groups
