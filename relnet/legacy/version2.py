"""Where version 2 of the tokeniser's rules differs from today's. Only its archives need this."""

import re
from collections.abc import Iterator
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
