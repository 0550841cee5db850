"""The part of a story that a model reads for one question."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

from relnet.text.query import Query
from relnet.text.tokeniser import Sentence


@dataclass(frozen=True, slots=True)
class Excerpt:
    query: Query
    indices: Sequence[int]  # Into the story, in its order.
    may_lack_facts: bool = False  # Not every sentence about the question's subject is here.
    is_compacted: bool = False  # The query's story has lost the sentences that are not read.
    # Those sentences as they are read: with names in place of pronouns, or with tokens recut.
    resolved: Sequence[Sentence] = ()
    entries: Sequence[range] = ()  # Each one's entry in the whole story, if the model needs that.

    @classmethod
    def latest(cls, query: Query, window: int) -> Self:
        return cls(query, range(len(query.story))[-window:])

    @property
    def sentences(self) -> list[Sentence]:
        if self.resolved:
            return list(self.resolved)
        return list(map(self.query.story.log.sentences.__getitem__, self.indices))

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

    def compacted(self) -> "Excerpt":
        """Return the same excerpt, without the memory of the rest of the story."""
        if len(self.indices) == len(self.query.story):
            return self
        query = replace(self.query, story=self.query.story.only(self.indices))
        return replace(self, query=query, indices=range(len(self.indices)), is_compacted=True)
