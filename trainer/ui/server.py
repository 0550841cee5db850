"""Serving the page and its JSON routes, to whoever has its token and to no other site."""

import functools
import os
import re
import secrets
import socket
import threading
from collections.abc import Awaitable, Callable
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any, get_type_hints

import msgspec
import uvicorn
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.middleware import Middleware
from starlette.middleware.base import BaseHTTPMiddleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from relnet.errors import InputError, RelnetError
from trainer.ui.log.explorer import Explorer
from trainer.ui.workbench import Workbench

LOOPBACK = "127.0.0.1"
MAX_BODY_MIB = 32
_ROUTES = (
    "models",
    "example",
    "upload",
    "ask",
    "story",
    "read",
    "choices",
    "review",
    "to_label",
    "save",
    "rules",
)
_LOG_ROUTES = ("about", "entries", "value", "answer", "write", "save", "saved")
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src data:; base-uri 'none'; "
    "form-action 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}

Handler = Callable[[Request], Awaitable[Response]]


def choose_token() -> str:
    """A fixed one comes from a variable, since other users can see a command's flags."""
    token = os.environ.get("RELNET_UI_TOKEN") or secrets.token_urlsafe(24)
    if not re.fullmatch(r"[\w-]{16,}", token, re.ASCII):
        raise InputError("RELNET_UI_TOKEN needs 16 or more characters, of A-Z, a-z, 0-9, - and _")
    return token


def make_app(workbench: Workbench, explorer: Explorer | None, token: str) -> Starlette:
    lock = threading.Lock()
    handlers = {name: _handler(getattr(workbench, name), lock) for name in _ROUTES}
    for name in _LOG_ROUTES if explorer else ():
        handlers[f"log/{name}"] = _handler(getattr(explorer, name), nullcontext())
    routes = [Route(f"/api/{name}", one, methods=["POST"]) for name, one in handlers.items()]
    page = Mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True))
    # A site can make its own name lead to loopback, but its requests then carry that name.
    hosts = Middleware(TrustedHostMiddleware, allowed_hosts=[LOOPBACK, "localhost"])
    guard = Middleware(BaseHTTPMiddleware, dispatch=functools.partial(_guard, token))
    return Starlette(routes=[*routes, page], middleware=[hosts, guard])


def listen(port: int) -> socket.socket:
    try:
        return socket.create_server((LOOPBACK, port))
    except OSError as error:
        cause = str(error.strerror).partition(" (")[0]
        raise RelnetError(f"cannot listen on port {port}: {cause}; choose another --port") from None


def run(app: Starlette, listener: socket.socket) -> None:
    config = uvicorn.Config(app, log_level="warning", proxy_headers=False, lifespan="off")
    uvicorn.Server(config).run([listener])


async def _guard(token: str, request: Request, call_next: Handler) -> Response:
    """Only a POST reaches data. It must come from this page, and have the token.

    The token is in a header, because a browser would send a cookie to every port of this machine.
    """
    if request.method == "POST":
        if request.headers.get("origin") != f"http://{request.headers['host']}":
            return _error(403, "only the page itself may call this")
        given = request.headers.get("authorization", "")
        if not secrets.compare_digest(given.encode(), f"Bearer {token}".encode()):
            return _error(401, "Open the whole address that relnet ui printed, with its token.")
    response = await call_next(request)
    response.headers.update(_HEADERS)
    return response


def _handler(method: Callable[[Any], Any], lock: AbstractContextManager[Any]) -> Handler:
    kind, _ = get_type_hints(method).values()

    def answer(body: bytes) -> Response:
        try:
            asked = body if kind is bytes else msgspec.json.decode(body, type=kind)
            with lock:
                return Response(msgspec.json.encode(method(asked)), media_type="application/json")
        except (msgspec.DecodeError, UnicodeError, InputError) as error:
            return _error(400, str(error))
        except (RelnetError, OSError) as error:
            return _error(503, str(error))

    async def handle(request: Request) -> Response:
        body = bytearray()
        async for part in request.stream():
            body += part
            if len(body) > MAX_BODY_MIB * 2**20:
                return _error(413, f"the story is over {MAX_BODY_MIB} MiB; use `relnet predict`")
        return await run_in_threadpool(answer, bytes(body))

    return handle


def _error(status: int, message: str) -> Response:
    return JSONResponse({"message": message}, status)
