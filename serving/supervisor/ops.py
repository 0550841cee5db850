"""The operations port: /livez, /readyz, /tasks, /metrics and /openapi.json."""

import json
import sys
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any, Protocol

from prometheus_client import CollectorRegistry
from prometheus_client.exposition import choose_encoder
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector

from serving.config import ServeConfig
from serving.supervisor.openapi import describe


class Status(Protocol):
    def is_ready(self) -> bool: ...

    def is_live(self) -> bool: ...

    def versions(self) -> dict[str, str]:
        """The version that live workers hold, by task."""


@contextmanager
def ops_server(
    address: str,
    config: ServeConfig,
    status: Status,
    metrics: Path,
    collectors: Iterable[Collector],
) -> Iterator[None]:
    """Answer on a thread until the block ends. `metrics` is the folder that workers count in."""
    with _Server((address, config.ops_port), _Routes) as server:
        server.status, server.description = status, describe(config)
        server.registry = CollectorRegistry()
        MultiProcessCollector(server.registry, str(metrics))
        for collector in collectors:
            server.registry.register(collector)
        threading.Thread(target=server.serve_forever, args=(0.1,), daemon=True).start()
        try:
            yield
        finally:
            server.shutdown()


class _Server(ThreadingHTTPServer):
    request_queue_size = 128
    status: Status
    description: object
    registry: CollectorRegistry

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exception(), ConnectionError):  # A scrape that gave up is no fault.
            super().handle_error(request, client_address)


class _Routes(BaseHTTPRequestHandler):
    server: _Server
    timeout = 10

    def do_GET(self) -> None:
        status = self.server.status
        match self.path.partition("?")[0]:
            case "/livez":
                live = status.is_live()
                self._send_json(200 if live else 503, {"live": live})
            case "/readyz":
                ready = status.is_ready()
                self._send_json(200 if ready else 503, {"ready": ready})
            case "/tasks":
                tasks = [{"task": t, "version": v} for t, v in status.versions().items()]
                self._send_json(200, {"tasks": tasks})
            case "/metrics":
                encode, content_type = choose_encoder(self.headers.get("Accept", ""))
                self._send(200, content_type, encode(self.server.registry))
            case "/openapi.json":
                self._send_json(200, self.server.description)
            case _:
                message = "this port has /livez, /readyz, /tasks, /metrics and /openapi.json"
                self._send_json(404, {"code": 404, "type": "UnknownPath", "message": message})

    do_HEAD = do_GET

    def log_message(self, format: str, *args: object) -> None:
        """Probes and scrapes would fill the log."""

    def _send_json(self, code: int, value: object) -> None:
        self._send(code, "application/json", json.dumps(value).encode())

    def _send(self, code: int, content_type: str, body: bytes) -> None:
        self.send_response(code)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)
