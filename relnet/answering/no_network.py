"""What stands in for the network of a task that has rules alone."""

from collections.abc import Sequence

from relnet.answerer import Answerer, Candidates, Obstacle, Ruling, Saved, Words
from relnet.data.examples import Answer
from relnet.text.excerpt import Excerpt
from relnet.text.query import Query
from relnet.text.tokeniser import Tokeniser

RULES_ALONE = "rules"  # Such a task's `model`.

_UNTAUGHT = Ruling("No rule has this wording.", "", 0, [0.0])


class NoNetwork(Answerer):
    window = 1

    def __init__(self, tokeniser: Tokeniser) -> None:
        self.tokeniser = tokeniser

    def select(self, query: Query) -> Excerpt:
        return _Unread(query, ())

    def answer(
        self, excerpts: Sequence[Excerpt], count: int, *, unordered: bool, explain: bool = False
    ) -> list[Candidates]:
        return [Candidates([()], (), [], [] if explain else None, _UNTAUGHT)] * len(excerpts)

    def words(self, excerpt: Excerpt) -> Words:
        return Words((), excerpt.query.question.words, [], knows_question=False)

    def seconds(self, excerpt: Excerpt, *, explain: bool) -> float:
        return 0

    def obstacle(self, excerpt: Excerpt, answer: Answer) -> Obstacle | None:
        return Obstacle.UNSEEN

    def limits(self) -> list[str]:
        return []

    def save(self) -> Saved:
        return Saved(self.tokeniser, {"window": self.window}, {}, {})

    def classes(self) -> Sequence[str]:
        return ()

    @property
    def uses_torch(self) -> bool:
        return False


class _Unread(Excerpt):
    @property
    def is_truncated(self) -> bool:
        return False
