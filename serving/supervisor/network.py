"""Addresses, ports, and HTTP requests to our own server."""

import contextlib
import http.client
import json
import socket
from collections.abc import Mapping
from pathlib import Path

from relnet.errors import InputError, RelnetError, quote
from relnet.registry.mar import MODEL_NAME
from serving.config import LOOPBACK

PREDICTION_PATH = f"/predictions/{MODEL_NAME}"

_LOOPBACK_BROADCAST = "127.255.255.255"


def resolve(host: str) -> str:
    """Return the host's IPv4 address. TorchServe's settings cannot hold an IPv6 one."""
    try:
        if host.strip():  # An empty name would mean every interface.
            return socket.gethostbyname(host)
    except (OSError, UnicodeError):
        pass
    raise InputError(f"--host {quote(host)} has no IPv4 address; use {LOOPBACK} or 0.0.0.0")


def check_free(address: str, port: int, option: str) -> None:
    try:
        socket.create_server((address, port)).close()
    except OSError as error:
        cause = str(error.strerror).partition(" (")[0]
        raise RelnetError(
            f"cannot listen on {address}:{port}: {cause}; choose another {option} or --host"
        ) from None


def free_ports(count: int) -> list[int]:
    with contextlib.ExitStack() as stack:
        sockets = [stack.enter_context(socket.create_server((LOOPBACK, 0))) for _ in range(count)]
        return [held.getsockname()[1] for held in sockets]


def unreachable_address() -> str:
    """Return one on which Linux lets a server listen, and lets no client connect."""
    with contextlib.suppress(OSError), socket.create_server((_LOOPBACK_BROADCAST, 0)):
        return _LOOPBACK_BROADCAST
    return LOOPBACK


def call(
    address: str | Path,
    port: int,
    path: str,
    body: object = None,
    headers: Mapping[str, str] | None = None,
    timeout: float = 10,
) -> tuple[int, bytes]:
    """GET, or POST `body` as JSON. Unlike urllib, this never goes through `http_proxy`.

    An address that is a path is a Unix socket's.
    """
    host = LOOPBACK if isinstance(address, Path) or address == "0.0.0.0" else address
    with contextlib.closing(http.client.HTTPConnection(host, port, timeout=timeout)) as connection:
        if isinstance(address, Path):
            connection.sock = socket.socket(socket.AF_UNIX)
            connection.sock.settimeout(timeout)
            connection.sock.connect(str(address))
        if body is None:
            connection.request("GET", path)
        else:
            all_headers = {"Content-Type": "application/json", **(headers or {})}
            connection.request("POST", path, json.dumps(body), all_headers)
        response = connection.getresponse()
        return response.status, response.read()
