"""Text as arrays of tokens, which rules can test a million lines of at once.

The tokens are the tokeniser's, with three changes. Symbols count as punctuation. A date is apart
from its time. And a value of a learnt shape is cut out of any longer token, as the address is from
"/10.0.0.1".
"""

import functools
import math
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain, count, repeat
from typing import Literal, NamedTuple

import numpy as np

from relnet.rules.rule import Data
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

_END = np.array([(0, math.nan, SENTENCE_END, ord(LINE_END), ord(LINE_END))], RECORD)
# Numbers that `float` reads rightly, by the decimal mark.
_PLAIN = {
    "": re.compile(r"\d+(\.\d\d?)?"),
    ".": re.compile(r"\d+(\.\d+)?"),
    ",": re.compile(r"\d+"),
}
_ONES = str.maketrans("0123456789", "1" * 10)
_DIGITS = re.compile(r"\d+")
_HEX = re.compile(r"(?<![^\W_])(?:[a-f1]{8}(?:-[a-f1]{4}){3}-[a-f1]{12}|[a-f1]{12,})(?![^\W_])")
_CLOCK = r"\d\d?:\d\d?:\d\d?(?:[.,]\d{1,9})?"
_STAMP = re.compile(
    rf"(\d{{4}}(?:[-/.]\d\d){{2}}|\d{{4}}(?=:)|\d{{8}})[Tt:_-]({_CLOCK}|\d\d:\d\d)\S{{0,6}}"
)
_MAX_CACHED, _MAX_CACHED_CHARACTERS = 2**15, 200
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
        numbers = defaultdict[str, int](count().__next__)
        end, every = numbers[""], [""]
        for text in sentences:
            every += chunks(text)
            every.append("")
        which = np.fromiter(map(numbers.__getitem__, every), np.intp, len(every))
        records, firsts, counts = _chunks(self).records(list(numbers)[1:])
        firsts, counts = (
            np.insert(firsts, end, len(records))[which],
            np.insert(counts, end, 1)[which],
        )
        rows = np.arange(counts.sum()) + (firsts - counts.cumsum() + counts).repeat(counts)
        return np.asarray(np.append(records, _END).take(rows))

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


class _Chunks:
    """Reads the runs of characters between spaces. Those that differ only in their digits are cut
    alike, so few have to be matched, and each token is read from all of those at once."""

    def __init__(self, lexer: Lexer) -> None:
        self._lexer, self._layout = lexer, functools.lru_cache(_MAX_CACHED)(self._cut)
        self._size = functools.lru_cache(_MAX_CACHED)(self._size_of)
        shapes = (re.escape(shape).replace("0", r"\d+") for shape in lexer.shapes)
        any_shape = "|".join(f"({shape})" for shape in shapes) or "(?!)"
        self._shape = re.compile(rf"(?<![^\W_])(?<!\d\.)(?:{any_shape})(?!\d|\.\d)", re.IGNORECASE)

    def layout(self, chunk: str) -> list[Token]:
        return self._layout_of(_without_hex(chunk.translate(_ONES)))

    def records(self, distinct: Sequence[str]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return some records, and each chunk's first one and number of them."""
        alike = defaultdict[str, list[int]](list)
        masks = "\n\n".join(distinct).translate(_ONES).split("\n\n") if distinct else []
        for at, masked in enumerate(map(functools.cache(_without_hex), masks)):
            alike[masked].append(at)
        words, sizes, places = list[int](), list[float](), list[tuple[int, ...]]()
        order, counts, shapes = list[int](), list[int](), list[int]()
        for masked, members in alike.items():
            own = [distinct[at] for at in members]
            tokens = self._layout_of(masked) or [_marks_only(masked)]
            hashed, sized = zip(*(self._read(own, token) for token in tokens), strict=True)
            words += chain.from_iterable(zip(*hashed, strict=True))
            sizes += chain.from_iterable(zip(*sized, strict=True))
            shapes += list(range(len(places), len(places) + len(tokens))) * len(own)
            places += [(0, 0, *token[2:]) for token in tokens]
            order += members
            counts += [len(tokens)] * len(own)
        records = np.array(places, RECORD).take(np.array(shapes, np.intp))
        records["word"], records["size"] = words, sizes
        back, lengths = np.argsort(np.array(order, np.intp)), np.array(counts, np.intp)
        return records, (lengths.cumsum() - lengths)[back], lengths[back]

    def _layout_of(self, masked: str) -> list[Token]:
        return (self._layout if len(masked) <= _MAX_CACHED_CHARACTERS else self._cut)(masked)

    def _read(self, alike: list[str], token: Token) -> tuple[list[int], list[float]]:
        """Return the hash and the size of one token in each of these chunks."""
        start, end, kind, *_ = token
        texts = [chunk[start:end] for chunk in alike]
        if kind == _NUMBER and texts[0].isascii() and _PLAIN[self._lexer.mark].fullmatch(texts[0]):
            return list(map(hash, texts)), list(map(float, texts))
        words = list(map(hash, map(str.lower if texts[0].isascii() else fold, texts)))
        if kind == _TIME:
            parts = np.array(fold(":".join(texts)).replace(",", ".").split(":"), float)
            parts = parts.reshape(len(texts), -1)[:, :3]
            return words, (parts * (3600, 60, 1)[: parts.shape[1]]).sum(1).tolist()
        if kind in (_WORD, _NUMBER, _AMOUNT, _DATE):
            return words, list(map(self._size, texts, repeat(kind)))
        return words, [math.nan] * len(texts)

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

    def _size_of(self, text: str, kind: int) -> float:
        if kind in (_NUMBER, _AMOUNT):
            return float(number(fold(text), self._lexer.mark))
        if kind == _DATE:
            return self._lexer.seconds(text) or math.nan
        return float(worth_of(text) or math.nan)


@functools.lru_cache(maxsize=4)
def _chunks(lexer: Lexer) -> _Chunks:
    return _Chunks(lexer)


def _marks_only(chunk: str) -> Token:
    return Token(0, 0, MARKS_ONLY, code_of(chunk[0]), code_of(chunk[-1]))


def _without_hex(masked: str) -> str:
    return _HEX.sub(_one_hex_id, masked)


def _one_hex_id(found: re.Match[str]) -> str:
    is_mixed = "1" in found[0] and not found[0].isdigit()
    return "1a".ljust(len(found[0]), "1") if is_mixed else found[0]


def _plain_tokens(chunk: str, start: int, end: int) -> list[Token]:
    text, found = chunk[start:end], []
    for a, b in chunk_spans(text):
        stamp = _STAMP.fullmatch(text, a, b)
        b = stamp.end(1) if stamp else b
        if (kind := kind_of(word_of(text[a:b], keep_case=False))) != Kind.SYMBOL:
            found.append(Token(start + a, start + b, KINDS.index(kind)))
        if stamp:
            found.append(Token(start + stamp.start(2), start + stamp.end(2), _TIME))
    return found
