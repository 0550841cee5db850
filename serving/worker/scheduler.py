"""Keeping cheap requests from waiting behind costly ones.

With continuous batching, TorchServe sends a request that the handler left unanswered again in the
next batch, together with new ones. So a batch's cheap requests are answered at once, and the rest
are held while a background thread answers them. A large body's cost is not known until it is
parsed, which is costly too, so another thread does that.
"""

import itertools
import queue
import threading
import time
from collections.abc import Callable, Collection, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from typing import NoReturn

from torch.nn.modules.module import register_module_forward_hook

from serving.errors import Overloaded
from serving.worker.answering import Outcome, answer
from serving.worker.presence import Presence
from serving.worker.request import Question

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

Job = dict[str, Question]  # By request id.
Parsed = tuple[dict[str, Question], dict[str, Outcome]]  # The good requests, and the errors.


class Scheduler:
    def __init__(self, presence: Presence) -> None:
        self._presence = presence
        self._held: dict[str, float] = {}  # The estimated seconds of each held request.
        self._jobs: queue.PriorityQueue[tuple[float, int, Job]] = queue.PriorityQueue()
        self._results: queue.SimpleQueue[dict[str, Outcome] | BaseException] = queue.SimpleQueue()
        self._order = itertools.count()
        self._reader = ThreadPoolExecutor(max_workers=1)
        self._reading: dict[str, Future[Parsed]] = {}
        threading.Thread(target=self._work, daemon=True).start()

    def read(self, sizes: Mapping[str, int], parse: Callable[[list[str]], Parsed]) -> Parsed:
        """Parse a batch's smallest new bodies, given their bytes, and start on the others.

        The result also has those that were started earlier and are now done.
        """
        now, refused, room = [], [], _BATCH_BYTES
        for key in sorted(sizes, key=sizes.__getitem__):
            if key in self._held or key in self._reading:
                continue
            room -= sizes[key] if sizes[key] > _SMALL_BYTES else 0
            if room >= 0:
                now.append(key)
            elif sum(sizes.get(one, 0) for one in self._reading) >= _MAX_UNREAD_BYTES:
                refused.append(key)
            else:
                # Not watched for progress: its time is linear, however large a body is allowed.
                self._reading[key] = self._reader.submit(parse, [key])
                self._reading[key].add_done_callback(lambda _: self._results.put({}))
        questions, errors = parse(now)
        errors |= dict.fromkeys(
            refused, Overloaded("too many long stories are waiting; retry later")
        )
        for key in [key for key, future in self._reading.items() if future.done()]:
            question, error = self._reading.pop(key).result()
            questions |= question
            errors |= error
        return questions, errors

    def submit(self, questions: Mapping[str, Question]) -> dict[str, Outcome]:
        """Return the outcomes of the cheapest questions, and hold the others."""
        jobs = _pack(questions)
        is_cheap = jobs and all(q.seconds <= _CHEAP_SECONDS for q in jobs[0].values())
        outcomes = answer(jobs.pop(0)) if is_cheap else {}
        for job in jobs:
            if len(self._held) >= _MAX_HELD and sum(self._held.values()) > _MAX_BACKLOG_SECONDS:
                message = "too many costly requests are waiting; retry later"
                outcomes |= dict.fromkeys(job, Overloaded(message))
            else:
                self._held |= {key: question.seconds for key, question in job.items()}
                due = time.monotonic() + _PATIENCE * sum(self._held[key] for key in job)
                self._jobs.put((due, next(self._order), job))
        return outcomes

    def collect(self, waiting: Collection[str]) -> dict[str, Outcome]:
        """Return the held requests that are done. If the batch has no others, wait a little."""
        outcomes: dict[str, Outcome] = {}
        is_all_held = bool(waiting) and all(k in self._held or k in self._reading for k in waiting)
        while True:
            has_read = any(future.done() for future in self._reading.values())
            should_wait = is_all_held and not outcomes and not has_read
            try:
                result = self._results.get(should_wait, _WAIT_SECONDS)
            except queue.Empty:
                # While another worker is idle, new requests go to that one.
                if should_wait and self._presence.is_another_idle():
                    continue
                return outcomes
            if isinstance(result, BaseException):
                raise result
            outcomes |= result
            self._held = {key: cost for key, cost in self._held.items() if key not in result}

    def _work(self) -> NoReturn:
        while True:
            *_, job = self._jobs.get()
            try:
                # On a busy core a costly job can outlast the watchdog's limit, and not be stuck.
                hook = register_module_forward_hook(lambda *_: self._presence.note_progress())
                with hook, self._presence.working():
                    self._results.put(answer(job))
            except BaseException as error:  # Only the main thread can end the worker.
                self._results.put(error)


def _pack(questions: Mapping[str, Question]) -> list[Job]:
    """Group cheap questions into jobs of bounded cost, cheapest first. A costly one goes alone."""
    jobs: list[Job] = []
    room = 0.0
    for key, question in sorted(questions.items(), key=lambda pair: pair[1].seconds):
        if question.seconds > min(room, _CHEAP_SECONDS) or not jobs:
            jobs.append({})
            room = _BATCH_SECONDS
        jobs[-1][key] = question
        room -= question.seconds
    return jobs
