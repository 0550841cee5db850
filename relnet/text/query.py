"""A story and a question about it, split into sentences and tokens, and the limits on both."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from relnet.errors import InputError, LimitError, quote
from relnet.text.tokeniser import Sentence, Tokeniser
from relnet.text.version1 import has_words

MAX_SENTENCES = 2_000  # In a story. bAbI's longest test story has 228.
MAX_WORDS = 200  # In a sentence, a question or an answer.


@dataclass(frozen=True, kw_only=True)
class Span:
    """Characters of the story as the user gave it: of the whole text, or of a list's entry."""

    index: int  # The sentence, or the entry, from 0.
    start: int
    end: int


@dataclass(frozen=True, slots=True)
class Query:
    story: tuple[Sentence, ...]  # Oldest first.
    question: Sentence
    # As the user gave it, so that a model with another tokeniser can split it in its own way.
    context: str | tuple[str, ...] = field(compare=False)
    places: Sequence[int] = field(compare=False)  # Each sentence's number, or entry in a list.
    offsets: Sequence[int] = field(compare=False)  # Where each starts, in the text or its entry.
    tokeniser: Tokeniser

    def span(self, sentence: int, start: int, end: int) -> Span:
        """Locate characters of one of the story's sentences."""
        offset = self.offsets[sentence]
        return Span(index=self.places[sentence], start=offset + start, end=offset + end)


class QuerySplitter:
    """Makes queries. A sentence that it has met before is split and stored only once."""

    def __init__(self, tokeniser: Tokeniser) -> None:
        self.tokeniser = tokeniser
        self._sentences: dict[str, Sentence] = {}
        self._spans: dict[str, list[tuple[int, int]]] = {}

    def split(self, context: str | Sequence[str], question: str) -> Query:
        """The context is running text or a list of sentences."""
        is_list = not isinstance(context, str)
        entries = tuple(context) if is_list else (str(context),)
        found = [
            (place, start, entry[start:end])
            for place, entry in enumerate(entries)
            for start, end in self._sentence_spans(entry, is_list)
        ]
        if not found:
            raise InputError("the context has no words; give at least one sentence")
        check_story_length(len(found))
        places, offsets, texts = zip(*found, strict=True)
        return Query(
            story=tuple(map(self.sentence, texts)),
            question=self.sentence(question, "question"),
            context=entries if is_list else entries[0],
            places=places if is_list else range(len(places)),
            offsets=offsets,
            tokeniser=self.tokeniser,
        )

    def _sentence_spans(self, text: str, is_entry: bool) -> list[tuple[int, int]]:
        if is_entry and self.tokeniser.version == 1:  # It takes each entry as one sentence.
            return [(0, len(text))] if has_words(text) else []
        if text not in self._spans:
            self._spans[text] = self.tokeniser.sentence_spans(text)
        return self._spans[text]

    def sentence(self, text: str, role: str = "sentence") -> Sentence:
        if text not in self._sentences:
            sentence = self.tokeniser.tokenise(text)
            if not sentence.words:
                raise InputError(f"the {role} has no words")
            check_length(len(sentence.words), f"the {role} {quote(text)}")
            self._sentences[text] = sentence
        return self._sentences[text]


def check_story_length(sentences: int) -> None:
    if sentences > MAX_SENTENCES:
        raise LimitError(f"the story has {sentences} sentences; the limit is {MAX_SENTENCES}")


def check_length(words: int, what: str) -> None:
    if words > MAX_WORDS:
        raise LimitError(f"{what} has {words} words; the limit is {MAX_WORDS}")
