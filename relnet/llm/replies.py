"""Reading a chat completion, in the forms that endpoints give it."""

import re
from enum import StrEnum
from typing import Annotated, Any, NamedTuple

import msgspec

from relnet.llm.tokens import Messages, estimate_tokens, fewest_tokens

_TOO_LONG = re.compile(
    r"(?i)context.(?:length|size|window)|too long|maximum .*length|token.* exceed|exceed.* context"
)
_OF_ACCOUNT = re.compile(r"(?i)quota|credit|billing|budget|rate.limit")
# A chat template may have put the opening tag in the prompt.
_THINKING = re.compile(r"(?si)\s*(?:<think(?:ing)?>|(?![\s{`])).*?</think(?:ing)?>|\s*<think.*")
_SMALLEST_CONTEXT = 512
_USUAL_CONTEXTS = [2**n for n in range(11, 18)]


class Reason(StrEnum):
    """Why a question has no answer from the model."""

    NOT_IN_STORY = "not_in_story"
    NOT_IN_CHOICES = "not_in_choices"
    MALFORMED = "malformed"
    TOO_LONG = "too_long"
    REFUSED = "refused"
    FAILED = "failed"


class Reply(NamedTuple):
    text: str
    reason: Reason | None = None  # Why the endpoint gave no answer. The text then says more.
    tokens: int = 0  # That this run paid for.


class _Message(msgspec.Struct):
    content: str | list[str | dict[str, Any]] | None = None
    refusal: str | None = None


class _Choice(msgspec.Struct):
    message: _Message | None = None
    finish_reason: str | None = None


class _Usage(msgspec.Struct):
    prompt_tokens: int | None = None
    total_tokens: int | None = None


class _Completion(msgspec.Struct):
    choices: Annotated[list[_Choice], msgspec.Meta(min_length=1)]
    usage: _Usage | None = None


def read_completion(body: bytes, prompt: Messages) -> Reply:
    try:
        completion = msgspec.json.decode(body, type=_Completion, strict=False)
    except (ValueError, RecursionError):
        shown = body[:10_000].decode(errors="replace")
        return Reply(f"the endpoint's reply is not a chat completion: {shown}", Reason.FAILED)
    choice, usage = completion.choices[0], completion.usage or _Usage()
    message, ending = choice.message or _Message(), (choice.finish_reason or "").lower()
    text, tokens = _text_of(message), usage.total_tokens or 0
    if (read := usage.prompt_tokens) and _was_cut(prompt, read):
        return Reply(f"the endpoint read only {read:,} tokens of it", Reason.TOO_LONG, tokens)
    if message.refusal or ending.startswith("content_filter"):
        why = message.refusal or "the endpoint's content filter stopped it"
        return Reply(f"the model refused: {why}", Reason.REFUSED, tokens)
    if ending == "length" or not text:
        fault = "was cut off" if ending == "length" else "is empty"
        return Reply(f"the reply {fault}: {text}".removesuffix(": "), Reason.MALFORMED, tokens)
    return Reply(text, None, tokens)


def reason_for(status: int, message: str) -> Reason | None:
    """Return None if no other prompt would fare better. llama.cpp has given 500 for a long one."""
    is_long = _TOO_LONG.search(message) and not _OF_ACCOUNT.search(message)
    if status == 413 or (status in (400, 422, 500) and is_long):
        return Reason.TOO_LONG
    if status in (400, 422):
        return Reason.REFUSED
    return Reason.FAILED if status in (408, 409, 429) or status >= 500 else None


def _text_of(message: _Message) -> str:
    """Leave out what the model thought, be that a part of its own or between tags."""
    parts = message.content if isinstance(message.content, list) else [message.content or ""]
    said = (x if isinstance(x, str) else x.get("type") == "text" and x.get("text") for x in parts)
    text = "".join(one for one in said if isinstance(one, str))
    return text[thought.end() if (thought := _THINKING.match(text)) else 0 :].strip()


def _was_cut(prompt: Messages, read: int) -> bool:
    """Ollama cuts a prompt to its context in silence, and only its count of tokens shows that."""
    if read < len(prompt[-1]["content"].split()) or _SMALLEST_CONTEXT <= read < fewest_tokens(
        prompt
    ):
        return True
    return any(abs(read - size) <= 2 for size in _USUAL_CONTEXTS) and read < estimate_tokens(prompt)
