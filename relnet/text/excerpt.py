"""The part of a story that a model reads for one question."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

from relnet.text.query import Query
from relnet.text.tokeniser import Sentence


class Rewording(NamedTuple):
    asked: Sentence
    taught: Sentence  # The same question in the nearest wording of training.
    likeness: float | None = None  # As a cosine, if an encoder chose that wording.
    lead: float = 0  # Over the nearest that gets other answers.


@dataclass(frozen=True, slots=True)
class Excerpt:
    query: Query
    indices: Sequence[int]  # Into the story, in its order.
    may_lack_facts: bool = False  # Not every sentence about the question's subject is here.
    is_compacted: bool = False  # The query's story has lost the sentences that are not read.
    # Those sentences as they are read: with names in place of pronouns, or with tokens recut.
    resolved: Sequence[Sentence] = ()
    entries: Sequence[range] = ()  # Each one's entry in the whole story, if the model needs that.
    rewording: Rewording | None = None  # If the question was asked in new words.
    is_untaught: bool = False  # The model was not taught this question, and can only guess.

    @classmethod
    def latest(cls, query: Query, window: int) -> Self:
        return cls(query, range(len(query.story))[-window:])

    @property
    def sentences(self) -> list[Sentence]:
        if self.resolved:
            return list(self.resolved)
        return list(map(self.query.story.log.sentences.__getitem__, self.indices))

    @property
    def asked(self) -> Sentence:
        """The question as the user put it."""
        return self.rewording.asked if self.rewording else self.query.question

    @property
    def texts(self) -> list[Sentence]:
        """The sentences, and then the question."""
        return [*self.sentences, self.query.question]

    @property
    def is_truncated(self) -> bool:
        return self.is_compacted or len(self.indices) < len(self.query.story)

    def backwards(self) -> "Excerpt":
        return replace(
            self,
            indices=self.indices[::-1],
            resolved=self.resolved[::-1],
            entries=self.entries[::-1],
        )

    def as_taught(self) -> "Excerpt":
        if self.rewording is None:
            return self
        return replace(self, query=replace(self.query, question=self.rewording.taught))

    def only(self, places: Sequence[int]) -> "Excerpt":
        """Return the excerpt with just these of its sentences, counted from its first."""
        sentences = self.sentences
        return replace(
            self,
            indices=[self.indices[at] for at in places],
            resolved=[sentences[at] for at in places],
            entries=[self.entries[at] for at in places if self.entries],
        )

    def compacted(self) -> "Excerpt":
        """Return the same excerpt, without the memory of the rest of the story."""
        if len(self.indices) == len(self.query.story):
            return self
        query = replace(self.query, story=self.query.story.only(self.indices))
        return replace(self, query=query, indices=range(len(self.indices)), is_compacted=True)
