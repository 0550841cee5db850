"""What `ask` and `label` can be told. It imports no client library, so that `--help` is quick."""

import json
from contextlib import suppress
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

from relnet.errors import InputError, quote
from relnet.options import Options, option


@dataclass(frozen=True, kw_only=True)
class LlmConfig(Options):
    llm_url: str | None = option(None, "An OpenAI-compatible endpoint, such as http://HOST/v1.")
    llm_model: str | None = option(None, "The name of the model there.")
    llm_options: str = option('{"temperature": 0}', "More for each request, as a JSON object.")
    max_prompt_tokens: int = option(8_000, "The most that one request may send.", least=1)
    llm_timeout: float = option(120, "Seconds to wait for each try of a request.", least=0.01)
    llm_retries: int = option(4, "Further tries after a 429, a 5xx or a timeout.", most=20)

    def __post_init__(self) -> None:
        super().__post_init__()
        if isinstance(given := vars(self)["llm_options"], dict):  # As Python may give them.
            object.__setattr__(self, "llm_options", json.dumps(given))
        if self.llm_url is not None and not _is_address(self.llm_url):
            raise InputError("llm_url must be an address such as http://127.0.0.1:8000/v1")
        self.request_options()

    @property
    def has_model(self) -> bool:
        return bool(self.llm_url and self.llm_model)

    def request_options(self) -> dict[str, Any]:
        with suppress(ValueError, TypeError, RecursionError):
            if isinstance(options := json.loads(self.llm_options), dict):
                return options
        raise InputError(f"llm_options must be a JSON object, got {quote(self.llm_options)}")


@dataclass(frozen=True, kw_only=True)
class LabelConfig(LlmConfig):
    classes: str | None = option(None, "Answers that need not be in the story, as in yes,no.")
    examples: int = option(4, "Labelled stories to show in each prompt.", most=100)
    kept_back: int = option(50, "The most labelled stories to test the model on.")
    concurrency: int = option(4, "Requests at a time.", least=1, most=256)
    cache: str = option("relnet-llm-cache", "A folder of replies, so that none is paid for twice.")


def _is_address(url: str) -> bool:
    with suppress(ValueError):
        parts = urlsplit(url)
        is_whole = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        return bool(is_whole) and url.isprintable() and " " not in url
    return False
