"""Finding a text's sentences: in prose, in prose that is wrapped, and in logs of an event a line.

sentencex says which words are abbreviations. It does not do the splitting, because it runs on past
a line end, past "left of B." and between two inch marks, which it takes for a quotation.
"""

import functools
import re
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import pairwise

import regex
import sentencex

from relnet.text.characters import Spans, ignoring_invisible

_LINE = regex.compile(r"[^\r\n\u2029]+")
_BLANK_LINE = regex.compile(r"\n[^\S\n]*\n|\r[^\S\r\n]*\r|\u2029")
_CLOSERS = r"[\p{Pe}\p{Pf}\"']*+"
_STOP = regex.compile(
    "|".join(
        [
            rf"(?<![.!?])[.!?]++{_CLOSERS}(?=\s|$|[\p{{Han}}\p{{Hiragana}}\p{{Katakana}}])",
            rf"(?![.!?]|\uff0e\d)\p{{Sentence_Terminal}}++{_CLOSERS}",
            # "left.Chen came", where the space was forgotten.
            r"[.!?](?<=\s\p{Ll}{2,20}.)(?=\p{Lu}\p{Ll}{1,20}\s)",
            # Thai and Lao end a sentence with a space. A short run is more likely a name.
            r"\s(?<=[\p{Thai}\p{Lao}]{10}\s)(?=[\p{Thai}\p{Lao}]{10})",
        ]
    )
)
_ASCII_MARKS = re.compile(r"[.!?]+")
_ENDS_IN_STOP = regex.compile(rf"(?r)\p{{Sentence_Terminal}}{_CLOSERS}\s*$")
# A bullet, a bracket, a time, a date or a speaker's name, as starts each entry of a log.
_ENTRY_MARK = regex.compile(
    r"\s*+(?:[\[<{*\-\u2022]|\d+[\-:/.)]|[^\s:]{1,30}(?: [^\s:]{1,30})?:\s)"
)
_WORD = regex.compile(r"[\p{L}\p{M}]+")
_LOWER_CASE_WORD = regex.compile(r"(?<!\S)\p{Ll}")
_LAST_WORD = regex.compile(r"(?r)(?<![^\s(\"])(?:\p{L}+\.)*\p{L}+$")
_NEXT_WORD = regex.compile(r"\s+([\p{L}\p{M}]+)(?![\w@\-]|\.\w)")
_SURNAME_AND_STOP = regex.compile(r"\s+\p{Lu}[\p{L}'\u2019\-]*[.,]")
_HAS_WORD = regex.compile(r"[\p{L}\p{N}]")
_CONTEXT = 60  # Characters looked at around a stop. A fixed number keeps the time linear.
_FULL_LINE = 0.6  # Of the longest line's length. In wrapped prose, only the last line is shorter.

OrdinaryWords = Callable[[], Counter[str]]


@ignoring_invisible
def sentence_spans(text: str) -> Spans:
    counts: list[Counter[str]] = []  # Made at most once, and seldom needed.

    def ordinary_words() -> Counter[str]:
        if not counts:
            counts.append(_count_ordinary_words(text))
        return counts[0]

    spans = []
    for start, end in _blocks(text):
        for first, last in _stops(text, start, end):
            if text[first:last] == "." and not _is_plain_end(text, start, first):
                before = text[max(start, first - _CONTEXT) : first].lstrip()
                if _runs_on(before, text[last : min(end, last + _CONTEXT)], ordinary_words):
                    continue
            spans.append((start, last))
            start = last
        spans.append((start, end))
    parts = ((start, end, text[start:end]) for start, end in spans)
    return [
        (end - len(part.lstrip()), start + len(part.rstrip()))
        for start, end, part in parts
        if _HAS_WORD.search(part)
    ]


