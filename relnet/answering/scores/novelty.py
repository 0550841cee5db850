"""Signs that a question is unlike those of training, where a model is often sure and wrong."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Self

import msgspec

from relnet.text.excerpt import Excerpt
from relnet.text.names import Names
from relnet.text.stemmer import Stemmer
from relnet.text.story import Span
from relnet.text.tokeniser import Sentence
from relnet.text.wording import Wording

_MIN_PRESENT, _PRESENT_PER_ABSENT = 10, 50  # Cases, for a name to count as always in the story.
_FOREIGN_SHARE = 0.95


class Novelty(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    questions: Wording
    sentences: Wording
    stemmer: Stemmer
    # The places in a question, as "is <Name>", whose name or id was nearly always in the story.
    subjects: frozenset[str] = frozenset()

    @classmethod
    def learn(cls, train: Sequence[Excerpt], names: Names, valid: Sequence[Excerpt]) -> Self:
        bare = cls(
            questions=Wording.learn(
                [[excerpt.query.question] for excerpt in train],
                [excerpt.query.question for excerpt in valid],
                names,
            ),
            sentences=Wording.learn(
                [excerpt.sentences for excerpt in train],
                [sentence for excerpt in valid for sentence in excerpt.sentences],
                names,
            ),
            stemmer=names.stemmer,
        )
        cases = Counter(case for excerpt in train for case in bare._named(excerpt))
        present = {
            place
            for place, _ in cases
            if cases[place, True] >= _MIN_PRESENT + _PRESENT_PER_ABSENT * cases[place, False]
        }
        return msgspec.structs.replace(bare, subjects=frozenset(present))

    def lacks_subject(self, excerpt: Excerpt) -> bool:
        named = self._named(excerpt)
        return any(place in self.subjects and not is_there for place, is_there in named)

    def new_sentences(self, excerpt: Excerpt, spans: Sequence[Span]) -> Iterator[Sentence]:
        """Yield those in new words, of the sentences that an answer may rest on."""
        return filter(self.sentences.is_new, self._basis(excerpt, spans))

    def is_foreign(self, excerpt: Excerpt) -> bool:
        """Say whether hardly any of the story is worded as training's were."""
        sentences = excerpt.sentences
        new = sum(self.sentences.novelty(one) * len(one.words) for one in sentences)
        return new >= _FOREIGN_SHARE * sum(len(one.words) for one in sentences)

    def names_in(self, question: Sentence) -> set[str]:
        return _names(self.questions, question)

    def _named(self, excerpt: Excerpt) -> Iterator[tuple[str, bool]]:
        """Yield the place of each name or id in the question, and whether the story has it."""
        words = set(chain.from_iterable([sentence.words for sentence in excerpt.sentences]))
        for place, named in self.questions.read(excerpt.query.question).names:
            stems = map(self.stemmer.stem, words)  # Lazily, since the words mostly match.
            yield place, named <= words or set(map(self.stemmer.stem, named)) <= set(stems)

    def _basis(self, excerpt: Excerpt, spans: Sequence[Span]) -> Iterator[Sentence]:
        """Yield the sentences that an answer may rest on, without the cost of finding evidence.

        They are those that it is copied from, those that share a name with the question or with
        the latest sentence that does, and any right after one of these, which may have a pronoun.
        """
        story, sentences = excerpt.query.story, excerpt.sentences
        asked = self.names_in(excerpt.query.question)
        about = [sentence for sentence in sentences if not asked.isdisjoint(sentence.words)]
        linked = asked | _names(self.sentences, about[-1]) if about else set()
        follows, places = False, {span.index for span in spans}
        for at, sentence in zip(excerpt.indices, sentences, strict=True):
            is_linked = not linked or not linked.isdisjoint(sentence.words)
            if not is_linked and story.place(at) in places:
                is_linked = any(map(story.span(at, 0, len(story[at].text)).holds, spans))
            if is_linked or follows:
                yield sentence
            follows = is_linked


def _names(wording: Wording, text: Sentence) -> set[str]:
    return {word for _, words in wording.read(text).names for word in words}
