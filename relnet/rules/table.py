"""The tokens of some entries, and where patterns, forms and fields occur among them."""

import functools
import weakref
from collections.abc import Sequence

import numpy as np

from relnet.rules.columns import Column, Quote, keys_at, runs
from relnet.rules.lexer import DAY, KINDS, MARKS_ONLY, SENTENCE_END, Lexer, code_of, hashes
from relnet.rules.numbers import scaled, worth
from relnet.rules.rule import MAX_WIDTH, Aspect, Field, Form, Pattern, Test
from relnet.text.characters import fold
from relnet.text.values import Kind

_WORD, _NUMBER, _TIME = (KINDS.index(kind) for kind in (Kind.WORD, Kind.NUMBER, Kind.TIME))
_DATE_TOKENS = 3  # A date takes at most this many, as "26 Sep 2024" does.
_COMPOUND_UNITS = (60, 3600, DAY)  # These are followed by smaller ones, as in "1h 30m".
_ASPECTS: tuple[Aspect, ...] = ("word", "before", "after", "kind")  # The most telling first.


class Table:
    """`starts` has each entry's first sentence, and `places` each sentence's number as given."""

    def __init__(
        self, lexer: Lexer, sentences: Sequence[str], starts: Sequence[int], places: Sequence[int]
    ) -> None:
        self.lexer, self._sentences, self._places = lexer, sentences, places
        self._starts = np.array([*starts, len(sentences)], np.int32)
        records = lexer.records(sentences)
        at = np.flatnonzero(records["kind"] < MARKS_ONLY)
        before, after = records["before"], records["after"]
        self.words, self.kinds, self._sizes = (records[n][at] for n in ("word", "kind", "size"))
        self._aspects = {
            "word": self.words,
            "kind": self.kinds,
            "before": np.where(before[at], before[at], after[at - 1]),
            "after": np.where(after[at], after[at], before[at + 1]),
        }
        self._sentence = np.cumsum(records["kind"] == SENTENCE_END, dtype=np.int32)[at] - 1
        self.firsts = self._sentence.searchsorted(self._starts)  # Each entry's first token.
        self.entry = np.repeat(np.arange(len(starts), dtype=np.int32), np.diff(self.firsts))
        self._found: dict[Pattern, np.ndarray] = {}
        # Through a proxy, so that no cycle keeps a long story's tables waiting for the collector.
        own = weakref.proxy(self)
        self._passing = functools.lru_cache(2**8)(functools.partial(Table._entries_with, own))
        self._column = functools.lru_cache(2**11)(functools.partial(Table._occurrences, own))
        self._tokens = functools.lru_cache(2**10)(lexer.tokens)

    def __len__(self) -> int:
        return len(self._starts) - 1

    def sentence_firsts(self) -> np.ndarray:
        """Return each sentence's first token."""
        numbers = np.arange(len(self._sentences), dtype=np.int32)
        return self._sentence.searchsorted(numbers).astype(np.int32)

    def find(self, pattern: Pattern) -> np.ndarray:
        """Return the tokens that pass every test."""
        if not pattern:
            return np.arange(len(self.words))
        if pattern not in self._found:
            test, *rest = sorted(pattern, key=lambda test: _ASPECTS.index(test.aspect))
            if rest:
                at = self.find((test,))
            else:
                at = np.flatnonzero(self._aspects[test.aspect] == self._code(test)) - test.offset
                at, rest = at[(at >= 0) & (at < len(self.words))], [test]
            for test in rest:
                at = at[self.passes(test, at)]
            self._found[pattern] = at
        return self._found[pattern]

    def passes(self, test: Test, at: np.ndarray) -> np.ndarray:
        return np.asarray(self.beside(test.aspect, at, test.offset) == self._code(test))

    def beside(self, aspect: Aspect, at: np.ndarray, offset: int) -> np.ndarray:
        """Return the aspect of the tokens at this offset, or -1 past the end of their entry."""
        return self._beside(self._aspects[aspect], at, offset, -1)

    def test(self, at: int, offset: int, aspect: Aspect) -> Test | None:
        """Return the test of this aspect that a token passes, if there is one."""
        other = at + offset
        if not 0 <= other < len(self.words) or self.entry[other] != self.entry[at]:
            return None
        code = int(self._aspects[aspect][other])
        if aspect == "word":
            return Test(offset, aspect, fold(self.text(other)))
        if aspect == "kind":
            return Test(offset, aspect, self.lexer.kinds[code])
        return Test(offset, aspect, chr(code)) if code and not 0xD800 <= code < 0xE000 else None

    def passing(self, form: Form) -> np.ndarray:
        return self._passing(form)

    def _entries_with(self, form: Form) -> np.ndarray:
        passes = np.ones(len(self), bool)
        for pattern in (*form.has, *form.lacks):
            has = np.zeros(len(self), bool)
            has[self.entry[self.find(pattern)]] = True
            passes &= has if pattern in form.has else ~has
        return passes

    def column(self, form: Form, field: Field) -> Column:
        return self._column(form, field)

    def _occurrences(self, form: Form, field: Field) -> Column:
        if not (form.has or form.lacks):
            return self._read(field)
        column = self._column(Form(), field)
        return column.take(self.passing(form)[column.entries])

    def having(self, words: Sequence[str], entries: range) -> np.ndarray:
        return np.asarray(self.entry[self.places(words, entries)])

    def places(self, words: Sequence[str], entries: range) -> np.ndarray:
        """Return the tokens of these entries at which a run of words starts."""
        first, last = self.firsts[entries.start], self.firsts[entries.stop]
        at = first + runs(self.words[first:last], hashes(words))
        return np.asarray(at[self.entry[at] == self.entry[at + len(words) - 1]])

    def quote(self, entry: int, token: int, width: int) -> Quote:
        at = self.firsts[entry] + token
        sentence = int(self._sentence[at])
        text, first = self._sentences[sentence], self._sentence.searchsorted(np.int32(sentence))
        tokens = self._tokens(text)[at - first : at - first + width]
        start, end = tokens[0].start, tokens[-1].end
        return Quote(text[start:end], sentence, start, end, self._places[sentence])

    def text(self, at: int) -> str:
        return self.quote(self.entry[at], at - self.firsts[self.entry[at]], 1).text

    def locate(self, field: Field) -> tuple[np.ndarray, np.ndarray]:
        """Return the token at which each occurrence starts, and its width."""
        at = self.find(field.start)
        widths = self._widths(field.until, at) if field.until else np.full(len(at), field.width)
        if field.until or field.width > 1:
            last = np.minimum(at + widths - 1, len(self.words) - 1)
            fits = (last == at + widths - 1) & (self._sentence[last] == self._sentence[at])
            at, widths = at[fits & (widths > 0)], widths[fits & (widths > 0)]
        if field.rank is not None:
            entries, rows = self.entry[at], np.arange(len(at))
            ranks = rows - entries.searchsorted(entries, "right" if field.rank < 0 else "left")
            at, widths = at[ranks == field.rank], widths[ranks == field.rank]
        return at, widths.astype(np.uint8)

    def _read(self, field: Field) -> Column:
        at, widths = self.locate(field)
        entries = self.entry[at]
        tokens = (at - self.firsts[entries]).astype(np.int32)
        keys = keys_at(self.words, at, widths)
        return Column(entries, tokens, widths, keys, self._measure(field, at))

    def units(self, at: np.ndarray) -> np.ndarray:
        """Return the worth of the unit after each of these tokens, or NaN."""
        is_next = (self._aspects["after"][at] == 0) & (self.kinds[at] == _NUMBER)
        is_word = self._beside(self.kinds, at, 1, -1) == _WORD
        return np.where(is_next & is_word, self._beside(self._sizes, at, 1, np.nan), np.nan)

    def _measure(self, field: Field, at: np.ndarray) -> np.ndarray:
        sizes, units = self._sizes[at], self.units(at)
        sizes[self.kinds[at] == _WORD] = np.nan
        assumed = np.where(self.kinds[at] == _NUMBER, float(worth(field.unit)), 1)
        sizes = scaled(sizes, np.where(np.isnan(units), assumed, units), field.is_binary)
        rows, step = np.flatnonzero(np.isin(units, _COMPOUND_UNITS)), 2
        while len(rows := rows[at[rows] + step < len(self.words)]):
            following = at[rows] + step
            continues = self.units(following) < self.units(following - 2)
            continues &= self._aspects["before"][following] == 0
            rows, following, step = rows[continues], following[continues], step + 2
            sizes[rows] += scaled(self._sizes[following], self.units(following), False)
        if len(clocks := np.flatnonzero(self.kinds[at] == _TIME)):
            sizes[clocks] = self._moments(at[clocks])
        return sizes

    def _moments(self, at: np.ndarray) -> np.ndarray:
        """Return clock times with their dates. Each date is parsed once."""
        sizes, following = self._sizes[at], self._beside(self.words, at, 1, 0)
        is_half_day = (following == hash("am")) | (following == hash("pm"))
        sizes = np.where(is_half_day, sizes % (DAY / 2), sizes)
        sizes += (following == hash("pm")) * DAY / 2
        contexts = np.zeros(len(at), np.int64)
        for offset in range(1, _DATE_TOKENS + 1):
            contexts = contexts * 31 + self._beside(self.words, at, -offset, 0)
        _, examples, which = np.unique(contexts, return_index=True, return_inverse=True)
        return np.asarray(sizes + np.array([self._day_of(token) for token in at[examples]])[which])

    def _day_of(self, at: int) -> float:
        entry = self.entry[at]
        token = at - self.firsts[entry]
        clock, first = (self.quote(entry, t, 1) for t in (token, max(0, token - _DATE_TOKENS)))
        start = first.start if first.sentence == clock.sentence else 0
        return self.lexer.seconds(self._sentences[clock.sentence][start : clock.end]) or 0

    def _widths(self, until: Test, at: np.ndarray) -> np.ndarray:
        """The width is 0 where no token passes in time."""
        ends = np.append(self.find((until,)), len(self.words) + MAX_WIDTH)
        widths = ends[ends.searchsorted(at)] - at + 1
        return np.where(widths <= MAX_WIDTH, widths, 0)

    def _beside(self, values: np.ndarray, at: np.ndarray, offset: int, pad: float) -> np.ndarray:
        if not offset:
            return np.asarray(values[at])
        other = np.clip(at + offset, 0, len(values) - 1)
        is_there = (other == at + offset) & (self.entry[other] == self.entry[at])
        return np.where(is_there, values[other], np.array(pad))

    def _code(self, test: Test) -> int:
        if test.aspect == "kind":
            kinds = self.lexer.kinds
            return kinds.index(test.value) if test.value in kinds else MARKS_ONLY
        return hash(test.value) if test.aspect == "word" else code_of(test.value[:1])
