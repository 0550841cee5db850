"""The values in an entry's first line: those of its fields, and words that its pattern lacks."""

import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from relnet.logs.fields import Path, flattened
from relnet.logs.templates import MARKS, SHOWN_MASK
from relnet.rules.sql.macros import UNIT

IP = r"\d+\.\d+\.\d+\.\d+"

_LONGEST = 2_000  # Characters that are looked at.
_INNER = rf"[^\s{re.escape(MARKS)}]"
_GROUPED = r"\d{1,3}(?:,\d{3})+(?:\.\d+)?"
_TOKEN = re.compile(
    "|".join(
        [
            rf"{IP}(?![\w-]|\.\w)",
            r"(?:[\da-fA-F]*:){2,}[\da-fA-F]+(?![\w.])",  # A time, or an IPv6 or MAC address.
            rf"(?:\w+:/)?/(?!{IP})[^\s\"'()\[\]<>,;|]*",  # A path or a URL.
            # Such as 1,250.50 or 5.2 KB, but not among cells that commas separate.
            rf"(?<!,)-?[$#]?{_GROUPED}(?: ?{UNIT})?(?![\w-]|[.,]\w)",
            rf"-?\d+(?:\.\d+)? {UNIT}(?![\w=-]|\.\w)",
            rf"(?:-(?=\d))?[$#]?\w(?:{_INNER}*[\w%])?",
        ]
    )
)
_QUOTED = re.compile(r'"([^"]*)"')
_KEY_END = re.compile(r'=|"\s*:')
_AFTER_KEY = r'(?:"\s*:\s*|=)(?:"((?:[^"\\]|\\.)*)"|([^\s,;)\]}]+))'


class Token(NamedTuple):
    start: int
    end: int
    is_value: bool
    path: Path = ()  # If it is a field's value.


class Line(NamedTuple):
    text: str
    pattern: str
    tokens: list[Token]  # From left to right. The entry's time is not among them.

    @property
    def values(self) -> list[Token]:
        return [one for one in self.tokens if one.is_value]


def first_line(text: str, stamp: str | None, pattern: str, fields: Any) -> Line:
    line = text[:_LONGEST].partition("\n")[0]
    words = _TOKEN.findall(pattern.replace(SHOWN_MASK, " "))
    rest = line.replace(stamp, " " * len(stamp), 1) if stamp else line
    found = _of_fields(line, fields, words)
    of_fields = [x for x in found if rest[x.start : x.end] == line[x.start : x.end]]  # No time.
    for start, end, *_ in of_fields:
        rest = rest[:start] + " " * (end - start) + rest[end:]
    return Line(line, pattern, sorted([*of_fields, *_with_quotes(rest, _tokens(rest, words))]))


def _of_fields(line: str, fields: Any, words: Sequence[str]) -> Iterator[Token]:
    """The message is left out, so that the values within it can be found."""
    done = 0
    for path, value in flattened(fields) if isinstance(fields, dict) else ():
        keyed = re.compile(rf"(?<![\w.]){re.escape(path[-1])}{_AFTER_KEY}")
        cell = re.compile(rf"(?<![\w.])({re.escape(value[:_LONGEST])})(?![\w.])")
        if value and (found := keyed.search(line, done) or cell.search(line, done)):
            start, done = found.span(found.lastindex or 0)
            is_message = " " in value and words and all(word in value for word in words)
            if not is_message:
                yield Token(start, done, True, path)


def _tokens(line: str, words: Sequence[str]) -> list[Token]:
    """The pattern's words are matched from the end, since the header's length is unknown."""
    found = list(_TOKEN.finditer(line))
    texts, fixed, end = [one[0] for one in found], set[int](), len(found)
    for word in reversed(words):
        if word in texts[:end]:
            fixed.add(end := end - 1 - texts[:end][::-1].index(word))
    return [
        Token(*one.span(), at not in fixed and not _KEY_END.match(line, one.end()))
        for at, one in enumerate(found)
    ]


def _with_quotes(line: str, tokens: list[Token]) -> list[Token]:
    """What is in quotes is one value, unless the pattern has some of its words."""
    for quoted in _QUOTED.finditer(line):
        start, end = quoted.span(1)
        inside = [one for one in tokens if start <= one.start < end]
        if inside and all(one.is_value for one in inside):
            tokens = [one for one in tokens if one not in inside] + [Token(start, end, True)]
    return tokens
