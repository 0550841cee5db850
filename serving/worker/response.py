"""Putting the outcomes of a request's questions back into the request's own shape."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from relnet.examples import RecordId
from serving.errors import RequestError, TooLarge
from serving.limits import MAX_REPLY_BYTES
from serving.schema import Error
from serving.worker.answering import Outcome
from serving.worker.request import Entry, Question, Request

Outcomes = Mapping[Question, Outcome]


@dataclass(frozen=True, slots=True)
class Response:
    status: int
    body: bytes
    outcomes: list[tuple[str | None, Outcome]]  # Each reply or error in it, with its task.


def respond(request: Request, outcomes: Outcomes) -> Response:
    pieces, size = [], 0
    # Piece by piece, since a thousand replies can each quote one very long sentence.
    for piece in _encode_request(request, outcomes):
        if (size := size + len(piece)) > MAX_REPLY_BYTES:
            limit = f"{MAX_REPLY_BYTES // 2**20} MiB, which is the limit"
            message = f"the reply would be over {limit}; send fewer questions or shorter sentences"
            return refuse(request, TooLarge(message))
        pieces.append(piece)
    held = [
        (entry.task, outcomes[asked] if isinstance(asked, Question) else asked)
        for entry in request.entries
        for asked in (entry.asked if isinstance(entry.asked, list) else [entry.asked])
    ]
    is_single = not request.is_array and not isinstance(request.entries[0].asked, list)
    status = status_of(held[0][1]) if is_single else 200
    return Response(status, "".join(pieces).encode(), held)


def refuse(request: Request, error: RequestError) -> Response:
    """Give the whole request one error."""
    (entry,) = request.refused(error).entries
    if len(body := _encode_outcome(error, entry.id)) > MAX_REPLY_BYTES:
        body = _encode_outcome(error)
    return Response(error.status, body.encode(), [(entry.task, error)])


def status_of(outcome: Outcome) -> int:
    return outcome.status if isinstance(outcome, RequestError) else 200


def _encode_request(request: Request, outcomes: Outcomes) -> Iterator[str]:
    if not request.is_array:
        yield from _encode_entry(request.entries[0], outcomes)
        return
    yield "["
    for place, entry in enumerate(request.entries):
        yield ", " if place else ""
        yield from _encode_entry(entry, outcomes)
    yield "]"


def _encode_entry(entry: Entry, outcomes: Outcomes) -> Iterator[str]:
    def encode(asked: Question | RequestError, record_id: RecordId | None = None) -> str:
        return _encode_outcome(outcomes[asked] if isinstance(asked, Question) else asked, record_id)

    if not isinstance(entry.asked, list):
        yield encode(entry.asked, entry.id)
        return
    yield "{" if entry.id is None else f'{{"id": {json.dumps(entry.id)}, '
    yield '"answers": ['
    for place, asked in enumerate(entry.asked):
        yield (", " if place else "") + encode(asked)
    yield "]}"


def _encode_outcome(outcome: Outcome, record_id: RecordId | None = None) -> str:
    """The result is ASCII, since a lone surrogate in the body would kill the worker."""
    reply = (
        Error(code=outcome.status, type=type(outcome).__name__, message=str(outcome))
        if isinstance(outcome, RequestError)
        else outcome
    )
    return json.dumps(reply if record_id is None else {"id": record_id, **reply})
