"""Putting a request's questions about histories to the processes that hold those."""

import json
import time
from pathlib import Path

from relnet.answering.prediction import Reply
from relnet.errors import quote
from serving.calls import call
from serving.errors import HistoryNotReady, RequestError, as_request_error
from serving.limits import check_cost, check_reply_size
from serving.worker.request import HistoryQuestion, Request


def with_history_answers(keeper: Path, request: Request) -> Request:
    """Return the request with each of those questions replaced by its reply or error."""
    addresses: dict[tuple[str, str], str | RequestError] = {}  # So one version answers them all.
    started, size, count = time.monotonic(), 0, len(request.questions)
    try:
        for entry in request.entries:
            for at, question in enumerate(entry.asked):
                if not isinstance(question, HistoryQuestion):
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
    request.asks_histories = False
    return request


def _ask(
    keeper: Path, question: HistoryQuestion, addresses: dict[tuple[str, str], str | RequestError]
) -> Reply:
    task, name, text, options = question
    try:
        if (address := addresses.get((task, name))) is None:
            try:
                address = addresses[task, name] = call(keeper, task=task, name=name)
            except RequestError as error:
                address = addresses[task, name] = as_request_error(error)
        if isinstance(address, RequestError):
            raise as_request_error(address)
        reply: Reply = call(
            address,
            question=text,
            top_k=options.top_k or 1,
            explain=bool(options.explain),
            min_score=options.min_score,
        )
    except OSError:
        raise HistoryNotReady(f"the history {quote(name)} did not answer; retry") from None
    return {**reply, "task": task}
