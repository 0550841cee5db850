"""A question as words and values."""

import functools
import re
from collections.abc import Iterator, Sequence
from datetime import datetime
from ipaddress import ip_address
from typing import NamedTuple

from relnet.logs.config import DateOrder
from relnet.text.times import Moment, moments
from relnet.text.tokeniser import Sentence, Tokeniser
from relnet.text.units import measure_of, worth_of
from relnet.text.values import Kind, kind_of

Span = tuple[int, int]

SECOND, DAY = 10**6, 86_400 * 10**6  # In microseconds.
IP = "ip"  # The kind of an IP address.
KINDS = (*Kind, IP, "size", "duration")  # That a part can have.

_QUOTED = re.compile(
    r'"([^"]+)"|\u201c([^\u201d]+)\u201d|\u00ab ?(.+?) ?\u00bb|\u201e([^\u201c]+)\u201c'
    r"|\u300c([^\u300d]+)\u300d|(?<!\w)['\u2018]([^'\u2019]+)['\u2019](?!\w)"
)
# Marks between two tokens that make one value of them, as in libstdc++-12-dev and libc6:amd64.
_JOINING = re.compile(r"[-+~:/\\_.@%]*")
_EDGE_MARKS, _OPENERS = "*_\\", {")": "(", "]": "["}
_tokenise = Tokeniser().tokenise


class Time(NamedTuple):
    written: datetime
    in_utc: datetime
    has_date: bool
    has_year: bool
    length: int  # In microseconds: "10:25" stands for the whole of that minute.


class Part(NamedTuple):
    """One word or value, or the several words of a name."""

    text: str
    words: tuple[str, ...]
    kind: str = Kind.WORD  # For a number with a unit, what that measures.
    time: Time | None = None
    span: Span = (0, 0)  # In the question.
    is_quoted: bool = False
    length: int = 1  # The parts that it was joined from.

    @property
    def is_value(self) -> bool:
        return self.is_quoted or self.kind not in (Kind.WORD, Kind.SYMBOL)


