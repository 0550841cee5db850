"""Matching a question with a wording: the words that questions share, around slots that differ."""

import functools
from collections.abc import Iterator, Sequence

from relnet.rules.questions import Part, Question, Span, words_of
from relnet.rules.rule import SLOT, Slot, Wording

Key = tuple[str, ...]  # A wording's words, with `BLANK` for each slot.

BLANK = "_"  # No word is a bare underscore.
MAX_WORDS = 60  # In a question that a rule may answer.
_MAX_TOKENS = 24  # In a slot.


@functools.lru_cache(2**12)
def key_of(wording: Wording) -> Key:
    pieces = SLOT.split(wording.text)[::2] if wording.slots else [wording.text]
    return tuple(word for piece in pieces for word in (BLANK, *words_of(piece)))[1:]


def match(wording: Wording, question: Question) -> dict[str, Part] | None:
    """Return what a question has in each slot, if it has that wording."""
    for parts in fillings(key_of(wording), question):
        if all(
            _length(part, slot) <= slot.words
            for part, slot in zip(parts, wording.slots, strict=True)
        ):
            return {slot.name: part for slot, part in zip(wording.slots, parts, strict=True)}
    return None


def _length(part: Part, slot: Slot) -> int:
    """In a script without spaces, only labels can show how long a name may be."""
    length = part.length - part.text.count("'")  # O'Brien is one word.
    return length if slot.kinds else min(length, len(part.text.split()))


def fillings(key: Key, question: Question, first: int = 0) -> Iterator[list[Part]]:
    """Yield each way to fill the blanks from the question's tokens, from `first` on."""
    words = question.words
    if BLANK not in key:
        yield from [[]] if key == words[first:] else []
        return
    at, rest = first + key.index(BLANK), key[key.index(BLANK) + 1 :]
    if words[first:at] == key[: at - first]:
        for end in range(at + 1, min(at + _MAX_TOKENS, len(words) - len(rest)) + 1):
            for later in fillings(rest, question, end):
                if part := question.between(at, end):
                    yield [part, *later]


def blanked(parts: Sequence[Part], spans: Sequence[Span]) -> Key:
    """Return a question's words, with a blank for each of these runs of its parts."""
    words = [part.words for part in parts]
    for start, end in reversed(spans):
        words[start:end] = [(BLANK,)]
    return sum(words, ())
