"""The tokenisers that archives of formats 1 to 3 name."""

import sys
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, ClassVar, Literal

from relnet.errors import LimitError, quote
from relnet.legacy import version1, version2, version3
from relnet.legacy.compounds import CompoundVocabulary
from relnet.text.characters import Spans
from relnet.text.markup import Plain
from relnet.text.query import MAX_WORDS
from relnet.text.story import Span
from relnet.text.tokeniser import Found, Sentence, Tokeniser, offsets, single_spaced, word_of
from relnet.text.vocabulary import Vocabulary

if TYPE_CHECKING:
    from relnet.networks.recurrent.symbols import Symbols
    from relnet.text.excerpt import Excerpt


class _Earlier(Tokeniser, frozen=True):
    """Both read markup as text, know nothing of entries, and refuse a long sentence."""

    reads_structure: ClassVar[bool] = False

    def without_markup(self, text: str) -> Plain:
        return Plain(text)

    def lazily(self, whole: str, start: int, end: int) -> Sentence:
        return self.tokenise(whole[start:end])

    def cuts(self, sentence: Sentence) -> Sequence[int]:
        size = f"{len(sentence.words)} words; the limit is {MAX_WORDS}"
        raise LimitError(f"the sentence {quote(sentence.text)} has {size}")

    def _sentence(self, text: str, spans: Spans) -> Sentence:
        words = tuple(sys.intern(self.fold(text[a:b]).removesuffix(".")) for a, b in spans)
        return Sentence(text, words, tuple(a for a, _ in spans), tuple(b for _, b in spans))


class Tokeniser1(_Earlier, frozen=True, kw_only=True):
    version: Literal[1] = 1  # type: ignore[assignment]

    can_be_taught: ClassVar[bool] = False

    def find_sentences(self, text: str) -> Found:
        return Found.of(list(version1.find_sentences(text)))

    def find_in_item(self, text: str) -> Found:
        """Each item is one sentence."""
        return Found.of([(0, len(text))] if version1.has_words(text) else [])

    def tokenise(self, text: str) -> Sentence:
        return self._sentence(text, version1.word_spans(text))

    def fold(self, text: str) -> str:
        return version1.fold(text, self.keep_case)

    def key(self, item: str) -> str:
        return self.fold(item)

    def vocabulary(self, known: Iterable[str], rare: Iterable[str]) -> Vocabulary:
        return CompoundVocabulary(known, rare)

    def search(
        self, symbols: "Symbols", excerpt: "Excerpt", item: Sequence[int]
    ) -> tuple[str, Span | None]:
        """Its models give words without a place, so take their latest one."""
        folded, story = " ".join(map(symbols.word, item)), excerpt.query.story
        words = self.tokenise(folded).words
        for index in reversed(excerpt.indices):
            if found := story[index].find(words):
                return single_spaced(story[index].text[slice(*found)]), story.span(index, *found)
        if len(item) == 1:
            return folded, None
        parts = (
            symbols.classes.get(one) or self.search(symbols, excerpt, [one])[0] for one in item
        )
        return " ".join(parts), None


class Tokeniser2(_Earlier, frozen=True, kw_only=True):
    version: Literal[2] = 2  # type: ignore[assignment]

    def find_sentences(self, text: str) -> Found:
        return Found.of(version2.sentence_spans(text))

    def tokenise(self, text: str) -> Sentence:
        return self._sentence(text, version2.word_spans(text))

    def for_scoring(self) -> Tokeniser:
        """Its own key would take `1` for `::1`, whose marks it loses."""
        return Tokeniser(keep_case=self.keep_case)


class Tokeniser3(Tokeniser, frozen=True, kw_only=True):
    version: Literal[3] = 3  # type: ignore[assignment]

    def tokenise(self, text: str) -> Sentence:
        if not version3.MAY_DIFFER.search(text):
            return super().tokenise(text)
        starts, ends = offsets(text, version3.CHUNK_SPANS)
        tokens = (text[start:end] for start, end in zip(starts, ends, strict=True))
        return Sentence(text, tuple(word_of(one, self.keep_case) for one in tokens), starts, ends)

    def lazily(self, whole: str, start: int, end: int) -> Sentence:
        if version3.MAY_DIFFER.search(text := whole[start:end]):
            return self.tokenise(text)
        return super().lazily(whole, start, end)

    def for_scoring(self) -> Tokeniser:
        """Its own key would take `verbose` for `-verbose`."""
        return Tokeniser(keep_case=self.keep_case)


EARLIER_TOKENISERS: dict[object, type[Tokeniser]] = {1: Tokeniser1, 2: Tokeniser2, 3: Tokeniser3}
