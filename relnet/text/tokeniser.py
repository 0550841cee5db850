"""The one place where text is split. Every later stage takes the `Sentence`s made here."""

import functools
import re
import sys
from array import array
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import TYPE_CHECKING, Any, ClassVar, Literal, NamedTuple

import msgspec

from relnet.text import characters, lines, markup, sentences, words
from relnet.text.characters import Spans
from relnet.text.memo import WordMemo
from relnet.text.vocabulary import Vocabulary

if TYPE_CHECKING:
    from relnet.networks.recurrent.symbols import Symbols
    from relnet.text.excerpt import Excerpt
    from relnet.text.story import Span

_BYTE = r"(?:25[0-5]|2[0-4]\d|1?\d?\d)"
_IP_ADDRESS = re.compile(rf"{_BYTE}(?:\.{_BYTE}){{3}}")
_PART_WORDS = 50
_SHORT_NUMBER = 4  # In digits.
_MAX_CHUNKS = 50_000  # That are remembered.


class Mention(NamedTuple):
    """A run of tokens that stands for a value, which an answer may spell in another way."""

    first: int
    stop: int
    key: str  # The value, as `Tokeniser.key` gives it.
    mark: int  # How it was recognised.
    spelling: str = ""


@dataclass(frozen=True, slots=True)
class Sentence:
    """A sentence or a question. Token i is `text[starts[i] : ends[i]]`, folded into `words[i]`."""

    text: str
    words: tuple[str, ...]
    starts: tuple[int, ...]
    ends: tuple[int, ...]
    role: int = field(default=0, kw_only=True)  # In one excerpt, if its model tells roles apart.
    mentions: tuple[Mention, ...] = field(default=(), kw_only=True)  # Also in one excerpt.

    def __hash__(self) -> int:
        return hash(self.text)  # Which Python remembers, unlike that of a tuple.

    @property
    def key(self) -> str:
        """What to remember it by. The text alone decides the tokens, unless they were recut."""
        if self.mentions:
            return f"{self.role}\0{self.text}\0{self.mentions}"
        return f"{self.role}\0{self.text}" if self.role else self.text

    @property
    def has_case(self) -> bool:
        """False where it is all in one case, so that a capital tells nothing."""
        return (text := self.text) != text.lower() and text != text.upper()

    def with_role(self, role: int) -> "Sentence":
        return replace(self, role=role)

    def find(self, words: Sequence[str]) -> tuple[int, int] | None:
        """Return the offsets of the first run of these words."""
        for first, word in enumerate(self.words if words else ()):
            if word == words[0] and self.words[first : first + len(words)] == tuple(words):
                return self.starts[first], self.ends[first + len(words) - 1]
        return None


class _Unplaced(Sentence):
    """Finds its tokens' offsets on first use. Most sentences of a long story never need them."""

    __slots__ = ()
    mentions = ()

    @classmethod
    def of(cls, text: str, words: tuple[str, ...]) -> Sentence:
        sentence, assign = object.__new__(cls), object.__setattr__
        assign(sentence, "text", text)
        assign(sentence, "words", words)
        assign(sentence, "role", 0)
        return sentence

    def __getattr__(self, name: str) -> tuple[int, ...]:
        if name not in ("starts", "ends"):
            raise AttributeError(name)
        starts, ends = offsets(self.text, _CHUNK_SPANS)
        object.__setattr__(self, "starts", starts)
        object.__setattr__(self, "ends", ends)
        return starts if name == "starts" else ends

    def with_role(self, role: int) -> Sentence:
        return Sentence(self.text, self.words, self.starts, self.ends, role=role)


class _Unread(_Unplaced):
    """A place in a long text. Until its words are used, which rules never do, it holds no copy."""

    __slots__ = ("_length", "_start", "_text")
    __setattr__ = object.__setattr__  # Quicker than going round a frozen class's.
    role = 0

    def __init__(self, whole: str, start: int, end: int) -> None:
        self._text, self._start, self._length = whole, start, end - start

    @property
    def text(self) -> str:
        return self._text[self._start : self._start + self._length]

    def __getattr__(self, name: str) -> Any:
        if name != "words":
            return super().__getattr__(name)
        object.__setattr__(self, "words", found := _words_of(self.text, keep_case=False))
        return found

    def __reduce__(self) -> tuple[Any, ...]:
        return _Unread, (self.text, 0, self._length)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Unplaced) and (self.text, self.role) == (other.text, other.role)

    __hash__ = Sentence.__hash__


class Found(NamedTuple):
    """Each sentence's place in a text, and how its line begins: see `lines`."""

    starts: Sequence[int]
    ends: Sequence[int]
    leads: Sequence[str]

    @classmethod
    def of(cls, spans: Spans) -> "Found":
        return cls(*_unzipped(spans), [lines.WITHIN_LINE] * len(spans))


