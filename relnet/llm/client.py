"""Sending a prompt to an OpenAI-compatible endpoint."""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any
from urllib.parse import parse_qsl, urlsplit

from relnet.errors import InputError
from relnet.llm.config import LlmConfig
from relnet.llm.replies import Reason, Reply, read_completion, reason_for
from relnet.llm.tokens import Messages

if TYPE_CHECKING:
    from anyio.from_thread import BlockingPortal

Keep = Callable[[str], None]  # Is given an answer as soon as it comes.

_KEY, _OPENAI_KEY = "RELNET_LLM_KEY", "OPENAI_API_KEY"
# The library adds others from OPENAI_ variables, which are for OpenAI alone.
_PLAIN_HEADERS = ("host", "accept", "content-type", "content-length", "user-agent")
_MAX_QUOTED = 300  # Characters of an endpoint's complaint.


def is_openai(url: str) -> bool:
    parts = urlsplit(url)
    return parts.scheme == "https" and f".{parts.hostname}".endswith(".api.openai.com")


def key_for(url: str) -> str:
    names = [_KEY, _OPENAI_KEY] if is_openai(url) else [_KEY]
    for name in names:
        if key := os.environ.get(name, "").strip():
            if not (key.isascii() and key.isprintable()):
                raise InputError(f"{name} has a character that no key has")
            return key
    return ""


def request_body(config: LlmConfig, messages: Messages) -> dict[str, Any]:
    return {"model": config.llm_model, "messages": messages, **config.request_options()}


@contextmanager
def connected(config: LlmConfig, concurrency: int = 1) -> Iterator["Client"]:
    """Requests run in an event loop on another thread, so that a signal can cancel them at once."""
    try:
        import openai  # noqa: F401
        from anyio.from_thread import start_blocking_portal
    except ImportError:
        raise InputError("a language model needs openai; run: pip install 'relnet[llm]'") from None
    with start_blocking_portal() as portal:
        client = Client(config, portal, concurrency)
        with portal.wrap_async_context_manager(client.library):
            try:
                yield client
            finally:
                client.cancel()


class Client:
    """`connected` makes one."""

    def __init__(self, config: LlmConfig, portal: "BlockingPortal", concurrency: int) -> None:
        import anyio
        import openai

        assert config.llm_url
        self._config, self._portal, self._key = config, portal, key_for(config.llm_url)
        self._places, self._sent = anyio.Semaphore(concurrency), list[Future[Reply]]()
        url = urlsplit(config.llm_url)
        query = dict(parse_qsl(url.query))
        path = url.path.rstrip("/").removesuffix("/chat/completions")
        headers = {"authorization": f"Bearer {self._key}"} if self._key else {}
        if self._key and "api-version" in query:  # Azure.
            headers["api-key"] = self._key
        self.library = openai.AsyncOpenAI(
            base_url=url._replace(path=path, query="", fragment="").geturl(),
            default_query=query,
            api_key=self._key or "none",  # A local server needs none, but the library does.
            timeout=None,
            max_retries=config.llm_retries,
            http_client=_http_client(config, headers),
        )

    def send(self, messages: Messages, keep: Keep | None = None) -> "Future[Reply]":
        """The reply has a reason if this prompt failed. It raises if every prompt would."""
        self._sent.append(future := self._portal.start_task_soon(self._reply, messages, keep))
        return future

    def cancel(self) -> None:
        for future in reversed(self._sent):  # Or one that waits could take a place that is freed.
            future.cancel()

    async def _reply(self, messages: Messages, keep: Keep | None) -> Reply:
        async with self._places:
            reply = await self._request(messages)
        if keep and not reply.reason:
            keep(reply.text)
        return reply._replace(text=self._safe(reply.text)) if reply.reason else reply

    async def _request(self, messages: Messages) -> Reply:
        import openai

        try:
            body = request_body(self._config, messages)
            given = await self.library.post("/chat/completions", body=body, cast_to=bytes)
        except openai.APIStatusError as error:
            status = error.status_code
            cause = f"the endpoint answered {status}: {error.response.text[:10_000]}"
            if reason := reason_for(status, cause):
                return Reply(cause, reason)
            advice = f"set {_KEY}" if status in (401, 403) else "check --llm-url"
            raise InputError(f"{self._safe(cause)}; {advice}, and check --llm-model") from None
        except openai.APITimeoutError:
            return Reply("the endpoint did not answer within --llm-timeout", Reason.FAILED)
        except openai.APIConnectionError as error:
            return Reply(f"cannot reach --llm-url: {error.__cause__}", Reason.FAILED)
        return read_completion(given, messages)

    def _safe(self, message: str) -> str:
        """A server may quote the key in its error."""
        hidden = message.replace(self._key, "KEY") if self._key else message
        return " ".join(hidden.split())[:_MAX_QUOTED]


def _http_client(config: LlmConfig, headers: dict[str, str]) -> Any:
    import anyio
    import httpx2
    import openai

    class HttpClient(openai.DefaultAsyncHttpxClient):
        async def send(self, request: httpx2.Request, **options: Any) -> httpx2.Response:
            if not is_openai(str(request.url)):
                plain = {k: v for k, v in request.headers.items() if k in _PLAIN_HEADERS}
                request.headers = httpx2.Headers(plain | headers)
            # The library's own timeout is for each read, so a reply that drips never meets it.
            with anyio.move_on_after(config.llm_timeout):
                return await super().send(request, **options)
            raise httpx2.ReadTimeout("", request=request)

    # A redirect to another host would drop the usual header with the key, but not Azure's.
    return HttpClient(follow_redirects="api-key" not in headers)
