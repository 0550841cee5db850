"""Putting a request's questions about histories to the processes that hold those.

Those about a window of its own story are answered here too, since they need a table of its entries.
"""

import json
import threading
import time
from pathlib import Path

from relnet.answering.prediction import Reply
from relnet.errors import InputError, quote
from serving.calls import call
from serving.errors import HistoryNotReady, RequestError, as_request_error
from serving.limits import check_cost, check_reply_size
from serving.worker.request import LogQuestion, Request

_READING = threading.Lock()  # One table at a time, or many requests would fill the memory.


def with_log_answers(keeper: Path | None, request: Request) -> Request:
    """Return the request with each of those questions replaced by its reply or error."""
    addresses: dict[tuple[str, str], str | RequestError] = {}  # So one version answers them all.
    started, size, count = time.monotonic(), 0, len(request.questions)
    try:
        for entry in request.entries:
            for at, question in enumerate(entry.asked):
                if not isinstance(question, LogQuestion):
                    continue
                check_cost(request.seconds + time.monotonic() - started, count := count + 1)
                try:
                    entry.asked[at] = reply = _ask(keeper, question, addresses)
                except RequestError as error:
                    entry.asked[at] = as_request_error(error)
                else:
                    check_reply_size(size := size + len(json.dumps(reply)))
    except RequestError as error:
        return request.refused(as_request_error(error))
    request.asks_logs = False
    return request


def _ask(
    keeper: Path | None, question: LogQuestion, addresses: dict[tuple[str, str], str | RequestError]
) -> Reply:
    task, log, text, given = question
    options = {
        "top_k": given.top_k or 1,
        "explain": bool(given.explain),
        "min_score": given.min_score,
    }
    if not isinstance(log, str):
        try:
            with _READING:
                return {**log()(text, **options).reply(), "task": task}
        except InputError as error:
            raise as_request_error(error) from None
    assert keeper
    window = {"since": given.since, "until": given.until}
    try:
        if (address := addresses.get((task, log))) is None:
            try:
                address = addresses[task, log] = call(keeper, task=task, name=log, **window)
            except RequestError as error:
                address = addresses[task, log] = as_request_error(error)
        if isinstance(address, RequestError):
            raise as_request_error(address)
        reply: Reply = call(address, question=text, **options, **window)
    except OSError:
        raise HistoryNotReady(f"the history {quote(log)} did not answer; retry") from None
    return {**reply, "task": task}