class Tokeniser(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """An archive records this, so that its model always sees text split as in training.

    Earlier versions are subclasses, in `legacy`.
    """

    version: Literal[4] = 4
    keep_case: bool = False
    entry_start: str | None = None  # A regular expression for the first line of each entry.

    reads_structure: ClassVar[bool] = True  # Entries, their order, and the units of values.
    can_be_taught: ClassVar[bool] = True  # Training can go on from a model that has it.

    def without_markup(self, text: str) -> markup.Plain:
        return markup.plain(text)

    def find_sentences(self, text: str) -> Found:
        visible, original = characters.visible(text)
        splitter, starts, ends, leads = sentences.Splitter(visible), array("q"), array("q"), []
        for first, last, lead in lines.blocks(visible, self.entry_start):
            for span in splitter.spans(first, last):
                start, end = original(*span) if original else span
                starts.append(start)
                ends.append(end)
                leads.append(lead)
                lead = lines.WITHIN_LINE
        return Found(starts, ends, leads)

    def find_in_item(self, text: str) -> Found:
        """As `find_sentences`, in one item of a story that is a list."""
        return self.find_sentences(text)

    def sentence_spans(self, text: str) -> Spans:
        return list(zip(*self.find_sentences(text)[:2], strict=True))

    def tokenise(self, text: str) -> Sentence:
        return _Unplaced.of(text, _words_of(text, self.keep_case))

    def lazily(self, whole: str, start: int, end: int) -> Sentence:
        """Tokenise a part of a text, but where it can, not until the words are asked for."""
        return self.tokenise(whole[start:end]) if self.keep_case else _Unread(whole, start, end)

    def cuts(self, sentence: Sentence) -> Sequence[int]:
        """Return where to cut a sentence of over `MAX_WORDS` into parts."""
        return sentence.starts[_PART_WORDS::_PART_WORDS]

    def fold(self, text: str) -> str:
        """Return the form in which words are compared."""
        return characters.fold(text, self.keep_case)

    def key(self, item: str) -> str:
        """Return the form in which answers are compared: their tokens, so `cellar.` is `cellar`."""
        if item.isascii() and item.isalpha():
            return self.fold(item)
        return " ".join(self.tokenise(item).words) or self.fold(item)

    def for_scoring(self) -> "Tokeniser":
        """Return the one whose `key` says if an answer is right."""
        return self

    def vocabulary(self, known: Iterable[str], rare: Iterable[str]) -> Vocabulary:
        return Vocabulary(known, rare)

    def search(
        self, symbols: "Symbols", excerpt: "Excerpt", item: Sequence[int]
    ) -> "tuple[str, Span | None] | None":
        """Find a copied item in the story. None says that the network gives its place itself."""
        return None


def word_of(token: str, keep_case: bool) -> str:
    """The stop of an abbreviation is copied with it, but "Ltd." matches "Ltd".

    An IP address gets the slashes that it has in a URL, or it would look like a version.
    """
    word = characters.fold(token, keep_case).removesuffix(".")
    return sys.intern(f"//{word}" if _IP_ADDRESS.fullmatch(word) else word)


def _words_of_chunk(keep_case: bool, chunk: str) -> tuple[str, ...]:
    return tuple([word_of(chunk[a:b], keep_case) for a, b in _CHUNK_SPANS[chunk]])


class _ChunkWords(WordMemo[tuple[str, ...]]):
    def __missing__(self, chunk: str) -> tuple[str, ...]:
        if len(chunk) > _SHORT_NUMBER and chunk.isascii() and chunk.isdigit():  # It may not recur.
            return (chunk,)
        return super().__missing__(chunk)


_CHUNK_SPANS = WordMemo(words.chunk_spans)
_CHUNK_WORDS = {
    keep_case: _ChunkWords(functools.partial(_words_of_chunk, keep_case), _MAX_CHUNKS)
    for keep_case in (False, True)
}


def _words_of(text: str, keep_case: bool) -> tuple[str, ...]:
    return tuple(chain.from_iterable(map(_CHUNK_WORDS[keep_case].__getitem__, words.chunks(text))))


def offsets(text: str, chunk_spans: WordMemo[Spans]) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """Return where each token starts, and where each ends."""
    starts, ends, done = [], [], 0
    for chunk in words.chunks(text):
        at = text.index(chunk, done)
        done = at + len(chunk)
        if chunk.isalpha() and chunk.isascii():
            starts.append(at)
            ends.append(done)
            continue
        for start, end in chunk_spans[chunk]:
            starts.append(at + start)
            ends.append(at + end + ("." in chunk and words.has_abbreviation_stop(text, at + end)))
    return tuple(starts), tuple(ends)


def _unzipped(spans: Spans) -> tuple[tuple[int, ...], tuple[int, ...]]:
    return tuple(start for start, _ in spans), tuple(end for _, end in spans)


def single_spaced(text: str) -> str:
    return " ".join(text.split())