class Question:
    def __init__(self, text: str, date_order: DateOrder = DateOrder.DMY) -> None:
        self.text, self._order, self._tokens = text, date_order, _tokenise(text)
        self.words: tuple[str, ...] = self._tokens.words

    @functools.cached_property
    def parts(self) -> list[Part]:
        """A date with its time is one, as is a number with its unit, and whatever is in quotes."""
        return [self._part(*own) for own in self._runs]

    def between(self, first: int, end: int) -> Part | None:
        """Return these tokens as a slot takes them. It cuts a part only to leave out a unit."""
        own = [at for at, run in enumerate(self._runs) if run[0] < end and first < run[1]]
        if (self._runs[own[0]][0], self._runs[own[-1]][1]) == (first, end):
            return self.joined(self.parts[own[0] : own[-1] + 1])
        span = self._tokens.starts[first], self._tokens.ends[end - 1]
        is_number = self._runs[own[0]][:2] == (first, end + 1) == (first, first + 2)
        return self._part(first, end, span, None) if is_number else None

    def joined(self, parts: Sequence[Part]) -> Part:
        if len(parts) == 1:
            return parts[0]
        span, words = (parts[0].span[0], parts[-1].span[1]), sum((x.words for x in parts), ())
        span = self._with_edges(span)
        return Part(self.text[slice(*span)], words, span=span, length=len(parts))

    def _with_edges(self, span: Span) -> Span:
        """A value keeps the marks that are not punctuation, as in *.py, -Wall and f()."""
        start, end = span
        while start and (
            self.text[start - 1] in _EDGE_MARKS or self.text.endswith(("*.", " -", " !"), 0, start)
        ):
            start -= 1
        while following := self.text[end : end + 1]:
            own, opener = self.text[start:end], _OPENERS.get(following, "")
            is_closing = opener and own.count(opener) > own.count(following)
            if not (following in _EDGE_MARKS or is_closing or self.text.startswith("()", end)):
                break
            end += 1
        return start, end

    @functools.cached_property
    def _runs(self) -> list[tuple[int, int, Span, Moment | bool | None]]:
        """Each part's tokens and characters, with its moment, or True if it is in quotes."""
        tokens, runs = self._tokens, list[tuple[int, int, Span, Moment | bool | None]]()
        whole: list[tuple[Span, Moment | bool]] = [
            (one.span(one.lastindex or 0), True) for one in _QUOTED.finditer(self.text)
        ]
        whole += [(_span(one), one) for one in self._moments(self.text)]
        for at, (start, end) in enumerate(zip(tokens.starts, tokens.ends, strict=True)):
            within = next((one for one in whole if one[0][0] < end and start < one[0][1]), None)
            if runs and (start < runs[-1][2][1] or (not within and _continues(tokens, at))):
                first, _, span, what = runs[-1]
                runs[-1] = first, at + 1, (span[0], max(span[1], end)), what
            elif within and (within[1] is True or start >= within[0][0]):
                runs.append((at, at + 1, (within[0][0], max(end, within[0][1])), within[1]))
            else:
                runs.append((at, at + 1, (start, end), None))
        return runs

    def _part(self, first: int, end: int, span: Span, what: Moment | bool | None) -> Part:
        span = span if what else self._with_edges(span)
        text, words = self.text[slice(*span)], self.words[first:end]
        whole = (one for one in self._moments(text) if _span(one) == (0, len(text)))
        if moment := next(whole, None) if what is True else what:
            assert isinstance(moment, Moment)
            time = self._time(text if what is True else self.text, moment)
            return Part(text, words, Kind.TIME if moment.time else Kind.DATE, time, span)
        kind: str = kind_of(words[0])
        if len(words) > 1:
            unit = self.text[self._tokens.starts[end - 1] : span[1]]
            kind = measure_of(unit) if kind == Kind.NUMBER and worth_of(unit) else Kind.ID
            kind = Kind.WORD if what is True and kind == Kind.ID else kind
        kind = IP if _is_ip(text) else kind
        return Part(text, words, kind, span=span, is_quoted=what is True)

    def _moments(self, text: str) -> Iterator[Moment]:
        if any(map(str.isdigit, text)):
            order = self._order
            yield from moments(text, day_first=order == "dmy", year_first=order == "ymd")

    def _time(self, text: str, moment: Moment) -> Time:
        written = next(self._moments(text[slice(*_span(moment))]), moment).when
        clock = text[slice(*moment.time)].rstrip("apmAPM. ") if moment.time else ""
        length = (3600, 60, 1)[clock.count(":")] * SECOND if clock else DAY
        if clock and sum(isinstance(run[3], Moment) for run in self._runs) > 1:
            length = min(length, 60 * SECOND)  # A range to 10am ends where one to 10:00 does.
        length = 1 if re.search("[.,]", clock) else length
        return Time(written, moment.when, bool(moment.date), moment.has_year, length)


def words_of(text: str) -> tuple[str, ...]:
    return _tokenise(text).words


def _is_ip(text: str) -> bool:
    try:
        return (text.count(".") == 3 or text.count(":") > 1) and bool(ip_address(text).version)
    except ValueError:
        return False


def _span(moment: Moment) -> Span:
    ends = [end for span in (moment.date, moment.time) for end in span or ()]
    return min(ends), max(ends)


def _continues(tokens: Sentence, at: int) -> bool:
    """Say whether a token is one value with the token before: its unit, or joined by marks."""
    before, own = (tokens.text[tokens.starts[n] : tokens.ends[n]] for n in (at - 1, at))
    gap = tokens.text[tokens.ends[at - 1] : tokens.starts[at]]
    if kind_of(tokens.words[at - 1]) == Kind.NUMBER and not gap.strip() and worth_of(own):
        return True
    edges = before[-1] + own[0]
    is_marked = bool(gap) or any(_JOINING.fullmatch(one) for one in edges)
    return bool(is_marked and edges.isascii() and _JOINING.fullmatch(gap))
