"""Choosing the sentences of a story that a model reads."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Literal

import msgspec

from relnet.text.query import Query
from relnet.text.tokeniser import Sentence


@dataclass(frozen=True, slots=True)
class Excerpt:
    """What a model reads of a query."""

    query: Query
    indices: Sequence[int]  # Into the story, in its order.

    @property
    def sentences(self) -> list[Sentence]:
        return [self.query.story[index] for index in self.indices]

    @property
    def texts(self) -> list[Sentence]:
        """The sentences, and then the question."""
        return [*self.sentences, self.query.question]

    @property
    def is_truncated(self) -> bool:
        return len(self.indices) < len(self.query.story)


class Selector(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """An archive records this, so that its model always reads what it did in training."""

    method: Literal["latest"] = "latest"
    window: Annotated[int, msgspec.Meta(ge=1, le=1_024)]  # The most sentences to read.

    def select(self, query: Query) -> Excerpt:
        return Excerpt(query, range(len(query.story))[-self.window :])
