"""What `Predictor` asks of a model. It needs no torch, so the compiled path can offer it too."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, NamedTuple

import msgspec

from relnet.examples import Answer
from relnet.models.vocabulary import Vocabulary
from relnet.text.selection import Excerpt, Selector
from relnet.text.story import Span
from relnet.text.tokeniser import Tokeniser

if TYPE_CHECKING:
    from relnet.models.pretrained import Encoder

# Far past what training writes, but a damaged archive must not make a network that fills memory.
Size = Annotated[int, msgspec.Meta(ge=1, le=1_024)]


class Ranking(NamedTuple):
    """Of one query."""

    answers: list[Answer]  # The likeliest, in order.
    # Those answers first, then whatever else has a share of the probability. A model always gives
    # the same number.
    logits: Sequence[float]
    spans: list[Span]  # Of the copied items of the likeliest answer.


class Answerer(ABC):
    tokeniser: Tokeniser
    selector: Selector
    vocabulary: Vocabulary
    encoder: "Encoder | None" = None  # Whoever makes a model that needs one gives it.

    @abstractmethod
    def rank(self, excerpts: Sequence[Excerpt], count: int, *, unordered: bool) -> list[Ranking]:
        """Rank up to `count` answers for each query. Their logits do not depend on `count`."""

    @abstractmethod
    def weigh_sentences(self, excerpts: Sequence[Excerpt]) -> list[list[float]]:
        """Return how much each sentence read bears on the likeliest answer, newest first."""
