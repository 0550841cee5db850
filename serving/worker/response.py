"""Putting the outcomes of a request's questions back into the request's own shape."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from relnet.data.examples import RecordId
from serving.errors import RequestError, TooLarge, as_request_error
from serving.limits import MAX_REPLY_BYTES, check_reply_size
from serving.schema import Error
from serving.worker.answering import Outcome
from serving.worker.request import Entry, LogQuestion, Question, Request

Outcomes = Mapping[Question, Outcome]


@dataclass(frozen=True, slots=True)
class Response:
    status: int
    body: bytes
    outcomes: list[tuple[str | None, Outcome]]  # Each reply or error in it, with its task.


def respond(request: Request, outcomes: Outcomes) -> Response:
    pieces, size = [], 0
    try:
        # Piece by piece, since a thousand replies can each quote one very long sentence.
        for piece in _encode_request(request, outcomes):
            check_reply_size(size := size + len(piece))
            pieces.append(piece)
    except TooLarge as error:
        return refuse(request, as_request_error(error))
    held = [(entry.task, one) for entry in request.entries for one in _of_entry(entry, outcomes)]
    is_single = not request.is_array and not request.entries[0].is_list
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


def _of_entry(entry: Entry, outcomes: Outcomes) -> Iterator[Outcome]:
    for asked in entry.asked:
        assert not isinstance(asked, LogQuestion)
        yield outcomes[asked] if isinstance(asked, Question) else asked


def _encode_entry(entry: Entry, outcomes: Outcomes) -> Iterator[str]:
    if not entry.is_list:
        yield _encode_outcome(next(_of_entry(entry, outcomes)), entry.id)
        return
    yield "{" if entry.id is None else f'{{"id": {json.dumps(entry.id)}, '
    yield '"fields": {' if entry.fields else '"answers": ['
    for place, outcome in enumerate(_of_entry(entry, outcomes)):
        name = f"{json.dumps(entry.fields[place])}: " if entry.fields else ""
        yield (", " if place else "") + name + _encode_outcome(outcome)
    yield "}}" if entry.fields else "]}"


def _encode_outcome(outcome: Outcome, record_id: RecordId | None = None) -> str:
    """The result is ASCII, since a lone surrogate in the body would kill the worker."""
    reply = (
        Error(code=outcome.status, type=type(outcome).__name__, message=str(outcome))
        if isinstance(outcome, RequestError)
        else outcome
    )
    return json.dumps(reply if record_id is None else {"id": record_id, **reply})
