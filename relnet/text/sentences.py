"""Finding the sentences of a line, or of a paragraph of wrapped prose.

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

from relnet.text.characters import Spans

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
_MAY_STOP = re.compile(r"[.!?](?:[^\w]|(?<=[a-z]{2}.)[A-Z])")
_BEYOND_LATIN = re.compile(r"[^\0-\u024f\u2010-\u2023\u2026]")
_NUMBER_AND_UNIT, _GOES_ON = regex.compile(r"(?r)\d \p{Ll}{1,3}$"), regex.compile(r" \p{Ll}")
_ENDS_IN_STOP = regex.compile(rf"(?r)\p{{Sentence_Terminal}}{_CLOSERS}\s*$")
_WORD = regex.compile(r"[\p{L}\p{M}]+")
_LOWER_CASE_WORD = regex.compile(r"(?<!\S)\p{Ll}")
_LAST_WORD = regex.compile(r"(?r)(?<![^\s(\"])(?:\p{L}+\.)*\p{L}+$")
_NEXT_WORD = regex.compile(r"\s+([\p{L}\p{M}]+)(?![\w@\-]|\.\w)")
_SURNAME_AND_STOP = regex.compile(r"\s+\p{Lu}[\p{L}'\u2019\-]*[.,]")
_HAS_WORD = regex.compile(r"[\p{L}\p{N}]")
_CONTEXT = 60  # Characters looked at around a stop. A fixed number keeps the time linear.
_BATCH = 1_000  # Sentences.
_FULL_LINE = 0.6  # Of the longest line's length. In wrapped prose, only the last line is shorter.

OrdinaryWords = Callable[[], Counter[str]]


class Splitter:
    """Splits the blocks of one text, which must have no invisible characters."""

    def __init__(self, text: str, *, units_run_on: bool = True) -> None:
        self._text, self._units_run_on = text, units_run_on
        self._ordinary: Counter[str] | None = None

    def spans(self, start: int, end: int) -> Spans:
        block, done, ends = self._text[start:end], 0, []
        starts_with_word = block[:1].isalnum() or (block[:1] == "[" and block[1:2].isalnum())
        if starts_with_word and block.isascii() and not _MAY_STOP.search(bare := block.rstrip()):
            return [(start, start + len(bare))]  # As most lines of a log are.
        for first, last in _stops(block):
            if block[first:last] == "." and not _is_plain_end(block, done, first):
                before = block[max(done, first - _CONTEXT) : first].lstrip()
                after = block[last : last + _CONTEXT]
                if self._units_run_on and _is_unit_within_sentence(before, after):
                    continue
                if _runs_on(before, after, self._ordinary_words):
                    continue
            ends.append(done := last)
        parts = ((a, b, block[a:b]) for a, b in pairwise([0, *ends, len(block)]))
        return [
            (start + last - len(part.lstrip()), start + first + len(part.rstrip()))
            for first, last, part in parts
            if _HAS_WORD.search(part)
        ]

    def _ordinary_words(self) -> Counter[str]:
        if self._ordinary is None:  # They are seldom needed.
            self._ordinary = _count_ordinary_words(self._text)
        return self._ordinary


def ends_in_stop(line: str) -> bool:
    return not line[-1:].isalnum() and _ENDS_IN_STOP.search(line) is not None


def count_inner_stops(line: str) -> int:
    return sum(end < len(line) for _, end in _stops(line))


def _stops(text: str) -> Iterator[tuple[int, int]]:
    """In Latin script a stop starts with one of three marks, and trying only there is quicker."""
    if not text.isascii() and _BEYOND_LATIN.search(text):
        yield from (stop.span() for stop in _STOP.finditer(text))
        return
    for marks in _ASCII_MARKS.finditer(text):
        first, last = marks.span()
        if last == len(text) or text[last] == " ":
            yield first, last
        elif stop := _STOP.match(text, first):
            yield stop.span()


def _is_unit_within_sentence(before: str, after: str) -> bool:
    """As in "Ada paid 45 kr. for it"."""
    return bool(_NUMBER_AND_UNIT.search(before) and _GOES_ON.match(after)) and not before.islower()


def _is_plain_end(text: str, start: int, stop: int) -> bool:
    """Most sentences end in a long word that is no abbreviation, and `_runs_on` need not look."""
    word = text[max(start, stop - _CONTEXT) : stop].rpartition(" ")[2]
    is_long = len(word) > 4 and word.isascii() and word.isalpha()
    return is_long and not _is_abbreviation(word.capitalize())


def _count_ordinary_words(text: str) -> Counter[str]:
    """Count words that start sentences here, or are in lower case. Such a word is no surname."""
    starts = [0, *(end for _, end in _stops(text))]
    firsts = (_WORD.search(text, start, start + _CONTEXT) for start in starts)
    counts = Counter(first[0] for first in firsts if first)
    chunks: Counter[str] = Counter()
    for start, end in pairwise([*starts[::_BATCH], len(text)]):  # Never all its words at once.
        chunks.update(text[start:end].split())
    for chunk, times in chunks.items():
        for word in filter(str.islower, _WORD.findall(chunk)):
            counts[word.capitalize()] += times
    return counts


def looks_wrapped(lines: list[str]) -> bool:
    """Prose ends in a stop, has others within its lines, and breaks them in mid-sentence."""
    stops = sum(map(count_inner_stops, lines))
    breaks = [later for line, later in pairwise(lines) if not ends_in_stop(line)]
    goes_on = sum(bool(_LOWER_CASE_WORD.match(line)) for line in breaks)
    starts_in_lower_case = bool(_LOWER_CASE_WORD.match(lines[0]))
    width = max(map(len, lines))
    is_filled = all(len(line) >= _FULL_LINE * width for line in lines[:-1])
    if not ends_in_stop(lines[-1]):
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
