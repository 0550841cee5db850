"""A prompt's length in tokens, without the model's own tokeniser."""

import re

Messages = list[dict[str, str]]

_PER_MESSAGE = 4
# Many models take each digit and most marks alone, so a log has twice the tokens of as much prose.
_SMALL_PIECE = re.compile(r"[A-Z]?[a-z]{1,5}|[A-Z]{1,2}|[^ ]| (?=[ \d])")
# Tokenisers cut text at least here before they merge its bytes.
_LARGE_PIECE = re.compile(r"\d{1,3}|[^\w\s]?(?:[A-Za-z_]+|[^\W\d]{1,6})|[^\w\s]+")


def count_tokens(text: str) -> int:
    """It errs on the high side."""
    return _SMALL_PIECE.subn("", text)[1]


def estimate_tokens(messages: Messages) -> int:
    return sum(count_tokens(one["content"]) + _PER_MESSAGE for one in messages)


def fewest_tokens(messages: Messages) -> int:
    return sum(_LARGE_PIECE.subn("", one["content"])[1] for one in messages)


def shortened(text: str, tokens: int) -> str:
    for count, piece in enumerate(_SMALL_PIECE.finditer(text)):
        if count >= tokens:
            return f"{text[: piece.start()]}\N{HORIZONTAL ELLIPSIS}"
    return text
