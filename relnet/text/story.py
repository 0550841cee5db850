"""A story's sentences, and where each stands in the text that the user gave."""

import threading
from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, NamedTuple, Self, overload

from relnet.text.concordance import Concordance
from relnet.text.lines import WITHIN_LINE
from relnet.text.markup import Edits
from relnet.text.tokeniser import Sentence

_SHORT = 100  # Sentences, which are quicker to scan than to index.
_SPLITTING = threading.Lock()


@dataclass(frozen=True, kw_only=True)
class Span:
    """Characters of the story as the user gave it: of the whole text, or of a list's item."""

    index: int  # The sentence, or the item, from 0.
    start: int
    end: int

    def holds(self, other: "Span") -> bool:
        return self.index == other.index and self.start <= other.start < self.end


class Source(NamedTuple):
    """How a text lost its markup, and where its original starts."""

    steps: Sequence[Edits]
    offset: int

    def original(self, start: int, end: int) -> tuple[int, int]:
        for step in reversed(self.steps):
            start, end = step.original(start, end)
        return self.offset + start, self.offset + end


# A sentence; its number, or its item in a list; where it starts, in the text or in its item, or
# else in the plain text; its lead; and its source, if markup was taken out of the text around it.
Placed = tuple[Sentence, int, int, str, Source | None]


@dataclass(slots=True, eq=False)
class Log:
    """All that has been added to a story. It only grows, so every earlier state shares it."""

    is_list: bool
    # What models have worked out, by their own keys: of single sentences, and of this story.
    sentence_notes: dict[object, Any] = field(default_factory=dict)
    indexes: dict[object, Any] = field(default_factory=dict)
    parts: list[str] = field(
        default_factory=list
    )  # A list's items, or the additions to running text.
    sentences: list[Sentence] = field(default_factory=list)
    places: "array[int]" = field(default_factory=lambda: array("q"))
    offsets: "array[int]" = field(default_factory=lambda: array("q"))
    leads: list[str] = field(default_factory=list)
    sources: list[Source | None] = field(default_factory=list)
    is_excerpt: bool = False  # Its sentences have been chosen, and are to be read as they are.
    characters: int = 0  # In the parts, with a line end after each.
    # These two are filled on use, since answering needs neither.
    hashes: "array[int]" = field(default_factory=lambda: array("q", [0]))  # Of each length's words.
    concordance: Concordance | None = None
    split: Callable[[], Iterable[Placed]] | None = None  # If that has been put off.

    def add(self, placed: Iterable[Placed]) -> None:
        for sentence, place, offset, lead, source in placed:
            self.sources.append(source)
            self.leads.append(lead)
            self.sentences.append(sentence)
            self.places.append(place)
            self.offsets.append(offset)


