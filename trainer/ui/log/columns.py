"""From a value that was clicked in one entry, to SQL that reads its like in all the others."""

import re
from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import Literal

from relnet.errors import InputError, quote
from relnet.logs.fields import Path
from relnet.logs.sql import literal
from relnet.logs.templates import SHOWN_MASK
from relnet.rules.questions import Question
from relnet.rules.shapes import escaped
from relnet.rules.sql.macros import UNIT
from relnet.text.values import Kind
from trainer.ui.log.clicks import Column
from trainer.ui.log.values import IP, Line, Token

_WORDS = 3  # Of the pattern, that an expression starts from.
_NEARLY_ALL = 0.95
_ADDRESS = r"(?:[\w-]+(?:\.[\w-]+)+|[\da-f]*:[\da-f]*:[\da-f:.]*)"  # IPv4, a host, or IPv6.
_WITH_UNIT = rf"\d ?{UNIT}$"
_SPACES = re.compile(r"\s+", re.ASCII)


def column_of(line: Line, token: Token, sample: Sequence[str]) -> Column:
    """`sample` has some texts from all over the log."""
    value = line.text[token.start : token.end]
    if token.path:
        return Column(".".join(token.path), f"(fields->>{_key(token.path)})", _numeric(value))
    for name, expression in _expressions(line, token, sample):
        found = re.search(expression, line.text, re.ASCII)
        if found and found.span(1) == token[:2]:
            return Column(name, f"regexp_extract(text, {literal(expression)}, 1)", _numeric(value))
    raise InputError(f"nothing marks the place of {quote(value)}; put it in the find box instead")


def has_unit(column: Column) -> str:
    """Return the condition that an entry's value ends in a unit."""
    return f"regexp_matches({column.sql}, {literal(_WITH_UNIT)})"


def _key(path: Path) -> str:
    if all(re.fullmatch(r"[A-Za-z_]\w*", key, re.ASCII) for key in path):
        return literal("$." * (len(path) > 1) + ".".join(path))
    return literal("".join("/" + key.replace("~", "~0").replace("/", "~1") for key in path))


def _numeric(value: str) -> Literal["", "number", "quantity"]:
    kinds = [one.kind for one in Question(value[:100]).parts]
    if kinds in ([Kind.NUMBER], [Kind.AMOUNT]):
        return "number"
    return "quantity" if kinds in (["size"], ["duration"]) else ""


def _expressions(line: Line, token: Token, sample: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Yield names and regular expressions, the best first. Each has the value as its group."""
    text, at = line.text, line.tokens.index(token)
    group = f"({_like(text, token)})"
    words = [one for one in line.tokens[:at] if not one.is_value]
    following = list(takewhile(lambda one: not one.is_value, line.tokens[at + 1 :]))[:_WORDS]
    name, by_place = _by_place(line, token, group)
    if words and words[-1] != line.tokens[at - 1] and _is_everywhere(by_place, text, sample):
        yield name, by_place
    if words:
        last = line.tokens.index(words[-1])
        run = list(takewhile(lambda one: not one.is_value, reversed(line.tokens[: last + 1])))
        first = run[:_WORDS][-1]
        title = text[first.start : words[-1].end] + f" {at - last}" * (at - last > 1)
        # If these words also stand earlier in the line, more of those before them are needed.
        for start in [one.start for one in reversed(words) if one.start <= first.start]:
            # The mark in front keeps "to" from matching "into", at half the cost of \b.
            edge = start > 0 and not text[start - 1].isalnum()
            yield title, _between(line, start - edge, token.start) + group
    elif following and line.pattern.startswith(SHOWN_MASK):
        title = f"before {text[following[0].start : following[-1].end]}"
        yield title, group + _between(line, token.end, following[-1].end)
    yield name, by_place


def _by_place(line: Line, token: Token, group: str) -> tuple[str, str]:
    """Count the columns in front of it, which spaces separate."""
    indent = len(line.text) - len(line.text.lstrip(" \t"))
    spaces = list(_SPACES.finditer(line.text, indent, token.start))
    start = spaces[-1].end() if spaces else indent
    earlier = sum(start <= one.start < token.start for one in line.values)
    name = f"column {len(spaces) + 1}" + f".{earlier + 1}" * (earlier > 0)
    skipped = r"\s*" * (indent > 0) + rf"(?:\S+\s+){{{len(spaces)}}}" * bool(spaces)
    return name, f"^{skipped}{_between(line, start, token.start)}{group}"


def _is_everywhere(expression: str, text: str, sample: Sequence[str]) -> bool:
    """Say whether nearly all entries have a number or a path there, as this one has."""

    def start_of(own: str) -> str:
        found = re.search(expression, own, re.ASCII)
        return re.sub(r"\d", "0", found[1][:1]) if found else ""

    alike = sum(start_of(one) == start_of(text) for one in sample)
    return start_of(text) in ("0", "/") and alike >= _NEARLY_ALL * len(sample)


def _between(line: Line, start: int, end: int) -> str:
    """Return an expression for this stretch of the line, in which its values may be others."""

    def spelt(text: str) -> str:
        spaced = _SPACES.sub(lambda run: " " if run[0] == " " else r"\s+", escaped(text))
        return re.sub(r"\d+", r"\\d+", spaced)  # Digits that are in no value belong to a time.

    pieces = list[str]()
    for one in line.values:
        if start <= one.start < end:
            pieces += spelt(line.text[start : one.start]), _like(line.text, one, is_skipped=True)
            start = one.end
    return "".join(pieces) + spelt(line.text[start:end])


def _like(text: str, token: Token, *, is_skipped: bool = False) -> str:
    """Return an expression for values that end as this one does."""
    value, after = text[token.start : token.end], text[token.end : token.end + 1].strip()
    if re.fullmatch(IP, value, re.ASCII):
        return _ADDRESS
    if after == '"' and text.endswith('"', 0, token.start):
        return '[^"]*'
    if not (numeric := _numeric(value)) and _SPACES.search(value):
        return ".*?"
    stops = dict.fromkeys(after if is_skipped else f",;{after}")
    outside = "".join(escaped(one) for one in stops if one not in value and one != ".")
    inner = rf"[^\s{outside}]" if outside else r"\S"
    if numeric and "," in outside and not _is_between_commas(text, token):
        inner = rf"(?:{inner}|,\d)"  # Other entries may have thousands.
    unit = rf"(?: {UNIT}\b)?" * (numeric == "quantity")
    if after == "." or (after and after in value):  # The value may have that mark, but not last.
        return rf"{inner}*[^\s{escaped(after)}]{unit}"
    return f"{inner}+{unit}"


def _is_between_commas(text: str, token: Token) -> bool:
    return text.endswith(",", 0, token.start) or bool(re.match(r",\S", text[token.end :]))
