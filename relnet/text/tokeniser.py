"""The one place where text is split. Every later stage takes the `Sentence`s made here."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import msgspec

from relnet.text import version1


@dataclass(frozen=True, slots=True)
class Sentence:
    """A sentence or a question. Token i is `text[starts[i] : ends[i]]`, folded into `words[i]`."""

    text: str
    words: tuple[str, ...]
    starts: tuple[int, ...]
    ends: tuple[int, ...]

    def find(self, words: Sequence[str]) -> tuple[int, int] | None:
        """Return the offsets of the first run of these words."""
        for first, word in enumerate(self.words if words else ()):
            if word == words[0] and self.words[first : first + len(words)] == tuple(words):
                return self.starts[first], self.ends[first + len(words) - 1]
        return None


class Tokeniser(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """An archive records this, so that its model always sees text split as in training."""

    version: Literal[1] = 1
    keep_case: bool = False

    def sentence_spans(self, text: str) -> list[tuple[int, int]]:
        return version1.sentence_spans(text)

    def tokenise(self, text: str) -> Sentence:
        spans = version1.word_spans(text)
        words = tuple(sys.intern(self.fold(text[start:end])) for start, end in spans)
        return Sentence(text, words, *(zip(*spans, strict=True) if spans else ((), ())))

    def fold(self, text: str) -> str:
        """Return the form in which texts are compared."""
        return version1.fold(text, self.keep_case)


def single_spaced(text: str) -> str:
    return " ".join(text.split())