class Story(Sequence[Sentence]):
    """A log as it stood at one time, oldest sentence first."""

    __slots__ = ("_length", "_log", "_parts", "log")

    def __init__(self, log: Log) -> None:
        self._log, self._parts = log, len(log.parts)
        if not log.split:
            self.log, self._length = log, len(log.sentences)

    def __getattr__(self, name: str) -> Any:
        """Split what was put off, at the first use of any sentence."""
        if name not in ("log", "_length"):
            raise AttributeError(name)
        log = self._log
        with _SPLITTING:
            if log.split:
                log.add(log.split())
                log.split = None
                self.log, self._length = log, len(log.sentences)
        return object.__getattribute__(self, name)

    def __bool__(self) -> bool:
        return bool(self._log.split) or self._length > 0

    @property
    def notes(self) -> dict[object, Any]:
        """The log's `indexes`. This, like `parts`, `context` and `text`, splits nothing."""
        return self._log.indexes

    @property
    def parts(self) -> list[str]:
        return self._log.parts[: self._parts]

    @property
    def is_list(self) -> bool:
        return self._log.is_list

    @classmethod
    def of(cls, sentences: Sequence[Sentence], *, is_excerpt: bool = False) -> Self:
        placed = (
            (sentence, place, 0, WITHIN_LINE, None) for place, sentence in enumerate(sentences)
        )
        log = Log(is_list=True, is_excerpt=is_excerpt)
        return cls(log).extended([sentence.text for sentence in sentences], placed)

    def only(self, indices: Sequence[int]) -> "Story":
        """Return a story of these sentences, whose spans still point into this one."""
        placed = list(map(self._placed, indices))
        return Story(Log(is_list=True)).extended([one[0].text for one in placed], placed)

    def rearranged(self, indices: Iterable[int]) -> "Story":
        """Return the same text, with its sentences in this order."""
        log = Log(self.log.is_list, self.log.sentence_notes)
        return Story(log).extended(self.log.parts[: self._parts], map(self._placed, indices))

    def _placed(self, at: int) -> Placed:
        log = self.log
        return self[at], log.places[at], log.offsets[at], log.leads[at], log.sources[at]

    def extended(self, parts: Sequence[str], placed: Iterable[Placed]) -> Self:
        """Return the next state. Only the latest one can be extended."""
        self.log.add(placed)
        return self._with(parts)

    def put_off(self, parts: Sequence[str], split: Callable[[], Iterable[Placed]]) -> Self:
        """Extend an empty story, but call `split` only once a sentence is wanted."""
        self._log.split = split
        return self._with(parts)

    def _with(self, parts: Sequence[str]) -> Self:
        log = self._log
        assert self._parts == len(log.parts)
        log.parts += parts
        log.characters += sum(map(len, parts)) + len(parts)
        return type(self)(log)

    @property
    def context(self) -> str | tuple[str, ...]:
        """The story as the user gave it."""
        return tuple(self.parts) if self.is_list else self.text

    @property
    def text(self) -> str:
        """The same, with a line for each item of a list."""
        return "\n".join(self.parts)

    def holding(self, words: Sequence[str]) -> Iterator[int]:
        """Yield the sentences that have this run of words, newest first."""
        log, places = self.log, self.mentions(words)
        return (at for at in reversed(places) if log.sentences[at].find(words))

    def mentions(self, words: Sequence[str]) -> Sequence[int]:
        """Return the sentences with the rarest of these words, or all of a short story's."""
        if self._length <= _SHORT:
            return range(self._length)
        self.log.concordance = self.log.concordance or Concordance(self.log.sentences)
        return min(
            (self.log.concordance.places(w, self._length) for w in words), key=len, default=()
        )

    def place(self, sentence: int) -> int:
        return self.log.places[sentence]

    def span(self, sentence: int, start: int, end: int) -> Span:
        """Locate characters of one of the sentences."""
        offset = self.log.offsets[sentence]
        start, end = offset + start, offset + end
        if source := self.log.sources[sentence]:
            start, end = source.original(start, end)
        # A chat's turn is read with its role in front, which is no part of its content.
        return Span(index=self.place(sentence), start=max(0, start), end=max(0, end))

    def __len__(self) -> int:
        return self._length

    def __iter__(self) -> Iterator[Sentence]:
        return islice(self.log.sentences, self._length)

    @overload
    def __getitem__(self, at: int) -> Sentence: ...
    @overload
    def __getitem__(self, at: slice) -> tuple[Sentence, ...]: ...
    def __getitem__(self, at: int | slice) -> Sentence | tuple[Sentence, ...]:
        if isinstance(at, slice):
            return tuple(map(self.log.sentences.__getitem__, range(self._length)[at]))
        return self.log.sentences[range(self._length)[at]]

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Story) or len(self) != len(other):
            return False
        return self.log is other.log or tuple(self) == tuple(other)

    def __hash__(self) -> int:
        """It is of the words alone, and each sentence of a log is hashed only once."""
        hashes = self.log.hashes
        for at in range(len(hashes) - 1, self._length):
            hashes.append(hash((hashes[at], self.log.sentences[at].words)))
        return hashes[self._length]

    def __repr__(self) -> str:
        return f"<Story of {self._length:,} sentences>"
