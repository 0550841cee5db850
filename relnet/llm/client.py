"""Sending prompts to an OpenAI-compatible endpoint, and keeping each reply on disk."""

import hashlib
import json
import os
import re
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from relnet.errors import InputError, RelnetError
from relnet.files.whole_files import replacing
from relnet.llm.config import KEY_VARIABLES, LabelConfig
from relnet.llm.prompts import Messages, Reason

_TOO_LONG = re.compile(r"context|too long|maximum .*length|token.* exceed", re.IGNORECASE)
_MAX_FAILURES = 3  # In a row, each after all its retries. Then the endpoint is taken to be down.
_MAX_REFUSALS = 50  # Before any answer. Then the fault is in the options, and not in a story.
_RESUME = "run the same command again, which sends only what is missing"


class Reply(NamedTuple):
    text: str
    reason: Reason | None = None  # Why the endpoint gave no answer. The text then says more.
    tokens: int = 0  # That this run paid for.

    @property
    def is_refused(self) -> bool:
        return self.reason in (Reason.REFUSED, Reason.TOO_LONG)


class _Failed(RelnetError):
    """One request failed, in a way that may pass."""


class Cache:
    """A file for each reply. Its name is a hash, so it holds neither the prompt nor the key."""

    def __init__(self, config: LabelConfig) -> None:
        self._folder = Path(config.cache)
        self._asked = [config.llm_url, config.llm_model, config.request_options()]

    def path(self, messages: Messages) -> Path:
        digest = hashlib.sha256(json.dumps([*self._asked, messages], sort_keys=True).encode())
        return self._folder / digest.hexdigest()[:2] / f"{digest.hexdigest()}.json"

    def get(self, messages: Messages) -> Reply | None:
        try:
            text, reason = json.loads(self.path(messages).read_bytes())
            return Reply(text, reason and Reason(reason))
        except (FileNotFoundError, ValueError, TypeError):
            return None

    def put(self, messages: Messages, reply: Reply) -> None:
        (path := self.path(messages)).parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as file:
            file.write(json.dumps(reply[:2]).encode())


class Client:
    def __init__(self, config: LabelConfig) -> None:
        try:
            import openai
        except ImportError:
            raise InputError("label needs openai; run: pip install 'relnet[llm]'") from None
        assert config.llm_url
        self._config, self._cache = config, Cache(config)
        self._key = next(
            filter(None, (os.environ.get(one, "").strip() for one in KEY_VARIABLES)), ""
        )
        self._client = openai.OpenAI(
            base_url=config.llm_url,
            api_key=self._key or "none",  # A local server needs none, but the library does.
            timeout=config.llm_timeout,
            max_retries=config.llm_retries,
        )

    def replies(self, prompts: Sequence[Messages]) -> Iterator[Reply]:
        """Yield them in order. If any request failed, raise that once the others are cached."""
        Path(self._config.cache).mkdir(parents=True, exist_ok=True)  # Before anything is paid for.
        pool, failures, in_a_row = ThreadPoolExecutor(self._config.concurrency), [], 0
        refusals, has_answered = 0, False
        try:
            for future in [pool.submit(self._reply, messages) for messages in prompts]:
                try:
                    reply = future.result()
                except _Failed as error:
                    failures.append(error)
                    if (in_a_row := in_a_row + 1) == _MAX_FAILURES:
                        break
                    continue
                in_a_row, has_answered = 0, has_answered or not reply.is_refused
                refusals += reply.is_refused
                if not has_answered and refusals == min(_MAX_REFUSALS, len(prompts)):
                    raise InputError(f"{reply.text}; check --llm-model and --llm-options")
                yield reply
        finally:
            pool.shutdown(cancel_futures=True)  # Requests under way end, and are cached.
            self._client.close()
        if failures:
            raise RelnetError(f"{failures[0]}; {_RESUME}")

    def _reply(self, messages: Messages) -> Reply:
        import openai

        if cached := self._cache.get(messages):
            return cached
        try:
            reply = self._ask(messages)
        except openai.APIStatusError as error:
            status = error.status_code
            cause = self._safe(f"the endpoint answered {status}: {error.message}")
            if status in (400, 413, 422):
                is_long = status == 413 or _TOO_LONG.search(cause)
                return Reply(cause, Reason.TOO_LONG if is_long else Reason.REFUSED)
            if status in (408, 409, 429) or status >= 500:
                raise _Failed(cause) from None
            advice = f"set {KEY_VARIABLES[0]}" if status in (401, 403) else "check --llm-url"
            raise InputError(f"{cause}; {advice}, and check --llm-model") from None
        except openai.APITimeoutError:
            raise _Failed("the endpoint did not answer within --llm-timeout") from None
        except openai.APIConnectionError as error:
            raise _Failed(self._safe(f"cannot reach --llm-url: {error.__cause__}")) from None
        except (ValueError, AttributeError, LookupError, TypeError):
            raise _Failed("the endpoint's reply is not a chat completion") from None
        self._cache.put(messages, reply)
        return reply

    def _ask(self, messages: Messages) -> Reply:
        given = self._client.chat.completions.create(
            model=self._config.llm_model or "",
            messages=messages,  # type: ignore[arg-type]
            extra_body=self._config.request_options(),
        )
        text, usage = given.choices[0].message.content, given.usage
        read, tokens = (usage.prompt_tokens, usage.total_tokens or 0) if usage else (0, 0)
        # Some servers cut a prompt in silence. A whole one has at least a token for each word.
        if read and read < len(messages[-1]["content"].split()):
            return Reply(f"the endpoint read only {read:,} tokens of it", Reason.TOO_LONG, tokens)
        is_cut = given.choices[0].finish_reason == "length"  # Perhaps while it thought aloud.
        return Reply(
            text if isinstance(text, str) else "", Reason.MALFORMED if is_cut else None, tokens
        )

    def _safe(self, message: str) -> str:
        """A server may quote the key in its error."""
        return " ".join((message.replace(self._key, "KEY") if self._key else message).split())[:300]
