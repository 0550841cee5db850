"""The one place where text is split. Every later stage takes the `Sentence`s made here."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import msgspec

from relnet.text import characters, sentences, version1, words


@dataclass(frozen=True, slots=True)
class Sentence:
    """A sentence or a question. Token i is `text[starts[i] : ends[i]]`, folded into `words[i]`."""

    text: str
    words: tuple[str, ...]
    starts: tuple[int, ...]
    ends: tuple[int, ...]

    def __hash__(self) -> int:
        return hash(self.text)  # Which Python remembers, unlike that of a tuple.

    @property
    def has_case(self) -> bool:
        """False where it is all in one case, so that a capital tells nothing."""
        return self.text not in (self.text.lower(), self.text.upper())

    def find(self, words: Sequence[str]) -> tuple[int, int] | None:
        """Return the offsets of the first run of these words."""
        for first, word in enumerate(self.words if words else ()):
            if word == words[0] and self.words[first : first + len(words)] == tuple(words):
                return self.starts[first], self.ends[first + len(words) - 1]
        return None


class Tokeniser(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """An archive records this, so that its model always sees text split as in training."""

    version: Literal[1, 2] = 2
    keep_case: bool = False

    def sentence_spans(self, text: str) -> list[tuple[int, int]]:
        return (version1.sentence_spans if self.version == 1 else sentences.sentence_spans)(text)

    def tokenise(self, text: str) -> Sentence:
        spans = (version1.word_spans if self.version == 1 else words.word_spans)(text)
        # The stop of an abbreviation is copied with it, but "Ltd." matches "Ltd".
        found = tuple(sys.intern(self.fold(text[a:b]).removesuffix(".")) for a, b in spans)
        return Sentence(text, found, *(zip(*spans, strict=True) if spans else ((), ())))

    def fold(self, text: str) -> str:
        """Return the form in which words are compared."""
        return (version1.fold if self.version == 1 else characters.fold)(text, self.keep_case)

    def key(self, item: str) -> str:
        """Return the form in which answers are compared: their tokens, so `cellar.` is `cellar`."""
        if self.version == 1 or (item.isascii() and item.isalnum()):
            return self.fold(item)
        return " ".join(self.tokenise(item).words) or self.fold(item)


def single_spaced(text: str) -> str:
    return " ".join(text.split())
