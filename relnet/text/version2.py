"""Where version 2 of the tokeniser's rules differs from today's. Only its archives need this."""

import re
from collections.abc import Iterator
from decimal import Decimal
from itertools import pairwise

import regex

from relnet.text import sentences, words
from relnet.text.characters import Spans, ignoring_invisible

_LINE = regex.compile(r"[^\r\n\u2029]+")
_BLANK_LINE = regex.compile(r"\n[^\S\n]*\n|\r[^\S\r\n]*\r|\u2029")
_ENTRY_MARK = regex.compile(
    r"\s*+(?:[\[<{*\-\u2022]|\d+[\-:/.)]|[^\s:]{1,30}(?: [^\s:]{1,30})?:\s)"
)
_TOKEN = words.token_pattern()
# Where a sentence is only of such words, the same tokens are found several times as fast.
_PLAIN, _PLAIN_WORD = re.compile(r"[A-Za-z ,]*+[.?!]?"), re.compile(r"[A-Za-z]+")
_DIGITS = regex.compile(r"\d+")
_DECIMALS = regex.compile(r"[.,\u066b](\d+)\D*$")


@ignoring_invisible
def sentence_spans(text: str) -> Spans:
    splitter = sentences.Splitter(text, units_run_on=False)
    return [span for block in _blocks(text) for span in splitter.spans(*block)]


@ignoring_invisible
def word_spans(sentence: str) -> Spans:
    pattern = _PLAIN_WORD if _PLAIN.fullmatch(sentence) else _TOKEN
    return [found.span() for found in pattern.finditer(sentence)]


def _blocks(text: str) -> Iterator[tuple[int, int]]:
    """Yield each paragraph of wrapped prose, and each line of anything else."""
    if text.isprintable():  # It has no line end.
        yield 0, len(text)
        return
    breaks = [0, *(found.end() for found in _BLANK_LINE.finditer(text)), len(text)]
    for start, end in pairwise(breaks):
        found = list(_LINE.finditer(text, start, end))
        lines = [line[0].strip() for line in found if line[0].strip()]
        is_marked = 2 * sum(bool(_ENTRY_MARK.match(line)) for line in lines) > len(lines)
        if len(lines) > 1 and not is_marked and sentences.looks_wrapped(lines):
            yield start, end
        else:
            yield from (line.span() for line in found)


def number(word: str) -> Decimal:
    """The last mark is a decimal one, unless it looks like the only kind of thousands mark."""
    groups, decimals = _DIGITS.findall(word), _DECIMALS.search(word)
    places = len(decimals[1]) if decimals else 0
    has_other_mark = len(set(regex.findall(r"(?<=\d)\D(?=\d)", word))) > 1
    can_be_thousands = len(groups) > 1 and len(groups[0]) < 4 and int(groups[0]) > 0
    if places == 3 and can_be_thousands and not has_other_mark:
        places = 0
    return Decimal(int("".join(groups))).scaleb(-places) * (-1 if "-" in word else 1)


def fields(word: str, *, is_date: bool, day_first: bool) -> tuple[int, ...]:
    """Return the numbers of a date, a time or a version, the largest unit first."""
    found = _DIGITS.findall(word)
    if is_date and len(found[0]) < 4:
        first, second, year = found
        found = [year, second, first] if day_first else [year, first, second]
    return tuple(map(int, found))
