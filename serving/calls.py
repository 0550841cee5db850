"""Calls between the server's processes: a line of JSON each way, over a private Unix socket."""

import contextlib
import json
import logging
import socket
import socketserver
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from serving.errors import BY_NAME, PredictionFailed, RequestError

logger = logging.getLogger(__name__)

_TIMEOUT_SECONDS = 30


def call(address: Path | str, **arguments: object) -> Any:
    """Return the result or raise its `RequestError`. `OSError` means that there was no reply."""
    with socket.socket(socket.AF_UNIX) as connection:
        connection.settimeout(_TIMEOUT_SECONDS)
        connection.connect(str(address))
        connection.sendall(json.dumps(arguments).encode() + b"\n")
        with connection.makefile("rb") as replies:
            line = replies.readline()
    if not line.endswith(b"\n"):
        raise ConnectionResetError
    kind, value = json.loads(line)
    if kind:
        raise BY_NAME[kind](value)
    return value


@contextlib.contextmanager
def taking_calls(address: Path, function: Callable[..., object]) -> Iterator[None]:
    """Run the function for each call, on a thread of its own, until the block ends."""

    class Handler(socketserver.StreamRequestHandler):
        def handle(self) -> None:
            with contextlib.suppress(OSError):  # The caller has died, or has given up.
                if line := self.rfile.readline():
                    self.wfile.write(json.dumps(_outcome(function, line)).encode() + b"\n")

    with _Server(str(address), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.1,), daemon=True).start()
        try:
            yield
        finally:
            server.shutdown()


class _Server(socketserver.ThreadingUnixStreamServer):
    request_queue_size = 1_024
    daemon_threads = True


def _outcome(function: Callable[..., object], line: bytes) -> tuple[str | None, object]:
    try:
        return None, function(**json.loads(line))
    except RequestError as error:
        return type(error).__name__, str(error)
    except Exception:
        logger.exception("a question about a history failed")
        return PredictionFailed.__name__, "the server failed; see its log"
