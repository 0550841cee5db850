"""Text as arrays of tokens, which rules can test a million lines of at once.

The tokens are the tokeniser's, with three changes. Symbols count as punctuation. A date is apart
from its time. And a value of a learnt shape is cut out of any longer token, as the address is from
"/10.0.0.1".
"""

import functools
import math
import re
import struct
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

import numpy as np

from relnet.models.rules.rule import Data
from relnet.text.characters import fold
from relnet.text.quantities import DecimalMark, number
from relnet.text.times import moments
from relnet.text.tokeniser import word_of
from relnet.text.units import worth_of
from relnet.text.values import Kind, kind_of
from relnet.text.words import chunk_spans, chunks

DateOrder = Literal["dmy", "mdy", "ymd"]

DAY = 86_400
LINE_END = "\n"  # The mark between sentences.
# `word` is a hash. `size` is a number's value, a time's or date's seconds, or a unit's worth.
RECORD = np.dtype(
    [("word", "<i8"), ("size", "<f8"), ("kind", "u1"), ("before", "<u2"), ("after", "<u2")]
)
KINDS = tuple(map(str, Kind))
MARKS_ONLY, SENTENCE_END = 254, 255  # The kinds of two records that are no tokens.

_pack = struct.Struct("<qdBHH").pack
_END = _pack(0, math.nan, SENTENCE_END, ord(LINE_END), ord(LINE_END))
_ONES = str.maketrans("0123456789", "1" * 10)
_DIGITS = re.compile(r"\d+")
_HEX = re.compile(r"(?<![^\W_])(?:[a-f1]{8}(?:-[a-f1]{4}){3}-[a-f1]{12}|[a-f1]{12,})(?![^\W_])")
_CLOCK = r"\d\d:\d\d:\d\d(?:[.,]\d{1,9})?"
_STAMP = re.compile(
    rf"(\d{{4}}(?:[-/.]\d\d){{2}}|\d{{4}}(?=:))[Tt:_-]({_CLOCK}|\d\d:\d\d)\S{{0,6}}"
)
_MAX_CACHED, _MAX_CACHED_CHARACTERS = 2**17, 200
_WORD, _NUMBER, _AMOUNT, _TIME, _DATE = (
    KINDS.index(kind) for kind in (Kind.WORD, Kind.NUMBER, Kind.AMOUNT, Kind.TIME, Kind.DATE)
)


class Token(NamedTuple):
    start: int
    end: int
    kind: int
    before: int = 0  # The code of the punctuation beside it, if any.
    after: int = 0


class Lexer(Data, frozen=True):
    shapes: tuple[str, ...] = ()  # Each is a kind of its own, such as "cve-0-0".
    mark: DecimalMark = ""
    date_order: DateOrder = "dmy"

    @property
    def kinds(self) -> tuple[str, ...]:
        return KINDS + self.shapes

    def records(self, sentences: Iterable[str]) -> np.ndarray:
        """Return the tokens and punctuation, with a sentence's end before and after each."""
        of_chunk = _chunks(self).__getitem__
        packed = [b"".join(map(of_chunk, chunks(text))) for text in sentences]
        return np.frombuffer(_END.join([b"", *packed, b""]), RECORD)

    def tokens(self, sentence: str) -> list[Token]:
        found, done, layout = [], 0, _chunks(self).layout
        for chunk in chunks(sentence):
            done = sentence.index(chunk, done)
            found += [Token(done + a, done + b, *rest) for a, b, *rest in layout(chunk)]
            done += len(chunk)
        return found

    def words(self, text: str) -> tuple[str, ...]:
        return tuple(fold(text[token.start : token.end]) for token in self.tokens(text))

    def seconds(self, text: str) -> float | None:
        """Return when the text's last date starts, counting from the start of year 1."""
        order = self.date_order
        found = moments(text, day_first=order == "dmy", year_first=order == "ymd")
        dated = [moment.when for moment in found if moment.date]
        return dated[-1].toordinal() * DAY if dated else None


def shape_of(word: str) -> str:
    return _DIGITS.sub("0", word)


