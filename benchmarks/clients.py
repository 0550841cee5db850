"""Clients that ask without pause, never retry, and keep a note of every reply."""

import http.client
import itertools
import json
import random
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from typing import Any, NamedTuple

from serving.config import LOOPBACK
from serving.supervisor.network import PREDICTION_PATH

_JSON = {"Content-Type": "application/json"}
_FORM = {"Content-Type": "application/x-www-form-urlencoded"}


class Exchange(NamedTuple):
    sent: float  # By `time.monotonic`.
    answered: float
    question: int | None  # Its place among the bodies, or None for a bad request.
    status: int  # 0 if the connection failed.
    version: str | None
    answer: str | None
    score: float | None


def bad_requests(good: Mapping[str, Any]) -> list[tuple[bytes, dict[str, str]]]:
    changes: list[dict[str, Any]] = [
        {"question": float("nan")},
        {"context": 7},
        {"context": "Ada \ud800 left."},
        {"context": "a " * 5_000},
        {"task": "no-such-task"},
    ]
    bodies = [
        b'{"context": ',
        b"[" * 50_000,
        *(json.dumps({**good, **c}).encode() for c in changes),
    ]
    return [*((body, _JSON) for body in bodies), (json.dumps(good).encode(), _FORM)]


@contextmanager
def asking(
    port: int,
    bodies: Sequence[Mapping[str, Any]],
    clients: int,
    bad_share: float = 0,
    weights: Sequence[float] | None = None,
) -> Iterator[list[Exchange]]:
    """Yield the list that they add to. The block's end waits for their last replies."""
    exchanges: list[Exchange] = []
    stop, bad = threading.Event(), bad_requests(bodies[0])
    good = [(json.dumps(body).encode(), _JSON) for body in bodies]

    def client(number: int) -> None:
        chance, wrong = random.Random(number), itertools.cycle(bad)
        with closing(http.client.HTTPConnection(LOOPBACK, port, timeout=300)) as connection:
            while not stop.is_set():
                (drawn,) = chance.choices(range(len(good)), weights)
                question = None if chance.random() < bad_share else drawn
                body, headers = next(wrong) if question is None else good[question]
                sent = time.monotonic()
                status, reply = _post(connection, body, headers)
                fields = (reply.get("version"), reply.get("answer"), reply.get("score"))
                exchanges.append(Exchange(sent, time.monotonic(), question, status, *fields))

    threads = [threading.Thread(target=client, args=(number,)) for number in range(clients)]
    for thread in threads:
        thread.start()
    try:
        yield exchanges
    finally:
        stop.set()
        for thread in threads:
            thread.join()


def _post(
    connection: http.client.HTTPConnection, body: bytes, headers: dict[str, str]
) -> tuple[int, dict[str, Any]]:
    try:
        connection.request("POST", PREDICTION_PATH, body, headers)
        response = connection.getresponse()
        return response.status, json.loads(response.read())
    except (OSError, ValueError, http.client.HTTPException):
        connection.close()
        time.sleep(0.05)
        return 0, {}