def _stops(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    """In ASCII a stop starts with one of three marks, and trying only there is far quicker."""
    if not text.isascii():
        yield from (stop.span() for stop in _STOP.finditer(text, start, end))
        return
    for marks in _ASCII_MARKS.finditer(text, start, end):
        first, last = marks.span()
        if first > start and (last == end or text[last] == " "):
            yield first, last
        elif stop := _STOP.match(text, first, end):
            yield stop.span()


def _is_plain_end(text: str, start: int, stop: int) -> bool:
    """Most sentences end in a long word that is no abbreviation, and `_runs_on` need not look."""
    word = text[max(start, stop - _CONTEXT) : stop].rpartition(" ")[2]
    is_long = len(word) > 4 and word.isascii() and word.isalpha()
    return is_long and not _is_abbreviation(word.capitalize())


def _count_ordinary_words(text: str) -> Counter[str]:
    """Count words that start sentences here, or are in lower case. Such a word is no surname."""
    starts = [0, *(found.end() for found in _STOP.finditer(text))]
    firsts = (_WORD.search(text, start, start + _CONTEXT) for start in starts)
    lower = (word.capitalize() for word in _WORD.findall(text) if word.islower())
    return Counter(first[0] for first in firsts if first) + Counter(lower)


def _blocks(text: str) -> Iterator[tuple[int, int]]:
    """Yield each paragraph of wrapped prose, and each line of anything else."""
    if text.isprintable():  # It has no line end.
        yield 0, len(text)
        return
    breaks = [0, *(found.end() for found in _BLANK_LINE.finditer(text)), len(text)]
    for start, end in pairwise(breaks):
        lines = list(_LINE.finditer(text, start, end))
        if len(lines) > 1 and _is_wrapped([line[0].strip() for line in lines if line[0].strip()]):
            yield start, end
        else:
            yield from (line.span() for line in lines)


def _is_wrapped(lines: list[str]) -> bool:
    """Prose ends in a stop, has others within its lines, and breaks them in mid-sentence."""
    if len(lines) < 2 or 2 * sum(bool(_ENTRY_MARK.match(line)) for line in lines) > len(lines):
        return False
    stops = sum(1 for line in lines for one in _STOP.finditer(line) if one.end() < len(line))
    breaks = [later for line, later in pairwise(lines) if not _ENDS_IN_STOP.search(line)]
    goes_on = sum(bool(_LOWER_CASE_WORD.match(line)) for line in breaks)
    starts_in_lower_case = bool(_LOWER_CASE_WORD.match(lines[0]))
    width = max(map(len, lines))
    is_filled = all(len(line) >= _FULL_LINE * width for line in lines[:-1])
    if not _ENDS_IN_STOP.search(lines[-1]):
        return stops >= len(lines) and (is_filled or goes_on == len(breaks))
    if not starts_in_lower_case and 2 * goes_on >= len(breaks) > 0:
        return True
    return is_filled and 2 * stops >= len(breaks)


def _runs_on(before: str, after: str, ordinary_words: OrdinaryWords) -> bool:
    """Say whether the full stop between these two texts belongs to an abbreviation."""
    last, following = _LAST_WORD.search(before), _NEXT_WORD.match(after)
    if last is None or not after.strip():
        return False
    word, next_word, earlier = last[0], following[1] if following else "", before[: last.start()]
    has_case = not ((before + after).islower() or (before + after).isupper())
    has_vowel = not set(word.lower()).isdisjoint("aeiouy")
    is_dotted = "." in word and len(word) <= 2 * word.count(".") + 2
    # Before its first word in lower case, a sentence has had no verb, and so has not ended.
    has_begun = bool(_LOWER_CASE_WORD.search(earlier))
    if next_word.islower() and (is_dotted or (word.istitle() and len(word) <= 4)):
        return True  # "5 p.m. went", "Ltd. last week"
    if is_dotted or len(word) == 1:
        is_initial = (
            word.isupper() and not is_dotted and _is_initial(earlier, after, ordinary_words)
        )
        return has_case and next_word.istitle() and (is_initial or not has_begun)
    previous = "".join(earlier.split()[-1:])
    if previous[-1:].isdigit() and not word.istitle():
        return False  # A unit: "3 ft."
    if not _is_abbreviation(word.capitalize()):
        return False
    if not has_case:  # With no capital to go by, one with a vowel, such as "no", is a word.
        return not has_vowel
    if not word.istitle():
        return next_word.islower()  # "etc. and"
    ends_a_name = has_begun and previous.istitle()  # "sold by Bluefin Inc."
    return not (ends_a_name or (has_vowel and ordinary_words()[next_word] > 1))


def _is_initial(earlier: str, after: str, ordinary_words: OrdinaryWords) -> bool:
    """Tell "to Mary J. Okafor for" from "to Cold Room B. Ada Lee is" and "left of B. The box"."""
    if _SURNAME_AND_STOP.match(after):
        return True
    surname, *rest = after.split()
    capitals_before = [word.istitle() for word in earlier.split()[-2:]]
    is_between_names = capitals_before == [False, True] and not (rest and rest[0].istitle())
    return is_between_names and len(surname) > 1 and ordinary_words()[surname] <= 1


@functools.lru_cache(maxsize=4_096)
def _is_abbreviation(word: str) -> bool:
    return len(list(sentencex.segment("en", f"With {word}. Name here"))) == 1
