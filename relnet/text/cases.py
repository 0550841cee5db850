"""Training examples in the form that words, names and wordings are counted in."""

import math
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple, Self

from relnet.text.query import Query
from relnet.text.tokeniser import Sentence


class Case(NamedTuple):
    story: Sequence[Sentence]  # The part of it that bears on the question.
    question: Sentence
    answer: Sequence[Sentence] = ()  # Its items.

    @classmethod
    def of(cls, story: Sequence[Sentence], query: Query, items: Iterable[str] = ()) -> Self:
        return cls(story, query.question, list(map(query.tokeniser.tokenise, items)))

    @property
    def answer_words(self) -> list[str]:
        return [word for item in self.answer for word in item.words]


def frequent(stories: Collection[Iterable[str]]) -> set[str]:
    """Return the words that are in enough stories to learn from."""
    least = max(2, min(15, math.sqrt(len(stories)) / 2.5))
    counts = Counter(word for words in stories for word in set(words))
    return {word for word, count in counts.items() if count >= least}