def hashes(words: Sequence[str]) -> np.ndarray:
    return np.fromiter(map(hash, words), np.int64, len(words))


def code_of(mark: str) -> int:
    return min(ord(mark), 0xFFFF) if mark else 0


def clock_seconds(text: str) -> float:
    hours, minutes, seconds, *_ = *text.replace(",", ".").split(":"), 0
    return int(hours) * 3600 + int(minutes) * 60 + float(seconds)


class _Chunks(dict[str, bytes]):
    """The records of each run of characters between spaces."""

    def __init__(self, lexer: Lexer) -> None:
        self._lexer, self._layouts = lexer, dict[str, list[Token]]()
        shapes = (re.escape(shape).replace("0", r"\d+") for shape in lexer.shapes)
        any_shape = "|".join(f"({shape})" for shape in shapes) or "(?!)"
        self._shape = re.compile(rf"(?<![^\W_])(?<!\d\.)(?:{any_shape})(?!\d|\.\d)", re.IGNORECASE)

    def __missing__(self, chunk: str) -> bytes:
        packed = b""
        for start, end, kind, before, after in self.layout(chunk):
            text = chunk[start:end]
            packed += _pack(hash(fold(text)), self._size(text, kind), kind, before, after)
        packed = packed or _pack(0, math.nan, MARKS_ONLY, code_of(chunk[0]), code_of(chunk[-1]))
        if len(self) >= _MAX_CACHED:
            self.clear()
        if len(chunk) <= _MAX_CACHED_CHARACTERS:
            self[chunk] = packed
        return packed

    def layout(self, chunk: str) -> list[Token]:
        """Chunks that differ only in their digits are cut alike, so few have to be matched."""
        masked = chunk.translate(_ONES)
        if (known := self._layouts.get(masked)) is not None:
            return known
        masked = _HEX.sub(_one_hex_id, masked)
        if (known := self._layouts.get(masked)) is None:
            known = self._cut(masked)
            if len(self._layouts) >= _MAX_CACHED:
                self._layouts.clear()
            if len(chunk) <= _MAX_CACHED_CHARACTERS:
                self._layouts[masked] = known
        return known

    def _cut(self, chunk: str) -> list[Token]:
        found, done = [], 0
        for shaped in self._shape.finditer(chunk):
            found += _plain_tokens(chunk, done, shaped.start())
            found.append(Token(*shaped.span(), len(KINDS) + (shaped.lastindex or 1) - 1))
            done = shaped.end()
        found += _plain_tokens(chunk, done, len(chunk))
        if not found:
            return []
        ends, starts = [0, *(t.end for t in found)], [*(t.start for t in found), len(chunk)]
        gaps = [chunk[end:start] for end, start in zip(ends, starts, strict=True)]
        return [
            token._replace(before=code_of(gaps[at][-1:]), after=code_of(gaps[at + 1][:1]))
            for at, token in enumerate(found)
        ]

    def _size(self, text: str, kind: int) -> float:
        if kind in (_NUMBER, _AMOUNT):
            return float(text if text.isdecimal() else number(fold(text), self._lexer.mark))
        if kind == _TIME:
            return clock_seconds(fold(text))
        if kind == _DATE:
            return self._lexer.seconds(text) or math.nan
        return float(worth_of(text) or math.nan) if kind == _WORD else math.nan


@functools.lru_cache(maxsize=4)
def _chunks(lexer: Lexer) -> _Chunks:
    return _Chunks(lexer)


def _one_hex_id(found: re.Match[str]) -> str:
    is_mixed = "1" in found[0] and not found[0].isdigit()
    return "1a".ljust(len(found[0]), "1") if is_mixed else found[0]


def _plain_tokens(chunk: str, start: int, end: int) -> list[Token]:
    text, found = chunk[start:end], []
    for a, b in chunk_spans(text):
        stamp = _STAMP.fullmatch(text, a, b)
        for first, last in [stamp.span(1), stamp.span(2)] if stamp else [(a, b)]:
            if (kind := kind_of(word_of(text[first:last], keep_case=False))) != Kind.SYMBOL:
                found.append(Token(start + first, start + last, KINDS.index(kind)))
    return found
